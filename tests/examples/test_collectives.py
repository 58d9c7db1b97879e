"""recipes/collectives: the main job, with each MPI library."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import MPIS, Project, mpi_environment

RING_TESTS = [
    "allreduce_ring_2_1",
    "allreduce_ring_2_2",
    "allreduce_ring_chunked",
    "allreduce_ring_rma_2_1",
    "allreduce_ring_rma_2_2",
]


def statuses(results):
    return {name: test["status"] for name, test in results.items()}


def compiled_files(project):
    files = [*project.build.rglob("*.o"), *project.build.glob("bin/*")]
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.fixture(scope="module", params=MPIS)
def first_run(request, tmp_path_factory):
    """A fresh copy after `recipe test --filter allreduce_ring`. The tests share its objects."""
    project = Project(tmp_path_factory.mktemp("collectives")).copy_example("collectives")
    project.env = mpi_environment(request.param)
    results = project.results("--filter", "allreduce_ring")
    built = [path.name for path in compiled_files(project)]
    return SimpleNamespace(project=project, flavor=request.param, results=results, built=built)


def test_lists_the_expected_tests_and_builds_nothing(project, assert_lists):
    assert len(assert_lists(project.copy_example("collectives"), "collectives-tests.tsv")) == 66
    assert not compiled_files(project)


def test_filter_passes_five(first_run):
    assert statuses(first_run.results) == dict.fromkeys(RING_TESTS, "passed")


def test_filter_builds_only_what_it_needs(first_run):
    of_test_programs = [name for name in first_run.built if "_test" in name]
    assert "allreduce_test" in of_test_programs
    assert all(name.startswith("allreduce_test") for name in of_test_programs), of_test_programs


def test_links_the_chosen_mpi(first_run):
    program = first_run.project.build / "bin/allreduce_test"
    libraries = subprocess.check_output(["ldd", program], text=True)
    assert ("libmpich" in libraries) == (first_run.flavor == "mpich")


def test_all_pass(first_run):
    assert list(statuses(first_run.project.results()).values()) == ["passed"] * 66


def test_other_process_maps_recompile_nothing(first_run):
    project = first_run.project
    project.run("build")
    before = compiled_files(project)
    try:
        names = project.run("test", "--list", "-D", "proc_maps=3:2").stdout.split()
        project.run("build")
        results = project.results("--filter", "^allreduce_(ring|rabenseifner|topo)_3_2$")
    finally:
        project.run("generate", "-U", "proc_maps")
    assert len(names) == 66 - 19
    assert not [name for name in names if name.endswith(("_2_1", "_2_2"))]
    ran = [(test["status"], test["ranks"], test["ppn"]) for test in results.values()]
    assert ran == [("passed", 3, 2)] * 3
    assert compiled_files(project) == before


def test_unknown_algorithm_fails(first_run):
    results = first_run.project.results(
        "--filter", "^allreduce_test$", env={"COLL_ALLREDUCE": "rign"}, status=1
    )
    assert statuses(results) == {"allreduce_test": "failed"}
    assert "unknown algorithm 'rign'" in Path(results["allreduce_test"]["log"]).read_text()
