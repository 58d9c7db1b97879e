"""`recipe install`: build what is to be installed, and copy it into a prefix."""

from __future__ import annotations

import argparse
import os

from recipe_build.base.diagnostics import RecipeError, counted, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import is_within, write_if_changed
from recipe_build.cli.arguments import add_project_arguments, build_folder, positive_integer
from recipe_build.install.copying import install
from recipe_build.plan.install import plan_install
from recipe_build.plan.install.model import Layout
from recipe_build.state import layout
from recipe_build.workspace import Workspace

EPILOG = """\
DESTDIR is put before the prefix, for staging. The installed files are listed in
install_manifest.txt in the build folder."""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--prefix", metavar="DIR", default="/usr/local", help="where (default: /usr/local)")
    add("--libdir", metavar="DIR", default="lib", help="the prefix's library folder (default: lib)")
    add("-j", dest="jobs", metavar="N", type=positive_integer, help="build with N jobs at once")
    add("-v", dest="verbose", action="store_true", help="show commands, and unchanged files too")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    if not options.prefix:
        raise RecipeError("--prefix is empty", help="for the root folder, write --prefix /")
    prefix = os.path.abspath(os.path.expanduser(options.prefix))
    libdir = os.path.normpath(os.path.join(prefix, options.libdir))
    if not is_within(libdir, prefix) or libdir == prefix:
        advice = "name one such as lib64 or lib/x86_64-linux-gnu"
        raise RecipeError(f"--libdir {options.libdir} is not a folder in the prefix", help=advice)
    staging = os.environ.get("DESTDIR")
    root = os.path.abspath(staging + prefix) if staging else prefix

    folder = build_folder(options)
    with folder.locked():  # Throughout, so that what is installed is what this command built.
        return _install(folder, prefix, os.path.relpath(libdir, prefix), root, options)


def _install(
    folder: Workspace, prefix: str, libdir: str, root: str, options: argparse.Namespace
) -> ExitCode:
    stages = folder.generate()
    log = stages.project.log
    plan = plan_install(stages.planning, Layout(prefix, libdir))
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
