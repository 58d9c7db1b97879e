"""A project's build folder: its locks, and the files that it stores."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within, locked
from recipe_build.state import choices, layout, location, recovery, staleness
from recipe_build.state.choices import Choices, Invocation
from recipe_build.state.moving import moved

if TYPE_CHECKING:
    from recipe_build.state.manifest import Manifest


class BuildFolder:
    def __init__(self, source_dir: str, build_dir: str) -> None:
        self.source_dir = source_dir
        self.build_dir = build_dir
        self.private_dir = self.path(layout.PRIVATE)
        self._locked = False

    def path(self, name: str) -> str:
        """The absolute path of something that `layout` names."""
        return f"{self.build_dir}/{name}"

    def adopt(self) -> None:
        """Make the folder, if it isn't there yet."""
        location.adopt(self.build_dir, self.source_dir)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Held while generating, building or cleaning."""
        if self._locked:
            yield
            return
        self.adopt()
        with locked(self.path(layout.BUILD_LOCK)):
            if os.path.exists(self.path(layout.RUNNING)):
                recovery.after_killed_build(self.build_dir)
            self._locked = True
            try:
                yield
            finally:
                self._locked = False

    def in_use(self) -> contextlib.AbstractContextManager[bool]:
        """Held while tests run, so that no other command replaces their programs."""
        return locked(self.path(layout.USE_LOCK), shared=True)

    def unused(self, wait: bool = True) -> contextlib.AbstractContextManager[bool]:
        """Held while built files are replaced or deleted."""
        return locked(self.path(layout.USE_LOCK), wait=wait)

    def remembered(self) -> Choices:
        return choices.load(self.path(layout.CHOICES))

    def remember(self, chosen: Choices) -> None:
        choices.save(chosen, self.path(layout.CHOICES))

    def choices_for(self, invocation: Invocation) -> Choices:
        """What is remembered, with one command's changes."""
        stored = self.remembered()
        if stored.source_dir not in ("", self.source_dir):
            self._refuse_if_owned_by(stored.source_dir)
            stored = moved(stored, self.source_dir)
        return stored.updated(invocation)._replace(source_dir=self.source_dir)

    def _refuse_if_owned_by(self, other: str) -> None:
        """Unless the folder was copied along with that project, or the project is gone."""
        here = self.build_dir
        came_along = is_within(here, self.source_dir) and not is_within(here, other)
        if not came_along and os.path.exists(f"{other}/build.recipe"):
            message = f"{shown_path(here)} is the build folder of the project in {other}"
            raise RecipeError(message, help="name another with -B")

    def last_generation(self) -> staleness.Generation | None:
        return staleness.load(self.path(layout.GENERATION))

    def manifest(self, wanted: Callable[[str], object] | None = None) -> Manifest:
        from recipe_build.state import manifest  # Only commands about tests read it.

        return manifest.load(self.path(layout.MANIFEST), wanted)

    def targets(self) -> list[dict[str, Any]]:
        """As `recipe targets --json` lists them."""
        with open(self.path(layout.TARGETS), "rb") as file:
            targets: list[dict[str, Any]] = json.load(file)["targets"]
        return targets
