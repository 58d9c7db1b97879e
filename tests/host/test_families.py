"""Each family of compilers: flang itself, and stand-ins for those that can't be installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from recipe_build.base.inputs import Inputs
from recipe_build.host.compilers import find_compiler
from recipe_build.host.compilers.families import FAMILIES
from recipe_build.host.devices import find_device
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, DeviceRequest, PackageRequest
from recipe_build.host.packages import find_package
from recipe_build.model.toolsets import COMPILER_FAMILIES
from support import REPOSITORY, tool

MIXED = """
device openmp
library sums { sources = ["face.f90", "body.F90"], uses = THREADED }
library loaded { sources = ["loaded.f90"], linkage = "shared", version = "1.0" }
executable c_main { sources = ["main.c"], uses = [sums, loaded], link_flags = ["-pthread"] }
executable fortran_main { sources = ["main.f90", "text.cpp"], uses = [sums] }
"""
SOURCES = {
    "face.f90": """
        module face
        interface
          module integer function total() bind(c)
          end function
        end interface
        end module
    """,
    "body.F90": """
        #include "last.h"
        submodule (face) body
        contains
        module procedure total
          total = 0
          !$omp parallel do reduction(+:total) num_threads(2)
          do i = 1, LAST
            total = total + i
          end do
        end procedure
        end submodule
    """,
    "last.h": "#define LAST 4\n",
    "loaded.f90": "subroutine greet() bind(c)\nprint '(a)', 'hi'\nend\n",
    "main.c": "int total(), greet();\nint main() { greet(); return total() != 10; }\n",
    "main.f90": """
        use face
        interface
          integer function length() bind(c)
          end function
        end interface
        print '(i0)', total() + length()
        end
    """,
    "text.cpp": """
        #include <string>
        extern "C" int length() { return std::string(100, 0).size(); }
    """,
}


def machine(**env):
    return Machine(Inputs(os.environ | env), None, os.getcwd())


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def vendors(tmp_path):
    """The stand-ins' folder, whose `bin/` has their programs."""
    root = tmp_path / "vendors"
    for folder in ("bin", "lib", "modules"):
        (root / folder).mkdir(parents=True)
    text = (REPOSITORY / "tests/support/vendor_driver.py").read_text()
    for name in ("nvc", "nvc++", "nvfortran", "ifx", "crayftn"):
        (root / "bin" / name).write_text(f"#!{sys.executable} -IS\n{text}")
        (root / "bin" / name).chmod(0o755)
    script(root / "bin/craycc", 'exec clang -D__cray__ "$@"')
    script(root / "bin/crayCC", 'exec clang++ -D__cray__ "$@"')
    fortran = subprocess.check_output(["gfortran", "-print-file-name=libgfortran.so"], text=True)
    real = {fortran.strip(): "ifcoremt nvf f", "-lm": "nvc", "-lgomp": "iomp5 nvomp craymp"}
    for library, names in real.items():
        for name in names.split():
            (root / f"lib/lib{name}.so").write_text(f"INPUT({library})\n")
    main = "int fortran_program(int, char **); int main(int n, char **w) { fortran_program(n, w); }"
    command = ["gcc", "-xc", "-c", "-", "-o", root / "lib/for_main.o"]
    subprocess.run(command, input=main, text=True, check=True)
    shutil.copy(root / "lib/for_main.o", root / "lib/f90main.o")
    return root


def on_path(vendors):
    return {"PATH": f"{vendors}/bin:{os.environ['PATH']}"}


def check_mixed_project(project, *flags, uses="[openmp]"):
    project.recipe(MIXED.replace("THREADED", uses))
    for name, text in SOURCES.items():
        project.write(name, text)
    project.run("build", *flags)
    assert (project.output_of("c_main"), project.output_of("fortran_main")) == ("hi\n", "110\n")
    assert "[1/" not in project.run("build").stdout
    project.write("last.h", "#define LAST 5\n")
    project.run("build", "fortran_main")
    assert project.output_of("fortran_main") == "115\n"


def test_each_family_can_be_chosen():
    assert set(FAMILIES) == set(COMPILER_FAMILIES)


@pytest.mark.parametrize("profile", ["coverage", "asan"])
def test_flang_beside_instrumented_c(project, profile):
    project.env = {"FC": tool("flang-new-19"), "ASAN_OPTIONS": "detect_leaks=0"}
    check_mixed_project(project, "--profile", profile, uses="[]")
    symbols = subprocess.check_output(["nm", project.build / "bin/c_main"], text=True)
    assert {"coverage": "__gcov_init", "asan": "__asan_init"}[profile] in symbols
    project.write("build.recipe", (project.root / "build.recipe").read_text() + "\n")
    assert f"has no `{profile}`" in project.run("generate").stderr


@pytest.mark.parametrize(
    ("choice", "env"), [("auto", {"FC": "ifx"}), ("nvhpc", {}), ("auto", {"FC": "crayftn"})]
)
def test_a_vendors_fortran_with_a_main_in_either_language(project, vendors, choice, env):
    project.env = on_path(vendors) | env
    check_mixed_project(project, "-D", f"compiler={choice}")
    assert "body.F90.o -c" in (vendors / "log").read_text()


def test_the_stand_ins_refuse_the_flags_of_gcc(vendors):
    for name in ("nvc", "nvfortran", "ifx", "crayftn"):
        done = subprocess.run([vendors / "bin" / name, "-fopenmp"], capture_output=True, text=True)
        assert "unknown switch: -fopenmp" in done.stderr


def test_a_compilers_own_flags_are_linked_by_it_alone(project, vendors):
    project.env = on_path(vendors) | {"FC": "nvfortran"}
    project.recipe("""
        library kernel { sources = ["kernel.f90"], fortran_flags = ["-acc", "-gpu=cc80"] }
        executable app { sources = ["main.cpp"], uses = [kernel] }
    """)
    kernel = "!$acc parallel copyout(k)\nk = 7\n!$acc end parallel"
    project.write("kernel.f90", f"subroutine seven(k) bind(c)\n{kernel}\nend\n")
    project.write(
        "main.cpp",
        """
        #include <iostream>
        extern "C" void seven(int *);
        int main() { int k; seven(&k); std::cout << k; }
        """,
    )
    project.run("build")
    assert project.output_of("app") == "7"
    link = (vendors / "log").read_text().splitlines()[-1]
    assert link.startswith("nvfortran -Mnomain -acc -gpu=cc80 -o bin/app")


@pytest.mark.parametrize(
    ("program", "kind", "offload", "arch", "flags"),
    [
        ("nvfortran", "openmp", "cuda", ["sm_90", "80"], ("-mp=gpu", "-gpu=cc80,cc90")),
        ("nvfortran", "openacc", "cuda", ["sm_90a"], ("-acc=gpu", "-gpu=cc90")),
        ("nvfortran", "openacc", None, [], ("-acc=multicore",)),
        ("nvfortran", "openmp", "hip", ["gfx90a"], "only to NVIDIA's GPUs"),
        ("ifx", "openmp", "cuda", ["sm_80"], "only to Intel's GPUs"),
        ("crayftn", "openacc", "hip", [], ("-hacc",)),
        ("crayftn", "openmp", "hip", ["gfx942"], ()),
        ("crayftn", "openmp", "hip", ["gfx90a"], "needs the module craype-accel-amd-gfx90a"),
    ],
)
def test_a_vendors_offload_flags(vendors, program, kind, offload, arch, flags):
    env = on_path(vendors) | {"CC": "craycc", "FC": program, "CRAY_ACCEL_TARGET": "amd_gfx942"}
    device = find_device(machine(**env), DeviceRequest("it", kind, arch, offload=offload))
    if isinstance(flags, tuple):
        assert device.usage.language_flags["fortran"] == flags
    else:
        missing = device.usage.lacking["fortran"] if hasattr(device, "usage") else device
        assert flags in "\n".join(missing.tried)


@pytest.mark.parametrize(
    ("macros", "id", "version", "submodule"),
    [
        ("_CRAYFTN _RELEASE_MAJOR=17 _RELEASE_MINOR=0", "cray", "17.0", "{name}.mod"),
        ("__FLANG __FLANG_MAJOR__=99 __FLANG_MINOR__=1", "flang", "99.1", "{ancestor}-{name}.mod"),
        ("__INTEL_COMPILER=2021", "intel", "2021", "{ancestor}@{name}.smod"),
    ],
)
def test_older_fortran_compilers_are_told_apart(macros, id, version, submodule):
    chosen = machine(FC=" -D".join(["gfortran", *macros.split()]))
    compiler = find_compiler(chosen, "fortran")
    assert (compiler.id, compiler.version) == (id, version)
    assert compiler.module_format.submodule_file == submodule


def test_clang_in_cc_keeps_gfortran(tmp_path):
    script(tmp_path / "flang", f'exec {tool("flang-new-19")} "$@"')
    chosen = machine(CC=script(tmp_path / "clang", 'exec clang "$@"'))
    assert find_compiler(chosen, "fortran").id == "gcc"


def test_crays_drivers_bring_their_mpi_to_hip_too(project, tmp_path):
    flags = subprocess.check_output(["pkg-config", "--variable=includedir", "mpich"], text=True)
    include = Path(flags.strip())
    link = 'case " $* " in *" -c "*|*" -E "*) ;; *) set -- "$@" -lmpichfort -lmpich;; esac'
    for name, real in {"cc": "gcc", "CC": "g++", "ftn": "gfortran"}.items():
        script(tmp_path / "craype" / name, f'{link}\nexec {real} -I{include} "$@"')
    (tmp_path / "mpich").mkdir()
    (tmp_path / "mpich/include").symlink_to(include)
    gtl = ["gcc", "-shared", "-xc", os.devnull, "-o", tmp_path / "mpich/libmpi_gtl_hsa.so"]
    subprocess.run(gtl, check=True)
    project.env = {
        "PATH": f"{tmp_path}/craype:{os.environ['PATH']}",
        "PE_ENV": "GNU",
        "CRAY_MPICH_DIR": f"{tmp_path}/mpich",
        "CRAY_ACCEL_TARGET": "amd_gfx90a",
        "PE_MPICH_GTL_DIR_amd_gfx90a": f"-L{tmp_path}/mpich",
        "PE_MPICH_GTL_LIBS_amd_gfx90a": "-lmpi_gtl_hsa",
    }
    project.recipe("""
        package mpi
        device hip { arch = ["gfx90a"] }
        executable on_gpu { sources = ["main.hip"], uses = [mpi, hip], separable = true }
        executable on_host { sources = ["main.f90"], uses = [mpi] }
    """)
    project.write("main.hip", "#include <mpi.h>\nint main() { return MPI_Init(0, 0); }\n")
    project.write("main.f90", "use mpi\ncall MPI_Init(i)\nend\n")
    project.run("build", "on_gpu", "on_host")
    for name in ("on_gpu", "on_host"):
        loaded = project.launch("ldd", f"build/bin/{name}")
        assert "libmpich" in loaded
        assert f"{tmp_path}/mpich/libmpi_gtl_hsa.so" in loaded


def test_intel_mpi_gives_each_fortran_compiler_its_own_modules(vendors, tmp_path):
    prefix = tmp_path / "impi"
    script(prefix / "include/mpi.h", '#define I_MPI_VERSION "2021.15.0"')
    for name, modules in {"mpicc": "", "mpif90": "/gfortran", "mpiifx": "/ifx"}.items():
        script(prefix / "bin" / name, f"echo cc -I{prefix}/include{modules} -lmpi")
    for compiler, wrapper in {"gfortran": "mpif90", "ifx": "mpiifx"}.items():
        chosen = machine(**on_path(vendors), FC=compiler, MPICC=f"{prefix}/bin/mpicc")
        found = find_package(chosen, PackageRequest("mpi"))
        assert found.usage.language_flags["fortran"][0] == f"-I{prefix}/include/{compiler}"
        assert found.compilers["fortran"]["path"] == f"{prefix}/bin/{wrapper}"


@pytest.mark.parametrize("separable", ["false", "true"])
def test_hip_and_gcc_share_one_openmp_runtime_and_a_pie(project, tmp_path, separable):
    hipcc = script(tmp_path / "hipcc", f'exec {tool("hipcc")} -fno-pie "$@"')  # As in ROCm's.
    project.env = {"HIPCXX": hipcc}
    project.recipe(f"""
        device openmp
        device hip {{ arch = ["gfx90a"] }}
        executable app {{
          sources = ["main.hip", "count.c"], uses = [hip, openmp], separable = {separable}
        }}
    """)
    project.write(
        "count.c", "#include <omp.h>\nint count(void) { return omp_get_num_threads(); }\n"
    )
    project.write(
        "main.hip",
        """
        #include <cstdio>
        extern "C" int count();
        int main() {
        #pragma omp parallel num_threads(2)
          printf("%d,", count());
        }
        """,
    )
    project.run("build")
    assert project.output_of("app") == "2,2,"
    assert "libgomp" not in project.launch("ldd", "build/bin/app")


def test_amdclang_is_taken_for_hip_and_told_where_rocm_is(tmp_path):
    script(tmp_path / "bin/amdclang++", f'exec {tool("clang++-15")} "$@"')
    compiler = find_compiler(machine(ROCM_PATH=str(tmp_path)), "hip")
    assert compiler.path == f"{tmp_path}/bin/amdclang++"
    assert "--rocm-path=/usr" in compiler.compile_command(CompileSettings(), False)
