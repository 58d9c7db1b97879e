"""The `-D` settings that every project has, unless its recipe uses their names itself."""

from __future__ import annotations

import os
from collections.abc import Mapping

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.base.files import home_folder, user_cache_folder
from recipe_build.configure.lookups import Lookups
from recipe_build.generate import toolsets
from recipe_build.host.model import Program
from recipe_build.language.statements.options import settle_option, settle_switch
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.install_settings import INSTALL_SETTINGS, install_setting
from recipe_build.model.origin import Origin
from recipe_build.model.project import OptionValue, Project
from recipe_build.model.specs.outside import INSTALLED
from recipe_build.model.toolsets import COMPILER_FAMILIES, MPI_FLAVORS, is_mpi
from recipe_build.model.values import text_of
from recipe_build.state.choices import VARIABLES

_CCACHE = specs.Program(name="ccache", origin=Origin("program", "ccache"), required=False)
_SCCACHE = specs.Program(name="sccache", origin=Origin("program", "sccache"), required=False)
_EDITOR_TARGETS = specs.Option(
    name="editor_targets",
    origin=Origin("option", "editor_targets"),
    type="list",
    help="Targets whose flags compile_commands.json gives to the files that they share",
)


def add_builtin_options(
    project: Project, settings: Mapping[str, Setting], environment: Mapping[str, str]
) -> None:
    if (name := _CCACHE.name) not in project.options:
        switch = _settle_ccache(settings.get(name), environment)
        project.options[name] = evolve(switch, help="Put ccache or sccache before the compilers")
    if (name := _EDITOR_TARGETS.name) not in project.options:
        project.options[name] = settle_option(_EDITOR_TARGETS, settings.get(name), environment)
    for name, spec in INSTALL_SETTINGS.items():
        if name not in project.options:
            value = install_setting(spec, settings.get(name), environment)
            project.options[name] = OptionValue(
                spec, str(spec.type), value, spec.default, name in settings, spec.help
            )
    for name in toolsets.NAMES:
        if name not in project.options:
            project.options[name] = toolsets.settle(name, settings.get(name), environment)


def _settle_ccache(setting: Setting | None, environment: Mapping[str, str]) -> OptionValue:
    if setting and setting.text == _SCCACHE.name:
        return OptionValue(_CCACHE, "switch", setting.text, _CCACHE.default, True)
    return settle_switch(_CCACHE, setting, environment)


def hidden_settings(project: Project) -> list[str]:
    """Which of `compiler` and `mpi` the recipe uses for a setting of its own."""
    return [name for name in toolsets.NAMES if toolsets.is_hidden(project, name)]


def check_setting(option: OptionValue, setting: Setting, environment: Mapping[str, str]) -> None:
    """Raises if `-D` couldn't give it this value."""
    spec = option.spec
    if spec is toolsets.COMPILER:
        toolsets.settle(spec.name, setting, environment)
    elif isinstance(spec, specs.Option) and spec is INSTALL_SETTINGS.get(spec.name):
        install_setting(spec, setting, environment)
    elif isinstance(spec, specs.Option):
        settle_option(spec, setting, environment)
    elif spec is _CCACHE:
        _settle_ccache(setting, environment)
    else:
        settle_switch(spec, setting, environment)


def suggested_values(option: OptionValue) -> list[str]:
    """What a shell or an editor offers for it."""
    spec = option.spec
    if spec is toolsets.COMPILER:
        return list(COMPILER_FAMILIES)
    if isinstance(spec, specs.Option) and spec.choices:
        return [text_of(choice) for choice in spec.choices]
    usual = {"bool": ["true", "false"], "switch": ["auto", "on", "off"]}.get(option.type, [])
    if spec is _CCACHE:
        return [*usual, _SCCACHE.name]
    if isinstance(spec, specs.Package) and spec.has_sources:
        return [*usual, INSTALLED]
    return [*usual, *MPI_FLAVORS] if is_mpi(spec) else usual


def ccache_launcher(lookups: Lookups, working_dir: str) -> list[str]:
    """A recipe's own `ccache` option or program decides as well."""
    option, environment = lookups.project.options[_CCACHE.name], lookups.machine.inputs.environment
    if option.value in (False, "off"):
        return []
    if option.value == "auto" and not _ccache_can_write(environment, working_dir):
        return []
    spec = option.spec
    if spec is _CCACHE and option.value == _SCCACHE.name:  # It starts a server, so only if asked.
        if isinstance(sccache := lookups.seek(_SCCACHE), Program):
            return [sccache.path]
        advice = "put it on the PATH, give its path, or forget it with -U ccache"
        raise RecipeError("`ccache` is set to sccache, which was not found", help=advice)
    found = lookups.find(spec) if isinstance(spec, specs.Program) else lookups.seek(_CCACHE)
    return [found.path] if isinstance(found, Program) else []


def _ccache_can_write(environment: Mapping[str, str], working_dir: str) -> bool:
    """It fails every compile if it can't, as with the read-only home of a packager's build."""
    folder = environment.get("CCACHE_DIR") or f"{home_folder(environment)}/.ccache"
    if "CCACHE_DIR" not in environment and not os.path.isdir(folder):
        folder = os.path.join(os.path.dirname(user_cache_folder(environment)), "ccache")
    folder = os.path.normpath(os.path.join(working_dir, folder))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)


def editor_targets(project: Project) -> list[str]:
    option = project.options[_EDITOR_TARGETS.name]
    if option.spec is not _EDITOR_TARGETS or not isinstance(option.value, list):
        return []
    names = [str(name) for name in option.value]
    for name in names:
        if name not in project.targets:
            message = f"-D {option.spec}: no target is named `{name}`"
            raise unknown_name(message, name, project.targets, None, f"-U {option.spec} forgets it")
    return names


def unknown_option(flag: str, name: str, project: Project) -> RecipeError:
    advice = "`recipe options` lists them"
    if name in VARIABLES:
        message = f"{flag} {name}: this is a variable, not an option"
        return RecipeError(message, help=f"write `{name}=… recipe build`; it is remembered too")
    message = f"{flag} {name}: there is no such option"
    if name.upper() in ("PREFIX", "CMAKE_INSTALL_PREFIX"):
        advice = "give it when installing: `recipe install --prefix DIR`, or set install_prefix"
        return RecipeError(message, help=advice)
    if name == "profile":
        advice = "choose a profile with --profile"
    elif name.startswith("CMAKE_"):
        advice = "choose a profile with --profile, and compilers and prefixes with variables"
    return unknown_name(message, name, project.options, None, advice)
