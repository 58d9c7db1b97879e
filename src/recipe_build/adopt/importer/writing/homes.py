"""Choose the folder whose file gets each declaration: the one where CMake declared it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, named
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.writing.entries import COMPILED, Entry
from recipe_build.adopt.importer.writing.loops import STRING
from recipe_build.adopt.importer.writing.paths import paths_in
from recipe_build.adopt.quoting import quoted
from recipe_build.base.files import text_or_empty

Places = Mapping[tuple[str, str], str]  # By `target` or `test`, and the name. From the top folder.

_TEST = re.compile(r'(?m)^ *add_test\((?:\[(=*)\[(.*?)\]\1\]|"?([^\s"]+))')
_MENTION = re.compile(rf"(?:@|target\()({STRING})|target\('([^']*)'\)")


def declared_places(model: CMakeModel) -> Places:
    calls = model.calls_of("add_library", "add_executable", "add_custom_target")
    places = {("target", call.words[0]): call.source_dir for call in calls}
    for name, target in model.targets.items():
        places["target", name] = model.in_source(target["paths"]["source"])
    places |= {("test", name): folder for name, folder in _tests_below(model.build_dir)}
    return {key: os.path.relpath(folder, model.source_dir) for key, folder in places.items()}


def _tests_below(build_dir: str) -> Iterator[tuple[str, str]]:
    text = text_or_empty(f"{build_dir}/CTestTestfile.cmake")
    for folder in re.findall(r"(?m)^# Source directory: (.*)$", text):
        yield from ((bracketed or plain, folder) for _, bracketed, plain in _TEST.findall(text))
    for subfolder in re.findall(r'(?m)^subdirs\("(.*)"\)$', text):
        yield from _tests_below(os.path.join(build_dir, subfolder))


def entries_of(recipe: RecipeDraft, places: Places, may_hold: Callable[[str], bool]) -> list[Entry]:
    """All but the packages and their like, in the order of writing. Each has its home."""

    def home(folder: str) -> str:
        folder = "" if folder.startswith(("/", "..")) or folder == "." else folder
        while folder and not may_hold(folder):
            folder = os.path.dirname(folder)
        return folder

    targets = [*map(entry_of, recipe.targets.values())]
    tests = [*map(entry_of, recipe.tests)]
    for target in targets:
        target.home = home(places.get(("target", target.name), ""))
        for block in target.blocks:
            block.home = target.home
        tests += _moved_tests(target, places, home)
    for test in tests:
        test.home = home(places.get(("test", test.name), ""))
    installs = [*map(entry_of, recipe.installs)]
    ordered = _with_generators_placed([*targets, *tests], places, home)
    folders = {entry.home for entry in ordered}
    by_mention = {quoted(target.name): target for target in targets}
    for install in (each for each in installs if each.kind == "install"):
        starts = [by_mention[name].home for name in _mentions(install) if name in by_mention]
        install.home = home(_common([*starts, *paths_in(install)]))
        while install.home and install.home not in folders:
            install.home = os.path.dirname(install.home)
    return [*ordered, *installs]


def entry_of(draft: Draft) -> Entry:
    blocks = [*map(entry_of, draft.blocks)]
    languages = frozenset(draft.languages)
    return Entry(draft.kind, draft.name, dict(draft.settings), blocks, languages, draft.family_hint)


def _moved_tests(target: Entry, places: Places, home: Callable[[str], str]) -> list[Entry]:
    """Take out of an executable the tests that another folder declares."""
    tests = (each for each in target.blocks if each.kind == "test" and "run" not in each.settings)
    moved = [t for t in tests if home(places.get(("test", t.name), target.home)) != target.home]
    target.blocks = [block for block in target.blocks if block not in moved]
    for test in moved:
        run = [named(target.name), *test.items("args")]
        test.settings = {"run": run} | {k: v for k, v in test.settings.items() if k != "args"}
    return moved


def _with_generators_placed(
    entries: Sequence[Entry], places: Places, home: Callable[[str], str]
) -> list[Entry]:
    """A generator goes before its first user, in the folder that holds all its users."""
    floating = {
        quoted(entry.name): entry
        for entry in entries
        if entry.kind not in (*COMPILED, "test") and ("target", entry.name) not in places
    }
    ordered: dict[Entry, None] = {}
    folders: dict[Entry, set[str]] = {}

    def add(entry: Entry, folder: str) -> None:
        for needed in filter(None, map(floating.get, _mentions(entry))):
            if folder not in folders.setdefault(needed, set()):
                folders[needed].add(folder)
                needed.family_hint = needed.family_hint or entry.name
                add(needed, folder)
        ordered.setdefault(entry)

    unplaced = set(floating.values())
    for entry in entries:
        if entry not in unplaced:
            add(entry, entry.home)
    for generator, users in folders.items():
        generator.home = home(_common(users))
    return list(ordered | dict.fromkeys(floating.values()))


def _mentions(entry: Entry) -> Iterator[str]:
    """The targets that it names, in quotes."""
    for text in entry.texts():
        yield from (whole or quoted(inner) for whole, inner in _MENTION.findall(text))


def _common(folders: Iterable[str]) -> str:
    inside = ["" if folder.startswith(("/", "..")) else folder for folder in folders]
    return os.path.commonpath(inside) if inside else ""
