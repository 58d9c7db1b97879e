"""Read a recipe: evaluate it, and check what it declares."""

from __future__ import annotations

from recipe_build.base.inputs import Inputs
from recipe_build.graph.project_graph import ProjectGraph
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.lint.checks import check_project
from recipe_build.model.configuration import Configuration, Setting
from recipe_build.model.project import Project
from recipe_build.state.choices import Choices, Invocation
from recipe_build.state.folder import BuildFolder
from recipe_build.syntax.loader import Loader


def read_project(evaluation: Evaluation, request: Request) -> ProjectGraph:
    """Mistakes go to the project's log. The graph is whole if there are none."""
    project = evaluate(evaluation, request).project
    return check_project(project) if evaluation.finished else ProjectGraph(project)


def settings_of(choices: Choices) -> dict[str, Setting]:
    return {name: Setting(o["text"], o["folder"]) for name, o in choices.options.items()}


def configuration_of(
    folder: BuildFolder, choices: Choices, invocation: Invocation
) -> Configuration:
    """`choices` are the folder's, with the command's changes."""
    return Configuration(
        source_dir=folder.source_dir,
        build_dir=folder.build_dir,
        options=settings_of(choices),
        profile=choices.profile,
        environment=choices.applied_to(invocation.environment),
        preset_env=invocation.preset_env,
        working_dir=invocation.working_dir,
    )


def declarations(folder: BuildFolder, invocation: Invocation) -> Project:
    """With no look-up and no check, and whatever mistakes it has."""
    its = configuration_of(folder, folder.choices_for(invocation), invocation)
    inputs = Inputs(its.environment)
    request = Request(
        UnknownHost(), inputs, Loader(), its.options, its.profile, its.build_dir, True
    )
    return evaluate(Evaluation(its.source_dir), request).project
