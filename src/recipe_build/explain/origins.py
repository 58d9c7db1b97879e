"""Trace each word of a command back to the line, package or variable that brought it."""

from __future__ import annotations

import functools
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from recipe_build.base.diagnostics import Span
from recipe_build.host.model import CompileSettings
from recipe_build.language.declarations import Declaration
from recipe_build.plan.compiling.settings import WITH_SETTINGS
from recipe_build.plan.context import Context, generated_folder
from recipe_build.plan.linking.contents import library_word
from recipe_build.plan.model import Compilation, Target
from recipe_build.plan.requirements import GENERATORS

# These take the next word as their value.
_TAKE_A_VALUE = frozenset(
    ("-isystem", "-include", "-Xcompiler", "-Xlinker", "-ccbin", "-x", "-MF", "-MT", "-o", "-c")
)
_VARIABLES = {"c": "CFLAGS", "cxx": "CXXFLAGS", "fortran": "FFLAGS FCFLAGS", "link": "LDFLAGS"}


def flags_in(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A command's words, with each flag and its value together."""
    remaining = iter(words)
    for word in remaining:
        yield (word, next(remaining, "")) if word in _TAKE_A_VALUE else (word,)


class Origins:
    """The origins of the words of one command."""

    def __init__(self, context: Context, target: Target, environment: Mapping[str, str]) -> None:
        self._context = context
        self._target = target
        self._environment = environment
        self._known: dict[str, str] = {}

    def of(self, flag: tuple[str, ...]) -> str | None:
        word = flag[-1]
        if word.startswith("-std="):
            word = f"standard {word[-2:]}"
        return self._known.get(word) or self._known.get(
            word[2:] if word[:2] in ("-I", "-D") else ""
        )

    def _note(self, words: Iterable[str], origin: str) -> None:
        for word in words:
            self._known.setdefault(word, origin)

    def add_compile(self, way: Compilation, blocks: Sequence[Declaration]) -> None:
        compiler, language = way.compiler, way.compiler.language
        standard = "c_std" if language == "c" else "cxx_std"
        keys = ("defines", "includes", "flags", f"{language}_flags", "compiler_launcher", standard)
        for block in blocks:
            self._add_attributes(block, keys)
        for layer in self._target.layers:
            if layer.kind in GENERATORS:
                self._note([generated_folder(layer)], self._origin(layer.span, layer))
            elif layer.kind in ("device", "package"):
                usage = self._context.lookups.find(layer).usage
                words = [
                    *usage.includes,
                    *usage.defines,
                    *usage.flags,
                    *["-fopenmp"] * usage.openmp,
                ]
                words += usage.language_flags.get(language, ())
                self._note(words, self._origin(layer.span, layer))
        self._add_variables(f"CPPFLAGS {_VARIABLES.get(language, f'{language.upper()}FLAGS')}")
        plain = compiler.compile_command(CompileSettings(), False)
        profiled = compiler.compile_command(CompileSettings(way.settings.profile), False)
        self._note((w for w in profiled if w not in plain), f"profile {self._target.profile}")

    def add_link(self, order: Sequence[Declaration]) -> None:
        target = self._target
        for each in [target.declaration, *order, *filter(None, [target.profile])]:
            for block in filter(None, [each, each.public]):
                self._add_attributes(block, ("link_flags", "libs", "linker_launcher"))
            if each.kind in ("device", "package"):
                usage = self._context.lookups.find(each).usage
                words = [*usage.link, *usage.fortran_link, *["-fopenmp"] * usage.openmp]
                self._note(words, self._origin(each.span, each))
            elif each.kind == "library" and each is not target.declaration:
                self._note(self._context.target(each).goals, self._origin(each.span, each))
        self._add_variables(_VARIABLES["link"])

    def _add_variables(self, names: str) -> None:
        for name in names.split():
            self._note(shlex.split(self._environment.get(name, "")), f"the variable {name}")

    def _add_attributes(self, block: Declaration, keys: Sequence[str]) -> None:
        if block.kind not in WITH_SETTINGS:
            return
        for key in keys:
            value = block.attributes.get(key, [])
            if not isinstance(value, list):
                self._note([f"standard {value}"], self._origin(block.span_of(key), block))
                continue
            for item in value:
                words = [item] if type(item) is str else self._context.words(item, block, key)
                if key == "libs":
                    words = list(map(library_word, self._context.absolute_words(item, block, key)))
                self._note(words, self._origin(block.span_of(key, item), block))

    def _origin(self, span: Span | None, block: Declaration) -> str:
        place = str(span).rpartition(":")[0] if span else f"{block.kind} {block}"
        owner = block.parent if block.kind in ("public", "source") and block.parent else block
        if owner.kind == "profile":
            return f"{place}, profile {owner}"
        chain = self._chains.get(owner) or [self._target.name, owner.name]
        return f"{place}, through {' -> '.join(chain)}" if len(chain) > 1 else place

    @functools.cached_property
    def _chains(self) -> dict[Declaration, list[str]]:
        """The shortest ways along `uses`. A public way comes first, since it also brings flags."""
        start, uses = self._target.declaration, self._context.requirements.uses
        found: dict[Declaration, list[str]] = {}
        for with_private in (False, True):
            ways = {start: [start.name]}
            pending = [start]
            for user in pending:
                private = with_private or user is start or user.kind == "device"
                for used in [*uses(user.public), *(uses(user) if private else ())]:
                    if used not in ways:
                        way = [*ways[user], used.name]
                        ways[used] = way if len(way) <= 12 else [*way[:5], "…", *way[-6:]]
                        pending.append(used)
            found = ways | found
        return found
