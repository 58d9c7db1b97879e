"""Move what all targets, or all tests, have in common to `defaults`."""

from collections.abc import Sequence
from itertools import takewhile

from recipe_build.adopt.importer.draft import Draft, Setting
from recipe_build.adopt.importer.ordered_sets import common, without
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
}
_FOR_TESTS = ("timeout", "threads", "labels", "env", "mpi_args", "fail_regex")
_SETS = ("defines", "labels", "uses")
_FEWEST = 2


def target_defaults(targets: Sequence[Draft]) -> Draft:
    """Targets keep the settings, and gain those that make no difference to them."""
    defaults = Draft("defaults", "target")
    for key, languages in _FOR_TARGETS.items():
        concerned = [target for target in targets if languages.intersection(target.languages)]
        if len(concerned) >= _FEWEST and (shared := _shared(concerned, key)):
            defaults.settings[key] = shared
            for target in targets:
                if target not in concerned:
                    own = target.items(key)
                    target.settings[key] = shared + own if isinstance(shared, list) else shared
    return defaults


def test_defaults(tests: Sequence[Draft]) -> Draft:
    defaults = Draft("defaults", "test")
    for key in _FOR_TESTS if len(tests) >= _FEWEST else ():
        defaults.set(key, _shared(tests, key))
    return defaults


def beyond(draft: Draft, defaults: Draft | None) -> dict[str, Setting]:
    """What a declaration must still say."""
    rest = dict(draft.settings)
    for key, shared in defaults.settings.items() if defaults else ():
        own = rest[key]
        if isinstance(own, dict):
            rest[key] = {name: value for name, value in own.items() if name not in shared}
        elif isinstance(own, list):
            rest[key] = without(own, shared) if key in _SETS else own[len(shared) :]
        else:
            rest[key] = ""
    return {key: value for key, value in rest.items() if value}


def _shared_start(lists: Sequence[Sequence[str]]) -> list[str]:
    columns = zip(*lists, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def _shared(drafts: Sequence[Draft], key: str) -> Setting | None:
    values = [draft.settings.get(key) for draft in drafts]
    first = values[0]
    if isinstance(first, dict):
        records = [value if isinstance(value, dict) else {} for value in values]
        return {k: v for k, v in first.items() if all(each.get(k) == v for each in records)}
    if not isinstance(first, list):
        return first if all(value == first for value in values) else None
    lists = [draft.items(key) for draft in drafts]
    shared = common(lists) if key in _SETS else _shared_start(lists)
    if key == "uses":  # A target among the defaults would use itself.
        shared = [item for item in shared if is_bare(item)]
    if key.endswith(("flags", "args")) and any(each != shared for each in lists):
        # A flag must not be parted from its value.
        while shared and any(
            not item.startswith('"-') for each in lists for item in each[len(shared) :][:1]
        ):
            shared.pop()
    return shared
