"""The arguments that several commands share."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.files import working_folder
from recipe_build.state.choices import Invocation
from recipe_build.workspace import Workspace


def add_project_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("project").add_argument
    add("-C", dest="project", metavar="DIR", help="the project (default: found from here upwards)")
    add("-B", dest="build_dir", metavar="DIR", help="the build folder (default: build/ in it)")
    add(
        "-D",
        dest="define",
        metavar="NAME=VALUE",
        type=_definition,
        action="append",
        default=[],
        help="set an option or a switch, and remember it",
    )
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
        help="release, debug, relwithdebinfo, coverage, asan or the recipe's own; remembered",
    )


def build_folder(options: argparse.Namespace) -> Workspace:
    """The build folder that the project arguments name. Nothing is written yet."""
    invocation = Invocation(
        os.environ, working_folder(), dict(options.define), options.reset, options.profile
    )
    return Workspace.locate(options.project, options.build_dir, invocation)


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
