"""The built-in settings that say where `recipe install` puts things. A recipe may read them."""

from __future__ import annotations

import os
from collections.abc import Mapping

from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.base.files import expand_home
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.origin import Origin
from recipe_build.model.values import anchored

PREFIX_SETTING = specs.Option(
    name="install_prefix",
    origin=Origin("option", "install_prefix"),
    type="path",
    default="/usr/local",
    help="The default of `recipe install --prefix`",
)
LIBDIR_SETTING = specs.Option(
    name="install_libdir",
    origin=Origin("option", "install_libdir"),
    type="string",
    default="lib",
    help="The default of `recipe install --libdir`",
)
INSTALL_SETTINGS = {spec.name: spec for spec in (PREFIX_SETTING, LIBDIR_SETTING)}


def install_setting(
    spec: specs.Option, setting: Setting | None, environment: Mapping[str, str]
) -> str:
    """The prefix is absolute, and the library folder is relative to it."""
    if setting is None:
        return str(spec.default)
    if spec is PREFIX_SETTING:
        if setting.text:
            return anchored(expand_home(setting.text, environment), setting.folder).absolute
        problem, advice = "it is empty", "for the root folder, write /"
    else:
        folder = os.path.normpath(setting.text)
        if folder.partition("/")[0] not in ("", ".", ".."):
            return folder
        problem = "expected a folder relative to the prefix, and inside it"
        advice = "name one such as lib64 or lib/x86_64-linux-gnu"
    reset = Note(f"`-U {spec}` forgets a remembered value")
    raise RecipeError(f"-D {spec}={setting.text}: {problem}", help=advice, notes=[reset])
