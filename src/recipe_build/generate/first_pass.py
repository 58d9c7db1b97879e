"""Read a recipe's presets. They choose the options and the profile, so those are unknown here."""

from __future__ import annotations

from collections.abc import Callable

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.syntax import tree


def read_presets(
    source_dir: str, build_dir: str | None, inputs: Inputs, load: Callable[[str], tree.Block]
) -> Project:
    """It runs no program. Mistakes go to the project's log."""
    request = Request(UnknownHost(), inputs, load, build_dir=build_dir, for_presets=True)
    project = evaluate(Evaluation(source_dir), request).project
    for preset in project.named(specs.Preset).values():
        if cause := preset.origin.unsure:
            message = "a preset can't depend on a look-up, an option or the profile"
            advice = (
                "presets are read before those are known; one that this machine lacks is skipped"
            )
            project.log.report(preset.origin.locate(RecipeError(message, cause, help=advice)))
    return project
