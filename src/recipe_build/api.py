"""The Python API: load a project, and list its targets and tests."""

from __future__ import annotations

import gc
import os
from collections.abc import Mapping
from pathlib import Path

import attrs

from recipe_build.base.files import working_folder
from recipe_build.state.choices import Invocation
from recipe_build.workspace import Workspace


@attrs.frozen(kw_only=True)
class Target:
    """An executable, library, command or configure."""

    name: str
    kind: str
    axes: Mapping[str, str] = attrs.field(hash=False)
    files: tuple[Path, ...]
    reason: str | None  # Why it is disabled, if it is.


@attrs.frozen(kw_only=True)
class Test:
    name: str
    target: str | None
    axes: Mapping[str, str] = attrs.field(hash=False)
    command: tuple[str, ...]  # Without the launcher.
    env: Mapping[str, str] = attrs.field(hash=False)
    ranks: int | None
    ppn: int | None
    labels: tuple[str, ...]
    reason: str | None  # Why it is disabled, if it is.


@attrs.frozen(kw_only=True)
class Project:
    name: str
    source_dir: Path
    build_dir: Path
    targets: tuple[Target, ...]
    tests: tuple[Test, ...]


def load(
    path: str | os.PathLike[str] = ".",
    *,
    build_dir: str | os.PathLike[str] | None = None,
    options: Mapping[str, str | int | bool] | None = None,
    profile: str | None = None,
) -> Project:
    """Bring a project's build folder up to date, as `recipe generate` does, and describe it.

    The arguments are those of `-C`, `-B`, `-D` and `--profile`. Raises `RecipeError`.
    """
    define = {name: str(value) for name, value in (options or {}).items()}
    build = None if build_dir is None else os.fspath(build_dir)
    invocation = Invocation(os.environ, working_folder(), define, (), profile)
    folder = Workspace.locate(os.fspath(path), build, invocation)
    try:
        with folder.locked():
            folder.update()
            listed, manifest = folder.targets(), folder.manifest()
    finally:
        gc.unfreeze()  # A generation hides all objects from the collector, the caller's too.
    targets = (
        Target(
            name=each["name"],
            kind=each["kind"],
            axes=each["axes"],
            files=tuple(Path(folder.build_dir, file) for file in each["files"]),
            reason=each["reason"],
        )
        for each in listed
    )
    tests = (
        Test(
            name=each.name,
            target=each.target,
            axes=dict(each.axes),
            command=tuple(each.command),
            env=dict(each.env),
            ranks=each.ranks,
            ppn=each.ppn,
            labels=tuple(each.labels),
            reason=each.disabled,
        )
        for each in manifest.tests
    )
    return Project(
        name=manifest.project,
        source_dir=Path(folder.source_dir),
        build_dir=Path(folder.build_dir),
        targets=tuple(targets),
        tests=tuple(tests),
    )
