"""recipes/solver: an installed library with a dependency, for C, Fortran and Python."""

import json
import shutil
import subprocess

import pytest

from support import MPIS, mpi_environment, tool


@pytest.mark.parametrize("flavor", MPIS)
def test_passes_in_each_language_and_catches_a_mistake_in_its_dependency(project, flavor):
    project.copy_example("solver").env = mpi_environment(flavor)
    names = ["installed", "c_2_2", "fortran_2_2", "python_2_2"]

    def statuses(*arguments, **keywords):
        arguments += ("--exclude", "^cg_")
        return {n: test["status"] for n, test in project.results(*arguments, **keywords).items()}

    assert statuses("-D", "proc_maps=2", "-D", "cuda=off") == dict.fromkeys(names, "passed")
    source = project.root / "extern/dense/dense.c"
    source.write_text(source.read_text().replace("+ b * y[i]", "- b * y[i]"))
    assert statuses(status=1) == dict.fromkeys(names, "failed")


def test_a_cmake_project_uses_it_once_its_sources_are_gone(project, tmp_path):
    prefix, user = tmp_path / "prefix", tmp_path / "user"
    project.copy_example("solver")
    project.launch("git", "init", "-q")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    project.launch("git", *author, "commit", "-q", "--allow-empty", "-m", "First")
    project.launch("git", *author, "tag", "-a", "v1.2.0", "-m", "Release")
    project.run("install", "--prefix", prefix)
    shutil.copytree(project.root / "test", user)
    shutil.rmtree(project.root)
    assert (prefix / "include/solver/fortran/solver.mod").exists()
    assert list(prefix.glob("lib/pysolver.*.so"))
    (user / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(user C Fortran)
        find_package(Solver 1.2 REQUIRED)
        add_executable(in_c parabola.c)
        target_link_libraries(in_c solver::solver m)
        add_executable(in_fortran parabola.f90)
        target_link_libraries(in_fortran solver::solver_fortran)
    """)
    cmake = tool("cmake")
    subprocess.run([cmake, "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=user, check=True)
    subprocess.run([cmake, "--build", "build"], cwd=user, check=True)
    subprocess.run([user / "build/in_fortran"], check=True)
    assert "solver 1.2.0 (v1.2.0)" in subprocess.check_output([user / "build/in_c"], text=True)


def test_the_planted_fault_is_found_on_three_ranks_and_named(project):
    project.copy_example("solver")
    small = ["--profile", "debug", "-D", "cuda=off", "-D", "cg_size=16", "-D", "cg_fault=true"]
    done = project.run("test", *small, "--filter", "^cg_", "--json", status=1)
    tests = [test for test in json.loads(done.stdout)["tests"] if test["status"] != "skipped"]
    assert [test["compared"] for test in tests] == [True] * 8
    assert all(test["metrics"]["rate"]["value"] > 0 for test in tests)
    failed = [test for test in tests if test["status"] == "failed"]
    assert [test["name"] for test in failed] == ["cg_cpu_3", "cg_openmp_3"]
    assert failed[0]["reason"].startswith(
        "output differs from cg_cpu_1's output:4: expected `energy"
    )
    assert "all 2 failures have ranks=3" in done.stderr


def test_the_gpu_agrees_with_the_cpu(project, nvidia_gpu):
    results = project.copy_example("solver").results("--filter", "^cg_", "--no-skips")
    assert [test["compared"] for test in results.values()] == [True] * 12
