"""What a call of `add_custom_command` or `add_custom_target` runs and makes."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.reading.trace import Call

_KEYWORDS = (
    *("OUTPUT", "COMMAND", "ARGS", "MAIN_DEPENDENCY", "DEPENDS", "BYPRODUCTS", "IMPLICIT_DEPENDS"),
    *("WORKING_DIRECTORY", "COMMENT", "DEPFILE", "JOB_POOL", "VERBATIM", "APPEND", "USES_TERMINAL"),
    *("COMMAND_EXPAND_LISTS", "CODEGEN", "DEPENDS_EXPLICIT_ONLY", "JOB_SERVER_AWARE"),
    *("SOURCES", "ALL"),
)
_NOT_PLAIN = re.compile(r"^([|&;<]+$|\d?>)|.\$<|\$<(?!TARGET_FILE:)")


class CustomCommand(NamedTuple):
    outputs: list[str]
    depends: list[str]
    cwd: str
    run: list[str]  # Empty if it takes several steps, a shell or generator expressions.
    captures: bool  # Its stdout goes to the first output.


def custom_command(call: Call) -> CustomCommand:
    sections = call.sections(_KEYWORDS)

    def after(*keywords: str) -> list[str]:
        return [word for key, words in sections if key in keywords for word in words]

    outputs = list(map(call.in_build, after("OUTPUT", "BYPRODUCTS")))
    cwd = os.path.join(call.build_dir, *after("WORKING_DIRECTORY")[:1])
    steps = _steps(sections)
    run, captured = steps[0] if len(steps) == 1 else [], None
    if run[-2:-1] == [">"]:
        run, captured = run[:-2], os.path.normpath(os.path.join(cwd, run[-1]))
    outputs.sort(key=lambda path: path != captured)
    if any(map(_NOT_PLAIN.search, run)) or captured not in (None, *outputs):
        run = []
    return CustomCommand(outputs, after("DEPENDS", "MAIN_DEPENDENCY"), cwd, run, bool(captured))


def _steps(sections: Sequence[tuple[str, list[str]]]) -> list[list[str]]:
    """The commands, without those that only make a folder or print."""
    steps: list[list[str]] = []
    for key, words in sections:
        if key == "COMMAND":
            steps.append(list(words))
        elif key == "ARGS" and steps:
            steps[-1] += words
    idle = (["-E", "make_directory"], ["-E", "echo"])
    return [
        s for s in steps if ">" in s or (s[1:3] not in idle and s[:1] not in (["mkdir"], ["echo"]))
    ]
