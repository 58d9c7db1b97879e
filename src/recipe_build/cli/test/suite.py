"""What `recipe test` needs of the place that its tests come from."""

from __future__ import annotations

import abc
import argparse
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from recipe_build.base.diagnostics import RecipeError
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test
from recipe_build.workspace import Workspace

NameTest = Callable[[str], object]


class Folder(Protocol):
    """One build folder: recipe's own, or CMake's. `Suite` says what the methods do."""

    @property
    def private_dir(self) -> str: ...

    @property
    def arguments(self) -> Sequence[str]:
        """The flags that name it again."""

    def current(self) -> AbstractContextManager[object]: ...

    def in_use(self) -> AbstractContextManager[object]: ...

    def manifest(self, wanted: NameTest | None = None) -> Manifest: ...

    def build(
        self, outputs: Sequence[str], *, jobs: int | None, keep_going: bool, to_stderr: bool
    ) -> bool: ...

    def unbuilt(self, outputs: Sequence[str]) -> set[str]: ...


class Suite(abc.ABC):
    """The tests of one folder, of several, or of an archive."""

    private_dir: str  # For its history and its locks.
    testing_dir = layout.TESTING  # For its logs, in the manifest's build folder.
    absent: Sequence[Test] = ()  # An entry for each preset that has no tests here.

    @abc.abstractmethod
    def current(self) -> AbstractContextManager[object]:
        """While it is held, no other command changes the manifest or what is built."""

    @abc.abstractmethod
    def in_use(self) -> AbstractContextManager[object]:
        """While it is held, no other command replaces the programs."""

    @abc.abstractmethod
    def manifest(self, wanted: NameTest | None = None) -> Manifest:
        """It may leave out the tests whose names aren't `wanted`."""

    @abc.abstractmethod
    def build(self, outputs: Sequence[str], jobs: int | None, to_stderr: bool) -> bool:
        """It goes on after a failure. Returns whether there was none."""

    @abc.abstractmethod
    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        """Those outputs that a build would make again."""

    @abc.abstractmethod
    def arguments_for(self, test: Test) -> Sequence[str]:
        """The flags that name the build that a test, or an absent preset's entry, is of."""

    def builds_of(self, manifest: Manifest, tests: Sequence[Test]) -> Sequence[Manifest]:
        """The own manifest of each build folder that these tests of `manifest` are from."""
        return [manifest]

    def workspaces(self) -> Sequence[Workspace]:
        """Its build folders that are recipe's own."""
        return ()

    def holds(self, name: str) -> bool:
        """Whether a name in the history would be in its manifest, if that test still existed."""
        return True


class FolderSuite(Suite):
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.private_dir = folder.private_dir

    def current(self) -> AbstractContextManager[object]:
        return self.folder.current()

    def in_use(self) -> AbstractContextManager[object]:
        return self.folder.in_use()

    def manifest(self, wanted: NameTest | None = None) -> Manifest:
        return self.folder.manifest(wanted)

    def build(self, outputs: Sequence[str], jobs: int | None, to_stderr: bool) -> bool:
        return self.folder.build(outputs, jobs=jobs, keep_going=True, to_stderr=to_stderr)

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        return self.folder.unbuilt(outputs)

    def arguments_for(self, test: Test) -> Sequence[str]:
        return self.folder.arguments

    def workspaces(self) -> Sequence[Workspace]:
        return [self.folder] if isinstance(self.folder, Workspace) else []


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
