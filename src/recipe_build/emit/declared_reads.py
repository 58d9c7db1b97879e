"""List what each command reads and where it searches, for the build folder's ledger."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.base.files import is_within
from recipe_build.host.libraries import default_folders
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, LinkSettings
from recipe_build.plan.model import Batch, BuildPlan, Rule
from recipe_build.state import layout
from recipe_build.state.reads import Reads

INCLUDE_FLAG = re.compile(r"(?:-I|-isystem=?|-iquote|-idirafter|--include-directory=?)(.*)")
_FOLDER_FLAG = re.compile(r"(?:-L|--library-path=?)(.*)")
_LIBRARY_FLAG = re.compile(r"-l(.*)")
_LINKED_FILE = re.compile(r"(?:-T|-[\w-]+=)?((?:/|\.\./).*\.(?:a|o|so[.\d]*|lds?))")
_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")


def declared_reads(plan: BuildPlan, machine: Machine, compilers: Iterable[Compiler]) -> list[Reads]:
    """Searches are read from the finished commands, so that a user's own flags count too."""
    searches = _Searches(plan, machine, list(compilers))
    rules: dict[int, Reads] = {}
    for step in plan.steps:
        if id(step.rule) not in rules:
            rules[id(step.rule)] = searches.of(step.rule)
        inputs = rules[id(step.rule)].inputs
        if isinstance(step, Batch):
            for output, source in zip(step.outputs, step.inputs, strict=True):
                inputs[output] = [source, *step.implicit]
        else:
            outside = (path for path in step.inputs if not layout.is_compiled(path))
            inputs[step.outputs[0]] = [*outside, *step.implicit]
    return list(rules.values())


class _Searches:
    def __init__(self, plan: BuildPlan, machine: Machine, compilers: Sequence[Compiler]) -> None:
        self._graph, self._machine, self._compilers = plan, machine, compilers

    def of(self, rule: Rule) -> Reads:
        if rule.depfile:
            return Reads({}, self._include_folders(rule.searches_as or rule.words))
        if rule.verb == "link":
            return Reads({}, (), *self._libraries(rule.words))
        return Reads({})

    def _include_folders(self, words: Sequence[str]) -> list[str]:
        """The compiler's other folders are known from the headers that it finds in them."""
        folders = [folder.rstrip("/") or "/" for folder in flag_values(INCLUDE_FLAG, words)]
        for name in _INCLUDE_VARIABLES:
            folders += self._machine.path_list(name)
        return [*folders, "/usr/local/include"]

    def _libraries(self, command: Sequence[str]) -> tuple[list[str], list[str]]:
        drivers = [each for each in self._compilers if each.path in command]
        words = [*_for_the_linker(command), *(self._driver_words(drivers[0]) if drivers else ())]
        names = [f"-l{name}" for name in flag_values(_LIBRARY_FLAG, words)]
        names += self._outside(found[1] for found in map(_LINKED_FILE.fullmatch, words) if found)
        folders = self._outside(flag_values(_FOLDER_FLAG, words))
        folders += default_folders(self._machine) if names else ()
        return list(dict.fromkeys(names)), list(dict.fromkeys(folders))

    def _outside(self, paths: Iterable[str]) -> list[str]:
        build_dir = self._graph.build_dir
        absolute = (os.path.join(build_dir, path) for path in paths)
        return [path for path in absolute if not is_within(os.path.normpath(path), build_dir)]

    def _driver_words(self, compiler: Compiler) -> list[str]:
        """What a compiler, or a wrapper around it, adds to a link. `-###` runs nothing."""

        command = (*compiler.link_command(LinkSettings()), "-###", "-lc")

        def ask() -> list[str]:
            self._machine.getenv("LIBRARY_PATH")
            said = self._machine.run(command)
            commands = [line for line in said.stderr.splitlines() if line.startswith(" ")]
            return [word.strip('"') for word in commands[-1].split()] if commands else []

        if compiler.id not in ("gcc", "clang"):
            return []
        return self._machine.cached((command, compiler.fingerprint), ask)


def _for_the_linker(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        if word.startswith("-Wl,"):
            yield from word.split(",")[1:]
        elif word != "-Xlinker":
            yield word


def flag_values(flag: re.Pattern[str], words: Sequence[str]) -> Iterator[str]:
    """A flag's value is the rest of its word, or else the next word."""
    for word, following in itertools.pairwise([*words, ""]):
        if found := flag.fullmatch(word):
            yield found[1] or following
