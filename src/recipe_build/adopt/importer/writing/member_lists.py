"""Name the values of a long loop, where a list of files has all the loop's targets again."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from recipe_build.adopt.families import is_number
from recipe_build.adopt.importer.draft import file_of
from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.importer.writing.folding import Chunk
from recipe_build.adopt.importer.writing.globs import SEVERAL
from recipe_build.adopt.quoting import escaped, free_name, quoted

_FEWEST = 6


class MemberList(NamedTuple):
    name: str
    values: str  # As the loop's head has them.
    users: frozenset[Entry]  # With the loop's members.


def member_list(
    chunk: Chunk, entries: Sequence[Entry], taken: Collection[str]
) -> MemberList | None:
    """`entries` are those of the loop's file. Their lists are shortened."""
    family, members = chunk.family, chunk.members
    if not family or family.axis_count > 1 or len(members) < _FEWEST:
        return None
    files = {file_of(member.name) for member in members}
    lists = [(e, key) for e in entries for key in ("sources", "files") if files <= {*e.items(key)}]
    if not lists or all(map(is_number, family.column(0))):
        return None
    name = free_name(f"{lists[0][0].name.lower()}_parts", taken)
    start, end = map(escaped, family.texts)
    text = f'{SEVERAL}[target("{start}{{part}}{end}") for part in {name}]'
    for entry, key in lists:
        entry.settings[key] = [text, *(item for item in entry.items(key) if item not in files)]
    values = f"[{', '.join(map(quoted, family.values(0)))}]"
    return MemberList(name, values, frozenset([*members, *(entry for entry, _ in lists)]))
