"""The arguments that several commands share."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import working_folder
from recipe_build.state import preset_mark
from recipe_build.state.choices import Invocation
from recipe_build.state.preset_mark import PresetChoice
from recipe_build.workspace import Workspace


def add_project_arguments(parser: argparse.ArgumentParser, several_presets: bool = False) -> None:
    group = parser.add_argument_group("project")
    add = group.add_argument
    add("-C", dest="project", metavar="DIR", help="the project (default: found from here upwards)")
    add("-B", dest="build_dir", metavar="DIR", help="the build folder (default: build/ in it)")
    add_definitions(group, "set an option or a switch, and remember it")
    add(
        "-U",
        dest="reset",
        metavar="NAME",
        action="append",
        default=[],
        help="forget a -D, or a variable such as CC",
    )
    add(
        "--profile",
        metavar="NAME",
        help="release, debug, relwithdebinfo, coverage, asan, ubsan, tsan or your own; remembered",
    )
    many = "; repeat it, or give a pattern or `all`" if several_presets else ""
    add(
        "--preset",
        metavar="NAME",
        action="append",
        default=[],
        help=f"a whole build that `recipe presets` lists, in a folder of its own{many}",
    )
    parser.set_defaults(across=[])
    if several_presets:
        add(
            "--across",
            metavar="NAME=V1,V2",
            action="append",
            default=[],
            help="a build for each value of `profile` or of a -D name; repeats multiply",
        )


def add_definitions(group: argparse._ArgumentGroup, purpose: str) -> None:
    group.add_argument(
        "-D",
        dest="define",
        metavar="NAME=VALUE",
        type=_definition,
        action="append",
        default=[],
        help=purpose,
    )


def build_folder(options: argparse.Namespace, with_modules: bool = True) -> Workspace:
    """The one build folder that the project arguments name. Nothing is written yet."""
    plain, choice = plain_folder(options)
    if not choice:
        return plain
    from recipe_build.presets.choosing import chosen_presets
    from recipe_build.presets.folder import PresetFolder

    first, *others = chosen_presets(plain, choice)
    if others:
        message = f"this command takes one preset, and {len(others) + 1} are chosen"
        raise RecipeError(message, help=f"name one, such as `{first.name}`")
    return PresetFolder(plain, first if with_modules else first.without_modules())


def plain_folder(options: argparse.Namespace) -> tuple[Workspace, PresetChoice | None]:
    """The build folder without presets, and those chosen. A preset's own folder chooses it."""
    invocation = Invocation(
        os.environ, working_folder(), dict(options.define), options.reset, options.profile
    )
    folder = Workspace.locate(options.project, options.build_dir, invocation)
    if entered := preset_mark.load(folder.build_dir):
        outer = os.path.dirname(os.path.dirname(folder.build_dir))
        folder = Workspace(folder.source_dir, outer, invocation)
    if options.preset or options.across:
        return folder, PresetChoice(options.preset, options.across, invocation.working_dir)
    return folder, entered


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise _unlike("a whole number from 1", text)
    return int(text)


def _definition(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise _unlike("NAME=VALUE", text)
    return name, value


def _unlike(expected: str, text: str) -> Exception:
    return argparse.ArgumentTypeError(f"expected {expected}, not `{text}`")
