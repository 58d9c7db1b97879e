"""Turning a variable such as `CXX` into a command, and asking that command what it is."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import Self

from attrs import evolve, frozen

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.programs import Completed
from recipe_build.host.compilers.wrappers import MODULE_VARIABLES
from recipe_build.host.machine import Machine

_FACTS = os.path.join(os.path.dirname(__file__), "identify", "facts")
_CXX_STANDARDS = {201103: 11, 201402: 14, 201703: 17, 202002: 20, 202302: 23}


class Unusable(Exception):
    """Why a program can't serve as the compiler that was sought."""


@frozen
class Command:
    """A compiler as its user named it: `ccache gcc -m64`."""

    path: str
    launcher: Sequence[str] = ()
    arguments: Sequence[str] = ()

    @property
    def words(self) -> list[str]:
        return [*self.launcher, self.path, *self.arguments]

    def with_environment(self, *settings: str) -> Self:
        return evolve(self, launcher=["env", *settings, *self.launcher]) if settings else self


@frozen
class Identity:
    command: Command
    id: str
    version: str
    suffix: str  # Of the file that it was asked about.
    cxx_standard: int | None = None  # Its default.
    compiles_cuda: bool = False  # It takes plain C++ for CUDA, as Kokkos's nvcc_wrapper does.
    needed_flags: Sequence[str] = ()  # Without these it doesn't answer.
    report: str = ""  # What it printed, if it was asked with -v.


@frozen
class Toolkit:
    """The headers and libraries that come with a device's compiler."""

    root: str
    version: str
    includes: Sequence[str]
    link: Sequence[str]  # Its runtime library, with the folders and run paths that this needs.
    programs: str = ""  # Its bin/, which in conda's layout is not under `root`.


def split_variable(machine: Machine, *names: str) -> list[str]:
    """The words of some variables, split as a shell would."""
    words = []
    for name in names:
        try:
            words += shlex.split(machine.getenv(name) or "")
        except ValueError as error:
            raise RecipeError(f"cannot split {name} into words: {str(error).lower()}") from None
    return words


def parse_command(machine: Machine, text: str) -> Command:
    if whole := machine.which(text):  # A path with spaces needs no quotes.
        return Command(whole)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise Unusable(str(error).lower()) from None
    # The compiler is the last word before the flags: what precedes it launches it.
    count = next((i for i, word in enumerate(words) if word.startswith(("-", "@"))), len(words))
    if count == 0:
        raise Unusable("it names no program")
    for index in {0, count - 1}:
        words[index] = _program(machine, words[index])
    return Command(words[count - 1], words[: count - 1], words[count:])


def _program(machine: Machine, name: str) -> str:
    in_home = name.startswith("~/") and (home := machine.getenv("HOME"))
    if path := machine.which(f"{home}{name[1:]}" if in_home else os.path.expanduser(name)):
        return path
    raise Unusable(f"`{name}` is not {'a program' if os.sep in name else 'on the PATH'}")


def identify(machine: Machine, command: Command, suffix: str, *flags: str) -> Identity:
    """Have the compiler preprocess a file with this suffix, whose result describes it."""
    done = machine.run([*command.words, *flags, "-E", f"{_FACTS}.{suffix}"])
    if "Unsupported gpu architecture" in done.stderr and not flags:
        # A wrapper's default is older than its toolkit. The real one comes with the flags.
        return identify(machine, command, suffix, "-arch=sm_80")
    facts = dict(re.findall(r"^ *recipe_(\w+) +(.*)", done.stdout, re.MULTILINE))
    if not done.ok or "compiler" not in facts:
        for name in MODULE_VARIABLES:  # A wrapper may work once a module is loaded.
            machine.inputs.watch_variable(name)
        raise Unusable(complaint(done))
    name, *numbers = facts["compiler"].split()
    version = ".".join(numbers)
    if name.startswith("intel") and len(version) == 8:  # 20250104 is 2025.1.4.
        version = f"{version[:4]}.{int(version[4:6])}.{int(version[6:])}"
    year = int(re.sub(r"\D", "", facts.get("standard", "")) or 0)
    standard = next((s for final, s in _CXX_STANDARDS.items() if year <= final), 26)
    return Identity(
        command,
        name.replace("_", "-"),
        version,
        suffix,
        standard if year > 199711 else None,
        "compiles_cuda" in facts,
        flags,
        done.stderr.replace(_FACTS, "") if "-v" in flags else "",
    )


def complaint(done: Completed) -> str:
    """The most telling line of a run that didn't give the answer."""
    lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
    if done.ok or not lines:
        return f"it exited with status {done.status}, and didn't answer as a compiler does"
    errors = [line for line in lines if re.search(r"\b(error|fatal)\b", line, re.IGNORECASE)]
    return (errors or lines)[0][:300]
