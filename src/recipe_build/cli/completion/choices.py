"""What may come next on a command line: from the real parsers, and from the project's recipe."""

from __future__ import annotations

import argparse
import enum
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from recipe_build.cli.completion.names import Names
from recipe_build.cli.main import COMMANDS, command_parser

if TYPE_CHECKING:
    from recipe_build.model.project import OptionValue

_SPECIAL_IN_REGEX = re.compile(r"[][\\^$|?*+(){}]")  # A dot matches itself, so it can stay.


class Paths(enum.Enum):
    FILES = "files"
    FOLDERS = "folders"


# Candidates with their descriptions, or paths, which are left to the shell.
Choices = dict[str, str] | Paths
# The values already on the line, by the destination of their flag.
Given = dict[str, list[str]]


def complete(before: list[str], word: str) -> Choices:
    """The ways to finish `word`, after the words that follow `recipe`."""
    if before in ([], ["help"]):
        flags = {"--help": "list the commands", "--version": "print the version"}
        choices: Choices = flags if word.startswith("-") else COMMANDS
    elif before[0] in COMMANDS:
        choices = _in_command(command_parser(before[0]), before[1:], word)
    else:
        choices = {}
    if isinstance(choices, Paths):
        return choices
    return {text: help for text, help in choices.items() if text.startswith(word)}


def _in_command(parser: argparse.ArgumentParser, before: list[str], word: str) -> Choices:
    flags = {flag: action for action in parser._actions for flag in action.option_strings}
    positionals = [action for action in parser._actions if not action.option_strings]
    given: Given = {}
    waiting: argparse.Action | None = None
    for text in before:
        flag, value = _flag_and_value(text, flags)
        if flag:
            waiting = flags[flag] if flags[flag].nargs != 0 else None
            if value is None:
                continue
        if waiting:
            given.setdefault(waiting.dest, []).append(text if value is None else value)
            waiting = waiting if waiting.nargs in ("+", "*") else None
        elif positionals and positionals[0].nargs not in ("+", "*"):
            positionals.pop(0)

    flag, value = _flag_and_value(word, flags)
    if waiting and not word.startswith("-"):
        return _values(waiting, word, given)
    if flag and value is not None:
        return _prefixed(word.removesuffix(value), _values(flags[flag], value, given))
    if positionals and not word.startswith("-"):
        return _values(positionals[0], word, given)
    return {f: a.help or "" for f, a in flags.items() if a.help != argparse.SUPPRESS}


def _flag_and_value(word: str, flags: dict[str, argparse.Action]) -> tuple[str | None, str | None]:
    """Take apart `--flag`, `--flag=value` and `-Fvalue`."""
    flag, equals, value = word.partition("=")
    if flag in flags and (flag.startswith("--") or not equals):
        return flag, value if equals else None
    if word[:2] in flags and flags[word[:2]].nargs != 0:
        return word[:2], word[2:]
    return None, None


def _prefixed(prefix: str, choices: Choices) -> Choices:
    if isinstance(choices, Paths):
        return choices
    return {prefix + text: help for text, help in choices.items()}


def _plain(texts: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(texts, "")


def _values(action: argparse.Action, word: str, given: Given) -> Choices:
    if action.choices:
        return _plain(map(str, action.choices))
    metavar = str(action.metavar or action.dest).upper()
    if metavar.endswith("DIR"):
        return Paths.FOLDERS
    if metavar.endswith("FILE"):
        return Paths.FILES
    names = Names(given)
    match action.option_strings[-1] if action.option_strings else metavar:
        case "TARGET":
            return names.targets()
        case "NAME":
            return names.targets() | {test.name: "test" for test in names.tests()}
        case "JOB":
            return _plain(names.jobs())
        case "--profile":
            return _plain(names.profiles())
        case "--filter" | "--exclude":
            return _plain(_SPECIAL_IN_REGEX.sub(r"\\\g<0>", test.name) for test in names.tests())
        case "--label":
            return _plain(label for test in names.tests() for label in test.labels)
        case "--where":
            return _axes(_all_axes(names, given), word)
        case "--grid":
            return _grid(_all_axes(names, given), word)
        case "--show":
            return _plain(["seconds", *(name for test in names.tests() for name in test.metrics)])
        case "--preset":
            presets = _plain(names.presets())
            return presets | {"all": "every preset"} if presets else {}
        case "--across":
            return _across(names, word)
        case "-D":
            return _settings(names.options(), word)
        case "-U":
            return {name: _about(option) for name, option in names.options().items()}
    return {}


def _axes(all_axes: list[Mapping[str, str]], word: str) -> dict[str, str]:
    axis, equals, values = word.partition("=")
    if not equals:
        return _plain(f"{name}=" for axes in all_axes for name in axes)
    *chosen, last = values.split(",")
    found = (axes[axis] for axes in all_axes if axis in axes and axes[axis] not in chosen)
    return _plain(word.removesuffix(last) + value for value in found)


def _grid(all_axes: list[Mapping[str, str]], word: str) -> dict[str, str]:
    *chosen, last = re.split("[,+]", word)
    found = [*(name for axes in all_axes for name in axes), "test"]
    return _plain(word.removesuffix(last) + name for name in found if name not in chosen)


def _all_axes(names: Names, given: Given) -> list[Mapping[str, str]]:
    """Those of the tests, and those that `--preset` and `--across` on the line add."""
    declared = list(names.presets().values()) if "preset" in given else []
    across = [text.partition("=")[::2] for text in given.get("across", ())]
    made = [{axis: each} for axis, values in across for each in values.split(",")]
    return [*declared, *made, *(test.axes for test in names.tests())]


def _across(names: Names, word: str) -> dict[str, str]:
    from recipe_build.generate.builtin_options import suggested_values

    options, (axis, equals, _) = names.options(), word.partition("=")
    if not equals:
        return {"profile=": "the profile"} | {f"{n}=": _about(each) for n, each in options.items()}
    values = suggested_values(options[axis]) if axis in options else []
    values = list(names.profiles()) if axis == "profile" else values
    return _axes([{axis: each} for each in values], word)


def _about(option: OptionValue) -> str:
    return option.spec.keyword if option.help is None else option.help


def _settings(options: Mapping[str, OptionValue], word: str) -> Choices:
    from recipe_build.generate.builtin_options import suggested_values

    name, equals, value = word.partition("=")
    if not equals:
        return {f"{name}=": _about(option) for name, option in options.items()}
    option = options.get(name)
    if option is None:
        return {}
    values, is_path = suggested_values(option), value.startswith(("/", ".", "~"))
    if (option.type == "path" and not values) or (option.type == "switch" and is_path):
        return Paths.FILES
    start = word[: word.rfind(",") + 1] if option.type == "list" and "," in value else f"{name}="
    return _prefixed(start, _plain(values))
