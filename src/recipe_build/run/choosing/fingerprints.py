"""A digest of all that a test's result depends on, for `--changed`."""

from __future__ import annotations

import functools
import graphlib
import operator
import os
import re
import shutil
from collections.abc import Iterable, Sequence

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.base.paths_in_text import paths_in
from recipe_build.run.choosing.contents import MISSING, Contents, digest_of
from recipe_build.run.choosing.history import History
from recipe_build.run.choosing.loaded_libraries import LoadedLibraries
from recipe_build.run.choosing.named_files import named_files
from recipe_build.run.choosing.scratch import previous_in_scratch
from recipe_build.state.manifest import SHARED_LIBRARY, Manifest, Test

# They say when a test runs and how it is reported. Every other field may decide its result.
_INERT = (
    *("name", "axes", "labels", "by_default", "allow_failure", "retries", "locks", "exclusive"),
    "agree_group",
)
_settings_of = operator.attrgetter(*(field for field in Test._fields if field not in _INERT))
# Inherited variables that steer the loader, runtimes, MPI libraries, sanitizers and frameworks.
_STEERING = re.compile(
    r"(LD|OMP|GOMP|KMP|OMPI_MCA|PMIX_MCA|PRTE_MCA|MPICH|MPIR_CVAR|I_MPI|UCX|FI|GFORTRAN|GTEST)_\w+"
    r"|[A-Z]+SAN_OPTIONS|PATH|PYTHONPATH"
)
_VARIABLE = re.compile(r"\$\{?(\w+)")


class Fingerprints:
    """`context` says how the tests are run, and `wrap` is the command before each."""

    def __init__(
        self, manifest: Manifest, history: History, wrap: Sequence[str], context: Sequence[object]
    ) -> None:
        self._manifest = manifest
        self._tests = {test.name: test for test in manifest.tests}
        self._previous = previous_in_scratch(manifest.tests)
        self._contents = Contents(history.digests, manifest.build_dir)
        self._loaded = LoadedLibraries(history.folder, self._contents)
        self._libraries: dict[tuple[str, str], str] = {}  # By search path and program.
        common = [*wrap, os.environ.get("LD_PRELOAD", "")]
        self._common = [path for word in common for path in paths_in(word, manifest.source_dir)]
        steering = sorted(item for item in os.environ.items() if _STEERING.fullmatch(item[0]))
        self._context = digest_of([context, wrap, steering])
        self._located = functools.cache(self._locate)
        self._content = functools.cache(self._read)

    def of(self, tests: Sequence[Test]) -> dict[str, str]:
        """A test also depends on all that those before it do, since it may read what they leave."""
        ordered = self._with_predecessors(tests)
        paths = {test.name: self._paths(test) for test in ordered}
        self._find_libraries((_search_path(test), paths[test.name]) for test in ordered)
        found: dict[str, str] = {}
        for test in ordered:
            search_path, texts = _search_path(test), " ".join([*test.command, *test.env.values()])
            declared = {*test.inputs, *test.data.values()}
            facts = [
                self._context,
                self._manifest.mpi_of(test),
                _settings_of(test),
                [os.environ.get(name) for name in _VARIABLE.findall(texts)],
                [self._content(path, path in declared) for path in paths[test.name]],
                [self._libraries.get((search_path, path)) for path in paths[test.name]],
                [found.get(name) for name in self._earlier(test)],
            ]
            found[test.name] = digest_of(facts)
        return found

    def forget_built(self) -> None:
        """The build has gone on since the last look."""
        self._contents.forget_below(self._manifest.build_dir)
        self._content.cache_clear()
        self._libraries.clear()

    def after_run(self, tests: Sequence[Test]) -> dict[str, str]:
        """The same, but for files that appeared meanwhile: those are the tests' own output."""
        self._contents.take_in_new_files()
        self._content.cache_clear()
        return self.of(tests)

    def _earlier(self, test: Test) -> list[str]:
        return [*test.after, *test.follows, *filter(None, [self._previous.get(test.name)])]

    def _with_predecessors(self, tests: Sequence[Test]) -> list[Test]:
        earlier: dict[str, list[str]] = {}
        pending = [test.name for test in tests]
        while pending:
            if (name := pending.pop()) not in earlier:
                earlier[name] = [n for n in self._earlier(self._tests[name]) if n in self._tests]
                pending += earlier[name]
        try:
            return [self._tests[n] for n in graphlib.TopologicalSorter(earlier).static_order()]
        except graphlib.CycleError as error:
            cycle = " after ".join(reversed(error.args[1]))
            raise RecipeError(f"tests wait for each other: {cycle}") from None

    def _paths(self, test: Test) -> list[str]:
        if test.disabled:
            return []
        mpi = self._manifest.mpi_of(test)
        programs = [*test.command[:1], *(mpi.launcher[:1] if mpi else ())]
        paths = [
            *map(self._located, programs),
            *(os.path.join(self._manifest.build_dir, output) for output in test.builds),
            *named_files(test, self._manifest.source_dir),
            *self._common,
        ]
        return list(dict.fromkeys(paths))

    @staticmethod
    def _locate(program: str) -> str:
        return program if "/" in program else shutil.which(program) or ""

    def _read(self, path: str, declared: bool) -> str:
        digest = self._contents.file(path)
        if digest != MISSING or not os.path.isdir(path):
            return digest
        own = (self._manifest.source_dir, self._manifest.build_dir)
        if declared or any(is_within(path, each) for each in own):
            return self._contents.folder(path)
        return self._contents.sample(path)

    def _find_libraries(self, uses: Iterable[tuple[str, Sequence[str]]]) -> None:
        """What was found before a run stays, even if a library is replaced during it."""
        programs: dict[str, list[str]] = {}
        for search_path, path in {(search, path) for search, paths in uses for path in paths}:
            if (search_path, path) not in self._libraries and _is_program(path):
                programs.setdefault(search_path, []).append(path)
        for search_path, paths in programs.items():
            for path, digest in self._loaded.digests(paths, search_path).items():
                self._libraries[search_path, path] = digest


def _search_path(test: Test) -> str:
    variables = {**test.preset_env, **test.env}
    return variables.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH", ""))


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK) and not SHARED_LIBRARY.search(path)
