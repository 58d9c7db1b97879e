"""Give a name to settings that several declarations have, though not all in their folder."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.draft import Setting
from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.importer.writing.sharing import (
    Share,
    common_shares,
    settings_from,
    take_out,
)
from recipe_build.adopt.quoting import free_name

Unit = Sequence[Entry]  # Those that one declaration gives: one, or the members of a loop.

# In characters. A reader must look a template up, so it has to spare them more than it costs.
_LEAST_SAVING = 120
_COST_OF_A_CALL = 22
_COST_OF_A_SETTING = 16
_MOST_CALLS = 3
_NOUNS = {"executable": "program", "library": "library", "test": "test"}


class Template(NamedTuple):
    body: Entry
    users: list[Entry]


def templates_for(units: Sequence[Unit], taken: Collection[str]) -> Iterator[Template]:
    """The users lose those settings. The template that saves the most comes first."""
    shares = {number: common_shares(unit) for number, unit in enumerate(units)}
    names = set(taken)
    while best := _best(shares):
        numbers, settings = best
        users = [entry for number in numbers for entry in units[number]]
        body = Entry(users[0].kind, _name(users, settings, names), settings)
        body.home = os.path.commonpath([user.home for user in users])
        names.add(body.name)
        for user in users:
            take_out(user, settings)
            user.calls.append(body.name)
        for number in numbers:
            is_full = len(units[number][0].calls) == _MOST_CALLS
            shares[number] = [] if is_full else common_shares(units[number])
        yield Template(body, users)


def _best(shares: dict[int, list[Share]]) -> tuple[list[int], dict[str, Setting]] | None:
    """For each set of units that have some share, try all that they have in common."""
    holders: dict[Share, set[int]] = {}
    for number, own in shares.items():
        for share in own:
            holders.setdefault(share, set()).add(number)
    best, most = None, _LEAST_SAVING
    for group in dict.fromkeys(frozenset(each) for each in holders.values() if len(each) > 1):
        settings = settings_from(share for share in shares[min(group)] if group <= holders[share])
        size = sum(len(str(value)) + _COST_OF_A_SETTING for value in settings.values())
        saving = (size - _COST_OF_A_CALL) * len(group) - size
        if saving > most and size > 2 * _COST_OF_A_CALL:
            best, most = (sorted(group), settings), saving
    return best


def _name(users: Sequence[Entry], settings: dict[str, Setting], taken: Collection[str]) -> str:
    (key, value), *others = settings.items()
    noun = _NOUNS[users[0].kind] if len({user.kind for user in users}) == 1 else "target"
    if not others:
        noun = key.replace(".", "_")
        if sum(item.startswith('"-W') for item in value) * 2 > len(value):
            return free_name("warnings", taken)
    counts = Counter(w for user in users for w in dict.fromkeys(_words(user.name, user.home)))
    words = [word for word, count in counts.most_common() if count == len(users)]
    wishes = [f"{word}_{noun}" for word in [*words, "common"] if word.rstrip("s") not in noun]
    return next((wish for wish in wishes if wish not in taken), "") or free_name(wishes[0], taken)


def _words(name: str, home: str) -> list[str]:
    """The nearest folder first, since that is how authors group things."""
    text = " ".join([*reversed(home.split("/")), name]).lower()
    return [word for word in re.findall(r"[a-z][a-z0-9]+", text) if word not in ("src", "lib")]
