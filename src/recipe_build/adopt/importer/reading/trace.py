"""The commands that CMake ran, and the lists and generator expressions in their arguments."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from recipe_build.base.files import is_within

_COMMANDS = re.compile(
    r"add_(library|executable|custom_command|custom_target|subdirectory)|configure_file|file"
    r"|install|target_\w+|find_package|pkg_check_modules|pkg_search_module"
    r"|execute_process|option|project|fetchcontent_declare|externalproject_add"
    r"|set_(target_properties|source_files_properties|property)"
)
_VARIABLES = re.compile(
    r"CMAKE_(CUDA_SEPARABLE_COMPILATION|Fortran_\w*(FORMAT|PREPROCESS|MODULE_DIRECTORY)\w*)"
)
_SWITCH = re.compile(r"ON|OFF|TRUE|FALSE|YES|NO|0|1", re.IGNORECASE)
_CODE = re.compile(r"; | [^;/]*;$")
_ALWAYS = re.compile(r"\$<(BUILD_INTERFACE|BUILD_LOCAL_INTERFACE|LINK_ONLY):")
_SCOPES = ("PUBLIC", "PRIVATE", "INTERFACE", "LINK_PUBLIC", "LINK_PRIVATE")


class Call(NamedTuple):
    command: str
    arguments: Sequence[str]  # As written: a list is still one of them.
    source_dir: str
    build_dir: str
    in_project: bool  # Not in one of CMake's or a package's own files.

    @property
    def words(self) -> list[str]:
        """The trace doesn't say what was quoted, so text that reads like code stays whole."""
        words: list[str] = []
        for text in _whole_expressions(self.arguments):
            is_code = words[-1:] == ["-c"] and " " in text
            is_code = is_code or bool(_CODE.search(text) and "$<" not in text)
            words += [text] if is_code else list_items(text)
        return words

    def in_source(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.source_dir, path))

    def in_build(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.build_dir, path))

    def sections(self, keywords: Collection[str]) -> list[tuple[str, list[str]]]:
        """Each keyword with the words after it. The first keyword is empty."""
        found: list[tuple[str, list[str]]] = [("", [])]
        for word in self.words:
            if word in keywords:
                found.append((word, []))
            else:
                found[-1][1].append(word)
        return found

    def scoped(self) -> Iterator[tuple[str, str]]:
        """The items of a `target_…` command, each with its scope, which may be empty."""
        for scope, words in self.sections(_SCOPES):
            for word in words if scope else words[1:]:
                yield scope.removeprefix("LINK_"), word


def read_calls(path: str, source_dir: str, build_dirs: dict[str, str]) -> Iterator[Call]:
    current: dict[int, str] = {}  # The source folder, by the depth at which its CMakeLists.txt ran.
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        for event in map(json.loads, file):
            # The steps of an external project make sense only in CMake's own build.
            if "cmd" not in event or "/Modules/ExternalProject" in event["file"]:
                continue
            depth = event.get("global_frame", event["frame"]) - event["frame"]
            if event["frame"] == 1:
                current[depth] = os.path.dirname(event["file"])
            folder, command = current.get(depth, ""), event["cmd"].lower()
            wanted = (
                _is_setting(event["args"]) if command == "set" else _COMMANDS.fullmatch(command)
            )
            if wanted and folder in build_dirs and "".join(event["args"]).strip(";"):
                own = any(is_within(event["file"], top) for top in (source_dir, folder))
                yield Call(command, event["args"], folder, build_dirs[folder], own)


def _is_setting(arguments: Sequence[str]) -> bool:
    """Of a variable that gives targets a property, or that may stand in for an option."""
    if len(arguments) == 2 and _SWITCH.fullmatch(arguments[1]):
        return True
    return bool(_VARIABLES.fullmatch("".join(arguments[:1])))


def _whole_expressions(arguments: Sequence[str]) -> Iterator[str]:
    """An expression that isn't quoted may be spread over several arguments."""
    pending = ""
    for text in arguments:
        pending = f"{pending};{text}" if pending else text
        if pending.count("$<") <= pending.count(">"):
            yield pending
            pending = ""
    yield pending


def list_items(text: str) -> list[str]:
    """The items of a list. A generator expression is one, whatever it holds."""
    items, depth = [""], 0
    for piece in re.split(r"(\$<|>|(?<!\\);)", text):
        depth += (piece == "$<") - (piece == ">" and depth > 0)
        if piece == ";" and not depth:
            items.append("")
        else:
            items[-1] += piece.replace("\\;", ";")
    return [item for item in items if item]


def possible_values(word: str) -> list[str]:
    """What a word may come to in the build tree, whatever the conditions in it say."""
    if word.startswith("$<INSTALL_INTERFACE:"):
        return []
    if not (word.startswith("$<") and word.endswith(">")):
        return [word]
    depth = 0
    for mark in re.finditer(r"\$<|>|:", word):
        depth += {"$<": 1, ">": -1}.get(mark[0], 0)
        if mark[0] == ":" and depth == 1:
            items = list_items(word[mark.end() : -1].replace("$<SEMICOLON>", ";"))
            return [value for item in items for value in possible_values(item)]
    return []


def is_conditional(word: str) -> bool:
    return "$<" in _ALWAYS.sub("", word)
