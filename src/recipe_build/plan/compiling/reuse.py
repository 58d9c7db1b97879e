"""Put `cached_compile.sh` before the compiles that may get their object from another."""

from __future__ import annotations

import functools
import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from recipe_build.host import ccache
from recipe_build.host.model import Compiler
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Batch, BuildPlan, Rule
from recipe_build.state import layout
from recipe_build.state.object_store import store_of

# With these an object holds absolute paths, so a moved or copied project must compile it again.
_NAMING_THE_FOLDER = ("-g", "--coverage", "-fprofile-")
_NAMING_IT_TOO = (*_NAMING_THE_FOLDER, "-lineinfo", "-G", "-debug-info-kind")


def names_the_folder(command: Sequence[str]) -> bool:
    return any(word.startswith(_NAMING_THE_FOLDER) for word in command)


class CompileCommand:
    """One that reads only its source and the headers that the preprocessor finds."""

    def __init__(
        self,
        compiler: Compiler,
        variables: Sequence[str],
        launcher: Sequence[str] | None,
        words: Sequence[str],
        build_dir: str,
    ) -> None:
        self.compiler, self.variables = compiler, variables
        self.launcher, self.words = launcher, words
        self._build_dir = build_dir

    @functools.cached_property
    def code_flags(self) -> list[str] | None:
        return ccache.code_flags(self.compiler, self.words, self.launcher)

    @functools.cached_property
    def depends_on_folder(self) -> bool:
        words = [*(self.code_flags or self.words), *self.compiler.implied_flags]
        return any(w.startswith(_NAMING_IT_TOO) and not w.startswith("-gencode") for w in words)

    @functools.cached_property
    def settings(self) -> str:
        """The same for commands that make equal objects of equal preprocessed texts."""
        flags = self.code_flags or [*(self.launcher or ()), *self.words]
        facts = [self.compiler.fingerprint, *self.variables, *flags]
        facts += [self._build_dir] * self.depends_on_folder
        return hashlib.blake2b(os.fsencode("\0".join(facts)), digest_size=10).hexdigest()

    def rule(self, store: str, cache: str) -> Rule:
        script: tuple[str, ...] = ()
        if (store, cache) != (ccache.NONE, ccache.NONE):
            passes = self.compiler.passes or "one"
            script = ("sh", layout.CACHED_COMPILE, self.settings, passes, store, cache)
        files = self.compiler.file_arguments(INPUTS, OUTPUT, f"{OUTPUT}.d")
        words = (*self.variables, *script, *(self.launcher or ()), *self.words, *files)
        return Rule("compile", words, depfile=f"{OUTPUT}.d")


class Reuse:
    def __init__(self, plan: BuildPlan, cache: Sequence[str]) -> None:
        self._plan, self._cache = plan, cache
        self._store = store_of(plan.build_dir)
        self._commands: dict[int, tuple[CompileCommand, str]] = {}  # With its cache, by its rule.
        self._storing: dict[int, Rule] = {}

    def rule(self, command: CompileCommand, names_files: bool) -> Rule:
        """`names_files` says that its flags name files of the project, which no key has."""
        offered = () if names_files else self._cache
        cache = ccache.cache_for(command.compiler, command.words, command.launcher, offered)
        rule = command.rule(ccache.NONE, cache)
        if cache != ccache.NONE:
            self._write_script()
        if not names_files:
            self._commands[id(rule)] = (command, cache)
        return rule

    def share_objects(self) -> None:
        """Once all is planned. It costs a run of the preprocessor, so a source needs a twin."""
        steps = self._plan.steps
        batches = [s for s in steps if isinstance(s, Batch) and id(s.rule) in self._commands]
        uses = Counter(source for batch in batches for source in batch.inputs)
        twins = Counter(
            (self._commands[id(batch.rule)][0].settings, source)
            for batch in batches
            for source in batch.inputs
            if uses[source] > 1
        )
        if twins or self._store != layout.STORE:
            steps[:] = [part for step in steps for part in self._split(step, twins)]

    def _split(
        self, step: Action | Batch, twins: Counter[tuple[str, str]]
    ) -> Iterator[Action | Batch]:
        command, cache = self._commands.get(id(step.rule), (None, ""))
        if not (isinstance(step, Batch) and command and command.code_flags):
            yield step
            return
        # Any source may have a twin in another preset.
        always = self._store != layout.STORE and not command.depends_on_folder
        parts: dict[bool, list[tuple[str, str]]] = {}
        for output, source in zip(step.outputs, step.inputs, strict=True):
            shares = always or twins[command.settings, source] > 1
            parts.setdefault(shares, []).append((output, source))
        for shares, pairs in parts.items():
            if shares and id(step.rule) not in self._storing:
                self._storing[id(step.rule)] = command.rule(self._store, cache)
                self._write_script()
            outputs, inputs = zip(*pairs, strict=True)
            rule = self._storing[id(step.rule)] if shares else step.rule
            yield step._replace(rule=rule, outputs=outputs, inputs=inputs)

    def _write_script(self) -> None:
        if layout.CACHED_COMPILE not in self._plan.written_files:
            self._plan.written_files[layout.CACHED_COMPILE] = ccache.SCRIPT.read_text("utf-8")
