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
# Nearly all tests in these need more, or take long.
LEFT_OUT = [
    *["examples", "grammars", "robustness", "run/launching", "report/test_page.py"],
    *["adopt/test_ctest.py", "adopt/test_import.py", "cli/test_init.py", "cli/test_installed.py"],
    *["adopt/test_import_made_files.py", "adopt/test_import_tests.py"],
    *["editor/test_matrix.py", "emit/test_export.py", "host/test_real_packages.py"],
    *["plan/test_fortran.py", "plan/test_gpus.py", "host/test_ccache.py"],
    "host/test_shared_objects.py",
    *["host/test_families.py", "plan/test_offload.py"],
    *["host/test_toolchain_changes.py", "dependencies/test_built_packages.py"],
    "run/diagnosing/test_hangs.py",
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


def pytest_ignore_collect(collection_path):
    return any(collection_path == support.REPOSITORY / "tests" / name for name in LEFT_OUT) or None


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
