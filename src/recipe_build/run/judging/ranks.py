"""Read what each rank's script has left: its output, its exit status, and its use of MPI."""

import contextlib
import os
import re
import signal
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from recipe_build.run.judging.mpi_events import MpiUse, read_mpi_use
from recipe_build.run.judging.output import last_bytes
from recipe_build.state.manifest import Test

OTHER_EVENTS = "others.mpi"  # Of processes that have no monitor.
_ABORT = re.compile(
    rb"MPI_ABORT was invoked on rank (\d+)|Abort\(\d+\) on node (\d+)"
    rb"|MPI_Abort\(.*\) - process (\d+)|reported by process \[\d+,(\d+)\]"
)
_ABORT_CODE = re.compile(
    rb"Abort\((\d+)\) on node|MPI_Abort\(.*, (\d+)\)|(?:with errorcode|  Errorcode:) (\d+)"
)
_LOST_A_PEER = re.compile(rb"occurred in Socket closed\n.*reported by process \[\d+,(\d+)\]")


@frozen(order=True)
class Exit:
    rank: int
    code: int  # Negative for a signal.


class RankFiles:
    """Also for a test with no ranks on another machine: that is one process, with no tag."""

    def __init__(self, folder: str, test: Test, watched: bool = False) -> None:
        self.count = test.ranks or 1
        self.watched = watched  # Whether their use of MPI is noted.
        self.launcher_output = os.path.join(folder, "launcher")
        # What spawned processes print comes with the launcher's own output.
        self.launcher_stdout = self.launcher_output + ".out" * test.compares_stdout
        self._folder = folder
        self._tagged = bool(test.ranks)
        self._streams = ("out", "err") if test.compares_stdout else ("out",)

    def outputs(
        self,
        ranks: Iterable[int] | None = None,
        *,
        with_launcher: bool = False,
        stdout_only: bool = False,
    ) -> list[str]:
        streams = slice(1 if stdout_only else None)
        ranks = range(self.count) if ranks is None else ranks
        paths = [self._path(rank, stream) for rank in ranks for stream in self._streams[streams]]
        paths += self._launcher_files()[streams] * with_launcher
        return [path for path in paths if os.path.exists(path)]

    def exits(self) -> list[Exit]:
        """How ranks ended, the earliest first. One that the launcher killed may be missing."""
        found = []
        for rank in range(self.count):
            with contextlib.suppress(OSError, ValueError), open(self._path(rank, "exit")) as file:
                code = int(file.read())
                # A shell reports a signal as 128 plus its number.
                code = 128 - code if 128 < code <= 128 + signal.SIGSYS else code
                found.append((os.fstat(file.fileno()).st_mtime_ns, Exit(rank, code)))
        return [exit for _, exit in sorted(found)]

    def has_quitter(self) -> bool:
        """Whether a rank has told the launcher to end the job."""
        return any(os.path.exists(self._path(rank, "quit")) for rank in range(self.count))

    def loss_of_output(self) -> str | None:
        """Why a rank's output is not whole, if it isn't."""
        for rank in range(self.count):
            with contextlib.suppress(OSError):
                return os.readlink(self._path(rank, "lost"))
        return None

    def mpi_uses(self) -> list[MpiUse]:
        return [read_mpi_use(self._path(rank, "mpi")) for rank in range(self.count)]

    def all_started(self) -> bool:
        """Whether no rank is waiting in MPI_Init."""
        return not any(use.starting for use in self.mpi_uses())

    def stack_file(self, rank: int) -> str:
        return self._path(rank, "stack")

    def spawned_mpi_use(self) -> MpiUse:
        return read_mpi_use(os.path.join(self._folder, OTHER_EVENTS))

    def aborted(self) -> list[int]:
        """Ranks that the library says have aborted, for where the hooks saw nothing."""
        return sorted({rank for rank in self._last_numbers(_ABORT) if rank < self.count})

    def lost_a_peer(self) -> set[int]:
        """Ranks that Open MPI 5 aborted because a rank on another node had gone."""
        return set(self._last_numbers(_LOST_A_PEER))

    def abort_code(self) -> int:
        """What MPI_Abort was given, or 0 if unknown. srun reports only that it killed the ranks."""
        return next(self._last_numbers(_ABORT_CODE), 0) % 256

    def _last_numbers(self, pattern: re.Pattern[bytes]) -> Iterator[int]:
        for path in [self.launcher_output, *self.outputs()]:
            for found in pattern.finditer(last_bytes(path, 16384)):
                yield int(found[found.lastindex or 0])

    def tagged(self, first: Sequence[int]) -> list[tuple[str, bytes]]:
        """Each file in the order of the log, with what its lines start with there."""
        return [
            (self._path(rank, stream), b"[%d] " % rank * self._tagged)
            for rank in dict.fromkeys([*first, *range(self.count)])
            for stream in self._streams
        ] + [(path, b"") for path in self._launcher_files()]

    def _launcher_files(self) -> list[str]:
        return list(dict.fromkeys([self.launcher_stdout, self.launcher_output]))

    def _path(self, rank: int, suffix: str) -> str:
        return os.path.join(self._folder, f"{rank}.{suffix}")
