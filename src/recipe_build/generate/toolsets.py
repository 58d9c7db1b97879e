"""The built-in settings `compiler` and `mpi`, which must hold from a recipe's first look-up."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs
from recipe_build.configure.lookups import Lookups
from recipe_build.language.declarations import Evaluation
from recipe_build.language.evaluator import evaluate
from recipe_build.language.frames import Request
from recipe_build.language.questions import UnknownHost
from recipe_build.language.statements.options import bad_setting, settle_switch
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.origin import Origin
from recipe_build.model.project import OptionValue, Project
from recipe_build.model.specs.outside import INSTALLED
from recipe_build.model.toolsets import (
    COMPILER_FAMILIES,
    MPI_FLAVORS,
    UNDECLARED_MPI,
    CompilerChoice,
    is_mpi,
)
from recipe_build.model.values import Path, anchored

COMPILER = specs.Option(
    name="compiler",
    origin=Origin("option", "compiler"),
    help=f"For C, C++ and Fortran: {', '.join(COMPILER_FAMILIES)}; or with a version, as in gcc-13",
)
NAMES = (COMPILER.name, UNDECLARED_MPI.name)


def settle(name: str, setting: Setting | None, environment: Mapping[str, str]) -> OptionValue:
    if name == UNDECLARED_MPI.name:
        switch = settle_switch(UNDECLARED_MPI, setting, environment)
        return evolve(switch, help="The MPI library")
    value = "auto"
    if setting:
        try:
            value = str(CompilerChoice.parse(setting.text) or value)
        except RecipeError as error:
            raise bad_setting(error, COMPILER, setting) from None
    return OptionValue(COMPILER, "string", value, "auto", bool(setting), COMPILER.help)


def is_hidden(project: Project, name: str) -> bool:
    """The switch of `package mpi` doesn't hide the built-in setting: it is that setting."""
    option = project.options.get(name)
    if option is None or option.spec is COMPILER:
        return False
    return not (name == UNDECLARED_MPI.name and is_mpi(option.spec))


def choose(lookups: Lookups, request: Request) -> list[str]:
    """Tell the look-ups what was chosen. Gives the settings that the recipe may use itself.

    A recipe may declare its own option after a probe, so it is first read with no look-ups.
    """
    given = {name: request.settings[name] for name in NAMES if name in request.settings}
    if not given:
        return []
    offline = request._replace(host=UnknownHost(), keep_going=True)
    project = evaluate(Evaluation(lookups.project.root), offline).project
    hidden = [name for name in given if is_hidden(project, name)]
    values: dict[str, str | Path] = dict.fromkeys(NAMES, "auto")
    for name in given.keys() - hidden:
        with contextlib.suppress(RecipeError):  # It is reported with the other settings' mistakes.
            value = settle(name, given[name], request.inputs.environment).value
            values[name] = value if isinstance(value, Path) else str(value)
    compiler, mpi = values.values()
    if UNDECLARED_MPI.name in project.options and mpi not in MPI_FLAVORS:
        mpi = "auto"  # Any other value is for the declared package alone.
    lookups.choose(CompilerChoice.parse(str(compiler)), mpi)
    if not project.log.errors:  # Else the machine would be blamed for a broken recipe.
        lookups.find_family()
    return hidden


def warn_of_unused_flavors(
    project: Project, settings: Mapping[str, Setting], inputs: Inputs
) -> None:
    """A file or folder wins over a flavor or `installed`, and a stated flavor wins too."""
    for name, setting in settings.items():
        option = project.options.get(name)
        if not option or not isinstance(option.spec, specs.Package):
            continue
        if setting.text == INSTALLED or (is_mpi(option.spec) and setting.text in MPI_FLAVORS):
            inputs.kind(anchored(setting.text, setting.folder).absolute)
            if isinstance(option.value, Path):
                message = f"-D {name}={setting.text} means the path {option.value}, which exists"
                meant = "installed package" if setting.text == INSTALLED else "flavor"
                advice = f"for the {meant}, rename it or give the setting from another folder"
                project.log.warn(RecipeError(message, help=advice))
            elif isinstance(spec := option.spec, specs.Package) and spec.flavor not in (
                None,
                setting.text,
            ):
                message = f"-D {name}={setting.text} doesn't change the flavor of `{spec}`"
                project.log.warn(spec.error(message, "flavor"))
