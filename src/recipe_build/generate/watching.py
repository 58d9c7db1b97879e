"""What a plain `ninja` watches, so that it too regenerates when the recipe's inputs change."""

from __future__ import annotations

import contextlib
import os

from recipe_build.base import release
from recipe_build.base.diagnostics import shown_path, warn
from recipe_build.base.files import is_within
from recipe_build.base.inputs import Inputs
from recipe_build.language.schema import FILE_NAME
from recipe_build.plan.model import BuildPlan
from recipe_build.state.layout import CHOICES, NINJA_FILE, PRIVATE

_UNREADABLE_IN_DEPFILES = frozenset(";|*<>`^'\"&?\\\n\r\t")


def watched_paths(plan: BuildPlan, inputs: Inputs) -> list[str]:
    """Files and folders that exist, and aren't the build's own."""
    watched, now, early = [CHOICES], _file_clock(plan), None
    for path in _read_paths(plan.project.root, inputs):
        located = plan.located(path)
        if is_within(path, plan.build_dir) or not _UNREADABLE_IN_DEPFILES.isdisjoint(located):
            continue
        with contextlib.suppress(OSError, ValueError):
            if os.stat(path).st_mtime <= now:
                watched.append(located)
            else:
                early = early or path
    # `recipe clean` removes these, and only a generation writes them.
    own = (folder for folder, each in plan.subbuilds.items() if each.owner == plan.build_dir)
    watched += [f"{plan.located(folder)}/{NINJA_FILE}" for folder in own]
    if early:
        warn(
            f"{shown_path(early)} is dated in the future, so a plain `ninja` won't see it "
            "change; is this machine's clock behind the file server's?"
        )
    return watched


def _read_paths(root: str, inputs: Inputs) -> list[str]:
    """Where only a path's presence counts, the nearest folder above it stands in for it."""
    paths = [*inputs.stamps, release.PACKAGE_FILE]
    for path, kind in inputs.kinds.items():
        is_included = kind == "folder" and f"{path}/{FILE_NAME}" in inputs.stamps
        if not is_included and is_within(path, root):
            while not os.path.isdir(path := os.path.dirname(path)):
                pass
            paths.append(path)
    return list(dict.fromkeys(paths))


def _file_clock(plan: BuildPlan) -> float:
    """The time that the build folder's files get, which may be a file server's."""
    os.utime(private := plan.absolute(PRIVATE))
    now = os.stat(private).st_mtime
    if os.stat(remembered := plan.absolute(CHOICES)).st_mtime > now:
        os.utime(remembered)
    return now + 2
