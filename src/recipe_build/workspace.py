"""A build folder: bring it up to date, and build in it.

An up-to-date folder loads no more than this module and the light ones that it imports.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within, locked
from recipe_build.base.inputs import stamp
from recipe_build.state import choices, staleness
from recipe_build.state.choices import Choices
from recipe_build.state.location import (
    CHOICES,
    PRIVATE,
    adopt,
    enclosing_build_folder,
    find_project,
)
from recipe_build.state.ninja_runner import RUNNING, Ninja
from recipe_build.state.staleness import Generation

if TYPE_CHECKING:
    from typing import Any, TextIO

    from recipe_build.generate.generation import Generator
    from recipe_build.language.declarations import Evaluation
    from recipe_build.state.manifest import Manifest


class Workspace:
    def __init__(
        self,
        source_dir: str,
        build_dir: str,
        define: Mapping[str, str] = {},
        reset: Sequence[str] = (),
        profile: str | None = None,
    ) -> None:
        self.source_dir = source_dir
        self.build_dir = build_dir
        self.private_dir = f"{build_dir}/{PRIVATE}"
        self.define, self.reset, self._profile = define, reset, profile
        self.messages: TextIO = sys.stderr  # Where `print` in a recipe goes.
        self.generated = False  # Whether this command wrote the build files.
        self._locked = False
        self._choices = Choices()
        self._generation: Generation | None = None
        self.record_file = f"{self.private_dir}/generation.json"
        self._seen = ""  # That file's stamp, when `_generation` was right.

    @classmethod
    def locate(
        cls,
        project: str | None,
        build_dir: str | None,
        define: Mapping[str, str] = {},
        reset: Sequence[str] = (),
        profile: str | None = None,
    ) -> Workspace:
        """Without `project`, a build folder that is named or entered knows its own."""
        if build_dir is None and project is None:
            build_dir = enclosing_build_folder()
        try:
            source_dir = find_project(project)
        except RecipeError:
            remembered = build_dir and choices.load(f"{build_dir}/{CHOICES}")
            if project or not remembered or not remembered.source_dir:
                raise
            source_dir = find_project(remembered.source_dir)
        build_dir = os.path.realpath(build_dir or f"{source_dir}/build")
        return cls(source_dir, build_dir, define, reset, profile)

    @property
    def arguments(self) -> list[str]:
        """The -C and -B with which another command, run from here, finds this folder."""
        here = os.path.realpath(".")
        words = [] if is_within(here, self.source_dir) else ["-C", shown_path(self.source_dir)]
        default = os.path.realpath(f"{self.source_dir}/build")
        return words if self.build_dir == default else [*words, "-B", shown_path(self.build_dir)]

    def remembered(self) -> Choices:
        return choices.load(f"{self.build_dir}/{CHOICES}")

    def choices(self) -> Choices:
        """What is remembered, with this command's changes."""
        stored = self.remembered()
        other = stored.source_dir
        came_along = is_within(self.build_dir, self.source_dir) and not is_within(
            self.build_dir, other
        )
        if (
            other not in ("", self.source_dir)
            and not came_along
            and os.path.exists(f"{other}/build.recipe")
        ):
            message = f"{shown_path(self.build_dir)} is the build folder of the project in {other}"
            raise RecipeError(message, help="name another with -B")
        if other not in ("", self.source_dir):
            from recipe_build.state.moving import moved

            stored = moved(stored, self.source_dir)
        updated = stored.updated(self.define, self.reset, self._profile)
        return updated._replace(source_dir=self.source_dir)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Held while generating, building or cleaning."""
        if self._locked:
            yield
            return
        adopt(self.build_dir, self.source_dir)
        with locked(f"{self.private_dir}/build.lock"):
            if os.path.exists(f"{self.build_dir}/{RUNNING}"):
                from recipe_build.state.recovery import after_killed_build

                after_killed_build(self.build_dir)
            self._locked = True
            try:
                yield
            finally:
                self._locked = False

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Locked, and generated for this command, whatever others did since its `update`."""
        with self.locked():
            if not self._seen or self._seen != stamp(self.record_file):
                self.update()
            yield

    def in_use(self) -> contextlib.AbstractContextManager[bool]:
        """Held while tests run, so that no other command replaces their programs."""
        return locked(f"{self.private_dir}/use.lock", shared=True)

    def unused(self, wait: bool = True) -> contextlib.AbstractContextManager[bool]:
        """Held while built files are replaced or deleted."""
        return locked(f"{self.private_dir}/use.lock", wait=wait)

    def update(self) -> Generation:
        """Generate, if anything that the last generation depended on has changed."""
        with self.locked():
            self._choices = self.choices()
            last = staleness.load(self.record_file)
            usable = last and not self.reset and os.access(self._choices.ninja or "", os.X_OK)
            if last and usable and last.holds_for(self.build_dir, self._choices):
                self._generation, self._seen = last, stamp(self.record_file)
            else:
                self.generate()
        assert self._generation
        return self._generation

    def generator(self) -> Generator:
        """For commands that need the declarations or the look-ups. Hold the lock to use it."""
        from recipe_build.generate.generation import Generator

        return Generator(self, self.choices())

    def generate(self) -> Generator:
        """Generate in any case. The result has the project, the look-ups and the graph."""
        with self.locked():
            # Kept, since freeing a large project piece by piece takes longer than exiting.
            generator = self._generator = self.generator()
            self._generation = generator.generate()
            self._choices, self.generated = generator.choices, True
            self.reset, self._seen = (), stamp(self.record_file)
        return generator

    def declarations(self) -> Evaluation:
        """The recipe with every look-up unknown. It runs no program, and writes nothing."""
        from recipe_build.generate.offline import declarations

        return declarations(self.source_dir, self.build_dir, self.choices())

    def manifest(self, wanted: Callable[[str], object] | None = None) -> Manifest:
        from recipe_build.state import manifest

        return manifest.load(f"{self.build_dir}/{manifest.FILE_NAME}", wanted)

    def targets(self) -> list[dict[str, Any]]:
        """As `recipe targets --json` lists them."""
        with open(f"{self.private_dir}/targets.json", "rb") as file:
            targets: list[dict[str, Any]] = json.load(file)["targets"]
        return targets

    def ninja(self) -> Ninja:
        """Hold the lock to use it."""
        assert self._choices.ninja
        return Ninja(self._choices.ninja, self.build_dir)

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
        flags = ["-j", str(jobs)] if jobs else []
        flags += ["-k", "0"] * keep_going + ["-v"] * verbose
        with self.locked(), contextlib.ExitStack() as held:
            if not held.enter_context(self.unused(wait=False)):
                if self.ninja().pending(outputs) == []:
                    return True  # Another shard's tests are running, and need not end first.
                held.enter_context(self.unused())
            if self.ninja().run(outputs, flags, to_stderr):
                return True
            if self._lost_a_source():
                held.close()
                self.generate()
                self.refuse_unbuildable()
        return False

    def _lost_a_source(self) -> bool:
        """Ninja can't say which line of the recipe names a file that is gone."""
        text = self.ninja().output_of(None, "-n", "-d", "explain")[1]
        # Ninja 1.11 takes a source that it once compiled for a lost header, and runs the compiler.
        return "missing and no known rule" in text or "phony edge with no inputs" in text

    def unbuilt(self, outputs: Sequence[str]) -> set[str]:
        """Those outputs that a build would make again."""
        import shlex

        with self.locked():
            pending = self.ninja().pending(outputs)
        if pending is None or os.path.exists(f"{self.build_dir}/{RUNNING}"):
            return set(outputs)
        made = {shlex.split(line)[-1] for line in pending if not line.startswith("compile ")}
        # A command is described by its first output alone, and all its outputs share a folder.
        folders = tuple(f"gen/{path.split('/')[1]}/" for path in made if path.startswith("gen/"))
        return {output for output in outputs if output in made or output.startswith(folders)}


class RenderedError(RecipeError):
    """Errors that an earlier command found, and stored as text."""

    def __str__(self) -> str:
        return self.diagnostics[0].message
