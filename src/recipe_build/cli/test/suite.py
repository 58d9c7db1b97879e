"""What `recipe test` needs of a build folder: recipe's own, or CMake's."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from recipe_build.base.diagnostics import RecipeError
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


def refuse_project_flags(options: argparse.Namespace, instead: str, but: str = "") -> None:
    """`instead` is the flag that names a suite with no recipe."""
    given = {
        "-C": options.project,
        "-B": options.build_dir,
        "-D": options.define,
        "-U": options.reset,
        "--profile": options.profile,
        "--preset": options.preset,
        "--across": options.across,
        "--affected-by": options.affected_by,
    }
    for flag in (flag for flag, value in given.items() if value and flag != but):
        is_config = (flag, instead) == ("-C", "--ctest")
        raise RecipeError(
            f"{flag} is for a project with a recipe, and doesn't go with {instead}",
            help="CTest's -C is --ctest-config here" if is_config else None,
        )
