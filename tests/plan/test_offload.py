"""OpenACC and offloaded OpenMP, with gcc's real offload compiler. Kernels need a GPU to run."""

import os
import subprocess

import pytest

from recipe_build.run.launching import hardware
from support import MAIN, Project

RECIPE = """
device omp { kind = "openmp", offload = "cuda", arch = ["sm_80", "sm_90"] }
device acc { kind = "openacc", offload = "cuda", arch = "sm_80" }
for device in [omp, acc] {
  library "kernel_{device}" { sources = ["kernel.F90"], uses = [device] }
  executable "c_{device}" { sources = ["kernel.c"], uses = [device], libs = ["m"] }
  executable "mixed_{device}" { sources = ["main.cpp"], uses = ["kernel_{device}"] }
  for name in ["c", "mixed"] {
    test "{name}_{device}" { run = ["{name}_{device}"], pass_regex = "root 3" }
  }
}
test on_host { run = ["c_omp"], gpus = 0 }
test two_ranks { run = ["c_omp"], procs = 2 }
export kernels { targets = ["kernel_omp"] }
"""
C_KERNEL = """
#include <math.h>
#include <stdio.h>
#ifdef _OPENACC
#include <openacc.h>
#define omp_is_initial_device() acc_on_device(acc_device_host)
#else
#include <omp.h>
#endif
int main(int count, char **words) {
  int on_host;
  double x = 26 + count;
#pragma omp target map(x, on_host)
#pragma acc parallel copy(x, on_host)
  {
    x = cbrt(x);
    on_host = omp_is_initial_device();
  }
  printf("root %g on the %s\\n", x, on_host ? "host" : "GPU");
}
"""
FORTRAN_KERNEL = """
subroutine root() bind(c)
  !$ use omp_lib
#ifdef _OPENACC
  use openacc
#define omp_is_initial_device() acc_on_device(acc_device_host)
#endif
  logical :: on_host
  x = 9
  !$omp target map(x, on_host)
  !$acc parallel copy(x, on_host)
  x = sqrt(x)
  on_host = omp_is_initial_device()
  !$acc end parallel
  !$omp end target
  print '(a,i0,2a)', "root ", nint(x), " on the ", merge("host", "GPU ", on_host)
end
"""
HAS_GPU = bool(hardware.gpus("cuda", os.environ))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("offload"))
    project.recipe(RECIPE)
    project.write("kernel.c", C_KERNEL)
    project.write("kernel.F90", FORTRAN_KERNEL)
    project.write("main.cpp", 'extern "C" void root();\nint main() { root(); }\n')
    project.run("build")
    return project


def with_a_gpu_out_of_reach(tmp_path):
    """As where the driver shows a GPU, and the runtime lacks its plugin."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: H100 (UUID: GPU-0)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


@pytest.mark.parametrize("name", ["c_omp", "c_acc", "mixed_omp", "mixed_acc"])
def test_a_program_holds_code_for_the_oldest_gpu_asked_for(built, name):
    assert b".target sm_80" in (built.build / "bin" / name).read_bytes().replace(b"\t", b" ")


def test_its_tests_need_that_gpu(built):
    results = built.results("--filter", "c_|mixed|on_host")
    assert results.pop("on_host")["status"] == "passed"
    assert len(results) == 4
    for result in results.values():
        if HAS_GPU:
            assert "on the GPU" in (built.root / result["log"]).read_text()
        else:
            assert (result["status"], result["reason"][:16]) == ("skipped", "needs a CUDA GPU")


@pytest.mark.skipif(HAS_GPU, reason="the runtime would find this machine's GPU")
def test_a_fall_back_to_the_host_fails(built, tmp_path):
    env = os.environ | {"OMP_TARGET_OFFLOAD": "MANDATORY"}
    alone = subprocess.run([built.build / "bin/c_omp"], env=env, capture_output=True, text=True)
    assert alone.stdout == "root 3 on the host\n"  # So the variable is not enough.
    results = built.results(env=with_a_gpu_out_of_reach(tmp_path), status=1)
    assert results.pop("on_host")["status"] == "passed"
    assert len(results) == 5
    for result in results.values():
        assert result["status"] == "failed"
        assert "would run on the host" in result["reason"]


def test_an_exports_users_get_the_kernels_and_the_check(built, tmp_path):
    built.run("install", "--prefix", tmp_path / "prefix")
    user = Project(tmp_path / "user")
    user.env = {"CMAKE_PREFIX_PATH": str(tmp_path / "prefix")}
    user.recipe("""
        package kernels
        executable app { sources = ["main.c"], uses = [kernels], test app {} }
    """)
    user.write("main.c", "void root(void);\nint main(void) { root(); }\n")
    result = user.results(env=with_a_gpu_out_of_reach(tmp_path), status=None)["app"]
    assert result["status"] == "passed" if HAS_GPU else "on the host" in result["reason"]
    assert b"sm_80" in (user.build / "bin/app").read_bytes()


def test_openacc_without_offload_runs_on_the_host(project):
    project.recipe("""
        device openacc
        executable app { sources = ["kernel.c"], uses = [openacc], test app {} }
        executable by_flag { sources = ["kernel.c"], flags = ["-fopenacc"] }
    """)
    project.write("kernel.c", C_KERNEL.replace("cbrt(x)", "x / 9"))
    project.run("build")
    assert project.results()["app"]["status"] == "passed"
    assert project.output_of("app") == "root 3 on the host\n"
    assert project.output_of("by_flag").startswith("root 3")


def test_a_language_whose_compiler_lacks_the_directives_disables_its_targets(project):
    project.env = {"CC": "clang"}
    project.recipe("""
        device openacc
        executable c { sources = ["a.c"], uses = [openacc], test c {} }
        executable fortran { sources = ["a.f90"], uses = [openacc], test fortran {} }
    """)
    project.write("a.c", MAIN)
    project.write("a.f90", "end\n")
    results = project.results()
    assert (results["c"]["status"], results["fortran"]["status"]) == ("skipped", "passed")
    assert "cannot build OpenACC in C" in results["c"]["reason"]
    assert "it has no OpenACC" in project.run("build", "-D", "openacc=on", status=2).stderr


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('kind = "cuda", offload = "cuda"', "`offload` is for openmp and openacc devices"),
        ('kind = "openmp", offload = "cdua"', "did you mean"),
        ('kind = "openacc", arch = "sm_80"', 'add `offload = "cuda"`'),
        ('kind = "openmp", offload = "hip", arch = "sm_80"', "is not an AMD architecture"),
        ('kind = "openmp", offload = "cuda", arch = "all"', "`all` is not for `offload`"),
    ],
)
def test_mistakes(project, block, message):
    project.recipe(f'device it {{ {block} }}\nexecutable a {{ sources = ["a.c"], uses = [it] }}')
    project.write("a.c", MAIN)
    error = project.run("build", status=2).stderr
    assert message in error
    assert "build.recipe:2" in error
