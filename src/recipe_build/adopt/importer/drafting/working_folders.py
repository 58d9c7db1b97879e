"""Give a test's own folder what the test would find from its folder in CMake's build."""

import fnmatch
import functools
import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence

from recipe_build.adopt.importer.draft import RecipeDraft, file_of
from recipe_build.adopt.importer.drafting.commands import FILES
from recipe_build.adopt.importer.drafting.data import Contents
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.includes import is_code
from recipe_build.adopt.importer.drafting.paths import Speller
from recipe_build.adopt.importer.drafting.programs import need_program
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import group_by, unique
from recipe_build.adopt.quoting import quoted
from recipe_build.base.files import first_bytes, is_within, text_or_empty
from recipe_build.base.walks import reachable
from recipe_build.state.layout import is_build_folder

_WORD = re.compile(r"[\w./+-]+")
_STRING = re.compile(r""""([^"\n]*[./][^"\n]*)"|'([^'\n]*[./][^'\n]*)'""")
_SCRIPT = re.compile(r".*\.(sh|bash|py|pl|rb|cmake)")
_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|python[\d.]*|pytest|perl|ruby")
_FOR_BUILDING = re.compile(
    r"\..*|.*\.(cmake|pc|in|spec)|CMakeLists.txt|Makefile.*|Doxyfile.*|.*\.cfg"
)
_PATTERN = re.compile(r"(?<![\w./-])(?:\./|[\w.-]{2})[\w./-]*\*[\w.*-]*|\*[_.-][\w.-]+")
_LOOKS_BESIDE_ITSELF = re.compile(r"\$\{?0|BASH_SOURCE|__file__|CURRENT_LIST_DIR|import |FindBin")
_LONGEST_SCRIPT = 1 << 20


class WorkingFolders:
    def __init__(self, model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
        self._model = model
        self._recipe = recipe
        self._generated = generated
        self._made = generated.made
        self._built = {
            path: name
            for path, name in model.artifacts().items()
            if name in recipe.targets and model.type_of(name) != "OBJECT_LIBRARY"
        }
        self._by_name = group_by([*self._built, *self._made], os.path.basename)
        self._installed = set(model.installed_paths("file", "fileSet", "directory"))
        self._staged = functools.cache(self._staged_in)
        self._words_of = functools.cache(self._words_in)
        self._folders: dict[tuple[str, ...], str] = {}

    def speller(self, cwd: str, texts: Sequence[str]) -> Speller:
        """With the places of the folders and scripts that the test needs a copy of."""
        recipe = self._recipe
        trial, speller = (Speller(recipe, self._generated.find, cwd) for _ in range(2))
        for text in texts:
            trial.parts(text)
        paths = [*(os.path.normpath(os.path.join(cwd, text)) for text in texts), *trial.named]
        # What it would write in CMake's build folder must not end up among the sources.
        leaves = [cwd] if trial.relocated and recipe.is_source(cwd) else []
        for folder in _outermost([*self._mirrored(cwd, paths), *leaves]):
            inside = os.path.relpath(folder, recipe.source_dir)
            name = "sources" if inside == "." else inside
            speller.moved[folder] = name if recipe.is_built(cwd) else os.path.relpath(folder, cwd)
        for path in filter(recipe.is_built, paths if recipe.is_built(cwd) else ()):
            if self.is_script(path) and _LOOKS_BESIDE_ITSELF.search(self._text_of(path)):
                folder = os.path.dirname(path)
                speller.moved[path] = os.path.relpath(path, cwd)
                speller.relocated[folder] = os.path.relpath(folder, cwd)
        return speller

    def _mirrored(self, cwd: str, paths: Sequence[str]) -> list[str]:
        """The folders of the sources that it needs a copy of, since CMake puts files there."""
        recipe, made = self._recipe, self._made
        scripts = [path for path in paths if self.is_script(path)]
        names = {os.path.basename(word) for path in scripts for word in self._words_of(path)}
        folders = []
        for path in made:
            folder = os.path.dirname(path)
            if recipe.is_source(path) and any(is_within(each, folder) for each in [cwd, *scripts]):
                is_program = made.original(path) in self._built
                beside = folder in map(os.path.dirname, scripts)
                is_data = cwd == folder and self._is_for_tests(path)
                if os.path.basename(path) in names or (is_program and beside) or is_data:
                    folders.append(folder)
        return folders

    def is_script(self, path: str) -> bool:
        original = self._made.original(path)
        is_own = self._recipe.is_source(original) or original in self._made
        return is_own and bool(_SCRIPT.fullmatch(path) or first_bytes(original, 2) == b"#!")

    def is_staged(self, path: str, folder: str) -> bool:
        return self._recipe.is_built(folder) and path in self._staged(folder)

    def contents(self, cwd: str, words: Sequence[str], speller: Speller) -> Contents:
        """`speller` has written the test's words and variables."""
        paths = [os.path.normpath(os.path.join(cwd, word)) for word in words]
        paths = unique([*paths, *speller.named])
        spellers = [speller, *self._spellers_behind(paths)]
        places = {cwd: cwd} if self._recipe.is_built(cwd) else {}
        for each in spellers:
            for path, name in each.relocated.items():
                places.setdefault(path, os.path.normpath(f"{cwd}/{name}"))
        places |= {p: os.path.normpath(f"{cwd}/{name}") for p, name in speller.moved.items()}
        own_scripts = list(filter(self.is_script, paths))
        is_driven = bool(own_scripts or _INTERPRETER.fullmatch(os.path.basename(words[0])))
        staged = [path for folder in places for path in self._staged(folder)]
        staged = [path for path in staged if is_driven or not self.is_script(path)]
        # A driver may read what to run from a file beside the one that it is given.
        stems = (glob.escape(os.path.splitext(path)[0]) for path in own_scripts)
        beside = [path for stem in stems for path in glob.glob(f"{stem}.*") if not is_code(path)]
        scripts = [*own_scripts, *beside, *filter(self.is_script, staged)]
        stated = {each for word in words[1:] for each in _WORD.findall(word)}
        mentions = sorted(stated.union(*map(self._words_of, [*scripts, *self._sources_of(paths)])))
        told = self._mentioned(stated.union(*map(self._words_of, own_scripts)), places)
        is_open = is_driven and not any(path in self._built for path in [*paths, *told])
        wanted = [*staged, *self._mentioned(mentions, places), *self._loaded(places, cwd, is_open)]
        wanted += [path for path in speller.moved if path in self._made]
        files = dict(self._source_folders(places))
        for path in unique(wanted):
            if path == paths[0]:
                is_passed = path not in speller.moved
            else:
                is_passed = path in speller.named and path not in staged
            if not is_passed or any(w.endswith(f"./{os.path.basename(path)}") for w in mentions):
                files |= self._entry(path, _placed(path, places))
        for word in mentions:
            path = os.path.normpath(f"{cwd}/{word}")
            if word.startswith("../") and (self._recipe.is_built(cwd) or speller.moved):
                files |= self._entry(path, path)
        return Contents(cwd, self._with_folders(files, cwd, places, mentions, spellers))

    def _entry(self, path: str, place: str) -> dict[str, str]:
        found = self._generated.find(path)
        if not found and self._recipe.is_source(path) and os.path.isfile(path):
            found = self._recipe.file(path)
        return {place: found} if found else {}

    def _with_folders(
        self,
        files: dict[str, str],
        cwd: str,
        places: dict[str, str],
        mentions: Collection[str],
        spellers: Sequence[Speller],
    ) -> dict[str, str]:
        """With what commands leave in their folders, and the empty ones that it writes to."""
        left = {place: self._merged(names) for place, names in self._left_in(places).items()}
        # A text that a command prints doesn't make what it names an input of the test.
        for path in (path for each in spellers[1:] for path in each.named if path in self._built):
            files.setdefault(f"{cwd}/{os.path.basename(path)}", file_of(self._built[path]))
        folders = {os.path.dirname(p): os.path.dirname(to) for p, to in places.items() if p != cwd}
        for word in mentions:
            paths = (os.path.normpath(f"{cwd}/{part}") for part in (word, os.path.dirname(word)))
            folders |= {path: path for path in paths if path not in self._model.build_dirs}
        for folder, place in sorted((folders | places).items(), reverse=True):
            is_there = folder in self._made.folders and self._recipe.is_built(folder)
            if is_there and not any(is_within(path, place) for path in [cwd, *files, *left]):
                files[place] = self._merged(())
        return left | files

    def _left_in(self, places: dict[str, str]) -> dict[str, tuple[str, ...]]:
        """The commands that don't name their outputs, by the place of the folder of each."""
        generated = self._generated
        left: dict[str, tuple[str, ...]] = {}
        for command in self._made.commands:
            if not command.outputs and (name := generated.declared(command)):
                named = generated.spellers[name].relocated
                if places.keys() & {command.cwd, *named, *map(os.path.dirname, named)}:
                    place = _placed(generated.roots[name], places)
                    left[place] = (*left.get(place, ()), name)
        return left

    def _merged(self, commands: tuple[str, ...]) -> str:
        """One folder with the files of all these. Of none, it is empty."""
        if len(commands) != 1 and commands not in self._folders:
            draft = self._recipe.add_generator("command", "staged" if commands else "empty_folder")
            script = """'mkdir files && for f; do cp -RP "$f/." files || exit; done'"""
            run = ["sh", '"-c"', script, '"sh"'] if commands else ["mkdir", quoted(FILES)]
            draft.set(
                "run", [need_program(self._recipe, run[0]), *run[1:], *map(file_of, commands)]
            )
            draft.set("outputs", [quoted(FILES)])
            self._folders[commands] = draft.name
        return file_of(self._folders.get(commands) or commands[0])

    def _source_folders(self, places: dict[str, str]) -> Iterator[tuple[str, str]]:
        recipe = self._recipe
        for folder, place in places.items():
            if recipe.is_source(folder) and folder not in self._made:
                names = sorted(os.listdir(folder)) if folder == recipe.source_dir else ["."]
                for name in names:
                    path = os.path.normpath(f"{folder}/{name}")
                    is_kept = not is_build_folder(path) and name not in (".git", "build")
                    if is_kept and path not in self._made and path not in self._built:
                        yield os.path.normpath(f"{place}/{name}"), recipe.file(path)

    def _spellers_behind(self, paths: Sequence[str]) -> list[Speller]:
        """Those of the generators and targets whose text the test gets to see."""
        generated = self._generated

        def behind(name: str) -> list[str]:
            draft = self._recipe.targets.get(name)
            used = draft.items("uses") + draft.items("public.uses") if draft else []
            return [each[2:-1] for each in used if each.startswith("@")]

        for path in paths:
            generated.find(path)
        names = reachable(generated.makers(paths), behind)
        return [
            generated.spellers[n] for n in names if n in generated.spellers.keys() - generated.roots
        ]

    def _sources_of(self, paths: Sequence[str]) -> list[str]:
        targets = (self._built[path] for path in paths if path in self._built)
        return [source for name in targets for source in self._model.sources_of(name)]

    def _text_of(self, path: str) -> str:
        return text_or_empty(self._made.original(path))[:_LONGEST_SCRIPT]

    def _words_in(self, path: str) -> set[str]:
        """All that might be the name of a file."""
        text = self._text_of(path)
        if is_code(path):
            text = re.sub(r"(?m)^\s*#\s*include.*", "", text)
            text = " ".join(one or other for one, other in _STRING.findall(text))
        patterns = map(os.path.basename, set(_PATTERN.findall(text)))
        matches = (name for each in patterns for name in fnmatch.filter(self._by_name, each))
        return {*_WORD.findall(text), *matches}

    def _mentioned(self, words: Collection[str], places: Collection[str]) -> list[str]:
        names = sorted({os.path.basename(word) for word in words} - {"CMakeLists.txt", "Makefile"})
        found = [path for name in names for path in self._by_name.get(name, ())]
        return [path for path in found if any(is_within(path, folder) for folder in places)]

    def _loaded(self, places: Collection[str], cwd: str, is_open: bool) -> Iterator[str]:
        """A script that is told of no program may run any, and modules are sought by folder."""
        for path, name in self._built.items():
            folder, kind = os.path.dirname(path), self._model.type_of(name)
            is_sought = kind == "MODULE_LIBRARY" or (
                kind == "EXECUTABLE" and is_open and folder == cwd
            )
            is_built = "by_default" not in self._recipe.targets[name].settings
            if folder in places and is_sought and is_built:
                yield path

    def _staged_in(self, folder: str) -> list[str]:
        """What was put there for any test to find, but not into the folders of other tests."""
        others = [f for f in self._model.build_dirs if is_within(f, folder) and f != folder]
        return [
            path
            for path in self._made
            if is_within(path, folder)
            and self._is_for_tests(path)
            and not any(is_within(path, other) for other in [*others, f"{folder}/CMakeFiles"])
        ]

    def _is_for_tests(self, path: str) -> bool:
        name, made = os.path.basename(path), self._made
        if is_code(path) or _FOR_BUILDING.fullmatch(name) or "/CMakeFiles/" in path:
            return False
        if path in made.copies:
            return not os.path.isdir(path) or os.path.basename(path) != "include"
        if path in made.outputs:
            return made.outputs[path].by_default
        return path not in self._installed and not self._recipe.is_source(path)


def _outermost(folders: Sequence[str]) -> list[str]:
    return [f for f in unique(folders) if not any(is_within(f, o) for o in folders if o != f)]


def _placed(path: str, places: dict[str, str]) -> str:
    for folder in sorted(places, key=len, reverse=True):
        if is_within(path, folder):
            return places[folder] + path.removeprefix(folder)
    return path
