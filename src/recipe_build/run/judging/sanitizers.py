"""Find a report of UndefinedBehaviorSanitizer or ThreadSanitizer in a test's output."""

import re
from collections.abc import Iterable

from recipe_build.run.judging import output

_REPORT = re.compile(
    r"(?:WARNING|ERROR): (?P<thread>ThreadSanitizer: [^(\n]{1,100})"
    r"|(?:(?<=\d)|(?<=<unknown>)): runtime error: (?P<undefined>.{1,100})"
)


def first_report(paths: Iterable[str]) -> str | None:
    for path in paths:
        for found in output.matches(_REPORT, path):
            return (found["thread"] or f"undefined behavior: {found['undefined']}").strip()
    return None
