"""Evaluate a recipe with no look-up, and the options that a build folder remembers."""

from __future__ import annotations

from recipe_build.base.inputs import Inputs
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request, Setting
from recipe_build.language.lookups import UnknownHost
from recipe_build.state.choices import Choices, Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.syntax.loader import Loader


def settings_of(choices: Choices) -> dict[str, Setting]:
    return {name: Setting(o["text"], o["folder"]) for name, o in choices.options.items()}


def declarations(folder: BuildFolder, invocation: Invocation) -> Evaluation:
    choices, build_dir = folder.choices_for(invocation), folder.build_dir
    inputs = Inputs(choices.applied_to(invocation.environment))
    settings = settings_of(choices)
    request = Request(UnknownHost(), inputs, Loader(), settings, choices.profile, build_dir, True)
    return evaluate(Evaluation(folder.source_dir), request)
