"""Turn CTest's tests into declarations."""

import os
import re
import shutil
from collections.abc import Mapping

from recipe_build.adopt.ctest.command import Command, command_of
from recipe_build.adopt.ctest.listing import Fixtures, ListedTest, list_tests
from recipe_build.adopt.ctest.patterns import python_pattern
from recipe_build.adopt.ctest.suite import NOT_HONOURED
from recipe_build.adopt.importer.draft import Draft, RecipeDraft, file_of, named
from recipe_build.adopt.importer.drafting.generated import Generated, need_program
from recipe_build.adopt.importer.ordered_sets import unique
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.quoting import literal, quoted
from recipe_build.base.files import is_within, text_or_empty

_LOST = [*NOT_HONOURED, "TIMEOUT_AFTER_MATCH", "RESOURCE_GROUPS", "GENERATED_RESOURCE_SPEC_FILE"]
_LOST += ("SKIP_REGULAR_EXPRESSION", "REQUIRED_FILES")
_ALSO_HERE = "\".:{getenv('LD_LIBRARY_PATH', '')}\""
_INHERITED = "\0"  # Stands for a variable's value when the test is run.
_UNDISCOVERED = re.compile(r"(.+)_NOT_BUILT(-\w+)?")  # Stands for the cases of a test framework.


def add_tests(model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
    if os.path.isfile(f"{model.folder.top}/CTestTestfile.cmake"):
        tests = [_as_cmake_spells_it(test, model.build_dir) for test in list_tests(model.folder)]
        _Tests(model, recipe, generated, tests).add()


def _as_cmake_spells_it(test: ListedTest, build_dir: str) -> ListedTest:
    """ctest follows symbolic links in the paths that it works out itself, and CMake doesn't."""
    real = os.path.realpath(build_dir)

    def spelt(path: str) -> str:
        return build_dir + path.removeprefix(real) if is_within(path, real) else path

    properties = {**test.properties, "WORKING_DIRECTORY": spelt(test.folder)}
    return ListedTest(test.name, [*map(spelt, test.command)], properties)


def _copied_to(folder: str, copies: Mapping[str, str]) -> dict[str, str]:
    """The originals of a test's data, by name. Several files from one folder become that."""
    by_entry: dict[str, dict[str, str]] = {}
    for copy, original in copies.items():
        if is_within(copy, folder) and not copy.endswith((".h", ".hpp", ".cmake", ".sh")):
            name = os.path.relpath(copy, folder)
            by_entry.setdefault(name.partition("/")[0], {})[name] = original
    found: dict[str, str] = {}
    for entry, files in by_entry.items():
        if entry != "." and not os.path.isdir(f"{folder}/{entry}/CMakeFiles"):
            origins = {path.removesuffix(name[len(entry) :]) for name, path in files.items()}
            whole = len(origins) == 1 and len(files) > 1 and os.path.isdir(min(origins))
            found |= {entry: min(origins)} if whole else files
    return found


class _Tests:
    def __init__(
        self, model: CMakeModel, recipe: RecipeDraft, generated: Generated, tests: list[ListedTest]
    ) -> None:
        self._recipe = recipe
        self._generated = generated
        self._tests = tests
        self._executables = {
            model.in_build(target["artifacts"][0]["path"]): recipe.targets[name]
            for name, target in model.targets.items()
            if target["type"] == "EXECUTABLE"
        }
        self._enabled = {test.name for test in tests if not test.properties.get("DISABLED")}
        self._fixtures = Fixtures(tests)

    def add(self) -> None:
        for test in self._tests:
            undiscovered = _UNDISCOVERED.fullmatch(test.name)
            if undiscovered and (owner := self._recipe.targets.get(undiscovered[1])):
                owner.blocks.append(Draft("test", owner.name))
            elif test.command:
                changed = (e.partition("=")[0] for e in test.items("ENVIRONMENT_MODIFICATION"))
                inherited = dict.fromkeys(filter(str.isidentifier, changed), _INHERITED)
                self._add(test, command_of(test, inherited, unwrap=True))

    def _add(self, test: ListedTest, command: Command) -> None:
        recipe, draft = self._recipe, Draft("test", test.name, folder=test.folder)
        program, *words = command.words
        owner = self._executables.get(program)
        arguments = [self._argument(word, test) for word in words]
        if owner:
            draft.set("args", arguments)
        else:
            draft.set("run", [self._program(program, test), *arguments])
        if command.launcher:
            draft.set(
                "procs", f'"{command.ranks}:{command.ppn}"' if command.ppn else str(command.ranks)
            )
            draft.set("mpi_args", [*map(literal, command.mpi_args)])
            recipe.need("package", "mpi")
        elif command.obstacle:
            recipe.lose(f"its process map: the command {command.obstacle}", test.name)
        self._add_environment(draft, test, command)
        self._add_folder(draft, test, command)
        self._add_verdict(draft, test)
        self._add_scheduling(draft, test, command)
        for key in filter(test.properties.__contains__, _LOST):
            recipe.lose(f"the property {key}", test.name)
        (owner.blocks if owner else recipe.tests).append(draft)

    def _program(self, path: str, test: ListedTest) -> str:
        recipe = self._recipe
        if recipe.is_source(path) or path in self._generated.copies:
            return recipe.argument(path, test.name)
        if self._generated.is_made(path) and (maker := self._generated.maker(path)):
            return named(maker)
        if recipe.is_built(path) and os.path.dirname(path) != test.folder:
            recipe.lose(f"its program {os.path.basename(path)}, which no target makes", test.name)
        return need_program(recipe, path, required=shutil.which(path) is not None)

    def _argument(self, word: str, test: ListedTest) -> str:
        recipe, path = self._recipe, os.path.normpath(os.path.join(test.folder, word))
        if word and self._generated.is_made(path) and path not in self._generated.copies:
            self._generated.maker(path)
        if word and not word.startswith("/") and recipe.is_built(path):
            named_file = "/" in word or path not in self._executables
            if (path in recipe.files and named_file) or (recipe.is_source(path) and "/" in word):
                word = path
        elif word.startswith("../") and recipe.is_built(test.folder) and recipe.is_source(path):
            word = path
        return recipe.argument(
            word, test.name, test.folder if recipe.is_built(test.folder) else None
        )

    def _add_environment(self, draft: Draft, test: ListedTest, command: Command) -> None:
        env = dict(command.env)
        if re.fullmatch(r"[1-9][0-9]{0,3}", env.get("OMP_NUM_THREADS") or ""):
            draft.set("threads", env.pop("OMP_NUM_THREADS"))
        values = {}
        for name, text in env.items():
            if text and _INHERITED in text:
                pieces = [
                    self._recipe.in_quotes(each, test.name) for each in text.split(_INHERITED)
                ]
                values[name] = '"' + f"{{getenv('{name}', '')}}".join(pieces) + '"'
            elif name and text is not None:
                values[name] = self._recipe.argument(text, test.name)
        draft.set("env", values)
        if None in env.values():
            self._recipe.lose("unsetting a variable", test.name)

    def _add_folder(self, draft: Draft, test: ListedTest, command: Command) -> None:
        """In place of a folder of CMake's, a test gets its own, with what was copied there."""
        recipe = self._recipe
        if not is_within(test.folder, recipe.build_dir) or recipe.is_source(test.folder):
            draft.set("cwd", recipe.file(test.folder))
            return
        copies = {c: o for c, o in self._generated.copies.items() if c not in command.words}
        data = {name: recipe.file(path) for name, path in _copied_to(test.folder, copies).items()}
        scripts = [self._generated.copies.get(word, word) for word in command.words[:2]]
        text = "".join(text_or_empty(path) for path in scripts if recipe.is_source(path))
        libraries: dict[str, str] = {}
        for path, owner in self._executables.items():
            name = os.path.basename(path)
            if os.path.dirname(path) == test.folder and re.search(rf"\./{re.escape(name)}\b", text):
                data[name] = file_of(owner.name)
                libraries |= self._shared_libraries(owner)
        if libraries:  # A copy of a program can't find them where they were built.
            data |= libraries
            env = draft.settings.get("env")
            draft.set(
                "env", {"LD_LIBRARY_PATH": _ALSO_HERE} | (env if isinstance(env, dict) else {})
            )
        plain = all(
            "/" not in name and re.search(rf'["/]{re.escape(name)}"\)?$', file)
            for name, file in data.items()
        )
        draft.set("data", list(data.values()) if plain else data)

    def _shared_libraries(self, program: Draft) -> dict[str, str]:
        """The project's own that a program loads, by the names that it seeks them by."""
        by_mention = {named(name): draft for name, draft in self._recipe.targets.items()}
        reached, found = [program], {}
        for draft in reached:
            used = map(by_mention.get, draft.items("uses") + draft.items("public.uses"))
            reached += [each for each in used if each and each not in reached]
            if draft.settings.get("linkage") == '"shared"':
                stem = str(draft.settings.get("output_name", draft.name)).strip('"')
                major = str(draft.settings.get("version", "")).strip('"').partition(".")[0]
                found[f"lib{stem}.so.{major}".rstrip(".")] = file_of(draft.name)
        return found

    def _add_verdict(self, draft: Draft, test: ListedTest) -> None:
        get, lose = test.properties.get, self._recipe.lose
        wanted, refused = (
            self._patterns(test, f"{k}_REGULAR_EXPRESSION") for k in ("PASS", "FAIL")
        )
        if get("WILL_FAIL") and (wanted or refused):
            wanted, refused = (refused, []) if refused else ([], wanted)
            lose("WILL_FAIL with a regular expression: check what it must print", test.name)
        elif get("WILL_FAIL"):
            draft.set("exit_code", "1")
            lose("WILL_FAIL takes any exit code but 0: check that it is 1", test.name)
        # In CTest one match is enough, and in a recipe all must hold.
        draft.set("pass_regex", literal("|".join(wanted)) if wanted else None)
        draft.set("fail_regex", literal("|".join(refused)) if refused else None)
        if get("SKIP_RETURN_CODE", 77) != 77:
            lose(
                f"SKIP_RETURN_CODE {get('SKIP_RETURN_CODE')}: the code for a skip is 77", test.name
            )
        if get("TIMEOUT", 0) > 0:
            draft.set("timeout", f"{min(get('TIMEOUT', 0), 10**8):.10g}")
        elif get("TIMEOUT") == 0:
            lose("TIMEOUT 0: every test has a `timeout`", test.name)
        draft.set("skip", '"disabled"' if get("DISABLED") else None)

    def _patterns(self, test: ListedTest, key: str) -> list[str]:
        patterns = []
        for written in test.items(key):
            try:
                patterns.append(re.compile(python_pattern(written, end="$")).pattern)
            except re.error:
                self._recipe.lose(f"the regular expression {written}", test.name)
        return patterns

    def _add_scheduling(self, draft: Draft, test: ListedTest, command: Command) -> None:
        earlier = self._fixtures.predecessors(test) + self._fixtures.setups(test)
        after = [name for name in unique(earlier) if name in self._enabled]
        draft.set("after", [*map(quoted, after)])
        if after and "cwd" not in draft.settings:
            self._recipe.lose("each test has a fresh folder; to share files, set `cwd`", test.name)
        if test.items("FIXTURES_CLEANUP"):
            self._recipe.lose(
                "FIXTURES_CLEANUP: it runs only if the tests before it pass", test.name
            )
        threads = int(str(draft.settings.get("threads", 1)))
        if test.properties.get("PROCESSORS", 1) > (command.ranks or 1) * threads:
            self._recipe.lose("PROCESSORS: a test costs `procs` times `threads`", test.name)
        draft.set("labels", [*map(quoted, test.items("LABELS"))])
        draft.set("locks", [*map(quoted, test.items("RESOURCE_LOCK"))])
        draft.set("exclusive", "true" if test.properties.get("RUN_SERIAL") else None)
