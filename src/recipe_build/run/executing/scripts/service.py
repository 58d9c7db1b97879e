"""Answer the calls of `mpiexec` that one attempt's script makes, and remember how they ended."""

import contextlib
import itertools
import json
import socket
import threading
from collections.abc import Mapping, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.executing.attempt_files import AttemptFiles
from recipe_build.run.executing.examination import Examination
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.executing.scripts import surroundings
from recipe_build.run.executing.scripts.job import Channel, ScriptJob
from recipe_build.run.executing.scripts.request import Request, job_for, misfit
from recipe_build.run.judging.mpi_events import read_mpi_use
from recipe_build.run.judging.verdict import Outcome, describe_exit
from recipe_build.run.launching.launcher import Launch
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Test

_LAST_WORDS_SECONDS = 15


class ScriptService:
    """Call `prepare` and `listen`, start the script, and once that has ended call `close`."""

    def __init__(
        self,
        context: RunContext,
        test: Test,
        seats: Sequence[Seat],
        files: AttemptFiles,
        tag: str,
        examination: Examination,
    ) -> None:
        self._context = context
        self._test = test
        self._seats = seats
        self._files = files
        self._tag = tag
        self._examination = examination
        self._mpi = context.manifest.mpis[str(test.mpi)]
        self._address = f"{files.temporary}/.jobs"
        self._listener: socket.socket | None = None
        self._talks: list[threading.Thread] = []
        self._outcomes: list[Outcome] = []  # In the order in which the jobs ended.
        self._settings: Mapping[str, str] = {}

    def prepare(self, test: Test, whole: Launch) -> tuple[Test, Launch]:
        """The script as a plain test, and how to start it. `whole` is for a job of all ranks."""
        files = self._files
        launch = surroundings.script_launch(self._context, test, self._seats, files.temporary)
        self._settings = launch.env
        under_ctest = bool(self._context.ctest)
        test = surroundings.with_stand_ins(test, self._mpi, files, self._address, under_ctest)
        return test, evolve(launch, nodes=whole.nodes, loss=whole.loss)

    def listen(self, given: Mapping[str, str]) -> None:
        """`given` has the variables with which the script starts."""
        self._given = given
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(self._address)
        self._listener.listen()
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()

    def close(self, wait: bool) -> None:
        """Without `wait`, a job that the script has left running goes on."""
        if self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
        for talk in self._talks if wait else ():
            talk.join(_LAST_WORDS_SECONDS)

    def notes(self) -> str:
        problems = [job.unfinished or describe_exit(job) for job in self._outcomes if _status(job)]
        return "".join(f"recipe: in a job of its script, {text}\n" for text in problems)

    def outcome(self, script: Outcome) -> Outcome:
        """A job's exit status is the script's to judge. One that never came to a status is not."""
        if self._context.ctest:
            return script
        if broken := next((job for job in self._outcomes if job.unfinished), None):
            return evolve(script, unfinished=broken.unfinished, failed_ranks=broken.failed_ranks)
        failed = [job for job in self._outcomes if job.exit_code]
        if script.exit_code and failed and _status(failed[-1]) == script.exit_code:
            return evolve(failed[-1], outputs=script.outputs, stdouts=script.stdouts)
        return script if script.exit_code else evolve(script, unfinished=self._fault_elsewhere())

    def _fault_elsewhere(self) -> str | None:
        """Among MPI processes that the script started by other means."""
        use = read_mpi_use(self._files.events) if self._files.events else None
        if use and use.abort_code == 0:
            return "a process that its script started aborted with code 0"
        ranks = self._test.ranks or 1
        if use and not self._outcomes and use.world_size == 1 and 1 < ranks <= use.processes:
            return f"its script ran {ranks} ranks as separate jobs; use the `mpiexec` on its PATH"
        return None

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError), listener:
            for number in itertools.count(1):
                connection, _ = listener.accept()
                talk = threading.Thread(target=self._talk, args=[connection, number], daemon=True)
                talk.start()
                self._talks.append(talk)

    def _talk(self, connection: socket.socket, number: int) -> None:
        channel = Channel(connection)
        with connection, contextlib.suppress(ConnectionError):
            request = Request(*json.loads(channel.receive()))
            try:
                self._answer(channel, request, number)
            except ConnectionError:
                raise
            except (OSError, ValueError, RecipeError) as error:
                self._refuse(channel, f"cannot start a job of its script: {error}")

    def _answer(self, channel: Channel, request: Request, number: int) -> None:
        test, line = self._test, request.line()
        job = job_for(test, request, self._given)._replace(name=f"{test.name} job {number}")
        remote = self._seats[0].node.remote
        # The ranks of a CTest suite's script are only what its text suggests.
        problem = misfit(job, test, remote) if remote or not self._context.ctest else None
        is_odd = problem or line.unknown or line.placement or not all(p.ranks for p in line.parts)
        if not all(part.words for part in line.parts) or (is_odd and self._context.ctest):
            launcher = self._mpi.launcher or ["false"]
            env = surroundings.without_settings(request.env, self._settings, self._context)
            channel.send({"as_written": [*launcher, *request.arguments], "env": env})
        elif problem:
            self._refuse(channel, problem)
        else:
            temporary, tag = f"{self._files.temporary}.{number}", f"{self._tag}.{number}."
            running = ScriptJob(self._context, job, self._seats, temporary, tag, self._examination)
            outcome = running.run(channel, request.has_input, request.removals(self._given))
            self._outcomes.append(outcome)
            channel.send(_status(outcome))

    def _refuse(self, channel: Channel, reason: str) -> None:
        self._outcomes.append(Outcome(1, (), (), unfinished=reason))
        channel.send({"refusal": reason})


def _status(job: Outcome) -> int:
    """What `mpiexec` exits with."""
    return 1 if job.unfinished else job.exit_code if job.exit_code >= 0 else 128 - job.exit_code
