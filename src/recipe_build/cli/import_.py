"""`recipe import`: write a recipe for a configured CMake project."""

from __future__ import annotations

import argparse
import os
import shlex
import sys

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.importer.project import Imported, import_project
from recipe_build.base.diagnostics import RecipeError, counted, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import write_atomically

EPILOG = """\
example:
  cmake -S . -B cmake-build -DBUILD_TESTING=ON    switch on all that the recipe should have
  recipe import cmake-build

It runs cmake on BUILD_DIR once more, to ask for its targets. Nothing needs to be built."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("build_dir", metavar="BUILD_DIR", help="a folder that CMake configured")
    parser.add_argument(
        "-o",
        dest="output",
        metavar="FILE",
        help="where to write, or - to print (default: build.recipe among the sources)",
    )
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def run(options: argparse.Namespace) -> ExitCode:
    folder = CMakeFolder(options.build_dir, "CMakeCache.txt")
    printing = options.output == "-"
    path = os.path.join(folder.source_dir, "build.recipe")
    path = os.path.abspath(path if printing or options.output is None else options.output)
    if not printing:
        _check_destination(path, options.force)
    imported = import_project(folder, os.path.dirname(path))
    if printing:
        sys.stdout.write(imported.text)
    else:
        write_atomically(os.path.realpath(path), imported.text, sync=True)
        contents = f"{counted(imported.targets, 'target')} and {counted(imported.tests, 'test')}"
        print(f"wrote {shown_path(path)}: {contents}, with {counted(imported.loops, 'loop')}")
    if imported.losses:
        lines = ["not imported, and marked so in the recipe:", *imported.losses]
        print("\n  ".join(lines), file=sys.stderr if printing else sys.stdout)
    if not printing:
        print(_next_step(imported, path))
    return ExitCode.OK


def _check_destination(path: str, force: bool) -> None:
    if os.path.isdir(path):
        raise RecipeError(f"{shown_path(path)} is a folder", help="give -o the name of a file")
    if os.path.lexists(path) and not force:
        raise RecipeError(
            f"{shown_path(path)} exists already",
            help="--force replaces it; -o FILE writes elsewhere, and -o - prints",
        )


def _next_step(imported: Imported, path: str) -> str:
    project = os.path.dirname(path)
    words = ["recipe", "test" if imported.tests else "build"]
    if os.path.realpath(project) != os.path.realpath("."):
        words += ["-C", shown_path(project)]
    remarks = []
    if os.path.basename(path) != "build.recipe":
        remarks.append("once the file is named build.recipe")
    if os.path.exists(f"{project}/build/CMakeCache.txt"):
        words += ["-B", shown_path(f"{project}/recipe-build")]
        remarks.append("build/ is CMake's, so each command needs -B")
    words += ["--profile", imported.profile] if imported.profile else []
    variables = [f"{name}={shlex.quote(value)}" for name, value in imported.environment.items()]
    remark = f" ({'; '.join(remarks)})" if remarks else ""
    return f"next{remark}:\n  {' '.join([*variables, shlex.join(words)])}"
