"""recipes/quick: programs that are built only when asked for, in two profiles each."""

import pytest


@pytest.fixture
def quick(project):
    return project.copy_example("quick")


def in_both_builds(*names):
    return [f"{name}.{build}" for name in names for build in ["debug", "release"]]


def with_status(results, status):
    return sorted(name for name, test in results.items() if test["status"] == status)


def test_plain_build_makes_nothing(quick):
    quick.run("build")
    assert not list(quick.build.glob("bin/*"))


def test_all_but_cuda_pass_without_a_gpu(quick, no_gpus):
    results = quick.results("--label", "quick", env=no_gpus)
    assert with_status(results, "passed") == in_both_builds("lapack", "mpi", "step", "threads")
    assert with_status(results, "skipped") == in_both_builds("cuda")
    assert "GPU" in results["cuda.debug"]["reason"]
    assert results["mpi.release"]["ranks"] == 2


def test_cuda_compiles_without_a_gpu(quick):
    quick.run("build", "cuda.release")
    assert [path.name for path in quick.build.glob("bin/*")] == ["cuda.release"]


def test_what_is_switched_off_is_skipped_with_the_reason(quick):
    optional = {"cuda": "cuda", "lapack": "lapack", "mpi": "mpi", "threads": "openmp"}
    results = quick.results(*[f"-D{switch}=off" for switch in optional.values()])
    assert with_status(results, "passed") == in_both_builds("step")
    assert with_status(results, "skipped") == in_both_builds(*optional)
    for name, switch in optional.items():
        assert switch in results[f"{name}.debug"]["reason"].lower()


def test_cuda_passes_on_a_gpu(quick, nvidia_gpu):
    assert with_status(quick.results("--filter", "cuda"), "passed") == in_both_builds("cuda")
