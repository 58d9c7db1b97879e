"""From a name to the test that is run in the foreground. An executable is made into one."""

from __future__ import annotations

import argparse
import os
from typing import Any, NamedTuple

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.base.files import working_folder
from recipe_build.cli.arguments import build_folder
from recipe_build.cli.test.archive import ArchiveSuite
from recipe_build.cli.test.ctest import ctest_suite
from recipe_build.cli.test.selecting import matching
from recipe_build.cli.test.suite import FolderSuite, Suite
from recipe_build.presets.folder import PresetFolder
from recipe_build.run.ctest_rules import CTestRules
from recipe_build.state.manifest import SHARED_LIBRARY, Manifest, Mpi, Test
from recipe_build.workspace import Workspace


class Origin(NamedTuple):
    suite: Suite
    ctest: CTestRules | None = None
    folder: Workspace | None = None  # If there is a recipe.


def origin_of(options: argparse.Namespace) -> Origin:
    if options.archive is not None:
        return Origin(ArchiveSuite(options))
    if options.ctest is not None or options.ctest_config is not None:
        return Origin(*ctest_suite(options))
    folder = build_folder(options)
    folder.update()
    return Origin(FolderSuite(folder), folder=folder)


def chosen(origin: Origin, options: argparse.Namespace) -> tuple[Manifest, Test]:
    """Hold the suite `current`. The test is among those of the manifest that this gives."""
    manifest, folder = origin.suite.manifest(), origin.folder
    test = _named_test(manifest, options) or _named_executable(manifest, folder, options.name)
    if test.disabled:
        raise RecipeError(f"`{options.name}` is disabled: {test.disabled}")
    if options.procs:
        manifest, test = _with_map(manifest, test, folder, *options.procs)
    tests = [*(each for each in manifest.tests if each.name != test.name), test]
    if isinstance(folder, PresetFolder):
        changed = folder.changed_variables
        env = {name: value or "" for name, value in changed.items()}
        unset = [name for name, value in changed.items() if value is None]
        tests = [each._replace(preset_env=env, preset_unset=unset) for each in tests]
    return manifest._replace(tests=tests), tests[-1]


def _named_test(manifest: Manifest, options: argparse.Namespace) -> Test | None:
    tests = manifest.tests
    if options.where:
        tests = matching(manifest, options)
    found = [test for test in tests if options.name in (test.own_name, test.name)]
    if found[1:]:
        advice = f"choose one with --where, or name it as in '{found[0].name}'"
        raise RecipeError(f"{len(found)} presets have a test `{options.name}`", help=advice)
    return found[0] if found else None


def _named_executable(manifest: Manifest, folder: Workspace | None, name: str) -> Test:
    targets: dict[str, dict[str, Any]] = {t["name"]: t for t in folder.targets()} if folder else {}
    if name not in targets:
        programs = [n for n, target in targets.items() if target["kind"] == "executable"]
        known = [*(test.own_name for test in manifest.tests), *programs]
        message = f"no test{' or executable' * bool(folder)} is named `{name}`"
        raise unknown_name(message, name, known, None, "`recipe test --list` prints the tests")
    target = targets[name]
    if target["kind"] != "executable":
        raise RecipeError(f"`{name}` is a {target['kind']}, and only an executable can be run")
    files = (file for each in targets.values() for file in each["files"])
    libraries = [os.path.join(manifest.build_dir, f) for f in files if SHARED_LIBRARY.search(f)]
    return Test(
        name,
        [os.path.join(manifest.build_dir, file) for file in target["files"][:1]],
        target=name,
        disabled=target["reason"],
        builds=target["files"],
        inputs=libraries,
        env={"TMPDIR": os.environ.get("TMPDIR", "/tmp")},
        cwd=working_folder(),
    )


def _with_map(
    manifest: Manifest, test: Test, folder: Workspace | None, ranks: int, ppn: int
) -> tuple[Manifest, Test]:
    if test.programs:
        raise RecipeError(f"`{test.own_name}` has `programs`, which say how many ranks it has")
    if not test.mpi:
        key, mpi = _mpi_of(manifest, test, folder)
        manifest = manifest._replace(mpis={key: mpi, **manifest.mpis})
        env = {name: text for name, text in test.env.items() if name != "TMPDIR"}
        test = test._replace(mpi=key, env=env)
    return manifest, test._replace(ranks=ranks, ppn=ppn, lone_rank=False)


def _mpi_of(manifest: Manifest, test: Test, folder: Workspace | None) -> tuple[str, Mpi]:
    """The manifest lists only the libraries of tests that have `procs`."""
    for other in manifest.tests:
        if other.mpi and other.command[:1] == test.command[:1]:
            return other.mpi, manifest.mpis[other.mpi]
    if folder and test.target:
        stages = folder.generate()
        if package := stages.plan.targets[test.target].mpi:
            mpi = stages.lookups.package(package).mpi
            assert mpi
            return package.name, mpi
    elif len(manifest.mpis) == 1:
        return next(iter(manifest.mpis.items()))
    raise RecipeError(f"--procs needs MPI, and `{test.own_name}` is not known to use one")
