"""`recipe init`: each result is formatted, has no warning, builds and passes."""

import shutil

import pytest

from support import MAIN, Project, mpi_environment


def statuses(project):
    project.run("fmt", "--check")
    assert "0 errors, 0 warnings" in project.run("check").stdout
    project.run("build")
    return {name: test["status"] for name, test in project.results().items()}


def recipe_of(project):
    return " ".join((project.root / "build.recipe").read_text().split())


def test_the_plain_sample_checks_its_result(project):
    assert project.run("init", "my lib").stdout.endswith("next: cd 'my lib' && recipe test\n")
    made = Project(project.root / "my lib")
    assert recipe_of(made).startswith("project my_lib ")
    assert statuses(made) == {"squares": "passed"}
    source = made.root / "src/squares.cpp"
    source.write_text(source.read_text().replace("*=", "+="))
    assert "should be 140" in made.run("test", status=1).stdout


def test_the_matrix_of_devices_and_process_maps(project):
    project.env = mpi_environment("mpich")
    project.run("init", "--mpi", "--devices", "cuda,hip", "--devices", "openmp,openacc,opencl")
    on_host = ("cpu", "openmp", "openacc", "opencl")
    found = statuses(project)
    assert len(found) == 18
    for cell in ("1_1", "2_2", "4_2"):
        assert {found[f"squares_{d}_{cell}"] for d in on_host} == {"passed"}
        assert {found[f"squares_{d}_{cell}"] for d in ("cuda", "hip")} <= {"passed", "skipped"}
    assert (project.build / "bin/squares_test_cuda").exists()
    assert (project.build / "bin/squares_test_hip").exists()


@pytest.mark.parametrize("name", ["mpi", "for", "squares_test", "all", 'a "{b}" 試', "host"])
def test_any_name_gives_a_valid_recipe(project, name):
    for folder, flags in [("a", ["--mpi"]), ("b", ["--devices", "sycl"])]:
        project.run("init", folder, "--name", name, *flags)
        assert "0 errors, 0 warnings" in project.run("check", "-C", folder).stdout


def test_nothing_is_overwritten(project):
    recipe = project.write("build.recipe", "mine")
    assert "--force" in project.run("init", status=2).stderr
    assert recipe.read_text() == "mine"
    project.write("tests", "a file")
    assert "tests is not a folder" in project.run("init", "--force", status=2).stderr
    assert sorted(path.name for path in project.root.iterdir()) == ["build.recipe", "tests"]
    assert recipe.read_text() == "mine"
    source = project.write("main.c", MAIN)
    assert project.run("init", "--force").stdout.endswith("next: recipe build\n")
    assert source.read_text() == MAIN
    assert 'executable "project" { sources = ["main.c"] }' in recipe_of(project)
    assert "did you mean `cuda`" in project.run("init", "x", "--devices=cude", status=2).stderr


def test_c_sources_with_mpi_and_openmp(project):
    project.env = mpi_environment("mpich")
    project.write("include/geo/norm.h", "#include <mpi.h>\ndouble norm(double);\n")
    project.write(
        "src/norm.c",
        """
        #include <geo/norm.h>
        #include <math.h>
        #include <omp.h>
        #include "root.c"
        #ifdef WITH_CUDA
        #include <cuda_runtime.h>
        #endif
        // int main() { is only in a comment
        double norm(double x) {
          double sum, square = x * x * (omp_get_max_threads() > 0);
          MPI_Allreduce(&square, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
          return root(sum);
        }
        #ifdef SELF_TEST
        int main(void) { return 0; }
        #endif
        """,
    )
    project.write("src/root.c", "double root(double x) { return sqrt(x); }\n")
    project.write(
        "tests/near.c", "int near(double a, double b) { return a - b < 1e-9 && b - a < 1e-9; }"
    )
    project.write(
        "tests/norms.c",
        """
        #include "geo/norm.h"
        int near(double, double);
        int
        main(int argc, char** argv)
        {
          MPI_Init(&argc, &argv);
          double length = norm(3);
          MPI_Finalize();
          return !near(length * length, 18);
        }
        """,
    )
    for name in ["src/main.c", "latest.c", "examples/a/demo.c", "examples/b c/demo.c"]:
        project.write(name, MAIN)
    for name in ["out/CMakeCache.txt", "out/x.c", "third_party/unused.c", ".git/x.c"]:
        project.write(name, "#error not to be compiled")
    assert "cuda depends on WITH_CUDA" in project.run("init", "--name", "geo").stdout
    assert statuses(project) == {"norms": "passed"}
    built = sorted(path.name for path in (project.build / "bin").iterdir())
    assert built == ["demo", "examples_b_c_demo", "geo", "latest", "norms"]
    assert 'library geo_lib { sources = ["src/norm.c"]' in recipe_of(project)
    assert "device cuda" not in recipe_of(project)


def test_gtest_and_a_kernel_that_only_one_test_needs(project):
    project.write("add.hpp", "int add(int, int);\nint launch();\n")
    project.write("add.cpp", '#include "add.hpp"\nint add(int a, int b) { return a + b; }\n')
    project.write(
        "kernel.cu",
        "__global__ void k() {}\nint launch() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n",
    )
    project.write("test_gpu.cpp", '#include "add.hpp"\nint main() { return launch(); }\n')
    project.write(
        "unit/AddTest.cpp",
        '#include <gtest/gtest.h>\n#include "add.hpp"\nTEST(A, B) { EXPECT_EQ(add(1,1), 2); }\n',
    )
    project.run("init", "--name", "sums")
    found = statuses(project)
    assert found.pop("test_gpu") in ("passed", "skipped")
    assert found == {"AddTest": "passed"}
    assert 'framework = "gtest"' in recipe_of(project)


def test_catch2_cases_share_their_runner(project):
    header = "#include <catch2/catch_test_macros.hpp>\n"
    project.write("test/a.cpp", header + 'TEST_CASE("a") { REQUIRE(true); }\n')
    project.write("test/b.cpp", header + 'TEST_CASE("b") { REQUIRE(true); }\n')
    project.run("init", "--name", "x")
    assert 'package catch2 { components = ["main"] }' in recipe_of(project)
    assert recipe_of(project).count('framework = "catch2"') == 2
    run = "int main(int argc, char** argv) { return Catch::Session().run(argc, argv); }\n"
    project.write("test/main.cpp", "#include <catch2/catch_session.hpp>\n" + run)
    project.run("init", "--name", "x", "--force")
    assert 'x_test { sources = ["test/main.cpp", "test/a.cpp", "test/b.cpp"]' in recipe_of(project)
    assert "components" not in recipe_of(project)


def test_fortran_with_mpi(project):
    project.env = mpi_environment("mpich")
    project.copy_example("fortran").run("init", "--force")
    assert statuses(project) == {"decay_test": "passed"}
    assert "procs = 2" in recipe_of(project)


@pytest.mark.parametrize("suffix", ["f", "fpp"])
def test_a_call_in_a_fixed_form_comment_starts_no_ranks(project, suffix):
    lines = ["      program it", "      include 'mpif.h'", "C     call MPI_INIT(i)", "      end"]
    project.write(f"test_it.{suffix}", "\n".join(lines))
    project.run("init")
    assert "test_it" in recipe_of(project)
    assert "procs" not in recipe_of(project)


def test_headers_alone_are_a_library(project):
    project.write("include/x/x.hpp", "#pragma once\n#include <omp.h>\n")
    project.run("init", "--name", "x")
    assert 'library x { public { includes = ["include"] uses = [openmp] } }' in recipe_of(project)
    project.run("build")


def test_many_files_and_a_test_that_includes_a_source(project):
    for n in range(8):
        project.write(f"src/part{n}.c", f"int part{n}(void) {{ return {n}; }}\n")
    project.write(
        "src/core.h", "#if USE_MPI\n#include <mpi.h>\n#endif\n#define API\nint core(void);\n"
    )
    project.write("src/core.c", '#include "core.h"\nint core(void) { return MPI_SUCCESS; }\n')
    project.write("src/main.c", '#include "core.h"\nint API main(void) { return core(); }\n')
    project.write("tests/kit/kit.h", "int verdict(int);\n")
    project.write("tests/kit/kit.c", '#include "kit.h"\nint verdict(int x) { return x; }\n')
    project.write("tests/kit/own.c", MAIN)
    project.write("tests/kit/LICENSE", "")
    inner = '#include "../src/core.c"\n#include "kit/kit.h"\n'
    project.write("tests/inner.c", inner + "int main(void) { return verdict(core()); }\n")
    project.run("init", "--name", "app", "--mpi")
    assert 'glob("src/*.c") if file.name not in ["main.c"]' in recipe_of(project)
    assert statuses(project) == {"inner": "passed"}
    assert project.output_of("app") == ""


@pytest.mark.parametrize(
    ("folder", "mark"),
    [
        ("tests/kit", "tests/kit/docs/license.txt"),
        ("tests/unity-2.6", "tests/unity-2.6/src/unity.h"),
        ("kit", "kit/COPYING"),
        ("lib/kit", ".gitmodules"),
        ("contrib/kit", "README"),
    ],
)
def test_of_a_bundled_project_only_what_is_used_is_built(project, folder, mark):
    project.write(mark, f'/*\n[submodule "kit"]\n  path = {folder}\n*/')
    project.write(f"{folder}/include/kit.h", "int verdict(int);")
    project.write(f"{folder}/src/inner.h", "int deep(int);")
    project.write(f"{folder}/src/deep.c", '#include "inner.h"\nint deep(int x) { return x; }')
    verdict = '#include "kit.h"\n#include "inner.h"\nint verdict(int x) { return deep(x); }'
    project.write(f"{folder}/src/verdict.c", verdict)
    for name in ("test/stub.c", "examples/stub.c"):
        project.write(f"{folder}/{name}", '#include "kit.h"\n#error\nint verdict(int x) {}')
    project.write(f"{folder}/src/unused.c", '#include "kit.h"\n#error\nint unused(void) {}')
    project.write(f"{folder}/test/its_own.c", MAIN)
    project.write("src/LICENSE", "")
    project.write("src/zero.c", "int zero(void) { return 0; }")
    mine = '#include "kit.h"\nint zero(void);\nint main(void) { return verdict(zero()); }'
    project.write("tests/gtest/mine.c", mine)
    assert f"as far as used: {folder}." in project.run("init", "--name", "x").stdout
    assert 'library x { sources = ["src/zero.c"] }' in recipe_of(project)
    assert statuses(project) == {"mine": "passed"}


def test_a_bundled_googletest_supplies_main(project):
    shutil.copytree("/usr/src/googletest", project.root / "tests/googletest")
    project.write("tests/one.cpp", "#include <gtest/gtest.h>\nTEST(A, B) { EXPECT_EQ(1, 1); }")
    project.run("init", "--name", "x")
    assert "package gtest" not in recipe_of(project)
    assert "googlemock" not in recipe_of(project)
    assert 'sources = ["tests/googletest/googletest/src/gtest-all.cc"]' in recipe_of(project)
    assert '"tests/one.cpp", "tests/googletest/googletest/src/gtest_main.cc"' in recipe_of(project)


def test_a_method_in_a_copy_is_not_the_function_of_that_name(project):
    project.write("io.h", "int close(int);")
    project.write("main.c", '#include "io.h"\nint main(void) { return close(0); }')
    project.write("contrib/wrapper/file.cpp", '#include "io.h"\nint File::close() { return 0; }')
    project.run("init")
    assert "file.cpp" not in recipe_of(project)


def test_a_test_gets_the_files_that_it_names(project):
    for name in ("tests/inputs/one", "tests/table.csv", "tests/unnamed.csv", "tests/util/util.h"):
        project.write(name, "")
    source = """
        #include <stdio.h>
        #include "util/util.h"
        int main(void) { return !fopen("inputs/" "one", "r") || !fopen("./table.csv", "r"); }
    """
    project.write("tests/reads.c", source)
    project.run("init")
    assert 'data = ["tests/inputs", "tests/table.csv"]' in recipe_of(project)
    assert statuses(project) == {"reads": "passed"}


def test_a_bundled_fortran_module(project):
    project.write("extern/kit/kinds.f90", "module Kinds\ninteger, parameter :: two = 2\nend module")
    project.write("extern/kit/check.f90", "module check\nuse kinds\nend module check")
    project.write("extern/kit/unused.f90", "module unused\nnot Fortran\nend module")
    project.write("test/sums.f90", "program sums\nuse CHECK\nif (two /= 2) stop 1\nend")
    project.run("init")
    assert statuses(project) == {"sums": "passed"}
