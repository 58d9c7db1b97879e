"""Write bare names wherever they mean the same as strings. That depends on what came before."""

import re
from collections.abc import Collection

from recipe_build.adopt.importer.writing.entries import COMPILED, GENERATORS, Entry
from recipe_build.adopt.importer.writing.loops import RAW_STRING, STRING
from recipe_build.adopt.quoting import BUILT_IN, is_bare, quoted

TARGETS = (*COMPILED, *GENERATORS)

_MENTION = re.compile(rf"@({STRING})|target\(({STRING})\)|{STRING}|{RAW_STRING}")
_IN_A_STRING = re.compile(r"(?<=[^{]\{path\()target\('(\w+)'\)")


class Names:
    """Give it the texts in the order in which a recipe runs them."""

    def __init__(self, taken: Collection[str]) -> None:
        self._taken = {*taken, *BUILT_IN}
        self._bound: dict[str, str] = {}

    def used(self, text: str) -> str:
        def spelt(found: re.Match[str]) -> str:
            if found[0][0] == '"':
                return _IN_A_STRING.sub(lambda m: self._bound.get(f'"{m[1]}"', m[0]), found[0])
            return self._bound.get(found[1] or found[2]) or found[1] or found[0]

        return _MENTION.sub(spelt, text)

    def declared(self, text: str, first: Entry) -> str:
        """`first` is what the text declares, or the first member of its loop."""
        text, head = self.used(text), f"{first.kind} {quoted(first.name)}"
        if not text.startswith(head):
            return text
        if first.blocks:
            text = re.sub(
                rf"(\n|, |\{{ )test ({STRING})|{STRING}|{RAW_STRING}",
                lambda m: _test(m, first),
                text,
            )
        if not is_bare(first.name) or (first.kind in TARGETS and first.name in self._taken):
            return text
        if first.kind in TARGETS:
            self._bound[quoted(first.name)] = first.name
        return f"{first.kind} {first.name}{text.removeprefix(head)}"


def _test(found: re.Match[str], owner: Entry) -> str:
    if not found[2]:
        return found[0]
    name = quoted(owner.name) if found[2] == '"{self.name}"' else found[2]
    return f"{found[1]}test {name[1:-1] if is_bare(name[1:-1]) else name}"
