"""`recipe install`: build what is to be installed, and copy it into a prefix."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.diagnostics import RecipeError, counted, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import write_if_changed
from recipe_build.cli.arguments import add_project_arguments, build_folder, positive_integer
from recipe_build.install.copying import install
from recipe_build.plan.install import plan_install
from recipe_build.plan.install.destination import chosen_layout
from recipe_build.state import layout
from recipe_build.workspace import Workspace

EPILOG = """\
DESTDIR is put before the prefix, for staging. The installed files are listed in
install_manifest.txt in the build folder."""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--prefix", metavar="DIR", help="where (default: -D install_prefix, or /usr/local)")
    add("--libdir", metavar="DIR", help="its library folder (default: -D install_libdir, or lib)")
    add("-j", dest="jobs", metavar="N", type=positive_integer, help="build with N jobs at once")
    add("-v", dest="verbose", action="store_true", help="show commands, and unchanged files too")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    if options.prefix == "":
        raise RecipeError("--prefix is empty", help="for the root folder, write --prefix /")
    folder = build_folder(options)
    with folder.locked():  # Throughout, so that what is installed is what this command built.
        return _install(folder, options)


def _install(folder: Workspace, options: argparse.Namespace) -> ExitCode:
    stages = folder.generate()
    log = stages.project.log
    given = options.prefix and os.path.abspath(os.path.expanduser(options.prefix))
    plan = plan_install(stages.planning, chosen_layout(stages.project, given, options.libdir))
    prefix, staging = plan.layout.prefix, os.environ.get("DESTDIR")
    root = os.path.abspath(staging + prefix) if staging else prefix
    for error in plan.absent:
        log.report(error)
    log.raise_errors()
    for name, reason in plan.skipped.items():
        print(f"not installing {name}: {reason}")
    if not (plan.entries or plan.trees or plan.exports or plan.skipped):
        advice = "set `install = true` on a target, or declare an `install` or an `export`"
        raise RecipeError("the recipe has nothing to install", help=advice)
    goals = list(dict.fromkeys(plan.builds))
    if goals and not folder.build(goals, jobs=options.jobs, verbose=options.verbose):
        return ExitCode.FAILED

    changes = {}
    for destination, changed in install(plan, root, folder.build_dir):
        changes[os.path.join(prefix, destination)] = changed
        if changed or options.verbose:
            path = shown_path(os.path.join(root, destination))
            print("installed" if changed else "unchanged", path)
    listing = "".join(f"{path}\n" for path in sorted(changes))
    write_if_changed(folder.path(layout.INSTALL_MANIFEST), listing)
    print(f"{counted(len(changes), 'file')} in {shown_path(root)}, {sum(changes.values())} changed")
    return ExitCode.OK
