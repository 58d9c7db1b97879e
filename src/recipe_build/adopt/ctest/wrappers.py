"""Find the MPI job of a test that reaches its launcher through another program.

Nothing is run. The test's words, its variables and the scripts that it names are searched for a
launcher with a number of ranks, in whatever language they are.
"""

import functools
import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.ctest.command import Command
from recipe_build.adopt.ctest.listing import ListedTest, located
from recipe_build.adopt.ctest.srun import SRUN, read_srun
from recipe_build.base.files import first_bytes
from recipe_build.run.launching.mpiexec_line import NAME, MpiexecLine, count_in, read_line

_LARGEST_SCRIPT = 256 << 10
_MOST_OPTIONS = 40  # Words after a launcher's name.
_SCRIPT = re.compile(r"\.(sh|bash|csh|zsh|py|pl|cmake)$")
_WORD = re.compile(r"""[^\s;,"'`\\()\[\]|&<>]+""")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_ONLY_PRINTS = re.compile(r"(?im)^[ \t]*(echo|printf?|message|help)\b[^;&|\n]*$")
_GIVEN = re.compile(r"(?:-D|--)?(\w[\w-]*)(?::[A-Z]+)?=(.*)", re.DOTALL)
_ASSIGNMENT = re.compile(r"(?im)^[ \t]*(?:set\s*\(\s*(\w+)\s+(.*)\)|(?:export )?(\w+) ?= ?(.+))$")
_USE = re.compile(r"\$(?:ENV)?\{(\w+)(?::?[-=]([^{}]*))?\}|\$(\w+|[@*])")
_COUNT = re.compile(r"(?i)(\w+[_-])?(np|n(um)?[_-]?(procs?|ranks|tasks)|procs|ranks)")


class WrappedJob(NamedTuple):
    launcher: str
    ranks: int  # The most that any of its jobs has. 0 if nothing tells.
    ppn: int | None
    picks_hosts: bool = False  # In a script's own text, where no stand-in can get at it.

    def with_plain_launcher(self, text: str) -> str:
        """With `mpiexec` for the launcher's path."""
        return re.sub(rf"(?<![\w./]){re.escape(self.launcher)}(?![\w.-])", "mpiexec", text)


def wrapped_job(test: ListedTest, command: Command) -> WrappedJob | None:
    """What it is handed counts before what its scripts say, since a script serves many tests."""
    env = {name: value for name, value in command.env.items() if value is not None}
    handed = list(_jobs("\n".join([" ".join(command.words), *env.values()])))
    jobs = [job._replace(picks_hosts=False) for job in handed if job.ranks]
    variables = env | _arguments(command.words)
    scripts = [] if jobs else _scripts(command.words, test.folder)
    jobs = jobs or _jobs_in(scripts, variables)
    if handed and not jobs:  # The driver may read its jobs from a file beside the one it is given.
        stems = (glob.escape(os.path.splitext(path)[0]) for path in scripts)
        jobs = _jobs_in((path for stem in stems for path in glob.glob(f"{stem}.*")), variables)
    if not (handed or jobs):
        return None
    widest = max(jobs, key=lambda job: job.ranks) if jobs else _by_hint(test, handed[0], variables)
    program = handed[0].launcher if handed else widest.launcher
    on_path = None if "/" in program else shutil.which(program, path=env.get("PATH"))
    return widest._replace(
        launcher=on_path or located(program, test.folder),
        picks_hosts=any(job.picks_hosts for job in jobs),
    )


def _by_hint(test: ListedTest, job: WrappedJob, variables: Mapping[str, str]) -> WrappedJob:
    counts = [count_in(value) for name, value in variables.items() if _COUNT.fullmatch(name)]
    return job._replace(
        ranks=min(filter(None, counts), default=test.properties.get("PROCESSORS", 0))
    )


def _arguments(words: Sequence[str]) -> dict[str, str]:
    """By the names that a script may know them by."""
    found = {}
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if given := _GIVEN.fullmatch(word):
            found[given[1].replace("-", "_")] = given[2]
        elif word.startswith("-"):
            found[word.lstrip("-").replace("-", "_")] = following
    script = next((n for n, word in enumerate(words) if _SCRIPT.search(word)), 0)
    found |= {str(number): word for number, word in enumerate(words[script:])}
    return found | dict.fromkeys("@*", " ".join(words[script + 1 :]))


def _scripts(words: Sequence[str], folder: str) -> list[str]:
    names = [*words, *(name for word in words for name in _WORD.findall(word))]
    paths = dict.fromkeys(os.path.join(folder, name) for name in names if "\0" not in name)
    return [path for path in paths if os.path.isfile(path) and _is_script(path)]


@functools.cache
def _is_script(path: str) -> bool:
    return bool(_SCRIPT.search(path)) or first_bytes(path, 2) == b"#!"


@functools.cache
def _code_of(path: str) -> str:
    text = os.fsdecode(first_bytes(path, _LARGEST_SCRIPT)).replace("\r\n", "\n")
    return _ONLY_PRINTS.sub("", _COMMENT.sub("", text.replace("\\\n", " ")))


def _jobs_in(scripts: Iterable[str], given: Mapping[str, str]) -> list[WrappedJob]:
    jobs: list[WrappedJob] = []
    for code in map(_code_of, scripts):
        variables = dict(given)
        for found in _ASSIGNMENT.finditer(code):
            value = _expanded(found[2] or found[4] or "", variables).strip("\"'")
            variables.setdefault(found[1] or found[3], value[:1000])
        jobs += [job for job in _jobs(_expanded(code, variables)) if job.ranks]
    return jobs


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    return _USE.sub(lambda use: variables.get(use[1] or use[3], use[2] or ""), text)


def _jobs(text: str) -> Iterator[WrappedJob]:
    words = _WORD.findall(text) if NAME.search(text) or SRUN in text else []
    for index, word in enumerate(words):
        program = word.rpartition("=")[2]
        name, rest = os.path.basename(program), words[index + 1 : index + _MOST_OPTIONS]
        if name == SRUN:
            line = read_srun(rest)
        elif NAME.fullmatch(name) and not _SCRIPT.search(name):
            line = _mpiexec_line(rest)
        else:
            continue
        ppn = min(line.ppn, line.ranks) or None
        yield WrappedJob(program, line.ranks, ppn, bool(line.placement))


def _mpiexec_line(words: Sequence[str]) -> MpiexecLine:
    """The words may go on into the next command, and the program need not be built."""
    ends = (n for n, word in enumerate(words) if NAME.fullmatch(os.path.basename(word)))
    return read_line(words[: next(ends, len(words))], lambda word: "/" in word)
