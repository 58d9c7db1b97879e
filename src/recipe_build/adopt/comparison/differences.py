"""The differences found, each said once with all that it concerns."""

from collections.abc import Iterator
from typing import Literal, get_args

from recipe_build.base.diagnostics import counted

Topic = Literal["target", "compile", "link", "generated", "test", "install"]
_MOST_SUBJECTS = 4


class Differences:
    def __init__(self) -> None:
        self._subjects: dict[tuple[Topic, str], dict[str, None]] = {}
        self.not_compared: dict[str, None] = {}

    def add(self, topic: Topic, subject: str, what: str) -> None:
        self._subjects.setdefault((topic, what), {})[subject] = None

    def __len__(self) -> int:
        return len(self._subjects)

    def lines(self) -> Iterator[str]:
        for topic, what in sorted(self._subjects, key=lambda key: get_args(Topic).index(key[0])):
            subjects = list(self._subjects[topic, what])
            shown = ", ".join(subjects[:_MOST_SUBJECTS])
            if rest := len(subjects[_MOST_SUBJECTS:]):
                shown += f" and {counted(rest, 'other')}"
            line = f"{topic:<10} {shown}: {what}"
            yield "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def contrast(what: str, theirs: object, ours: object) -> str:
    return f"{what} is {theirs} with CMake, and {ours} in the recipe"
