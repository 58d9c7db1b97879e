"""The parts of a declaration's settings that it can share with others, and taking them out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from recipe_build.adopt.importer.draft import Setting
from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.lists import without
from recipe_build.adopt.quoting import is_bare

_SETS = ("defines", "labels", "locks", "data")
_ONLY_WHOLE = ("sources", "args")
_NEVER = ("output_name", "after", "cleanup")


class Share(NamedTuple):
    """A value, a record's field, a set's member, or the start of a list whose order matters."""

    key: str
    shape: str  # One of "value", "field", "member" and "start".
    texts: tuple[str, ...]


def shares_of(entry: Entry) -> dict[Share, None]:
    return dict.fromkeys(
        share
        for key, value in entry.settings.items()
        if key not in _NEVER
        for share in _shares(key, value)
    )


def common_shares(entries: Iterable[Entry]) -> list[Share]:
    first, *others = map(shares_of, entries)
    return [share for share in first if all(share in other for other in others)]


def settings_from(shares: Iterable[Share]) -> dict[str, Setting]:
    """Of several starts of one list, the longest must come last."""
    settings: dict[str, Setting] = {}
    members: dict[str, list[str]] = {}
    starts: dict[str, tuple[str, ...]] = {}
    fields: dict[str, dict[str, str]] = {}
    for key, shape, texts in shares:
        if shape == "value":
            settings[key] = texts[0]
        elif shape == "field":
            settings[key] = fields[key] = {**fields.get(key, {}), texts[0]: texts[1]}
        else:
            members.setdefault(key, []).extend(texts if shape == "member" else ())
            starts[key] = texts if shape == "start" else starts.get(key, ())
            settings[key] = [*starts[key], *members[key]]
    return settings


def take_out(entry: Entry, shared: dict[str, Setting]) -> None:
    """Leave what it must still say."""
    for key, value in shared.items():
        own = entry.settings.get(key)
        rest: Setting = ""
        if isinstance(own, dict):
            rest = {name: text for name, text in own.items() if name not in value}
        elif isinstance(own, list):
            rest = without(own, value) if _is_set(key) else own[len(value) :]
        entry.extends.add(key)
        entry.settings[key] = rest
    entry.settings = {key: value for key, value in entry.settings.items() if value}


def _is_set(key: str) -> bool:
    return key.removeprefix("public.") in (*_SETS, "uses")


def _shares(key: str, value: Setting) -> Iterator[Share]:
    attribute = key.removeprefix("public.")
    if isinstance(value, str):
        yield Share(key, "value", (value,))
    elif isinstance(value, dict):
        yield from (Share(key, "field", field) for field in value.items())
    elif attribute in _ONLY_WHOLE:
        yield Share(key, "start", tuple(value))
    else:
        # The order of the targets in `uses` is that of their include folders.
        is_loose = [attribute in _SETS or (attribute == "uses" and is_bare(item)) for item in value]
        ordered = [item for item, loose in zip(value, is_loose, strict=True) if not loose]
        for count in range(1, len(ordered) + 1):
            if count == len(ordered) or _may_part(attribute, ordered[count - 1], ordered[count]):
                yield Share(key, "start", tuple(ordered[:count]))
        yield from (Share(key, "member", (item,)) for item in without(value, ordered))


def _may_part(attribute: str, last: str, following: str) -> bool:
    """A flag must not be parted from its value."""
    takes_flags = attribute.endswith(("flags", "args", "run"))
    return not takes_flags or following.startswith('"-') or not last.startswith('"-')
