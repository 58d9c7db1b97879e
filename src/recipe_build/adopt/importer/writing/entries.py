"""Declarations as they are written: each in a folder, and without what it gets from elsewhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from recipe_build.adopt.importer.draft import Setting

COMPILED = ("executable", "library")
GENERATORS = ("command", "configure")


@dataclass(eq=False)
class Entry:
    kind: str
    name: str
    settings: dict[str, Setting]  # Their paths start from the top folder.
    blocks: list["Entry"] = field(default_factory=list)
    languages: frozenset[str] = frozenset()
    family_hint: str = ""
    home: str = ""  # The folder of its file, from the top.
    calls: list[str] = field(default_factory=list)  # The templates that it starts from.
    extends: set[str] = field(default_factory=set)  # What those and the defaults have set.

    def items(self, key: str) -> list[str]:
        value = self.settings.get(key)
        return value if isinstance(value, list) else []

    def texts(self) -> Iterator[str]:
        """Each value and item, also those of its blocks."""
        for value in self.settings.values():
            if isinstance(value, str):
                yield value
            else:
                yield from value.values() if isinstance(value, dict) else value
        for block in self.blocks:
            yield from block.texts()


def tests_in(entries: Iterable[Entry]) -> list[Entry]:
    return [each for entry in entries for each in (entry, *entry.blocks) if each.kind == "test"]


def is_below(folder: str, top: str) -> bool:
    """Whether it is that folder, or inside it."""
    return not top or f"{folder}/".startswith(f"{top}/")
