"""`recipe clean`."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil

from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.diagnostics import RecipeError, shown_path
from recipe_build.workspace.leftovers import logged_outputs, remove_outputs
from recipe_build.workspace.location import OWN_FILES, OWN_FOLDERS, PRIVATE

EPILOG = "Files that recipe didn't make stay where they are."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="also forget the remembered options, the look-ups and the test history",
    )
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    folder = build_folder(options)
    root = folder.build_dir
    if not os.path.isdir(folder.private_dir):
        if os.path.exists(root) and os.listdir(root):
            raise RecipeError(f"{shown_path(root)} is not a build folder of recipe's")
        return 0
    with folder.locked(), folder.unused():
        outputs = logged_outputs(root)
        with contextlib.suppress(OSError, ValueError):
            outputs.update(file for target in folder.targets() for file in target["files"])
        remove_outputs(root, outputs)
        for name in (*OWN_FOLDERS, *((PRIVATE, *OWN_FILES) if options.all else ())):
            _remove(f"{root}/{name}")
    if options.all and os.listdir(root) in ([], [".gitignore"]):
        _remove(root)
    return 0


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
