"""What each command is known to read before it has run. Generation stores it for the ledger."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recipe_build.base.files import write_atomically
from recipe_build.state import layout, ninja_logs

VERSION = 1


class Reads(NamedTuple):
    """Of the commands that share a rule. Paths are as Ninja spells them."""

    inputs: dict[str, list[str]]  # By each command's first output. A source comes first.
    include_folders: Sequence[str] = ()
    libraries: Sequence[str] = ()  # As `-lNAME`, or as absolute paths.
    library_folders: Sequence[str] = ()


def load(build_dir: str) -> list[Reads]:
    try:
        with open(f"{build_dir}/{layout.READS}", "rb") as file:
            stored = json.load(file)
        return [Reads(*each) for each in stored["rules"]] if stored["version"] == VERSION else []
    except (OSError, ValueError, TypeError, KeyError):
        return []


def save(build_dir: str, rules: Sequence[Reads]) -> None:
    """Ninja doesn't notice that a command has lost an input, or gained an old one."""
    old, new = _by_output(load(build_dir)), _by_output(rules)
    ninja_logs.distrust(build_dir, (each for each in new if old.get(each, new[each]) != new[each]))
    text = json.dumps({"version": VERSION, "rules": rules})
    write_atomically(f"{build_dir}/{layout.READS}", text)


def _by_output(rules: Iterable[Reads]) -> dict[str, object]:
    by_output: dict[str, object] = {}
    for rule in rules:
        linked = [*rule.libraries, *rule.library_folders]
        by_output |= {output: (inputs, linked) for output, inputs in rule.inputs.items()}
    return by_output
