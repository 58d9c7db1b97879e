"""The record of the last generation, which tells quickly whether another is needed."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.base import release
from recipe_build.base.files import write_atomically
from recipe_build.base.inputs import Record, first_change, stamp
from recipe_build.state.choices import Choices, Invocation

VERSION = 1


class Generation(NamedTuple):
    identity: Sequence[object]
    inputs: Record  # Also holds the files that it wrote, so that a damaged one is made again.
    printed: Sequence[str]
    warnings: Sequence[str]
    disabled: Sequence[str]  # A line for each cause.
    unbuildable: Sequence[str]  # Errors that stop a build, but not a listing.
    calls: Sequence[tuple[Sequence[str], str, str]] = ()  # Each `Call`, with its output's digest.

    def holds_for(self, build_dir: str, choices: Choices, invocation: Invocation) -> bool:
        return self.identity == identity(build_dir, choices, invocation) and not first_change(
            self.inputs, choices.applied_to(invocation.environment)
        )

    def calls_hold(self, environment: Mapping[str, str]) -> bool:
        """Unlike `holds_for`, this runs programs."""
        if not self.calls:
            return True
        from recipe_build.base.calls import Call, digest  # Most idle builds get by without it.

        return all(
            digest(Call(words, folder).output(environment)) == seen
            for words, folder, seen in self.calls
        )


def identity(build_dir: str, choices: Choices, invocation: Invocation) -> list[object]:
    """What a generation depends on besides what it read."""
    tool = [release.VERSION, sys.executable, stamp(release.PACKAGE_FILE)]
    return [VERSION, *tool, build_dir, *choices, invocation.preset_axes, invocation.preset_env]


def load(path: str) -> Generation | None:
    try:
        with open(path, "rb") as file:
            return Generation(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def save(generation: Generation, path: str) -> None:
    write_atomically(path, json.dumps(generation._asdict()))
