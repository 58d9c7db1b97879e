"""Turning a variable such as `CXX` into a command, and asking that command what it is."""

import os
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from typing import Self

from attrs import evolve, frozen

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import text_or_empty
from recipe_build.base.programs import Completed
from recipe_build.host.compilers.description import Dialect, FortranDialect
from recipe_build.host.compilers.families import DIALECTS
from recipe_build.host.compilers.wrappers import MODULE_VARIABLES
from recipe_build.host.machine import Machine

_MACROS = [
    *dict.fromkeys(name for d in DIALECTS for name in (d.macro, *d.version_macros) if name),
    *("__VERSION__", "__cplusplus", "__CUDACC__"),
]
# Preprocessing this gives the value of each macro that is defined, after its place in the list.
_QUESTION = "recipe_answers\n" + "".join(
    f"#ifdef {name}\nrecipe_{place} {name}\n#endif\n" for place, name in enumerate(_MACROS)
)
_TO_FILE_FLAGS = dict.fromkeys(
    d.preprocess_to_file_flag for d in DIALECTS if isinstance(d, FortranDialect)
)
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
    dialect: Dialect
    version: str
    suffix: str  # Of the file that it was asked about.
    cxx_standard: int | None = None  # Its default.
    compiles_cuda: bool = False  # It takes plain C++ for CUDA, as Kokkos's nvcc_wrapper does.
    needed_flags: Sequence[str] = ()  # Without these it doesn't answer.
    report: str = ""  # What it printed, if it was asked with -v.

    @property
    def id(self) -> str:
        return self.dialect.id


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
    done = _ask(machine, [*command.words, *flags], suffix)
    if "Unsupported gpu architecture" in done.stderr and not flags:
        # A wrapper's default is older than its toolkit. The real one comes with the flags.
        return identify(machine, command, suffix, "-arch=sm_80")
    if not _is_answer(done):
        for name in MODULE_VARIABLES:  # A wrapper may work once a module is loaded.
            machine.inputs.watch_variable(name)
        raise Unusable(complaint(done))
    answers = re.findall(r"^ *recipe_(\d+)(.*)", done.stdout, re.MULTILINE)
    macros = {_MACROS[int(place)]: value.strip() for place, value in answers}
    dialect = next(each for each in DIALECTS if _fits(each, macros, suffix))
    year = int(re.sub(r"\D", "", macros.get("__cplusplus", "")) or 0)
    standard = next((s for final, s in _CXX_STANDARDS.items() if year <= final), 26)
    return Identity(
        command,
        dialect,
        ".".join(map(str, _version(dialect, macros))) or "0",
        suffix,
        standard if year > 199711 else None,
        "__CUDACC__" in macros,
        flags,
        done.stderr if "-v" in flags else "",
    )


def _ask(machine: Machine, words: Sequence[str], suffix: str) -> Completed:
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        source, result = f"{folder}/facts.{suffix}", f"{folder}/facts.i"
        with open(source, "w") as file:
            file.write(_QUESTION)
        done = machine.run([*words, "-E", source])
        for flag in filter(None, _TO_FILE_FLAGS if suffix == "F90" else ()):
            if not _is_answer(done):
                again = machine.run([*words, flag, "-o", result, source], cwd=folder)
                again = again._replace(stdout=text_or_empty(result))
                done = again if _is_answer(again) else done
    return done._replace(stderr=done.stderr.replace(f"{folder}/facts", ""))


def _is_answer(done: Completed) -> bool:
    return done.ok and "recipe_answers" in done.stdout and "#ifdef" not in done.stdout


def _fits(dialect: Dialect, macros: Mapping[str, str], suffix: str) -> bool:
    return (
        isinstance(dialect, FortranDialect) == (suffix == "F90")
        and (not dialect.macro or dialect.macro in macros)
        and dialect.banner in macros.get("__VERSION__", "")
        and _version(dialect, macros) >= dialect.since
    )


def _version(dialect: Dialect, macros: Mapping[str, str]) -> tuple[int, ...]:
    values = (macros.get(name, "") for name in dialect.version_macros)
    numbers = tuple(int(digits) for value in values for digits in re.findall(r"\d+", value)[:1])
    if len(numbers) == 1 and numbers[0] > 10_000_000:  # 20250104 is 2025.1.4.
        return numbers[0] // 10_000, numbers[0] // 100 % 100, numbers[0] % 100
    return numbers


def complaint(done: Completed) -> str:
    """The most telling line of a run that didn't give the answer."""
    lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
    if done.ok or not lines:
        return f"it exited with status {done.status}, and didn't answer as a compiler does"
    errors = [line for line in lines if re.search(r"\b(error|fatal)\b", line, re.IGNORECASE)]
    return (errors or lines)[0][:300]
