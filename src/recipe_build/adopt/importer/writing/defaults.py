"""Move what all the targets, or all the tests, in and below a folder have to its `defaults`."""

from collections.abc import Iterator, Sequence

from recipe_build.adopt.importer.draft import Setting
from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.importer.writing.sharing import common_shares, settings_from, take_out
from recipe_build.adopt.quoting import is_bare

_C_FAMILY = {"c", "cxx", "cuda", "hip"}
_ANY = {*_C_FAMILY, "fortran"}
# Each attribute, and the languages in which it makes a difference.
_FOR_TARGETS = {
    "c_std": {"c"},
    "cxx_std": _C_FAMILY - {"c"},
    "extensions": _C_FAMILY,
    "includes": _ANY,
    "defines": _ANY,
    "uses": _ANY,
    "flags": _C_FAMILY,
    **{f"{language}_flags": {language} for language in sorted(_ANY)},
    "libs": set(),
    "link_flags": set(),
    "by_default": set(),
}
_FOR_TESTS = ("timeout", "threads", "labels", "env", "mpi_args", "fail_regex", "data", "cwd")
_FEWEST = 2

# By a target's name, what it gets from defaults that make no difference to it, outermost first.
Gains = dict[str, list[tuple[str, Setting]]]


def defaults_of(targets: Sequence[Entry], tests: Sequence[Entry], gains: Gains) -> Iterator[Entry]:
    """The targets and tests lose these settings."""
    for_targets = Entry("defaults", "target", {})
    for key, languages in _FOR_TARGETS.items():
        concerned = [each for each in targets if languages & each.languages or not languages]
        _move(key, concerned, targets, for_targets)
        for other in set(targets).difference(concerned) if key in for_targets.settings else ():
            gains.setdefault(other.name, []).append((key, for_targets.settings[key]))
    for_tests = Entry("defaults", "test", {})
    for key in _FOR_TESTS:
        _move(key, tests, tests, for_tests)
    return (defaults for defaults in (for_targets, for_tests) if defaults.settings)


def _move(key: str, concerned: Sequence[Entry], entries: Sequence[Entry], defaults: Entry) -> None:
    if len(concerned) < _FEWEST or not all(key in each.settings for each in concerned):
        return
    others = set(entries).difference(concerned)
    if any(isinstance(other.settings.get(key), str) for other in others):
        return
    only = [Entry(each.kind, each.name, {key: each.settings[key]}) for each in concerned]
    shares = common_shares(only)
    if key == "uses" and others:  # One of the others may be what is used.
        shares = [share for share in shares if is_bare(share.texts[0])]
    if shared := settings_from(shares):
        defaults.settings |= shared
        defaults.extends |= {key} & concerned[0].extends
        for entry in concerned:
            take_out(entry, shared)
        for entry in entries:
            entry.extends.add(key)
