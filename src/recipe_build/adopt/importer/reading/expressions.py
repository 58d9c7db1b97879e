"""Work out the generator expressions that custom commands commonly hold."""

import itertools
import os
import re
from collections.abc import Iterator

from recipe_build.adopt.cmake_folder import is_true
from recipe_build.adopt.importer.reading.file_api import CMakeModel

_CHARACTERS = {"ANGLE-R": ">", "COMMA": ",", "SEMICOLON": ";", "QUOTE": '"'}
_OF_A_FILE = re.compile(r"TARGET_(?:LINKER_|SONAME_)?FILE(_DIR|_NAME|_BASE_NAME)?")


class UnknownExpressionError(Exception):
    """Its argument is the expression."""


def outermost(text: str) -> Iterator[tuple[int, int]]:
    """Where each expression that is inside no other starts and ends."""
    depth = start = 0
    for mark in re.finditer(r"\$<|>", text):
        if mark[0] == "$<":
            start = start if depth else mark.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, mark.end()


class Expressions:
    def __init__(self, model: CMakeModel) -> None:
        self._model = model
        self._files = {
            name: model.in_build(target["artifacts"][0]["path"])
            for name, target in model.targets.items()
            if target.get("artifacts") and target["type"] != "OBJECT_LIBRARY"
        }
        self._programs = {n for n, t in model.targets.items() if t["type"] == "EXECUTABLE"}
        for call in model.calls_of(
            "add_executable", "add_library", "set_target_properties", "set_property"
        ):
            words = call.words[call.command == "set_property" :]
            if words[1:2] == ["ALIAS"] and words[-1] in self._files:
                self._files[words[0]] = self._files[words[-1]]
            if words and call.command == "add_executable":
                self._programs.add(words[0])
            for key, value in itertools.pairwise(words):
                if key.startswith("IMPORTED_LOCATION") and os.path.isabs(value):
                    self._files.setdefault(words[0], value)

    def file_of(self, target: str) -> str | None:
        return self._files.get(target)

    def program(self, word: str) -> str:
        """First in a command, the name of an executable is its file."""
        return self._files.get(word, word) if word in self._programs else word

    def evaluated(self, text: str) -> str:
        pieces, done = [], 0
        for start, end in outermost(text):
            pieces += [text[done:start], self._value(text[start + 2 : end - 1])]
            done = end
        return "".join(pieces) + text[done:]

    def _value(self, inside: str) -> str:
        head, *rest = _split(inside, ":", 1)
        name, parameters = self.evaluated(head), _split(rest[0], ",") if rest else []
        if name == "IF" and len(parameters) == 3:
            return self.evaluated(parameters[1 if self.evaluated(parameters[0]) == "1" else 2])
        if name in ("0", "INSTALL_INTERFACE"):
            return ""
        values = [self.evaluated(parameter) for parameter in parameters]
        answer = self._condition(name, values)
        text = self._text(name, values) if answer is None else str(int(answer))
        if text is None:
            raise UnknownExpressionError(f"$<{inside}>")
        return text

    def _condition(self, name: str, values: list[str]) -> bool | None:
        match name, values:
            case "BOOL", [value]:
                return is_true(value)
            case "NOT", [value]:
                return value == "0"
            case "AND", _:
                return "0" not in values
            case "OR", _:
                return "1" in values
            case (("STREQUAL" | "EQUAL"), [one, other]):
                return one == other
            case "CONFIG", [_, *_]:
                return self._model.folder.config.lower() in map(str.lower, values)
            case "PLATFORM_ID", [_, *_]:
                return os.uname().sysname in values
        return None

    def _text(self, name: str, values: list[str]) -> str | None:
        whole = ",".join(values)
        if (part := _OF_A_FILE.fullmatch(name)) and (path := self._files.get(whole)):
            folder, file = os.path.split(path)
            stem = re.sub(r"^lib(.+?)\.(a|so)\b.*", r"\1", file)
            return {"_DIR": folder, "_NAME": file, "_BASE_NAME": stem}.get(part[1], path)
        match name, values:
            case (("1" | "BUILD_INTERFACE" | "SHELL_PATH" | "TARGET_NAME"), _):
                return whole
            case (("CONFIG" | "CONFIGURATION"), []):
                return self._model.folder.config
            case "LOWER_CASE", _:
                return whole.lower()
            case "UPPER_CASE", _:
                return whole.upper()
            case "JOIN", [items, glue]:
                return glue.join(filter(None, items.split(";")))
            case "TARGET_PROPERTY", [target, "NAME"]:
                return target
        return _CHARACTERS.get(name)


def _split(text: str, separator: str, most: int = -1) -> list[str]:
    """At the separators that are outside any expression."""
    hidden = text
    for start, end in outermost(text):
        hidden = hidden[:start] + "$" * (end - start) + hidden[end:]
    pieces, start = [], 0
    for piece in hidden.split(separator, most):
        pieces.append(text[start : start + len(piece)])
        start += len(piece) + 1
    return pieces
