"""A project's names for shell completion, found with no program run and no lock taken."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import working_folder
from recipe_build.state.choices import Invocation
from recipe_build.state.manifest import Test
from recipe_build.workspace import Workspace

if TYPE_CHECKING:
    from recipe_build.model.project import OptionValue, Project


class Names:
    """From the build folder if that is up to date, as it knows the look-ups; else from the recipe.

    `given` holds the values already on the line, by the destination of their flag.
    """

    def __init__(self, given: Mapping[str, Sequence[str]]) -> None:
        def last(name: str) -> str | None:
            return os.path.expanduser(given[name][-1]) if name in given else None

        settings = dict(text.partition("=")[::2] for text in given.get("define", ()))
        self._folder: Workspace | None = None
        with contextlib.suppress(RecipeError):
            reset, profile = given.get("reset", ()), last("profile")
            invocation = Invocation(os.environ, working_folder(), settings, reset, profile)
            self._folder = Workspace.locate(last("project"), last("build_dir"), invocation)

    def declared(self) -> Project:
        from recipe_build.model.project import Project
        from recipe_build.model.values import UNKNOWN_NAME

        project = Project("")
        with contextlib.suppress(RecipeError):
            project = self._folder.declarations() if self._folder else project
        project.forget(UNKNOWN_NAME)
        return project

    def options(self) -> Mapping[str, OptionValue]:
        """With the built-in settings."""
        from recipe_build.generate.builtin_options import add_builtin_options

        project = self.declared()
        if self._folder:
            add_builtin_options(project, {}, {})
        return project.options

    def presets(self) -> dict[str, Mapping[str, str]]:
        """Each with its axes."""
        from recipe_build.presets.declared import declared_presets

        with contextlib.suppress(RecipeError):
            if self._folder:
                return {name: each.axes for name, each in declared_presets(self._folder).items()}
        return {}

    def jobs(self) -> Iterable[str]:
        from recipe_build.model import specs

        return self.declared().named(specs.Job)

    def profiles(self) -> Iterable[str]:
        from recipe_build.language.schema import PROFILES
        from recipe_build.model import specs

        return [*PROFILES, *self.declared().named(specs.Profile)]

    def targets(self) -> dict[str, str]:
        """Each with its kind."""
        if folder := self._generated():
            return {target["name"]: target["kind"] for target in folder.targets()}
        return {name: target.keyword for name, target in self.declared().targets.items()}

    def tests(self) -> Sequence[Test]:
        if folder := self._generated():
            return folder.manifest().tests
        project = self.declared()
        tests = []
        for name, test in project.tests.items():
            program = next(iter(test.block.run), None)
            target = project.targets.get(str(program))
            axes = {**(target.origin.axes if target else {}), **test.origin.axes}
            metrics = {metric.name: {"regex": metric.regex} for metric in test.block.metrics}
            tests.append(Test(name, axes=axes, labels=test.block.labels, metrics=metrics))
        return tests

    def _generated(self) -> Workspace | None:
        folder = self._folder
        with contextlib.suppress(RecipeError):
            if folder and folder.current_generation():
                return folder
        return None
