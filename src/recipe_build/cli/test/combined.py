"""Several build folders as one suite: those of presets, or those of CMake."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.test.suite import Folder, NameTest, Suite
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test, group_within
from recipe_build.workspace import Workspace


class Member(NamedTuple):
    name: str
    axes: Mapping[str, str]
    folder: Folder
    build_dir: str  # Where the outputs that its tests name are.
    variables: Mapping[str, str | None] = {}  # How they differ from the command's. None unsets.

    def qualified(self, name: str) -> str:
        return f"{name} [{self.name}]"


class AbsentMember(NamedTuple):
    entry: Test  # It stands for the preset in the run.
    arguments: Sequence[str]  # The flags that name the preset again.


class CombinedSuite(Suite):
    """Its tests are named "NAME [MEMBER]", and its outputs are absolute."""

    testing_dir = f"{layout.TESTING}/{layout.PRESETS}"

    def __init__(
        self,
        members: Sequence[Member],
        absent: Sequence[AbsentMember],
        frame: Manifest,
        private_dir: str,
    ) -> None:
        """`frame` has the folders of its manifest."""
        self.private_dir = private_dir
        self.absent = [each.entry for each in absent]
        self._members = {member.name: member for member in members}
        self._arguments = {member.name: member.folder.arguments for member in members}
        self._arguments.update((each.entry.name, each.arguments) for each in absent)
        self._manifests: list[Manifest] = []  # The members', as last read.
        self._frame = frame
        self._failed: set[str] = set()
        self._refused: set[str] = set()  # Their builds didn't even start.

    def current(self) -> contextlib.AbstractContextManager[object]:
        return self._holding(lambda folder: folder.current())

    def in_use(self) -> contextlib.AbstractContextManager[object]:
        return self._holding(lambda folder: folder.in_use())

    @contextlib.contextmanager
    def _holding(
        self, lock: Callable[[Folder], contextlib.AbstractContextManager[object]]
    ) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            for name in sorted(self._members):  # One order, so two commands can't deadlock.
                held.enter_context(lock(self._members[name].folder))
            yield

    def manifest(self, wanted: NameTest | None = None) -> Manifest:
        self._manifests = [member.folder.manifest(wanted) for member in self._members.values()]
        tests, mpis = [], {}
        for member, its in zip(self._members.values(), self._manifests, strict=True):
            tests += [_in_member(test, member, its) for test in its.tests]
            for key, mpi in its.mpis.items():
                check = mpi.check and os.path.join(member.build_dir, mpi.check)
                mpis[member.qualified(key)] = mpi._replace(check=check)
        compilers = {name: each for its in self._manifests for name, each in its.compilers.items()}
        project = self._manifests[0].project if self._manifests else self._frame.project
        return self._frame._replace(project=project, tests=tests, mpis=mpis, compilers=compilers)

    def build(self, outputs: Sequence[str], jobs: int | None, to_stderr: bool) -> bool:
        """One after the other, each with all the jobs."""
        for member, own in self._by_member(outputs):
            try:
                if not member.folder.build(own, jobs=jobs, keep_going=True, to_stderr=to_stderr):
                    self._failed.add(member.name)
            except RecipeError as error:
                print(f"{error}\n  note: in the preset {member.name}", file=sys.stderr)
                self._refused.add(member.name)
        return not (self._failed or self._refused)

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        found: set[str] = set()
        for member, own in self._by_member(outputs):
            unbuilt = set(own) if member.name in self._refused else member.folder.unbuilt(own)
            # If Ninja failed and can't say on what, nothing that it was asked for is to be trusted.
            distrusted = unbuilt or (own if member.name in self._failed else ())
            found.update(os.path.join(member.build_dir, output) for output in distrusted)
        return found

    def _by_member(self, outputs: Sequence[str]) -> Iterator[tuple[Member, list[str]]]:
        for member in self._members.values():
            folder = f"{member.build_dir}/"
            if own := [each.removeprefix(folder) for each in outputs if each.startswith(folder)]:
                yield member, own

    def arguments_for(self, test: Test) -> Sequence[str]:
        return self._arguments[str(test.preset)]

    def builds_of(self, manifest: Manifest, tests: Sequence[Test]) -> Sequence[Manifest]:
        used = {test.preset for test in tests}
        return [
            its for name, its in zip(self._members, self._manifests, strict=True) if name in used
        ]

    def workspaces(self) -> Sequence[Workspace]:
        folders = (member.folder for member in self._members.values())
        return [folder for folder in folders if isinstance(folder, Workspace)]

    def holds(self, name: str) -> bool:
        endings = tuple(member.qualified("") for member in self._members.values())
        return name in self._members or name.endswith(endings)


def _group_in_member(test: Test, member: Member) -> str | None:
    """`preset` stands for all axes of the presets. Two presets may have the same axes."""
    if not test.agree_group or "preset" in test.agree:
        return test.agree_group
    if member.axes.keys().isdisjoint(test.agree):
        return member.qualified(test.agree_group)
    return group_within(test.agree_group, member.axes, test.agree)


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
        scratch=test.scratch and member.qualified(test.scratch),
        cleanup=[*map(member.qualified, test.cleanup)],
        agree_group=_group_in_member(test, member),
        locks=[*test.locks, f"{test.name} in {test.cwd}"] if shares_folder else test.locks,
    )
