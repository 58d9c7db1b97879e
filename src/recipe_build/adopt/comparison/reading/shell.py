"""Take the shell lines of a build apart into commands, and find those that only copy."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator

from recipe_build.adopt.comparison.model import Command, real_file, real_folder

_WORD = re.compile(r"""(?:[^\s"'\\]+|\\.|"(?:\\.|[^"\\])*"|'[^']*')+""", re.DOTALL)
_QUOTING = re.compile(r"""\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'""", re.DOTALL)
_PARAMETER = re.compile(r'(")?\$\{?(\d+)\}?(?(1)")')
SHELLS = ("sh", "bash")
_COPIERS = ("cp", "copy", "copy_if_different", "copy_if_newer")
_FOLDER_COPIERS = ("copy_directory", "copy_directory_if_different", "copy_directory_if_newer")
_LINKERS = ("ln", "create_symlink", "create_hardlink")
_IDLE = (
    ":",
    "true",
    "echo",
    "cmake_echo_color",
    "mkdir",
    "make_directory",
    "touch_nocreate",
    "set",
)


def words_of(line: str) -> list[str]:
    """As `shlex.split`, which takes seconds for a large project, and keeps the `\\` of `"\\$"`."""

    def unquoted(found: re.Match[str]) -> str:
        if found[2] is not None:
            return re.sub(r'\\([$`"\\])', r"\1", found[2])
        return found[1] or found[3]

    return [_QUOTING.sub(unquoted, word) for word in _WORD.findall(line)]


def commands_of(line: str, folder: str) -> list[Command]:
    """The commands between `&&`, each with the folder that a `cd` before it chose."""
    pieces: list[list[str]] = [[]]
    for word in words_of(line):
        if word == "&&":
            pieces.append([])
        else:
            pieces[-1].append(word)
    commands = []
    for words in filter(None, pieces):
        if words[0] == "cd" and len(words) == 2:
            folder = real_folder(folder, words[1])
        else:
            commands.append(Command(folder, tuple(words)))
    return commands


def unwrapped(command: Command) -> list[Command]:
    """For `sh -c SCRIPT ARG…`, the script's commands, with the arguments in their places."""
    if command.words[2:] and tool_of(command)[0] in SHELLS and command.words[1] in ("-c", "-ec"):
        arguments = command.words[3:]

        def filled(found: re.Match[str]) -> str:
            number = int(found[2])
            value = arguments[number] if number < len(arguments) else ""
            return shlex.quote(value) if found[1] else value

        script = _PARAMETER.sub(filled, command.words[2]).replace("\n", " && ")
        return commands_of(script, command.folder)
    return [command]


def tool_of(command: Command) -> tuple[str, tuple[str, ...]]:
    """The program's name, or what follows `cmake -E`; and the arguments."""
    name, arguments = os.path.basename(command.words[0]), command.words[1:]
    if name == "cmake" and arguments[:1] == ("-E",) and arguments[1:]:
        return arguments[1], arguments[2:]
    return name, arguments


def is_idle(command: Command) -> bool:
    """Whether it only prints, or makes a folder."""
    return tool_of(command)[0] in _IDLE and not any(">" in word[:2] for word in command.words)


def only_copies(command: Command) -> bool:
    return tool_of(command)[0] in (*_COPIERS, *_FOLDER_COPIERS, *_LINKERS)


def copies_in(commands: Iterable[Command], outputs: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each copy or link that they make, with its original. `outputs` are known to be no folders."""
    files = set(outputs)
    for command in filter(only_copies, commands):
        tool, arguments = tool_of(command)
        *originals, written = [word for word in arguments if not word.startswith("-")] or ["."]
        copy = real_file(command.folder, written)
        is_folder = written.endswith("/") or (os.path.isdir(copy) and not os.path.islink(copy))
        goes_inside = tool not in _FOLDER_COPIERS and copy not in files
        goes_inside &= is_folder or len(originals) > 1
        for original in originals:
            path = real_file(copy, os.path.basename(original)) if goes_inside else copy
            start = os.path.dirname(path) if tool in _LINKERS else command.folder
            if (source := real_file(start, original)) != path:
                yield path, source
