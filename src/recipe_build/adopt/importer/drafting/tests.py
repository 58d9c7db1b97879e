"""Turn CTest's tests into declarations."""

import os
import re
import shutil
from typing import NamedTuple

from recipe_build.adopt.ctest.command import Command, command_of
from recipe_build.adopt.ctest.listing import UNDISCOVERED, Fixtures, ListedTest, list_tests
from recipe_build.adopt.ctest.suite import NOT_HONOURED
from recipe_build.adopt.ctest.wrappers import wrapped_job
from recipe_build.adopt.importer.draft import Draft, RecipeDraft, as_program, file_of
from recipe_build.adopt.importer.drafting.data import Contents, data_of, top_folder
from recipe_build.adopt.importer.drafting.dependencies import Dependencies
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.paths import File, Local, Speller, in_quotes
from recipe_build.adopt.importer.drafting.programs import drives_cmake, need_program
from recipe_build.adopt.importer.drafting.unstated_order import with_unstated_order
from recipe_build.adopt.importer.drafting.verdicts import add_verdict
from recipe_build.adopt.importer.drafting.working_folders import WorkingFolders
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import group_by, unique, without
from recipe_build.adopt.quoting import literal, quoted
from recipe_build.base.files import is_within
from recipe_build.base.walks import leaders
from recipe_build.run.launching.mpiexec_line import NAME

_LOST = [*NOT_HONOURED, "TIMEOUT_AFTER_MATCH", "RESOURCE_GROUPS", "GENERATED_RESOURCE_SPEC_FILE"]
_LOST += ("SKIP_REGULAR_EXPRESSION",)
_INHERITED = "\0"  # Stands for a variable's value when the test is run.


class _Test(NamedTuple):
    """All but where it runs, which depends on the tests that it shares a folder with."""

    draft: Draft
    run: list[str]
    owner: Draft | None
    contents: Contents | None  # None if it runs in a folder that is there already.
    condition: str


def add_tests(
    model: CMakeModel, recipe: RecipeDraft, generated: Generated, dependencies: Dependencies
) -> None:
    if os.path.isfile(f"{model.folder.top}/CTestTestfile.cmake"):
        tests = [_as_cmake_spells_it(test, model.build_dir) for test in list_tests(model.folder)]
        for test in (test for test in tests if dependencies.holds(test.folder)):
            recipe.lose("a dependency's own test", test.name)
        own = [test for test in tests if not dependencies.holds(test.folder)]
        _Tests(model, recipe, generated, with_unstated_order(own, model, recipe)).add()


def _as_cmake_spells_it(test: ListedTest, build_dir: str) -> ListedTest:
    """ctest follows symbolic links in the paths that it works out itself, and CMake doesn't."""
    real = os.path.realpath(build_dir)

    def spelt(path: str) -> str:
        return build_dir + path.removeprefix(real) if is_within(path, real) else path

    test = test._replace(command=[*map(spelt, test.command)])
    return test.with_properties(WORKING_DIRECTORY=spelt(test.folder)).without_chdir()


class _Tests:
    def __init__(
        self, model: CMakeModel, recipe: RecipeDraft, generated: Generated, tests: list[ListedTest]
    ) -> None:
        self._recipe = recipe
        self._generated = generated
        self._folders = WorkingFolders(model, recipe, generated)
        self._tests = tests
        self._executables = {
            path: recipe.targets[name]
            for path, name in model.artifacts().items()
            if model.type_of(name) == "EXECUTABLE"
        }
        self._enabled = {t.name for t in tests if t.command and not t.properties.get("DISABLED")}
        self._fixtures = Fixtures(tests)

    def add(self) -> None:
        drafted: dict[str, _Test] = {}
        for test in self._tests:
            undiscovered = UNDISCOVERED.fullmatch(test.name)
            if undiscovered and (owner := self._recipe.targets.get(undiscovered[1])):
                owner.blocks.append(Draft("test", owner.name))
            elif test.command:
                changed = (e.partition("=")[0] for e in test.items("ENVIRONMENT_MODIFICATION"))
                inherited = dict.fromkeys(filter(str.isidentifier, changed), _INHERITED)
                drafted[test.name] = self._draft(test, command_of(test, inherited, unwrap=True))
        contents = {name: test.contents for name, test in drafted.items() if test.contents}
        links = [
            (test.name, other)
            for test in self._tests
            for other in self._fixtures.predecessors(test) + self._fixtures.setups(test)
            if test.name in contents and other in contents
        ]
        firsts = leaders(contents, links)
        groups = group_by(firsts, firsts.__getitem__)
        tops = {first: top_folder([contents[n] for n in names]) for first, names in groups.items()}
        for name, each in drafted.items():
            first = firsts.get(name, "")
            each.draft.set("scratch", quoted(first) if groups.get(first, [])[1:] else None)
            self._finish(each, tops.get(first, ""))

    def _draft(self, test: ListedTest, command: Command) -> _Test:
        recipe, draft = self._recipe, Draft("test", test.name, family_hint=test.folder)
        if drives_cmake(list(command.words), recipe):
            reason = "it works on CMake's own build"
            recipe.lose(f"a test that is skipped, since {reason}", test.name)
            draft.set("skip", quoted(reason))
            return _Test(draft, [need_program(recipe, "false")], None, None, "")
        command = self._with_ranks(draft, test, command)
        cwd = test.folder
        words = [self._anchored(word, cwd) for word in command.words]
        speller = self._folders.speller(cwd, [*words, *filter(None, command.env.values())])
        owner = self._executables.get(self._generated.made.original(words[0]))
        run = self._program(words[0], test, speller)
        run += [self._argument(word, test, speller, owner is not None) for word in words[1:]]
        self._add_environment(draft, test, command, speller)
        for file in test.items("REQUIRED_FILES"):
            path = os.path.normpath(os.path.join(test.folder, file))
            if not (self._generated.find(path) or os.path.exists(path)):
                recipe.lose("REQUIRED_FILES: it runs even if they are missing", test.name)
        contents = self._folders.contents(cwd, words, speller)
        has_own = is_within(cwd, recipe.build_dir) and not recipe.is_source(cwd)
        if not has_own and not speller.moved:
            draft.set("cwd", recipe.file(cwd))
            if contents.files:
                recipe.lose("the files that it takes from CMake's build folder", test.name)
        condition = add_verdict(draft, test, recipe)
        self._add_scheduling(draft, test, command)
        for key in filter(test.properties.__contains__, _LOST):
            recipe.lose(f"the property {key}", test.name)
        return _Test(draft, run, owner, None if "cwd" in draft.settings else contents, condition)

    def _finish(self, test: _Test, top: str) -> None:
        recipe, (draft, run, owner, contents, condition) = self._recipe, test
        script = f'"$@"; code=$?; {condition}' if condition else 'exec "$@"'
        inside = os.path.relpath(contents.cwd, top) if contents else "."
        if inside != ".":
            script = f'mkdir -p "$0" && cd "$0" || exit; {script}'
        if condition or inside != ".":
            wrapper = [need_program(recipe, "sh"), '"-c"', literal(script)]
            run = [*wrapper, quoted(inside if inside != "." else "sh"), *run]
        elif owner and run[0] == file_of(owner.name):
            run[0] = ""
        run[0] = as_program(run[0])
        first = {"run": run} if run[0] else {"args": run[1:]} if run[1:] else {}
        draft.settings = {**first, **draft.settings}
        draft.set("data", contents and data_of(contents, top))
        (owner.blocks if owner and not run[0] else recipe.tests).append(draft)

    def _anchored(self, word: str, cwd: str) -> str:
        """A relative path to a file in another folder needs no place in the test's own."""
        recipe, path = self._recipe, os.path.normpath(os.path.join(cwd, word))
        is_known = recipe.is_source(path) or path in self._generated.made
        is_outside = word.startswith("../") and is_known and recipe.is_built(cwd)
        return path if is_outside or ("/" in word and path in recipe.files) else word

    def _program(self, path: str, test: ListedTest, speller: Speller) -> list[str]:
        recipe = self._recipe
        if path == "mpiexec":
            return [need_program(recipe, "env"), quoted(path)]
        part = speller.part(path) if recipe.holds(path) else None
        if isinstance(part, File):
            return [part.argument]
        is_missing = os.path.dirname(path) == test.folder and path not in self._generated.made
        if isinstance(part, Local) and not (is_missing and recipe.is_built(path)):
            if recipe.is_built(path) and path not in self._generated.made:
                recipe.lose(f"its program {os.path.basename(path)}, which nothing makes", test.name)
            return [need_program(recipe, "env"), f'"{part.in_quotes}"']
        speller.relocated.pop(path, None)
        if not shutil.which(path):
            missing = f"its program {os.path.basename(path)}, which isn't here: it is skipped"
            recipe.lose(missing, test.name)
        return [need_program(recipe, path)]

    def _argument(self, word: str, test: ListedTest, speller: Speller, is_direct: bool) -> str:
        path = os.path.normpath(os.path.join(test.folder, word))
        is_inside = is_direct and is_within(word, test.folder)
        if is_inside and self._folders.is_staged(path, test.folder):
            return literal(os.path.relpath(path, test.folder))  # It may change its copy.
        return speller.argument(word)

    def _with_ranks(self, draft: Draft, test: ListedTest, command: Command) -> Command:
        """A script that starts the ranks itself is handed the launcher on the test's PATH."""
        job = None if command.launcher else wrapped_job(test, command)
        if job and not job.picks_hosts and NAME.fullmatch(os.path.basename(job.launcher)):
            words = [*map(job.with_plain_launcher, command.words)]
            env = {key: text and job.with_plain_launcher(text) for key, text in command.env.items()}
            command = Command(words, env, job.launcher, job.ranks or 1, job.ppn)
            draft.set("launch", "false")
            if not job.ranks:
                self._recipe.lose("how many ranks its script starts: set `procs`", test.name)
        if command.launcher:
            ranks, ppn = command.ranks, command.ppn
            draft.settings = {"procs": f'"{ranks}:{ppn}"' if ppn else str(ranks), **draft.settings}
            draft.set("mpi_args", [*map(literal, command.mpi_args)])
            self._recipe.need("package", "mpi")
        elif command.obstacle:
            self._recipe.lose(f"its process map: the command {command.obstacle}", test.name)
        return command

    def _add_environment(
        self, draft: Draft, test: ListedTest, command: Command, speller: Speller
    ) -> None:
        env = dict(command.env)
        if re.fullmatch(r"[1-9][0-9]{0,3}", env.get("OMP_NUM_THREADS") or ""):
            draft.set("threads", env.pop("OMP_NUM_THREADS"))
        values = {}
        for name, text in env.items():
            if text and _INHERITED in text:
                pieces = [in_quotes(speller.parts(each)) for each in text.split(_INHERITED)]
                values[name] = '"' + f"{{getenv('{name}', '')}}".join(pieces) + '"'
                unset = command_of(test, {}, unwrap=True).env.get(name) or ""
                if unset != text.replace(_INHERITED, ""):  # An empty item of a path list means `.`.
                    values[name] = (
                        f'getenv("{name}", "") == "" ? {speller.text(unset)} : {values[name]}'
                    )
            elif name and text is not None:
                values[name] = speller.argument(text)
        draft.set("env", values)
        if None in env.values():
            self._recipe.lose("unsetting a variable", test.name)

    def _add_scheduling(self, draft: Draft, test: ListedTest, command: Command) -> None:
        fixtures = self._fixtures
        # ctest lists what a cleanup comes after among its DEPENDS.
        cleaned = fixtures.predecessors(test.with_properties(DEPENDS=()))
        earlier = without(test.items("DEPENDS"), [test.name], cleaned)
        after = [name for name in unique(earlier + fixtures.setups(test)) if name in self._enabled]
        draft.set("after", [*map(quoted, after)])
        as_user = test.with_properties(FIXTURES_REQUIRED=test.items("FIXTURES_SETUP"))
        cleanups = fixtures.cleanups(test) + fixtures.cleanups(as_user)
        draft.set("cleanup", [quoted(name) for name in unique(cleanups) if name not in after])
        threads = int(str(draft.settings.get("threads", 1)))
        if test.properties.get("PROCESSORS", 1) > (command.ranks or 1) * threads:
            self._recipe.lose("PROCESSORS: a test costs `procs` times `threads`", test.name)
        draft.set("labels", [*map(quoted, test.items("LABELS"))])
        draft.set("locks", [*map(quoted, test.items("RESOURCE_LOCK"))])
        draft.set("exclusive", "true" if test.properties.get("RUN_SERIAL") else None)
