"""Write a recipe's files, and check that they give back what was folded into them."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.writing.defaults import Gains
from recipe_build.adopt.importer.writing.entries import COMPILED, Entry
from recipe_build.adopt.importer.writing.homes import Places, entries_of, entry_of
from recipe_build.adopt.importer.writing.meaning import meaning
from recipe_build.adopt.importer.writing.outline import Outline
from recipe_build.base.diagnostics import Diagnostic, Source
from recipe_build.syntax.format import format_source

# Starts each file but the top one. Only a file that has it is ever replaced.
MARK = "# Imported from CMake.\n"
_HEADING = "# Imported from one configuration of a CMake project: what that left off is not here.\n"
_MOST_ATTEMPTS = 4


class Written(NamedTuple):
    texts: Mapping[str, str]  # By their folders, from the top one.
    loops: int
    mistakes: Sequence[Diagnostic]  # What a recipe can't hold, and so is left for the user.


def write(
    recipe: RecipeDraft, root: str, project: Draft, places: Places, may_hold: Callable[[str], bool]
) -> Written:
    """`root` is the top file's folder, and `may_hold` says which below it can get a file."""
    root, header = os.path.realpath(root), entry_of(project)

    def plain(gains: Gains) -> dict[str, str]:
        """One file with no loop, in which each declaration says all."""
        entries = entries_of(recipe, places, may_hold)
        for entry in entries:
            for key, value in reversed(gains.get(entry.name, []) if entry.kind in COMPILED else []):
                entry.settings[key] = value + entry.items(key) if isinstance(value, list) else value
            entry.home = ""
        return Outline(recipe, root, entries, may_hold, lambda entry: False).texts(header)

    unfolded: set[str] = set()
    wanted = None
    for _ in range(_MOST_ATTEMPTS):
        entries = entries_of(recipe, places, may_hold)
        outline = Outline(recipe, root, entries, may_hold, lambda each: each.name not in unfolded)
        gains = outline.share()
        if wanted is None:
            wanted, mistakes = meaning(root, plain(gains))
        texts = outline.texts(header)
        found, errors = meaning(root, texts)
        wrong = {key[1] for key in {*wanted, *found} if wanted.get(key) != found.get(key)}
        if not wrong and len(errors) <= len(mistakes):
            return _finished(texts, mistakes)
        if wrong <= unfolded:  # Then the loops are not to blame.
            break
        unfolded.update(wrong, (entry.name for entry in entries if _holds(entry, wrong)))
    return _finished(plain({}), mistakes)


def _holds(entry: Entry, names: set[str]) -> bool:
    return any(block.name in names for block in entry.blocks)


def _finished(texts: Mapping[str, str], mistakes: Sequence[Diagnostic]) -> Written:
    formatted = {
        folder: format_source(Source("build.recipe", (MARK if folder else _HEADING) + text))
        for folder, text in texts.items()
    }
    loops = sum(len(re.findall(r"(?m)^for ", text)) for text in texts.values())
    return Written(formatted, loops, mistakes)
