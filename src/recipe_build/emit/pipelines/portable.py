"""Take this machine's folders out of a job's text."""

import os
import re
from collections.abc import Callable
from typing import Any

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.emit.pipelines.shell import variable_at
from recipe_build.model.project import Project
from recipe_build.model.values import Path, Value, type_name

_FOLDER = "CI_PROJECT_DIR"
_END = r"(?![\w.-])"


class Portable:
    """A path in a string is absolute by then. Only the recipe's own text tells it from others."""

    def __init__(self, project: Project, given: str) -> None:
        self._root = project.root
        self._written = "\n".join([given, *(source.text for source in project.sources.values())])
        self._inside = re.compile(rf"{re.escape(self._root)}{_END}(?=([\w./-]*))")
        self._above = []
        folder = self._root
        while (folder := os.path.dirname(folder)) != "/":
            if folder not in self._written:
                self._above.append(re.compile(rf"(?<![\w./}}]){re.escape(folder)}{_END}"))

    def _replaced(self, text: str, replacement: Callable[[re.Match[str]], str]) -> str:
        def replace(match: re.Match[str]) -> str:
            return match[0] if match[0] + match[1] in self._written else replacement(match)

        if any(above.search(self._inside.sub("x", text)) for above in self._above):
            raise _outside()
        return text if self._root == "/" else self._inside.sub(replace, text)

    def line(self, text: str) -> str:
        return self._replaced(text, lambda match: variable_at(text, match.start(), _FOLDER))

    def variable(self, value: Value) -> str:
        if type(value) is Path:
            if not is_within(value.absolute, self._root):
                raise _outside()
            below = os.path.relpath(value.absolute, self._root).replace("$", "$$")
            return f"${_FOLDER}" + ("" if below == "." else f"/{below}")
        if type(value) is not str:
            message = f"a job can't know the file of {type_name(value)}"
            raise RecipeError(message, help='write its path as text, as in "build/bin/NAME"')
        return self._replaced(value, lambda match: f"${_FOLDER}")

    def data(self, value: Any) -> Any:
        """Any other value. A string that is a path becomes relative to the project."""
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        text = self._replaced(value, lambda match: "." if match.start() == 0 else f"${_FOLDER}")
        return text if text == value else text.removeprefix("./")


def _outside() -> RecipeError:
    return RecipeError(
        "this path is outside the project, so it differs between machines",
        help="write the path that the CI machine has, as plain text",
    )
