"""What `recipe test` needs of a build folder: recipe's own, or CMake's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from recipe_build.state.manifest import Manifest


class Suite(Protocol):
    @property
    def private_dir(self) -> str: ...

    @property
    def arguments(self) -> Sequence[str]:
        """The flags that name this suite again."""

    def current(self) -> AbstractContextManager[object]:
        """While it is held, no other command changes the manifest or what is built."""

    def manifest(self, wanted: Callable[[str], object] | None = None) -> Manifest:
        """It may leave out the tests whose names aren't `wanted`."""

    def build(
        self,
        outputs: Sequence[str],
        *,
        jobs: int | None,
        keep_going: bool,
        verbose: bool,
        to_stderr: bool,
    ) -> bool: ...

    def unbuilt(self, outputs: Sequence[str]) -> set[str]: ...

    def in_use(self) -> AbstractContextManager[object]: ...
