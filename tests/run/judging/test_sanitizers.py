"""The profiles `ubsan` and `tsan`."""

from pathlib import Path

import pytest

from support import MPIS, mpi_environment

FAULTS = """
    #include <limits.h>
    #include <mpi.h>
    #include <pthread.h>
    #include <stdatomic.h>

    static volatile int shared = INT_MAX;
    static atomic_int written;

    static void* writer(void* unused) {
      shared = 1;
      atomic_store_explicit(&written, 1, memory_order_relaxed);
      return unused;
    }

    int main(int argc, char** argv) {
      static double numbers[1 << 16];
      int level, rank;
      MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Allreduce(MPI_IN_PLACE, numbers, 1 << 16, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      if (argc > 1 && rank == 1) {
        pthread_t thread;
        shared += argc;
        pthread_create(&thread, 0, writer, 0);
        while (!atomic_load_explicit(&written, memory_order_relaxed)) continue;
        shared = 2;
        pthread_join(thread, 0);
      }
      return MPI_Finalize();
    }
"""


@pytest.mark.parametrize("flavor", MPIS)
@pytest.mark.parametrize(
    ("profile", "report"), [("tsan", "data race"), ("ubsan", "signed integer overflow")]
)
def test_only_the_tests_own_faults_are_reported(project, flavor, profile, report):
    project.write("faults.c", FAULTS)
    project.recipe("""
        package mpi
        executable faults {
          sources = ["faults.c"]
          uses = [mpi]
          test two_nodes { procs = "2:1" }
          test faulty { procs = 2, args = ["fault"] }
        }
    """)
    results = project.results("--profile", profile, status=1, env=mpi_environment(flavor))
    faulty = results["faulty"]
    assert report in faulty["reason"] and faulty["failed_ranks"] == [1]
    clean = results["two_nodes"]
    log = Path(clean["log"]).read_text()
    assert clean["status"] == "passed" and "Sanitizer" not in log, log


def test_a_report_fails_whatever_the_exit_code_unless_the_profile_is_the_recipes_own(project):
    project.write(
        "shift.c", "int main(int n, char** v) { volatile int x = 1 << 40 * n; return !v; }"
    )
    tests = """
        program sh
        executable shift { sources = ["shift.c"] }
        test dropped { run = [sh, "-c", "$0; true", shift] }
    """
    project.recipe(tests)
    assert "shift exponent" in project.results("--profile", "ubsan", status=1)["dropped"]["reason"]
    project.recipe(tests + 'profile ubsan { flags = ["-fsanitize=shift"] }')
    assert "warning" not in project.run("test").stderr
    project.recipe(tests + "profile ubsan\nlet tsan = 1")
    assert "has no `-fsanitize`" in project.run("test").stderr
    assert "-O1" not in (project.build / "compile_commands.json").read_text()
