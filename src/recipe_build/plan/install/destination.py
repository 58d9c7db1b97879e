"""Choose the prefix and its library folder, from the command's flags and the settings."""

from __future__ import annotations

import os

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within
from recipe_build.model import specs
from recipe_build.model.install_settings import LIBDIR_SETTING, PREFIX_SETTING
from recipe_build.model.project import Project
from recipe_build.plan.install.model import Layout


def chosen_layout(project: Project, prefix: str | None = None, libdir: str | None = None) -> Layout:
    """`prefix` is absolute. `libdir` is too, or is relative to it."""
    prefix = _chosen(project, PREFIX_SETTING, "--prefix", prefix)
    if libdir is not None:
        folder = os.path.normpath(os.path.join(prefix, libdir))
        if not is_within(folder, prefix) or folder == prefix:
            advice = "name one such as lib64 or lib/x86_64-linux-gnu"
            raise RecipeError(f"--libdir {libdir} is not a folder in the prefix", help=advice)
        libdir = os.path.relpath(folder, prefix)
    return Layout(prefix, _chosen(project, LIBDIR_SETTING, "--libdir", libdir))


def _chosen(project: Project, spec: specs.Option, flag: str, given: str | None) -> str:
    option = project.options[spec.name]
    setting = str(option.value if option.spec is spec else spec.default)
    if given not in (None, setting) and (span := project.settings_read.get(spec.name)):
        message = f"{flag} is {given}, but the recipe builds with `{spec}`, which is {setting}"
        raise RecipeError(message, span, help=f"pass -D {spec}={given} in place of {flag}")
    return given or setting
