"""A project whose tests have several programs, GPUs for each rank, input and an install."""

import re
import subprocess

from run.harness import HERE, log_of, statuses

from support import mpi_environment

RECIPE = """
package mpi
program sh
for role in ["writer", "reader"] {
  executable "{role}" { sources = ["part.c"], defines = ['ROLE="' + role + '"'], uses = [mpi] }
}
executable tool { sources = ["part.c"], defines = ['ROLE="tool"'], uses = [mpi], install = true }

for map in proc_map("3:2,3") {
  test "coupled_{map.ppn}" {
    programs = [{ run = ["writer", "out"], ranks = 2 }, { run = ["reader", "in"] }]
    args = ["both"]
    procs = map
  }
}
test reader_fails { programs = [{ run = ["writer"] }, { run = ["reader", "fail"], ranks = 2 }] }
program wc
test counts { run = [wc, "-l"], procs = "3:2", stdin = "in put" }
test installed {
  run = [sh, "-c", "mpiexec tool"]
  procs = "2:1", launch = false, needs_install = true
}

defaults test { run = [sh, "-c", 'echo "gpus=$CUDA_VISIBLE_DEVICES"'] }
test own { procs = 2, gpus_per_rank = 1 }
test halves { procs = 4, gpus_per_rank = 0.5 }
test spread { procs = "4:2", gpus_per_rank = 0.5 }
test greedy { procs = 2, gpus_per_rank = 2 }
test aware { procs = "3:2", gpu_aware_mpi = true, env = { UCX_FAKE_CUDA = "host" } }
test unaware { procs = 2, gpu_aware_mpi = true }
"""
PART = r"""
#include <mpi.h>
#include <stdio.h>
#include <string.h>
int main(int argc, char **argv) {
  int size, *part, known;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &part, &known);
  printf("%s of %d: %s %s; part %d\n", ROLE, size, argv[1], argv[argc - 1], known ? *part : -1);
  MPI_Finalize();
  return argc > 1 && !strcmp(argv[1], "fail");
}
"""


def write_project(project, flavor):
    project.recipe(RECIPE)
    project.write("part.c", PART)
    project.write("in put", "a line\n" * 50_000)
    driver = ["cc", "-shared", "-fPIC", HERE / "fake_cuda.c", "-o", "libcuda.so.1"]
    subprocess.run(driver, cwd=project.root, check=True)
    project.env |= mpi_environment(flavor) | {"LD_LIBRARY_PATH": str(project.root)}
    return project


def said(result, pattern):
    return re.findall(rf"(?m)^\[\d\] {pattern}$", log_of(result))


def check_results(results):
    """Where each node has a GPU, and one of them has two."""
    for name in ("coupled_2", "coupled_3"):
        lines = ["writer of 3: out both"] * 2 + ["reader of 3: in both"]
        assert said(results[name], "(.*); part .*") == lines
    assert results["reader_fails"]["reason"] == "ranks 1, 2 exited with code 1"
    assert said(results["counts"], "(.*)") == ["50000", "0", "0"]
    assert log_of(results["installed"]).count("tool of 2") == 2
    assert said(results["own"], "gpus=(.*)") == ["0", "1"]
    assert said(results["halves"], "gpus=(.*)") == ["0", "0", "1", "1"]
    assert "needs 4 " in results["greedy"]["reason"]
    reason = "needs GPU-aware MPI; ranks on one node could not exchange CUDA memory: rank"
    assert results["unaware"]["reason"].startswith(reason)
    assert {name: status for name, status in statuses(results).items() if status != "passed"} == {
        "reader_fails": "failed",
        "greedy": "skipped",
        "unaware": "skipped",
    }
