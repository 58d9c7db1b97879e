"""`recipe import`: write a recipe for a configured CMake project, or compare the two."""

from __future__ import annotations

import argparse
import os
import shlex
import sys

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.comparison.check import compare
from recipe_build.adopt.importer.project import Imported, import_project
from recipe_build.adopt.importer.writing.destination import Destination
from recipe_build.base.diagnostics import RecipeError, counted, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import working_folder, write_atomically
from recipe_build.cli.arguments import add_definitions
from recipe_build.state.choices import Invocation
from recipe_build.state.location import find_project

EPILOG = """\
example:
  cmake -S . -B cmake-build -DBUILD_TESTING=ON    switch on all that the recipe should have
  recipe import cmake-build
  recipe import --check cmake-build               later: do the two still build the same?

An import runs cmake on BUILD_DIR once more, to ask for its targets; --check does so only if
BUILD_DIR is out of date. Nothing needs to be built."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("build_dir", metavar="BUILD_DIR", help="a folder that CMake configured")
    parser.add_argument(
        "-o",
        dest="output",
        metavar="FILE",
        help="write one file, or - to print it (default: a build.recipe in each source folder)",
    )
    parser.add_argument(
        "--force", action="store_true", help="replace the files of an earlier import"
    )
    group = parser.add_argument_group("comparing")
    add = group.add_argument
    add(
        "--check",
        action="store_true",
        help="write nothing; list how the recipe differs from CMake's build, and exit with 1 if so",
    )
    add("-C", dest="project", metavar="DIR", help="the recipe's folder (default: CMake's sources)")
    add_definitions(group, "set an option or a switch of the recipe")
    add("--profile", metavar="NAME", help="the recipe's profile (default: as CMake's build type)")


def run(options: argparse.Namespace) -> ExitCode:
    folder = CMakeFolder(options.build_dir, "CMakeCache.txt")
    if options.check:
        return _check(folder, options)
    if options.project or options.define or options.profile:
        raise RecipeError("-C, -D and --profile go with --check", help="-o says where to write")
    printing = options.output == "-"
    path = os.path.join(folder.source_dir, "build.recipe")
    path = os.path.abspath(path if printing or options.output is None else options.output)
    if not printing:
        _check_destination(path, options.force)
    destination = Destination(os.path.dirname(path), options.output is not None, options.force)
    imported = import_project(folder, destination)
    if printing:
        sys.stdout.write(imported.texts[""])
    else:
        _write(imported, path, destination)
    if imported.losses:
        lines = ["not imported, and marked so in the recipe:", *imported.losses]
        print("\n  ".join(lines), file=sys.stderr if printing else sys.stdout)
    if not printing:
        print(_next_step(imported, path))
    return ExitCode.OK


def _write(imported: Imported, path: str, destination: Destination) -> None:
    """The top file comes last, so that an import that is cut short can simply be repeated."""
    folders = [folder for folder in imported.texts if folder]
    for folder in folders:
        write_atomically(destination.file(folder), imported.texts[folder], sync=True)
    write_atomically(os.path.realpath(path), imported.texts[""], sync=True)
    contents = f"{counted(imported.targets, 'target')} and {counted(imported.tests, 'test')}"
    print(f"wrote {shown_path(path)}: {contents}, with {counted(imported.loops, 'loop')}")
    if folders:
        print(f"it includes a new build.recipe in {counted(len(folders), 'folder')} below it")
    for file in sorted(destination.kept):
        print(f"left {shown_path(file)} alone; the file above it has that folder's declarations")


def _check(folder: CMakeFolder, options: argparse.Namespace) -> ExitCode:
    if options.output or options.force:
        advice = "-C names the recipe's folder"
        raise RecipeError("--check writes nothing, so it takes no -o or --force", help=advice)
    here = working_folder()
    beside = folder.source_dir if os.path.isfile(f"{folder.source_dir}/build.recipe") else None
    project = find_project(options.project or beside, here)
    invocation = Invocation(os.environ, here, dict(options.define), (), options.profile)
    differences, binaries, tests, installed = compare(folder, project, invocation)
    for line in differences.lines():
        print(line)
    count = counted(len(differences), "difference") if differences else "no difference"
    sizes = [
        counted(binaries, "target"),
        counted(tests, "test"),
        counted(installed, "installed file"),
    ]
    recipe = shown_path(f"{project}/build.recipe")
    print(f"{count} between {recipe} and {shown_path(folder.top)} ({', '.join(sizes)})")
    return ExitCode.FAILED if differences else ExitCode.OK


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
