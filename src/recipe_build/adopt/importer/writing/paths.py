"""Write paths, which a draft has from the top folder, as another folder's file needs them."""

import os
import re
from collections.abc import Callable, Iterator

from recipe_build.adopt.importer.draft import Setting
from recipe_build.adopt.importer.writing.entries import Entry, is_below
from recipe_build.adopt.importer.writing.loops import RAW_STRING, STRING
from recipe_build.adopt.quoting import escaped
from recipe_build.language import schema

_STRINGS = rf"{STRING}(?:, {STRING})*"
_CALL_OR_STRING = re.compile(rf"\b(glob)\(({_STRINGS})|\b(path)\(({STRING})|{STRING}|{RAW_STRING}")
_IN_A_STRING = re.compile(r"\\.|\{\{|\{path\('([^']*)'\)\}|\{here\}((?:/[^\s\"'{}\\:;,]*)?)")


class Paths:
    """`top` is the name that stands for the top folder.

    A template's relative paths start from its caller's folder, so it may need them `anchored`.
    """

    def __init__(self, folder: str, top: str, anchored: bool = False) -> None:
        self._folder = escaped(folder)
        self._top = top
        self._anchored = anchored

    def setting(self, kind: str, key: str, value: Setting) -> Setting:
        if not self._folder and not self._anchored:
            return value
        return _each(value, lambda text: self._text(text, _takes_paths(kind, key)))

    def relative(self, path: str) -> str:
        """For the text of a path, as it stands between quotes."""
        if path.startswith(("/", "{")) and not path.startswith("{{"):
            return self._inside(path)
        relative = _from(self._folder, path)
        return f"{{here}}/{relative}".removesuffix("/.") if self._anchored else relative

    def _text(self, text: str, takes_paths: bool) -> str:
        def moved(string: re.Match[str]) -> str:
            return f'"{self.relative(string[0][1:-1])}"'

        def changed(found: re.Match[str]) -> str:
            if function := found[1] or found[3]:
                return f"{function}({re.sub(STRING, moved, found[2] or found[4])}"
            if takes_paths and found[0] == text and text[0] == '"':
                return moved(found)
            return self._inside(found[0]) if found[0][0] == '"' else found[0]

        return _CALL_OR_STRING.sub(changed, text)

    def _inside(self, string: str) -> str:
        def changed(found: re.Match[str]) -> str:
            path, rest = found.groups()
            if path and not path.startswith("/"):
                start = "here, " if self._anchored else ""
                return f"{{path({start}'{_from(self._folder, path)}')}}"
            if rest is None:
                return found[0]
            if is_below(rest[1:], self._folder) and ".." not in rest.split("/"):
                return "{here}" + rest.removeprefix(self._folder and f"/{self._folder}")
            return f"{{{self._top}}}{rest}"

        return _IN_A_STRING.sub(changed, string)


def _from(folder: str, path: str) -> str:
    """Both are relative, and only the path may lead out of the top folder."""
    start, parts = [*filter(None, folder.split("/"))], os.path.normpath(path).split("/")
    while start and parts and start[0] == parts[0]:
        del start[0], parts[0]
    return os.path.normpath("/".join([".", *[".."] * len(start), *parts]))


def paths_in(entry: Entry) -> Iterator[str]:
    """The folders of the files that it names, without what is only named inside a string."""
    for key, value in entry.settings.items():
        texts = [value] if isinstance(value, str) else value
        for text in texts if _takes_paths(entry.kind, key) else ():
            if found := re.match(rf"(?:\w+\()?(?<!target\()({STRING})", text):
                yield os.path.dirname(found[1][1:-1].partition("*")[0])


def _takes_paths(kind: str, key: str) -> bool:
    attribute = schema.KINDS[kind].attributes.get(key.removeprefix("public."))
    return attribute is not None and attribute.type.holds_paths


def _each(value: Setting, change: Callable[[str], str]) -> Setting:
    if isinstance(value, dict):
        return {key: change(text) for key, text in value.items()}
    return change(value) if isinstance(value, str) else [*map(change, value)]
