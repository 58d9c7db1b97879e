"""`pytest -p quick` runs the tests that need only a C compiler.

A test needn't say what it needs. Each other tool is hidden behind a script that notes the call and
fails, and a test that fails after such a call counts as skipped.
"""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")  # This is loaded before conftest.py.

import support  # noqa: E402

HIDDEN = [
    *["c++", "g++", "clang", "clang++", "gfortran", "nvcc", "hipcc", "icpx"],
    *["pkg-config", "pkgconf", "make", "doxygen", "dot", "git", "gdb", "eu-stack", "valgrind"],
    *[
        program + flavor
        for program in ["mpicc", "mpicxx", "mpifort", "mpiexec"]
        for flavor in ["", ".mpich", ".openmpi"]
    ],
]
# A minute's worth, from each stage, for a run that names no path. All of them take ten times that.
CHOSEN = [
    *["syntax", "language", "lint", "promises", "generate/test_configurations.py"],
    *["host/test_compilers.py", "host/test_devices.py", "presets/test_declaring.py"],
    *["plan/test_link_flags.py", "plan/test_manifest.py", "state/test_regeneration.py"],
    *["tools/test_fortran_source.py", "emit/pipelines/test_mistakes.py", "adopt/test_folding.py"],
    *["run/packing", "run/judging/test_verdicts.py", "run/comparing/test_difference.py"],
    *["run/launching/slurm/test_site.py", "run/launching/slurm/test_sizing.py"],
    *[f"report/test_{name}.py" for name in ["grid", "json", "junit", "progress", "summary"]],
    *[f"editor/test_{name}.py" for name in ["check", "completion", "keystrokes", "navigation"]],
    *["cli/test_completion.py", "cli/test_fmt.py", "robustness/test_saved_files.py"],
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
