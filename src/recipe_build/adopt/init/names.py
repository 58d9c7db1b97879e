"""Names for a first recipe, from those of folders and files."""

import re
from collections.abc import Iterable

from recipe_build.adopt.quoting import BUILT_IN, is_bare, quoted
from recipe_build.language.schema import DEVICE_KINDS


def tidy(text: str) -> str:
    """Fit for a target, and so for a file."""
    return re.sub(r"[^\w.+-]+", "_", text).strip("_.-")[:100] or "app"


def project_name(name: str) -> str:
    return name if is_bare(name) else quoted(name)


class Names:
    """Hands out each name once, and knows which can be written without quotes."""

    def __init__(self, bound: Iterable[str] = ()) -> None:
        self._bound = {*BUILT_IN, *DEVICE_KINDS, *bound}
        self._taken = {"all"}

    def take(self, *wishes: str) -> str:
        """The first that is free, or else the last with a number."""
        numbered = (f"{wishes[-1]}_{n}" for n in range(2, len(self._taken) + 3))
        options = (tidy(wish) for group in (wishes, numbered) for wish in group)
        name = next((n for n in options if n.lower() not in self._taken), f"t{len(self._taken)}")
        self._taken.add(name.lower())
        return name

    def written(self, name: str) -> str:
        return name if is_bare(name) and name not in self._bound else quoted(name)
