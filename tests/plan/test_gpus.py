"""Building for CUDA, HIP, OpenCL and SYCL. Kernels run only where there is hardware."""

import json
import shutil
import subprocess

import pytest

from support import MAIN, Project, tool

KERNEL = "__global__ void fill(int *p) { p[threadIdx.x] = 1; }\n"
HEADER = """
#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif
"""


def commands(project, *outputs):
    listing = [tool("ninja"), "-C", project.build, "-t", "commands", *outputs]
    return subprocess.check_output(listing, text=True).splitlines()


def passes_or_lacks_hardware(result):
    return result["status"] == "passed" or (
        result["status"] == "skipped" and result["reason"].startswith("needs ")
    )


def test_a_cuda_source_takes_mpi_openmp_and_flags_with_commas(tmp_path):
    project = Project(tmp_path / "a b$c:d")
    project.recipe("""
        package mpi
        device openmp
        device cuda { arch = ["sm_80", "sm_90"] }
        executable app {
          sources = ["main.cu"]
          includes = ["include"]
          uses = [mpi, openmp, cuda]
          defines = ['LIST=1,2']
          flags = ["-Wp,-DA=3,-DB=4", "-Wall"]
          cuda_flags = ["--expt-relaxed-constexpr"]
          link_flags = ["-Wl,-z,now"]
        }
    """)
    project.write("include/last.h", "#define LAST 5\n")
    project.write(
        "main.cu",
        KERNEL
        + """
        #include <cstdio>
        #include <mpi.h>
        #include <omp.h>
        #include "last.h"
        int main() {
          int started, threads = 0;
          MPI_Initialized(&started);
          #pragma omp parallel num_threads(2) reduction(+ : threads)
          threads += omp_in_parallel();
          printf("%d%d%d%d%d %d", LIST, A, B, LAST, threads);
        }
        """,
    )
    project.run("build")
    assert project.output_of("app") == "12345 2"
    assert "nvcc" not in project.run("build", "-v").stdout
    project.write("include/last.h", "#define LAST 6\n")
    project.run("build")
    assert project.output_of("app") == "12346 2"


def write_split_kernel(project, kind, linkage):
    suffix = {"cuda": "cu", "hip": "hip"}[kind]
    project.recipe(f"""
        device gpu {{ kind = "{kind}" }}
        library math {{ sources = ["math.{suffix}"], uses = [gpu], separable = true }}
        library kernels {{
          sources = ["kernel.{suffix}"]
          uses = [gpu, math]
          separable = true
          linkage = "{linkage}"
          output_name = "two words"
        }}
        executable app {{
          sources = ["main.cpp"]
          uses = [kernels]
          test doubles {{}}
        }}
    """)
    project.write(f"math.{suffix}", HEADER + "__device__ int twice(int x) { return 2 * x; }\n")
    project.write(
        f"kernel.{suffix}",
        HEADER
        + """
        __device__ int twice(int x);
        __global__ void apply(int *result, int x) { *result = twice(x); }
        int twice_on_device(int x) {
          int *there, here = 0;
          if (GPU(Malloc)(&there, sizeof here)) return -1;
          apply<<<1, 1>>>(there, x);
          return GPU(Memcpy)(&here, there, sizeof here, GPU(MemcpyDeviceToHost)) ? -1 : here;
        }
        """,
    )
    project.write(
        "main.cpp", "int twice_on_device(int);\nint main() { return twice_on_device(21) != 42; }"
    )


@pytest.mark.parametrize(
    ("kind", "linkage", "mark"),
    [
        ("cuda", "static", " -dlink"),
        ("cuda", "shared", " -dlink"),
        ("hip", "static", " --hip-link"),
    ],
)
def test_device_code_across_libraries_is_linked_exactly_once(tmp_path, kind, linkage, mark):
    project = Project(tmp_path / "a b")
    write_split_kernel(project, kind, linkage)
    assert passes_or_lacks_hardware(project.results(status=None)["doubles"])
    project.run("build")
    assert sum(mark in command for command in commands(project)) == 1


def test_a_change_that_only_the_host_sees_is_not_lost_to_ccache(project):
    assert tool("ccache")
    project.recipe('executable app { sources = ["main.cu"] }')
    for text in ("one", "two"):
        main = f'int main() {{ __builtin_printf("{text}"); }}'
        project.write("main.cu", f"#ifndef __CUDA_ARCH__\n{main}\n#endif\n")
        project.run("build")
        assert project.output_of("app") == text


def test_the_default_architecture_is_stated_and_used(project):
    project.recipe('device cuda\nlibrary kernels { sources = ["k.cu"], uses = [cuda] }')
    project.write("k.cu", KERNEL)
    done = project.run("generate")
    assert "has no `arch`: compiling for sm_75" in done.stdout + done.stderr
    assert any("code=sm_75" in command for command in commands(project))


def test_an_unknown_architecture_is_a_located_error(project):
    project.recipe(
        'device cuda { arch = ["sm_20"] }\nlibrary k { sources = ["k.cu"], uses = [cuda] }'
    )
    project.write("k.cu", KERNEL)
    error = project.run("generate", status=2).stderr
    assert "build.recipe:2:" in error
    assert "cannot compile for sm_20" in error


@pytest.mark.parametrize("kind", ["cuda", "hip"])
def test_cpp_is_device_code_only_when_its_language_says_so(project, kind):
    project.recipe(f"""
        device {kind}
        executable app {{
          sources = ["main.cpp", "kernel.cpp"]
          uses = [{kind}]
          source "kernel.cpp" {{ language = "{kind}" }}
        }}
    """)
    project.write("kernel.cpp", HEADER + KERNEL)
    project.write(
        "main.cpp",
        HEADER
        + """
        #if defined __CUDACC__ || defined __HIP__
        #error this is for the host compiler
        #endif
        #include <cstdio>
        int main() { puts(GPU(GetErrorName)(GPU(Success))); }
        """,
    )
    project.run("build", "--profile", "coverage")  # Counters of two compilers must not clash.
    assert project.output_of("app") == f"{kind}Success\n"


def test_a_missing_toolchain_disables_only_its_cells(project):
    project.recipe("""
        device cpu
        device cuda { compiler = "/no/such/nvcc" }
        for d in devices {
          executable "on_{d}" { sources = ["main.c"], uses = [d], test "{d}" {} }
        }
    """)
    project.write("main.c", MAIN)
    results = project.results()
    assert [results[name]["status"] for name in ("cpu", "cuda")] == ["passed", "skipped"]
    assert "/no/such/nvcc" in results["cuda"]["reason"]
    assert "/no/such/nvcc" in project.run("build", "-D", "cuda=on", status=2).stderr


@pytest.mark.parametrize("kind", ["cuda", "hip"])
def test_clangd_reads_the_compile_database(project, kind):
    project.recipe(f"""
        device openmp
        device {kind}
        for n in [1, 2] {{
          library "variant{{n}}" {{
            sources = ["kernel.cpp"]
            language = "{kind}"
            uses = [{kind}]
            defines = ["N={{n}}"]
            flags = ["-Wall"]
            cuda_flags = ["--expt-relaxed-constexpr", "-DOWN=1", "-Xptxas", "-v"]
            hip_flags = ["-DOWN=1"]
          }}
        }}
    """)
    body = "__global__ void k(int *p) { atomicAdd(p + threadIdx.x, N + OWN); }\n"
    source = project.write("kernel.cpp", HEADER + body + "int planted = mistake;\n")
    project.run("generate")
    assert len(json.loads((project.build / "compile_commands.json").read_text())) == 1
    check = [tool("clangd-19"), f"--check={source}", "--check-locations=false"]
    log = subprocess.run(check, capture_output=True, text=True).stderr
    errors = [line for line in log.splitlines() if line.startswith("E[")]
    assert len(errors) == 1, log
    assert "undeclared identifier 'mistake'" in errors[0]


@pytest.mark.skipif(not shutil.which("icpx"), reason="needs a SYCL compiler")
def test_sycl_kernels_in_a_library_run_from_a_c_program(project):
    project.recipe("""
        device sycl
        library kernels { sources = ["kernel.cpp"], uses = [sycl] }
        executable app { sources = ["main.c"], uses = [kernels], test doubles {} }
    """)
    project.write(
        "kernel.cpp",
        """
        #include <sycl/sycl.hpp>
        extern "C" int twice(int x) {
          sycl::queue queue;
          int *result = sycl::malloc_shared<int>(1, queue);
          queue.single_task([=] { *result = 2 * x; }).wait();
          return *result;
        }
        """,
    )
    project.write("main.c", "int twice(int);\nint main(void) { return twice(21) != 42; }")
    assert passes_or_lacks_hardware(project.results(status=None)["doubles"])


def test_the_device_link_gets_archives_by_name_and_the_flags_that_it_needs(project):
    math = project.write("other/math.cu", "__device__ int twice(int x) { return 2 * x; }")
    archive = ["nvcc", "-arch=sm_80", "-rdc=true", "-lib", math, "-o", math.parent / "libmath.a"]
    subprocess.run(archive, check=True)
    project.recipe("""
        device cuda { arch = ["sm_80"] }
        executable app {
          sources = ["main.cu"]
          separable = true
          cuda_flags = ["-gencode", "arch=compute_86,code=sm_86", "--device-debug", "-x", "cu"]
          link_flags = ["-L{path('other')}"]
          libs = ["math", "dl", "cudadevrt"]
        }
    """)
    kernel = "__device__ int twice(int);\n__global__ void k(int *p) { *p = twice(*p); }\n"
    project.write("main.cu", kernel + MAIN)
    assert "warning" not in project.run("build", "--profile", "debug").stdout
    assert "code=sm_86 --device-debug" in next(c for c in commands(project) if " -dlink" in c)


@pytest.mark.parametrize("flag", ['flags = ["-std=gnu++2a"]', 'cuda_flags = ["--std", "c++20"]'])
def test_a_standard_in_the_flags_replaces_the_targets_under_nvcc(project, flag):
    project.recipe(f'library k {{ sources = ["k.cu"], cxx_std = 17, {flag} }}')
    project.write("k.cu", "static_assert(__cplusplus == 202002);")
    assert "warning" not in project.run("build").stdout


def test_a_packages_link_flag_for_nvcc_stays_away_from_the_host_compiler(project):
    project.write("kernel.cpp", KERNEL + MAIN)
    project.write("portable.pc", "Name: p\nDescription: p\nVersion: 1\nLibs: -arch=sm_90 -lm\n")
    project.recipe("""
        device cuda { arch = ["sm_90"] }
        package portable
        executable app { sources = ["kernel.cpp"], language = "cuda", uses = [portable, cuda] }
    """)
    project.run("build", env={"PKG_CONFIG_PATH": str(project.root)})
    assert " -lm" in commands(project, "bin/app")[-1]
