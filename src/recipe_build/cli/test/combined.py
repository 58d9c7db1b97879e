"""Several build folders as one suite: those of presets, or those of CMake."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.test.suite import Suite
from recipe_build.state.manifest import Manifest, Test


class Member(NamedTuple):
    name: str
    axes: Mapping[str, str]
    suite: Suite
    build_dir: str  # Where the outputs that its tests name are.
    variables: Mapping[str, str | None] = {}  # How they differ from the command's. None unsets.

    def qualified(self, name: str) -> str:
        return f"{name} [{self.name}]"


class CombinedSuite:
    """Its tests are named "NAME [MEMBER]", and its outputs are absolute."""

    def __init__(
        self,
        members: Sequence[Member],
        absent: Sequence[Test],
        frame: Manifest,
        private_dir: str,
    ) -> None:
        """`absent` has an entry for each preset that has no tests here. `frame` has the folders."""
        self.members = {member.name: member for member in members}
        self.absent = absent
        self.private_dir = private_dir
        self.arguments: Sequence[str] = ()  # Each member has its own.
        self.manifests: list[Manifest] = []  # The members', as last read.
        self._frame = frame
        self._failed: set[str] = set()
        self._refused: set[str] = set()  # Their builds didn't even start.

    def current(self) -> contextlib.AbstractContextManager[object]:
        return self._holding(lambda suite: suite.current())

    def in_use(self) -> contextlib.AbstractContextManager[object]:
        return self._holding(lambda suite: suite.in_use())

    @contextlib.contextmanager
    def _holding(
        self, lock: Callable[[Suite], contextlib.AbstractContextManager[object]]
    ) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for name in sorted(self.members):  # In one order, so that two commands can't deadlock.
                held.enter_context(lock(self.members[name].suite))
            yield

    def manifest(self, wanted: Callable[[str], object] | None = None) -> Manifest:
        self.manifests = [member.suite.manifest(wanted) for member in self.members.values()]
        tests, mpis = [], {}
        for member, its in zip(self.members.values(), self.manifests, strict=True):
            tests += [_in_member(test, member, its) for test in its.tests]
            for key, mpi in its.mpis.items():
                check = mpi.check and os.path.join(member.build_dir, mpi.check)
                mpis[member.qualified(key)] = mpi._replace(check=check)
        compilers = {name: each for its in self.manifests for name, each in its.compilers.items()}
        project = self.manifests[0].project if self.manifests else self._frame.project
        return self._frame._replace(project=project, tests=tests, mpis=mpis, compilers=compilers)

    def build(
        self,
        outputs: Sequence[str],
        *,
        jobs: int | None,
        keep_going: bool,
        verbose: bool,
        to_stderr: bool,
    ) -> bool:
        """One after the other, each with all the jobs."""
        for member, own in self._by_member(outputs):
            try:
                if not member.suite.build(
                    own, jobs=jobs, keep_going=keep_going, verbose=verbose, to_stderr=to_stderr
                ):
                    self._failed.add(member.name)
            except RecipeError as error:
                print(f"{error}\n  note: in the preset {member.name}", file=sys.stderr)
                self._refused.add(member.name)
        return not (self._failed or self._refused)

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        found: set[str] = set()
        for member, own in self._by_member(outputs):
            unbuilt = set(own) if member.name in self._refused else member.suite.unbuilt(own)
            # If Ninja failed and can't say on what, nothing that it was asked for is to be trusted.
            distrusted = unbuilt or (own if member.name in self._failed else ())
            found.update(os.path.join(member.build_dir, output) for output in distrusted)
        return found

    def _by_member(self, outputs: Sequence[str]) -> Iterator[tuple[Member, list[str]]]:
        for member in self.members.values():
            folder = f"{member.build_dir}/"
            if own := [each.removeprefix(folder) for each in outputs if each.startswith(folder)]:
                yield member, own

    def holds(self, name: str) -> bool:
        """Whether a test's name is of this run's presets, and not of another's."""
        return name.endswith(tuple(member.qualified("") for member in self.members.values()))


def _in_member(test: Test, member: Member, manifest: Manifest) -> Test:
    # The same test in a folder of its own choice would meet itself there, from another preset.
    shares_folder = test.cwd and not test.cwd.startswith(f"{member.build_dir}/")
    return test._replace(
        name=member.qualified(test.name),
        preset=member.name,
        preset_env={name: value or "" for name, value in member.variables.items()},
        preset_unset=[name for name, value in member.variables.items() if value is None],
        axes={**member.axes, **test.axes, **member.axes},
        builds=[os.path.join(member.build_dir, output) for output in test.builds],
        mpi=test.mpi and member.qualified(test.mpi),
        profile=test.profile or manifest.profile,
        after=[*map(member.qualified, test.after)],
        follows=[*map(member.qualified, test.follows)],
        cleanup=[*map(member.qualified, test.cleanup)],
        locks=[*test.locks, f"{test.name} in {test.cwd}"] if shares_folder else test.locks,
    )
