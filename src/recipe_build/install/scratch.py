"""Run by Ninja: bring the install for tests up to date, and list its files with their digests."""

import base64
import hashlib
import os
import pickle
import shutil
import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import is_within, write_atomically
from recipe_build.install.copying import install
from recipe_build.plan.install.model import InstallPlan
from recipe_build.state import layout
from recipe_build.tools.depfile import write_depfile


def install_for_tests() -> None:
    """It starts from nothing, so that no test passes on a file that is no longer installed."""
    plan: InstallPlan = pickle.loads(base64.b64decode(Path(layout.SCRATCH_PLAN).read_bytes()))
    build_dir, prefix = os.getcwd(), os.path.abspath(layout.SCRATCH_PREFIX)
    Path(layout.SCRATCH_LIST).unlink(missing_ok=True)
    if os.path.exists(prefix):
        shutil.rmtree(prefix)
    os.makedirs(prefix)
    names = sorted(destination for destination, _ in install(plan, prefix, build_dir))
    # What a test adds to it, changes or removes is put right before the next run.
    installed = [f"{layout.SCRATCH_PREFIX}/{name}" for name in names]
    watched = [*_folders(layout.SCRATCH_PREFIX), *filter(os.path.exists, installed)]
    write_depfile(f"{layout.SCRATCH_LIST}.d", [*watched, *_sources(plan, build_dir)])
    lines = (f"{_digest(Path(prefix, name))} {name}\n" for name in names)
    write_atomically(layout.SCRATCH_LIST, "".join(lines))


def _sources(plan: InstallPlan, build_dir: str) -> Collection[str]:
    """Those of the build folder change only with what the step names as its inputs."""
    files = [entry.source for entry in plan.entries.values() if entry.source]
    folders = [folder for tree in plan.trees for folder in _folders(tree.source)]
    return sorted({path for path in (*files, *folders) if not is_within(path, build_dir)})


def _folders(top: str) -> Iterator[str]:
    for folder, names, _ in os.walk(top):
        names[:] = [n for n in names if n != ".git" and not layout.is_build_folder(f"{folder}/{n}")]
        yield folder


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"-> {os.readlink(path)}"
    with open(path, "rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.stat().st_mode & 0o777:o}"


if __name__ == "__main__":
    try:
        install_for_tests()
    except (RecipeError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
