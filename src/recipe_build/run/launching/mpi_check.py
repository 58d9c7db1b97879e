"""Check with two ranks that a launcher belongs to the MPI library, and remember that it did."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Sequence

from attrs import frozen

from recipe_build.base import files, inputs
from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.run.launching.launcher import Trial, ranks_by_node
from recipe_build.run.launching.mpiexec import MpiIdentity
from recipe_build.state.manifest import Manifest, Mpi, Test

VERSION = 1
_TIMEOUT = 60
_LINES_SHOWN = 15


@frozen
class CheckResult:
    """What two ranks of the check program saw."""

    ranks: Sequence[tuple[int, int, int]]  # Each one's rank, world size and ranks on its node.
    failure: str | None
    output: str

    @property
    def one_job(self) -> bool:
        return not self.failure and [rank[:2] for rank in self.ranks] == [(0, 2), (1, 2)]

    @property
    def separate_jobs(self) -> bool:
        return any(size == 1 for _, size, _ in self.ranks)

    @property
    def two_nodes(self) -> bool:
        return self.one_job and all(rank[2] == 1 for rank in self.ranks)


def libraries(tests: Iterable[Test]) -> dict[str, bool]:
    """The key of each MPI library that the tests use, and whether any has several nodes."""
    spread: dict[str, bool] = {}
    for test in tests:
        if test.ranks and test.mpi:
            spread[test.mpi] = spread.get(test.mpi, False) or len(ranks_by_node(test)) > 1
    return spread


def program_of(manifest: Manifest, key: str) -> str | None:
    check = manifest.mpis[key].check
    return check and os.path.join(manifest.build_dir, check)


def start_two_ranks(trial: Trial, key: str, program: str, apart: bool) -> CheckResult:
    ppn = 1 if apart else 2
    # The check has no interest in the library's leaks, if it was built with a sanitizer.
    env = {"LSAN_OPTIONS": "detect_leaks=0"}
    test = Test(".mpi-check", [program], ranks=2, ppn=ppn, mpi=key, env=env, timeout=_TIMEOUT)
    result = trial(test)
    output = ""
    with contextlib.suppress(OSError), open(result.log or "", errors="replace") as log:
        output = log.read(1 << 20)
    found = re.findall(r"recipe-mpi-check (\d+) (\d+) (\d+)", output)
    ranks = sorted((int(rank), int(size), int(local)) for rank, size, local in found)
    return CheckResult(ranks, None if result.status == "passed" else result.reason, output)


def refusal(mpi: Mpi, launcher: str, owner: MpiIdentity | None, seen: CheckResult) -> RecipeError:
    """The error for a launcher that didn't make one job of two ranks."""
    library = MpiIdentity(mpi.flavor, mpi.version)
    separate = seen.separate_jobs
    whose = f" belongs to {owner}" if owner and owner.flavor not in ("unknown", "pals") else ""
    if separate or (whose and owner and mpi.flavor not in ("unknown", owner.flavor)):
        what = "two separate jobs of one rank" if separate else f"a failure: {seen.failure}"
        return RecipeError(
            f"the tests are linked with {library}, but the launcher `{launcher}`"
            + (whose or " is not that library's"),
            notes=[Note(f"asking it for two ranks gave {what}")],
            help="set MPIEXEC to the library's own launcher, or MPICC to the launcher's library",
        )
    lines = [line for line in seen.output.splitlines() if line.strip()][:_LINES_SHOWN]
    return RecipeError(
        f"`{launcher}` cannot start two ranks of a program linked with {library}: "
        + (seen.failure or "they printed nothing"),
        notes=[Note("it printed:\n    " + "\n    ".join(lines))] if lines else [],
    )


class CheckCache:
    """Facts about a launcher, kept for as long as the files that they came from are unchanged."""

    def __init__(self, folder: str) -> None:
        self._path = os.path.join(folder, "mpi-checks.json")
        self._facts: dict[str, object] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            with open(self._path, "rb") as file:
                document = json.load(file)
            if document["version"] == VERSION:
                self._facts = dict(document["facts"])

    def get(self, question: str, paths: Sequence[str]) -> str | None:
        match self._facts.get(question):
            case [stamps, str(answer)] if stamps == _stamps(paths):
                return answer
        return None

    def put(self, question: str, paths: Sequence[str], answer: str) -> None:
        self._facts[question] = [_stamps(paths), answer]
        files.write_atomically(self._path, json.dumps({"version": VERSION, "facts": self._facts}))


def _stamps(paths: Sequence[str]) -> list[str]:
    # Both of these can put another library behind the same program.
    return [*map(inputs.stamp, paths), os.environ.get("LD_LIBRARY_PATH", ""), os.uname().nodename]
