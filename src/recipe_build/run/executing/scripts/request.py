"""From a script's call of `mpiexec` to the job that it asks for."""

import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import counted
from recipe_build.run.executing.cleanup import TAG
from recipe_build.run.launching.launcher import ranks_by_node
from recipe_build.run.launching.mpiexec_line import MpiexecLine, Part, read_line
from recipe_build.state.manifest import Program, Test

_SET_BY_SHELLS = ("_", "PWD", "OLDPWD", "SHLVL", TAG)


class Request(NamedTuple):
    arguments: Sequence[str]
    cwd: str
    env: Mapping[str, str]
    has_input: bool

    def line(self) -> MpiexecLine:
        return read_line(self.arguments, self.find)

    def find(self, program: str, folder: str | None = None) -> str | None:
        """Unlike a shell, a launcher also looks in the working folder."""
        here = os.path.join(self.cwd, folder or "")
        on_path = "/" not in program and shutil.which(program, path=self.env.get("PATH"))
        return on_path or shutil.which(os.path.join(here, program))

    def changes(self, given: Mapping[str, str]) -> dict[str, str]:
        """What the script has set since it was `given` its variables."""
        return {n: v for n, v in self.env.items() if given.get(n) != v and n not in _SET_BY_SHELLS}

    def removals(self, given: Mapping[str, str]) -> list[str]:
        return [name for name in given if name not in self.env and name not in _SET_BY_SHELLS]


def job_for(test: Test, request: Request, given: Mapping[str, str]) -> Test:
    """A test of its own. A line with no `-n` gets all the ranks."""
    line = request.line()
    first, *others = line.parts
    ranks = line.ranks or test.ranks or 1
    env = {name: value for name, value in test.env.items() if name in request.env}
    env |= request.changes(given) | line.parameters_as_variables | line.env
    programs = [
        Program(ranks=part.ranks, command=_command(part, request, apart=True))
        for part in line.parts
    ]
    return test._replace(
        command=_command(first, request, apart=False),
        programs=programs if others else (),
        ranks=ranks,
        ppn=min(line.ppn or test.ppn or ranks, ranks),
        env=env if others else env | first.env,
        cwd=request.cwd if others else os.path.join(request.cwd, first.folder or ""),
        mpi_args=[*test.mpi_args, *line.passed_on, *line.labels, *line.unknown],
        launch=True,
        exit_code=0,
        scratch=None,
        stdin=None,
        data={},
    )


def misfit(job: Test, test: Test, on_real_nodes: bool) -> str | None:
    """Why a job can't have the place that was booked for its test."""
    wanted, booked = ranks_by_node(job), ranks_by_node(test)
    if not all(program["ranks"] for program in job.programs):
        return "its script gives mpiexec several programs, and not an `-n` for each"
    if sum(wanted) > sum(booked):
        asked = counted(sum(wanted), "rank")
        return f"its script asks mpiexec for {asked}, but its `procs` has {sum(booked)}"
    if on_real_nodes and (len(wanted) > len(booked) or wanted[0] > booked[0]):
        asked = f"{job.ranks}:{job.ppn}"
        return f"its script asks mpiexec for {asked}, but its `procs` is {test.ranks}:{test.ppn}"
    return None


def _command(part: Part, request: Request, apart: bool) -> list[str]:
    """If it stands `apart`, the command itself sets its folder and its variables."""
    words = [request.find(word, part.folder) or word for word in part.words[:1]] + part.words[1:]
    if apart and (part.env or part.folder):
        variables = [f"{name}={value}" for name, value in part.env.items()]
        in_folder = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', part.folder or "."]
        return ["env", "--", *variables, *in_folder, *words]
    return words
