"""Bring a project's build folder up to date: generate if anything changed, and build.

Only a generation imports the stages, so that an up-to-date folder is quick to check.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, TextIO

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.base.inputs import Stamp, stamp
from recipe_build.base.spans import TimeSpan
from recipe_build.state import layout, location
from recipe_build.state.choices import Choices, Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.state.ninja_runner import Ninja
from recipe_build.state.staleness import Generation
from recipe_build.state.turns import Turns

if TYPE_CHECKING:
    from recipe_build.generate.generation import Generator
    from recipe_build.generate.stages import Stages
    from recipe_build.model.project import Project


class Workspace(BuildFolder):
    """A build folder, as one command wants it."""

    def __init__(self, source_dir: str, build_dir: str, invocation: Invocation) -> None:
        super().__init__(source_dir, build_dir)
        self.invocation = invocation
        self.messages: TextIO = sys.stderr  # Where `print` in a recipe goes.
        self.generated = False  # Whether this command wrote the build files.
        self.shown_warnings: set[str] = set()  # Presets share it, since most are the same in all.
        self.turns: Turns | None = None  # Set in a process that builds while tests run.
        self.steps: list[TimeSpan] | None = None  # Given a list, a build adds its commands.
        self._choices = Choices()
        self._generation: Generation | None = None
        self._seen: Stamp | None = None  # Of the generation's record, when it was last right.

    @classmethod
    def locate(
        cls, project: str | None, build_dir: str | None, invocation: Invocation
    ) -> Workspace:
        """The folders that -C and -B name, or else imply."""
        return cls(*location.locate(project, build_dir, invocation.working_dir), invocation)

    @property
    def define(self) -> Mapping[str, str]:
        return self.invocation.define

    @property
    def arguments(self) -> list[str]:
        """The -C and -B with which another command, run from here, finds this folder."""
        here = os.path.realpath(self.invocation.working_dir)
        words = [] if is_within(here, self.source_dir) else ["-C", shown_path(self.source_dir)]
        default = location.default_build_folder(self.source_dir)
        return words if self.build_dir == default else [*words, "-B", shown_path(self.build_dir)]

    def choices(self) -> Choices:
        """What is remembered, with this command's changes."""
        return self.choices_for(self.invocation)

    def current_generation(self) -> Generation | None:
        """The last generation, unless something that it depended on has changed."""
        self._choices = chosen = self.choices()
        last = self.last_generation()
        if last and last.holds_for(self.build_dir, chosen, self.invocation):
            return last
        return None

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Locked, and generated for this command, whatever others did since its `update`."""
        with self.locked():
            if self._seen != stamp(self.path(layout.GENERATION)):
                self.update()
            yield

    def update(self) -> Generation:
        """Generate, if anything that the last generation depended on has changed."""
        with self.locked():
            last = self.current_generation()
            if last and not last.calls_hold(self._choices.applied_to(self.invocation.environment)):
                last = None
            if last and not self.invocation.reset and os.access(self._choices.ninja or "", os.X_OK):
                self._generation, self._seen = last, stamp(self.path(layout.GENERATION))
            else:
                self.generate()
        assert self._generation
        return self._generation

    def generator(self) -> Generator:
        """For commands that need the declarations or the look-ups. Hold the lock to use it."""
        from recipe_build.generate.generation import Generator

        return Generator(self, self.invocation, self.messages)

    def generate(self) -> Stages:
        """Generate in any case. The result has the project, its graph and the plan."""
        with self.locked():
            # Kept, since freeing a large project piece by piece takes longer than exiting.
            generator = self._generator = self.generator()
            self._generation = generator.generate()
            for warning in self._generation.warnings:
                if warning not in self.shown_warnings:
                    print(warning, file=sys.stderr)
            self.shown_warnings.update(self._generation.warnings)
            self._choices, self.generated = generator.choices, True
            self.invocation = self.invocation._replace(reset=())
            self._seen = stamp(self.path(layout.GENERATION))
        return generator.stages

    def declarations(self) -> Project:
        """The recipe with every look-up unknown. It runs no program, and writes nothing."""
        from recipe_build.generate.reading import declarations

        return declarations(self, self.invocation)

    def ninja(self) -> Ninja:
        """Hold the lock to use it."""
        assert self._choices.ninja
        ninja = Ninja(self._choices.ninja, self.build_dir, self.invocation.environment)
        ninja.steps = self.steps
        return ninja

    def refuse_unbuildable(self) -> None:
        assert self._generation
        if errors := self._generation.unbuildable:
            raise RenderedError("\n\n".join(errors))

    def build(
        self,
        outputs: Sequence[str] | None,
        jobs: int | None = None,
        keep_going: bool = False,
        verbose: bool = False,
        to_stderr: bool = False,
    ) -> bool:
        """Build some outputs, or with None the default targets. Call `update` first."""
        self.refuse_unbuildable()
        if outputs is not None and not outputs:
            return True
        # Ninja takes a descriptor for each command, and gives up if there is none.
        flags = ["-j", str(min(jobs, max(1, os.sysconf("SC_OPEN_MAX") - 16)))] if jobs else []
        flags += ["-k", "0"] * keep_going + ["-v"] * verbose
        with self.locked(), contextlib.ExitStack() as held:
            if not held.enter_context(self.unused(wait=False)):
                if self.ninja().pending(outputs) == []:
                    return True  # Another shard's tests are running, and need not end first.
                held.enter_context(self.unused())
            if self.ninja().run(outputs, flags, to_stderr, self.turns):
                return True
            if self.ninja().lacks_a_source():  # Ninja can't say which line of the recipe names it.
                held.close()
                self.generate()
                self.refuse_unbuildable()
        return False

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        """Those outputs that a build would make again."""
        with self.locked():
            return self.ninja().unbuilt(outputs)


class RenderedError(RecipeError):
    """Errors that an earlier command found, and stored as text."""

    def __str__(self) -> str:
        return self.diagnostics[0].message
