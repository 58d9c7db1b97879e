"""See through what a test's command is wrapped in, to change its folder or its exit code."""

import functools
import os
import re
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from recipe_build.adopt.comparison.reading.shell import SHELLS
from recipe_build.base.programs import run_program
from recipe_build.state.manifest import Test

SKIP_CODE = 77
# A script of only these can be tried out, since it can do no harm.
_HARMLESS = re.compile(
    r"""([\s;&|!=\[\]\d]|"?\$(\w++|[@?])"?|-\w++|(code|exec|exit|test|mkdir|cd)\b)*+"""
)


class Wrapped(NamedTuple):
    test: Test  # With only the inner command.
    inside: str  # The folder that this runs in, from the test's own.
    codes: Mapping[int, int]  # The test's exit code for some of the inner command's.


def unwrapped_test(own: Test, codes: tuple[int, ...]) -> Wrapped:
    words, inside, results = list(own.command), ".", dict(zip(codes, codes, strict=True))
    is_shell = words[4:] and os.path.basename(words[0]) in SHELLS and words[1] == "-c"
    if is_shell and '"$@"' in words[2] and _HARMLESS.fullmatch(words[2]):
        inside = words[3] if 'cd "$0"' in words[2] else "."
        words, results = words[4:], {code: _exit_code(words[2], code) for code in codes}
    if words[1:] and os.path.basename(words[0]) == "env" and words[1].startswith("."):
        del words[0]  # It starts a program in the test's folder.
    return Wrapped(own._replace(command=words), inside, results)


@functools.cache
def _exit_code(script: str, code: int) -> int:
    with tempfile.TemporaryDirectory(prefix="recipe-") as scratch:
        inner = ["sh", "-c", f"exit {code}"]
        return run_program(["sh", "-c", script, "inside", *inner], cwd=scratch).status or 0
