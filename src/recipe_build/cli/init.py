"""`recipe init`."""

from __future__ import annotations

import argparse
import os
import shlex

from recipe_build.adopt.init.first_recipe import first_recipe
from recipe_build.adopt.init.names import tidy
from recipe_build.adopt.init.sample import sample_project
from recipe_build.adopt.init.scan import scan
from recipe_build.base.diagnostics import RecipeError, Source, unknown_name
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import write_atomically
from recipe_build.language.schema import DEVICE_KINDS
from recipe_build.syntax.format import format_source

EPILOG = """\
A folder with no sources gets a small library and its test. One with sources gets only a
build.recipe for them.

examples:
  recipe init
  recipe init halo --mpi --devices cuda,hip"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", default=".", metavar="DIR", help="made if missing (default: here)")
    add("--name", metavar="TEXT", help="the project's name (default: the folder's)")
    add("--mpi", action="store_true", help="use MPI, and test on several process maps")
    add(
        "--devices",
        metavar="KIND,...",
        action="append",
        default=[],
        help="a matrix over cpu and these: openmp, openacc, cuda, hip, opencl, sycl",
    )
    add("--force", action="store_true", help="replace build.recipe; no other file ever is")


def run(options: argparse.Namespace) -> ExitCode:
    root, devices = os.path.abspath(options.folder), _kinds(options.devices)
    recipe = os.path.normpath(os.path.join(options.folder, "build.recipe"))
    if options.name is not None and not (options.name.strip() and options.name.isprintable()):
        raise RecipeError("--name can't be empty, or hold a control character")
    if os.path.lexists(recipe) and not options.force:
        raise RecipeError(f"{recipe} is there already", help="--force replaces it")
    name = options.name or tidy(os.path.basename(root))
    if sources := scan(root, name):
        first = first_recipe(root, sources, name, options.mpi, devices)
        files, action = {"build.recipe": first.text}, "test" if first.has_tests else "build"
        notes = [f"found {first.summary}", *(f"note: {remark}" for remark in first.remarks)]
    else:
        files, action, notes = sample_project(name, options.mpi, devices), "test", []
    if os.path.exists(f"{root}/CMakeLists.txt"):
        notes.append("note: `recipe import BUILD_DIR` also carries over CMake's flags and tests.")
    files["build.recipe"] = format_source(Source(f"{root}/build.recipe", files["build.recipe"]))
    _write({os.path.normpath(os.path.join(options.folder, p)): files[p] for p in files}, recipe)
    here = os.path.realpath(root) == os.path.realpath(".")
    place = f"./{options.folder}" if options.folder.startswith("-") else options.folder
    enter = "" if here else f"cd {shlex.quote(place)} && "
    print(*notes, f"next: {enter}recipe {action}", sep="\n")
    return ExitCode.OK


def _kinds(given: list[str]) -> list[str]:
    kinds = [kind.lower() for text in given for kind in text.replace(",", " ").split() or [text]]
    for kind in kinds:
        if kind not in DEVICE_KINDS:
            known = f"the kinds are {', '.join(DEVICE_KINDS)}"
            raise unknown_name(f"`{kind}` is not a kind of device", kind, DEVICE_KINDS, None, known)
    return list(dict.fromkeys(kinds))


def _write(files: dict[str, str], recipe: str) -> None:
    """Write all, or nothing if something is in the way."""
    for path in files:
        folder = os.path.dirname(path)
        while folder and not os.path.lexists(folder):
            folder = os.path.dirname(folder)
        if folder and not os.path.isdir(folder):
            raise RecipeError(f"{folder} is not a folder")
        if os.path.isdir(path) or (os.path.lexists(path) and path != recipe):
            raise RecipeError(f"{path} is in the way")
    for path, text in files.items():
        write_atomically(path, text)
        print(f"wrote {path}")
