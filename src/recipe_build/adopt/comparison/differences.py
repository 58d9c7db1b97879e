"""The differences found, each said once with all that it concerns."""

from collections.abc import Iterator
from typing import Literal, get_args

from recipe_build.adopt.lists import first_few

Topic = Literal["target", "compile", "link", "generated", "test", "install"]
_MOST_SUBJECTS = 4


class Differences:
    def __init__(self) -> None:
        self._subjects: dict[tuple[Topic, str], dict[str, None]] = {}
        self._left_out: dict[str, dict[str, None]] = {}

    def add(self, topic: Topic, subject: str, what: str) -> None:
        self._subjects.setdefault((topic, what), {})[subject] = None

    def leave_out(self, what: str, subject: str) -> None:
        """Note what can't be compared. It is no difference."""
        self._left_out.setdefault(what, {})[subject] = None

    def __len__(self) -> int:
        return len(self._subjects)

    def lines(self) -> Iterator[str]:
        for topic, what in sorted(self._subjects, key=lambda key: get_args(Topic).index(key[0])):
            shown = first_few(self._subjects[topic, what], _MOST_SUBJECTS)
            yield _printable(f"{topic:<10} {shown}: {what}")
        for what, subjects in self._left_out.items():
            yield _printable(f"not compared: {what} ({first_few(subjects, _MOST_SUBJECTS)})")


def _printable(line: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def contrast(what: str, theirs: object, ours: object) -> str:
    return f"{what} is {theirs} with CMake, and {ours} in the recipe"
