"""Trace each word of a command back to the line, package or variable that brought it."""

import functools
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from recipe_build.base.diagnostics import Span
from recipe_build.base.variables import LANGUAGE_FLAGS, LINKER_FLAGS, PREPROCESSOR_FLAGS
from recipe_build.configure.settings import CompileBlock, LinkBlock, library_word
from recipe_build.host.model import CompileSettings
from recipe_build.model import specs
from recipe_build.plan.model import Compilation, Target
from recipe_build.plan.planning import Planning
from recipe_build.state.layout import generated_folder

# These take the next word as their value.
_TAKE_A_VALUE = frozenset(
    ("-isystem", "-include", "-Xcompiler", "-Xlinker", "-ccbin", "-x", "-MF", "-MT", "-o", "-c")
)


def flags_in(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """A command's words, with each flag and its value together."""
    remaining = iter(words)
    for word in remaining:
        yield (word, next(remaining, "")) if word in _TAKE_A_VALUE else (word,)


class Origins:
    """The origins of the words of one command."""

    def __init__(self, planning: Planning, target: Target, environment: Mapping[str, str]) -> None:
        self._planning = planning
        self._target = target
        self._environment = environment
        self._known: dict[str, str] = {}

    def of(self, flag: tuple[str, ...]) -> str | None:
        word = flag[-1]
        if word.startswith("-std="):
            word = f"standard {word[-2:]}"
        value = word[2:] if word.startswith(("-I", "-D")) else ""
        return self._known.get(word) or self._known.get(value)

    def _note(self, words: Iterable[str], origin: str) -> None:
        for word in words:
            self._known.setdefault(word, origin)

    def add_compile(self, compilation: Compilation, blocks: Sequence[CompileBlock]) -> None:
        compiler, language = compilation.compiler, compilation.compiler.language
        for block in blocks:
            own = block.compile
            lists = (own.defines, own.includes, own.flags, own.flags_for(language))
            self._add_lists(block, [*lists, own.compiler_launcher])
            if standard := own.standard_for(language):
                span = block.origin.span_of("c_std" if language == "c" else "cxx_std")
                self._note([f"standard {standard}"], self._origin(span, block))
        for layer in self._target.layers:
            if isinstance(layer, specs.Generator):
                self._note([generated_folder(layer.name)], self._origin(layer.origin.span, layer))
            elif isinstance(layer, specs.Device | specs.Package):
                usage = self._planning.lookups.usage(layer)
                words = [*usage.includes, *usage.defines, *usage.flags]
                words += [*["-fopenmp"] * usage.openmp, *usage.language_flags.get(language, ())]
                self._note(words, self._origin(layer.origin.span, layer))
        self._add_variables(PREPROCESSOR_FLAGS, *LANGUAGE_FLAGS[language])
        plain = compiler.compile_command(CompileSettings(), False)
        profiled = compiler.compile_command(CompileSettings(compilation.settings.profile), False)
        self._note((w for w in profiled if w not in plain), f"profile {self._target.profile}")

    def of_inputs(self, blocks: Sequence[CompileBlock]) -> dict[str, str]:
        """Each file in the `inputs` of these blocks, with its origin."""
        found: dict[str, str] = {}
        for block in blocks:
            place = block.compile.inputs.place
            for item in block.compile.inputs:
                for file in self._planning.words(item, place):
                    found.setdefault(file, self._origin(place.span(item), block))
        return found

    def add_link(self, order: Sequence[specs.Spec]) -> None:
        target = self._target
        for each in [target.spec, *order, target.profile]:
            for block in (each, each.public if isinstance(each, specs.Compiled) else None):
                if isinstance(block, LinkBlock):
                    own = block.link
                    self._add_lists(block, [own.link_flags, own.libs, own.linker_launcher])
            if isinstance(each, specs.Device | specs.Package):
                usage = self._planning.lookups.usage(each)
                words = [*usage.link, *usage.fortran_link, *["-fopenmp"] * usage.openmp]
                words += [flag for flags in usage.language_flags.values() for flag in flags]
                self._note(words, self._origin(each.origin.span, each))
            elif isinstance(each, specs.Library) and each is not target.spec:
                self._note(self._planning.target(each).goals, self._origin(each.origin.span, each))
        self._add_variables(LINKER_FLAGS)

    def _add_variables(self, *names: str) -> None:
        for name in names:
            self._note(shlex.split(self._environment.get(name, "")), f"the variable {name}")

    def _add_lists(
        self, block: CompileBlock, lists: Iterable[specs.Items[specs.Argument] | None]
    ) -> None:
        planning = self._planning
        for items in filter(None, lists):
            for item in items:
                words = [item] if isinstance(item, str) else planning.words(item, items.place)
                if isinstance(block, LinkBlock) and items is block.link.libs:
                    words = list(map(library_word, planning.absolute_words(item, items.place)))
                self._note(words, self._origin(items.place.span(item), block))

    def _origin(self, span: Span | None, block: specs.Spec) -> str:
        place = str(span).rpartition(":")[0] if span else f"{block.keyword} {block}"
        start = self._target.spec
        if isinstance(block, specs.Profile):
            return f"{place}, profile {block}"
        owner = self._planning.project.targets[block.name] if type(block) is specs.Public else block
        if owner is start or isinstance(owner, specs.Source):
            return place
        way = [owner]
        while way[-1] is not start:
            way.append(self._steps.get(way[-1], start))
        names = [each.name for each in reversed(way)]
        shown = names if len(names) <= 12 else [*names[:5], "…", *names[-6:]]
        return f"{place}, through {' -> '.join(shown)}"

    @functools.cached_property
    def _steps(self) -> dict[specs.Spec, specs.Spec]:
        return self._planning.graph.ways_from(self._target.spec)
