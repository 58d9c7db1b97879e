"""Ask the ranks' monitors, on any machine, through files. executing/monitor/answers.c answers.

A network file system remembers that a file was missing. So each is made here before anyone
looks for it, and those that the nodes make are found by listing the folder.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Literal

from recipe_build.base.files import text_or_empty

_PAUSE_SECONDS = 0.05


class Questions:
    def __init__(self, folder: str, ranks: int) -> None:
        """`folder` has the ranks' files."""
        self._folder = Path(folder)
        self._ranks = range(ranks)
        self._serial = 0

    def prepare(self) -> None:
        """Before the ranks start, if they are on other machines."""
        (self._folder / "question").touch()

    def running(self) -> list[int]:
        """The ranks that have not ended."""
        names = set(os.listdir(self._folder))
        return [rank for rank in self._ranks if f"{rank}.exit" not in names]

    def ask(self, subject: Literal["state", "stack"]) -> None:
        for rank in self._ranks:
            if not self._serial:
                (self._folder / f"{rank}.answer").touch()
            if subject == "stack":
                Path(self.stack_file(rank)).touch()
        self._serial += 1
        (self._folder / "question").write_text(f"{self._serial} {subject}\n")

    def answers(self, ranks: Iterable[int]) -> dict[int, str]:
        """Those to the last question that have come."""
        texts = {rank: text_or_empty(f"{self._folder}/{rank}.answer") for rank in ranks}
        return {n: text for n, text in texts.items() if text.endswith(f"end {self._serial}\n")}

    def awaited_answers(self, ranks: Collection[int], seconds: float) -> dict[int, str]:
        wait_for(lambda: len(self.answers(ranks)) == len(ranks), seconds)
        return self.answers(ranks)

    def stack_file(self, rank: int) -> str:
        return f"{self._folder}/{rank}.stack"


def wait_for(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
