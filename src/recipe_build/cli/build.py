"""`recipe build`."""

from __future__ import annotations

import argparse
import sys

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, plain_folder, positive_integer
from recipe_build.state import layout
from recipe_build.state.preset_mark import PresetChoice
from recipe_build.workspace import Workspace

EPILOG = """\
examples:
  recipe build                         all that is built by default
  recipe build cpu2cuda -j 8           one target, and what it needs
  recipe build --profile debug -B dbg  a second build folder
  recipe build --across compiler=gcc,clang
                                       a build for each compiler"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="as `recipe targets` lists them")
    add("-j", "--jobs", type=positive_integer, metavar="N", help="run N commands at once")
    add("-v", "--verbose", action="store_true", help="show each command in full")
    add("-k", "--keep-going", action="store_true", help="go on after a command fails")
    add_project_arguments(parser, several_presets=True)


def run(options: argparse.Namespace) -> ExitCode:
    folder, choice = plain_folder(options)
    folder.messages = sys.stdout
    if choice:
        built = _build_presets(folder, choice, options)
    else:
        built = _build(folder, options.targets, options)
    return ExitCode.OK if built else ExitCode.FAILED


def _build(folder: Workspace, names: list[str], options: argparse.Namespace) -> bool:
    with folder.locked():
        generation = folder.update()
        outputs = _outputs(folder, names) if names else None
        for line in () if names else generation.disabled:
            print(line)
        return folder.build(outputs, options.jobs, options.keep_going, options.verbose)


def _build_presets(plain: Workspace, choice: PresetChoice, options: argparse.Namespace) -> bool:
    """One after the other, each with all the jobs. One that fails doesn't stop the others."""
    from recipe_build.presets.choosing import chosen_presets
    from recipe_build.presets.generating import generated

    folders, absent = generated(plain, chosen_presets(plain, choice))
    if not folders:
        raise absent[0].error
    # A target need not be enabled in every preset, but in some.
    enabled = {f: {"all", *(t["name"] for t in f.targets() if not t["reason"])} for f in folders}
    _outputs(folders[0], [n for n in options.targets if all(n not in e for e in enabled.values())])
    failed = [each.preset.name for each in absent if not each.is_skipped]
    for folder in folders:
        print(f"preset {folder.preset.name}:")
        names = [name for name in options.targets if name in enabled[folder]]
        for name in (name for name in options.targets if name not in names):
            print(f"`{name}` is not enabled here")
        try:
            if (names or not options.targets) and not _build(folder, names, options):
                failed.append(folder.preset.name)
        except RecipeError as error:
            print(error, file=sys.stderr)
            failed.append(folder.preset.name)
    for each in (each for each in absent if each.is_skipped):
        print(f"preset {each.preset.name} is skipped: {each.reason}")
    if failed:
        print(f"error: these presets failed to build: {', '.join(failed)}", file=sys.stderr)
    return not failed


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
        elif targets[name]["kind"] == "command" and not targets[name]["files"]:
            outputs.append(layout.task_goal(name))
        else:
            outputs += targets[name]["files"]
    return outputs
