"""`recipe clean`."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.state import layout, object_store
from recipe_build.state.leftovers import logged_outputs, remove_outputs
from recipe_build.state.location import GITIGNORE_TEXT, is_marked
from recipe_build.workspace import Workspace

EPILOG = "Files that recipe didn't make stay where they are."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all",
        action="store_true",
        help="also forget the remembered options, the look-ups and the test history",
    )
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    _clean(build_folder(options, with_modules=False), options)
    return ExitCode.OK


def _clean(folder: Workspace, options: argparse.Namespace) -> None:
    root = folder.build_dir
    if not is_marked(root):
        if os.path.exists(root) and os.listdir(root):
            raise RecipeError(f"{shown_path(root)} is not a build folder of recipe's")
        return
    _refuse_another_projects(folder)
    _clean_presets(folder, options)
    with folder.locked(), folder.unused():
        outputs = set(logged_outputs(root))
        with contextlib.suppress(OSError, ValueError):
            outputs.update(file for target in folder.targets() for file in target["files"])
        remove_outputs(root, outputs)
        for name in (*layout.OWN_FOLDERS, *(layout.OWN_FILES if options.all else ())):
            if not os.path.islink(path := f"{root}/{name}"):  # A link is the user's own.
                _remove(path)
        object_store.prune(root)
        if options.all:
            _remove_state(root)


def _clean_presets(folder: Workspace, options: argparse.Namespace) -> None:
    parent = folder.path(layout.PRESETS)
    if os.path.isdir(parent) and not os.path.islink(parent):
        for path in (f"{parent}/{name}" for name in os.listdir(parent)):
            if is_marked(path) and not os.path.islink(path):
                _clean(Workspace(folder.source_dir, path, folder.invocation), options)
        with contextlib.suppress(OSError):  # It isn't empty.
            os.rmdir(parent)


def _refuse_another_projects(folder: Workspace) -> None:
    try:
        folder.remembered()
    except RecipeError:
        return  # Cleaning is one way out of damage.
    folder.choices()


def _remove_state(root: str) -> None:
    """Last of all: it marks the folder as recipe's, and holds the lock that others wait for."""
    private = f"{root}/{layout.PRIVATE}"
    lock = os.path.basename(layout.BUILD_LOCK)
    for name in sorted(os.listdir(private), key=lock.__eq__):
        if name == lock and set(os.listdir(root)) == {layout.PRIVATE, layout.GITIGNORE}:
            _remove_own_gitignore(f"{root}/{layout.GITIGNORE}")
        _remove(f"{private}/{name}")
    if not {*layout.SHARED_FOLDERS, *layout.OWN_FOLDERS}.isdisjoint(os.listdir(root)):
        return  # Without its mark, a folder that holds these would be refused.
    with contextlib.suppress(OSError):  # It holds other files, or another command has begun.
        os.rmdir(private)
        os.rmdir(root)


def _remove_own_gitignore(path: str) -> None:
    with open(path, "rb") as file:
        if file.read(100) == GITIGNORE_TEXT.encode():
            os.unlink(path)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
