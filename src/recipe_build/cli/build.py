"""`recipe build`."""

from __future__ import annotations

import argparse
import sys

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder, positive_integer
from recipe_build.workspace import Workspace

EPILOG = """\
examples:
  recipe build                         all that is built by default
  recipe build cpu2cuda -j 8           one target, and what it needs
  recipe build --profile debug -B dbg  a second build folder"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="as `recipe targets` lists them")
    add("-j", "--jobs", type=positive_integer, metavar="N", help="run N commands at once")
    add("-v", "--verbose", action="store_true", help="show each command in full")
    add("-k", "--keep-going", action="store_true", help="go on after a command fails")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options)
    folder.messages = sys.stdout
    with folder.locked():
        generation = folder.update()
        outputs = _outputs(folder, options.targets) if options.targets else None
        for line in () if options.targets else generation.disabled:
            print(line)
        built = folder.build(outputs, options.jobs, options.keep_going, options.verbose)
    return ExitCode.OK if built else ExitCode.FAILED


def _outputs(folder: Workspace, names: list[str]) -> list[str]:
    targets = {target["name"]: target for target in folder.targets()}
    outputs = []
    for name in names:
        if name == "all" and name not in targets:
            outputs.append(name)
        elif name not in targets:
            message = f"no target is named `{name}`"
            raise unknown_name(message, name, targets, None, "`recipe targets` lists them")
        elif targets[name]["reason"]:
            raise RecipeError(f"`{name}` is disabled: {targets[name]['reason']}")
        else:
            outputs += targets[name]["files"]
    return outputs
