"""`pytest -p support.quick` runs the tests that need only a C compiler.

A test needn't say what it needs. Each other tool is hidden behind a script that notes the call and
fails, and a test that fails after such a call counts as skipped.
"""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

import support

HIDDEN = [
    *["c++", "g++", "clang", "clang++", "gfortran", "nvcc", "hipcc", "icpx"],
    *["pkg-config", "pkgconf", "make", "doxygen", "dot", "git", "gdb", "eu-stack", "valgrind"],
    *[
        program + flavor
        for program in ["mpicc", "mpicxx", "mpifort", "mpiexec"]
        for flavor in ["", ".mpich", ".openmpi"]
    ],
]
# A minute's worth, from each stage. The others mostly need more tools, or take long.
CHOSEN = [
    *["syntax", "language", "lint", "explain/test_explain.py", "tools", "promises", "run/packing"],
    *["plan/test_libraries.py", "plan/test_generated_files.py", "plan/test_manifest.py"],
    *["generate/test_configurations.py", "state/test_regeneration.py", "cli/test_fmt.py"],
    *["editor/test_check.py", "editor/test_keystrokes.py", "adopt/test_folding.py"],
    *["report/test_grid.py", "report/test_json.py", "report/test_junit.py"],
]
# A module's fixture keeps what it learnt, so later tests miss a tool without calling it.
missed_by_fixture = {}


def pytest_configure(config):
    folder = Path(tempfile.mkdtemp(prefix="recipe-quick-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    support.missed_tools = folder / "missed"
    for name in HIDDEN:
        note = f"echo {name} >>{shlex.quote(str(support.missed_tools))}"
        (folder / name).write_text(f"#!/bin/sh\n{note}\nexit 127\n")
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def pytest_ignore_collect(collection_path, config):
    if config.args_source is pytest.Config.ArgsSource.ARGS:
        return None
    chosen = (support.REPOSITORY / "tests" / name for name in CHOSEN)
    return (
        collection_path.is_file() and not any(map(collection_path.is_relative_to, chosen))
    ) or None


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        support.needs("time")


def pytest_fixture_setup(fixturedef, request):
    if fixturedef.scope == "module":
        missed_by_fixture[request.path, fixturedef.argname] = None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    shared = missed_by_fixture.keys() & {(item.path, name) for name in item.fixturenames}
    missed = next(filter(None, map(missed_by_fixture.get, shared)), None)
    if support.missed_tools.exists():
        missed = support.missed_tools.read_text().split()[0]
        support.missed_tools.unlink()
        missed_by_fixture.update(dict.fromkeys(shared, missed))
    if missed and report.failed:
        report.outcome, report.longrepr = "skipped", (__file__, 1, f"needs {missed}")
    return report
