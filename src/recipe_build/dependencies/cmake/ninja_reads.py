"""List what the commands in CMake's build.ninja read, so that its folder has a ledger too."""

import json
import shlex

from recipe_build.emit.declared_reads import INCLUDE_FLAG, flag_values
from recipe_build.state.ninja_runner import Ninja
from recipe_build.state.reads import Reads

_NAMES_AT_ONCE = 500


def declared_reads(ninja: Ninja) -> list[Reads]:
    database = json.loads(ninja.output_of(None, "-t", "compdb")[1], strict=False)
    commands = {each["output"]: each["command"] for each in database if each["command"]}
    inputs = _inputs(ninja, list(commands))
    by_folders: dict[tuple[str, ...], Reads] = {}
    for output, command in commands.items():
        folders = _include_folders(command)
        rule = by_folders.setdefault(folders, Reads({}, folders))
        rule.inputs[output] = inputs.get(output, [])
    return list(by_folders.values())


def _include_folders(command: str) -> tuple[str, ...]:
    try:
        words = shlex.split(command.replace("\\$", "$"))  # shlex keeps that one in quotes.
    except ValueError:  # A custom command may be any text for a shell.
        return ()
    folders = [folder.rstrip("/") or "/" for folder in flag_values(INCLUDE_FLAG, words)]
    return (*folders, "/usr/local/include") if "-c" in words and "-o" in words else ()


def _inputs(ninja: Ninja, outputs: list[str]) -> dict[str, list[str]]:
    """`ninja -t query` indents the inputs below each output, with `||` where only order counts."""
    inputs: dict[str, list[str]] = {}
    for start in range(0, len(outputs), _NAMES_AT_ONCE):
        text = ninja.output_of(None, "-t", "query", *outputs[start : start + _NAMES_AT_ONCE])[1]
        current: list[str] = []
        for line in text.splitlines():
            if not line.startswith(" "):
                current = inputs[line.removesuffix(":")] = []
            elif not line.startswith("    "):
                current = current if line.startswith("  input:") else []
            elif not line.startswith("    || "):
                current.append(line[4:].removeprefix("| "))
    return inputs
