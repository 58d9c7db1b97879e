"""The `-D` settings that every project has, unless its recipe uses their names itself."""

from __future__ import annotations

import os
from collections.abc import Mapping

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.base.files import home_folder, user_cache_folder
from recipe_build.configure.lookups import Lookups
from recipe_build.host.model import Missing
from recipe_build.language.declarations import Declaration, Evaluation, Option
from recipe_build.language.frames import Setting
from recipe_build.language.statements.options import settle_option, settle_switch
from recipe_build.state.choices import VARIABLES

CCACHE = Declaration("program", "ccache")
CCACHE.attributes = {"required": False, "help": "Put ccache before the compilers"}
EDITOR_TARGETS = Declaration("option", "editor_targets")
EDITOR_TARGETS.attributes = {
    "default": [],
    "help": "Targets whose flags compile_commands.json gives to the files that they share",
}


def add_builtin_options(project: Evaluation, settings: Mapping[str, Setting]) -> None:
    for declaration, settle in ((CCACHE, settle_switch), (EDITOR_TARGETS, settle_option)):
        if declaration.name not in project.options:
            project.options[declaration.name] = settle(declaration, settings.get(declaration.name))


def is_builtin(option: Option) -> bool:
    return option.declaration in (CCACHE, EDITOR_TARGETS)


def ccache_launcher(lookups: Lookups, working_dir: str) -> list[str]:
    """A recipe's own `ccache` option or program decides as well."""
    option = lookups.project.options[CCACHE.name]
    if option.value in (False, "off"):
        return []
    if option.value == "auto" and not _ccache_can_write(
        lookups.machine.inputs.environment, working_dir
    ):
        return []
    program = option.declaration if option.declaration.kind == "program" else CCACHE
    found = lookups.seek(program) if program is not option.declaration else lookups.find(program)
    return [] if isinstance(found, Missing) else [found.path]


def _ccache_can_write(environment: Mapping[str, str], working_dir: str) -> bool:
    """It fails every compile if it can't, as with the read-only home of a packager's build."""
    folder = environment.get("CCACHE_DIR") or f"{home_folder(environment)}/.ccache"
    if "CCACHE_DIR" not in environment and not os.path.isdir(folder):
        folder = os.path.join(os.path.dirname(user_cache_folder(environment)), "ccache")
    folder = os.path.normpath(os.path.join(working_dir, folder))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)


def editor_targets(project: Evaluation) -> list[str]:
    option = project.options[EDITOR_TARGETS.name]
    names: list[str] = option.value if is_builtin(option) else []
    for name in names:
        if name not in project.targets:
            message = f"-D {EDITOR_TARGETS}: no target is named `{name}`"
            raise unknown_name(
                message, name, project.targets, None, f"-U {EDITOR_TARGETS} forgets it"
            )
    return names


def unknown_option(flag: str, name: str, project: Evaluation) -> RecipeError:
    advice = "`recipe options` lists them"
    if name in VARIABLES:
        message = f"{flag} {name}: this is a variable, not an option"
        return RecipeError(message, help=f"write `{name}=… recipe build`; it is remembered too")
    if name == "profile":
        advice = "choose a profile with --profile"
    elif name.upper() in ("PREFIX", "CMAKE_INSTALL_PREFIX"):
        advice = "give it when installing: `recipe install --prefix DIR`"
    elif name.startswith("CMAKE_"):
        advice = "choose a profile with --profile, and compilers and prefixes with variables"
    return unknown_name(
        f"{flag} {name}: there is no such option", name, project.options, None, advice
    )
