"""Finding packages, with the real pkg-config, cmake, MPI libraries and compilers."""

import json
import os
import shutil
import subprocess

import pytest

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.inputs import Inputs
from recipe_build.host.compilers import find_compiler
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, LinkSettings, Missing, PackageRequest
from recipe_build.host.packages import find_package
from support import CONDA, MPIS, tool

SOURCES = {"c": "main.c", "cxx": "main.cpp", "fortran": "main.f90"}
MPI_MAIN = "#include <mpi.h>\nint main(void) { int f; return MPI_Initialized(&f); }\n"


@pytest.fixture
def find(tmp_path):
    """Look a package up as a new `recipe` process would, with the cache of earlier calls."""

    def look_up(name, env=None, **fields):
        machine = Machine(Inputs(os.environ | (env or {})), str(tmp_path / "cache"), os.getcwd())
        fields = {k: tuple(map(str, v)) if isinstance(v, list) else v for k, v in fields.items()}
        found = find_package(machine, PackageRequest(name, **fields))
        machine.save()
        return found

    return look_up


@pytest.fixture
def build(tmp_path):
    """Compile, link and run a program against a package; gives its path."""

    def run(package, code, language="c", flags=()):
        assert not isinstance(package, Missing), package
        usage = package.usage
        compiler = find_compiler(Machine(Inputs(os.environ), None, os.getcwd()), language)
        source = write(tmp_path / SOURCES[language], code)
        settings = CompileSettings(
            standard=usage.cxx_std if language == "cxx" else None,
            defines=usage.defines,
            system_includes=usage.includes,
            flags=() if language == "fortran" else usage.flags,
            language_flags=(*usage.language_flags.get(language, ()), *flags),
        )
        command = [*compiler.compile_command(settings, False), "-c", source, "-o", "main.o"]
        subprocess.run(command, cwd=tmp_path, check=True)
        link = [*(usage.fortran_link if language == "fortran" else ()), *usage.link]
        command = [*compiler.link_command(LinkSettings()), "-o", "main", "main.o", *link]
        subprocess.run(command, cwd=tmp_path, check=True)
        subprocess.run([tmp_path / "main"], check=True, stdout=subprocess.DEVNULL)
        return tmp_path / "main"

    return run


def write(path, text, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755 if executable else 0o644)
    return path


def library(path, *sources):
    """Build an archive with an object for each source, or a shared library."""
    files = [write(path.parent / f"{path.stem}{i}.c", code) for i, code in enumerate(sources)]
    if path.suffix == ".so":
        subprocess.run(["cc", "-shared", "-fPIC", "-o", path, *files], check=True)
    else:
        subprocess.run(["cc", "-c", *files], cwd=path.parent, check=True)
        subprocess.run(["ar", "rc", path, *(f.with_suffix(".o") for f in files)], check=True)


def pc_file(prefix, name, version="1.0", fields=""):
    escaped = str(prefix).replace(" ", "\\ ")
    text = f"prefix={escaped}\nName: {name}\nDescription: x\nVersion: {version}\n{fields}\n"
    return write(prefix / "lib/pkgconfig" / f"{name}.pc", text)


def needed(program):
    return subprocess.check_output(["readelf", "-d", program], text=True)


@pytest.mark.parametrize("flavor", MPIS)
@pytest.mark.parametrize("variable", ["MPICC", "MPICXX", "MPIFC"])
def test_any_wrapper_chooses_the_library_and_its_launcher(find, flavor, variable):
    wrapper = {"MPICC": "mpicc", "MPICXX": "mpicxx", "MPIFC": "mpifort"}[variable]
    found = find("mpi", {variable: f"{wrapper}.{flavor}"})
    assert (found.mpi.flavor, found.mpi.launcher) == (flavor, (f"/usr/bin/mpiexec.{flavor}",))
    assert found.usage == find("mpi", {"MPICC": f"mpicc.{flavor}"}).usage


@pytest.mark.parametrize("flavor", MPIS)
def test_mpi_serves_every_language_without_its_own_build_flags(find, build, flavor):
    found = find("mpi", {"MPICC": f"mpicc.{flavor}"})
    assert "cxx" not in needed(build(found, MPI_MAIN))
    build(found, MPI_MAIN, "cxx", ["-Wall", "-Wextra", "-Werror"])
    build(found, "use mpi\nlogical f\ncall MPI_Initialized(f, i)\nend\n", "fortran")
    assert not any(word in str(found.usage) for word in ["-O2", "-flto", "relro", "prefix-map"])


def test_a_launcher_of_no_library_is_taken_if_the_librarys_own_is_missing(find, tmp_path):
    folder = tmp_path / "mpi/bin"
    folder.mkdir(parents=True)
    (tmp_path / "mpi/include").mkdir()
    (tmp_path / "mpi/include/mpi.h").write_text('#define I_MPI_VERSION "2021.9"\n')
    scripts = {"mpicc": f"gcc -I{tmp_path}/mpi/include -lmpi", "mpirun": "mpiexec version 1.8.0"}
    for name, text in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\necho {text}\n")
        (folder / name).chmod(0o755)
    assert find("mpi", {"MPICC": f"{folder}/mpicc"}).mpi.launcher == (f"{folder}/mpirun",)


def test_launcher_follows_the_wrapper_when_the_plain_names_disagree(find, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "mpicc").symlink_to(tool("/usr/bin/mpicc.mpich"))
    (folder / "mpiexec").symlink_to("/usr/bin/mpiexec.openmpi")
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    assert find("mpi", env).mpi.launcher == ("/usr/bin/mpiexec.mpich",)
    (folder / "mpicc").unlink()
    (folder / "mpicc").symlink_to("/usr/bin/mpicc.openmpi")
    assert find("mpi", env).mpi.launcher == ("/usr/bin/mpiexec.openmpi",)


@pytest.mark.parametrize(("variable", "real"), [("CC", "gcc"), ("CXX", "clang++")])
def test_mpi_built_into_the_compiler_wins_over_the_path(find, tmp_path, variable, real):
    flags = subprocess.check_output(["pkg-config", "--cflags", "mpich"], text=True).strip()
    compiler = write(tmp_path / "cray", f'#!/bin/sh\nexec {real} {flags} "$@" -lmpich\n', True)
    found = find("mpi", {variable: str(compiler)})
    assert "built into" in found.origin
    assert find("mpi", {variable: str(compiler), f"MPI{variable}": str(compiler)}) == found
    assert found.usage.link == ("-lmpich",)  # For a link that hipcc runs.
    assert (found.mpi.flavor, found.mpi.launcher) == ("mpich", ("/usr/bin/mpiexec.mpich",))


def test_open_mpis_own_variables_reach_the_flags(find):
    env = {"MPICC": "mpicc.openmpi"}
    assert "TRACED" not in find("mpi", env).usage.defines
    env |= {"OMPI_CFLAGS": "-DTRACED", "OMPI_LDFLAGS": "-Wl,-rpath -Wl,/a -Xlinker -rpath -Wl,/b"}
    usage = find("mpi", env).usage
    assert "TRACED" in usage.defines
    assert {"-Wl,-rpath,/a", "-Wl,-rpath,/b"} <= set(usage.link)


def test_explicit_mpi_choices(find):
    launcher = find("mpi", {"MPICC": "mpicc.mpich", "MPIEXEC": "mpirun.openmpi -q"}).mpi.launcher
    assert launcher == ("/usr/bin/mpirun.openmpi", "-q")
    chosen = find("mpi", {"MPICC": "mpicc.openmpi"}, location="/usr/bin/mpicc.mpich")
    assert chosen.mpi.flavor == "mpich"
    assert find("mpi", {"MPICC": "ccache mpicc.mpich -cc=gcc"}).mpi.flavor == "mpich"
    assert "not an MPI compiler wrapper" in find("mpi", {"MPICC": "cc"}).reason
    assert "MPICC names mpicc.none" in find("mpi", {"MPICC": "mpicc.none"}).reason
    mixed = find("mpi", {"MPICC": "mpicc.mpich", "MPICXX": "mpicxx.openmpi"})
    assert mixed.reason == "MPICC and MPICXX name different MPI libraries"
    assert "version >=99 of the MPI standard" in find("mpi", version=">=99").reason


@pytest.mark.parametrize("libs", ["-la -lb -la", "-Wl,--start-group -la -lb -Wl,--end-group -la"])
def test_pkg_config_keeps_order_and_repeats(find, build, tmp_path, libs):
    library(tmp_path / "lib/liba.a", "int b(); int a() { return b(); }", "int c() { return 0; }")
    library(tmp_path / "lib/libb.a", "int c(); int b() { return c(); }")
    pc_file(tmp_path, "inner", fields="Libs: -L${prefix}/lib " + libs)
    pc_file(tmp_path, "outer", fields="Requires: inner >= 1")
    found = find("outer", hints=[tmp_path])
    assert found.usage.link == (f"-L{tmp_path}/lib", *libs.split())
    build(found, "int a(); int main() { return a(); }")


def test_shared_library_in_an_awkward_prefix_is_found_at_run_time(find, build, tmp_path):
    prefix = tmp_path / "my präfix"
    library(prefix / "lib/libx.so", "int x() { return 0; }")
    write(prefix / "include/x.h", "int x();")
    fields = 'Cflags: -I${prefix}/include -DS=\\"a\\ b\\"\nLibs: -L${prefix}/lib -lx'
    pc_file(prefix, "x", fields=fields)
    code = "#include <x.h>\nint main() { return x(); }"
    found = find("X", {"X_ROOT": str(prefix), "LIBRARY_PATH": str(prefix / "lib")})
    assert (found.prefix, found.usage.defines) == (str(prefix), ('S="a b"',))
    build(found, code)
    build(find("x", hints=[prefix], headers=["x.h"], libs=["x", "m"]), code)


def test_static_library_brings_its_private_libraries(find, tmp_path):
    library(tmp_path / "lib/libx.a", "int x;")
    private = "Libs.private: -lm\nCflags.private: -DX_STATIC"
    pc_file(tmp_path, "x", fields="Libs: -L${prefix}/lib -lx\n" + private)
    usage = find("x", hints=[tmp_path]).usage
    assert (usage.link[-2:], usage.defines) == (("-lx", "-lm"), ("X_STATIC",))


def test_library_with_no_description_is_a_miss_that_shows_how_to_declare_it(find, tmp_path):
    library(tmp_path / "lib/libbare.so", "int x;")
    write(tmp_path / "include/bare.h", "")
    advice = find("bare", hints=[tmp_path]).help
    assert advice.endswith('write `headers = ["bare.h"], libs = ["bare"]`')
    pc_file(tmp_path, "bare")
    assert "libs" not in find("bare", hints=[tmp_path], version=">=2").help


def test_miss_lists_places_and_is_redone_after_an_install(find, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    stale = pc_file(old, "thing", "1.2")
    env = {"CMAKE_PREFIX_PATH": f"{old}:{new}"}
    missing = find("thing", env, version=">=2")
    assert missing.reason == "the package thing >=2 was not found"
    assert f"{stale}: version 1.2 is not >=2" in missing.tried
    assert f"thingConfig.cmake: not in {old}, {new}" in missing.tried
    pc_file(new, "thing", "2.1")
    assert find("thing", env, version=">=2").version == "2.1"
    pc_file(new, "thing", "2.2")
    assert find("thing", env, version=">=2").version == "2.2"


def test_location_is_the_only_place_tried(find, tmp_path):
    assert isinstance(find("hwloc", location=str(tmp_path)), Missing)
    assert 'package_name = "eigen3"' in find("eigen").help


def test_unchanged_package_runs_no_program(find, tmp_path):
    script = f'#!/bin/sh\necho >> "{tmp_path}/calls"\nexec pkg-config "$@"\n'
    env = {"PKG_CONFIG": str(write(tmp_path / "tools/counted", script, True))}
    first = find("hwloc", env)
    (tmp_path / "calls").unlink()
    assert find("hwloc", env) == first
    assert not (tmp_path / "calls").exists()


CONFIG = """
set(Hwloc_VERSION 9.1)
set(Hwloc_DEVICES Serial OpenMP)
add_library(Hwloc::base INTERFACE IMPORTED)
set_target_properties(Hwloc::base PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/../../../include"
  INTERFACE_COMPILE_DEFINITIONS "TEXT=\\"a b\\";$<$<COMPILE_LANGUAGE:Fortran>:IN_FORTRAN>"
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>"
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_LINK_LIBRARIES m)
add_library(Hwloc::extra INTERFACE IMPORTED)
set_target_properties(Hwloc::extra PROPERTIES INTERFACE_COMPILE_DEFINITIONS EXTRA)
"""


@pytest.mark.parametrize("newest", [False, True])
def test_cmake_package_in_a_root_beats_the_systems_pc_file(find, tmp_path, newest):
    prefix = tmp_path / "a $prefix"
    (prefix / "include").mkdir(parents=True)
    config = write(prefix / "lib/cmake/Hwloc/HwlocConfig.cmake", CONFIG)
    env = {"hwloc_ROOT": str(prefix), "CMAKE": tool("cmake" if newest else "/usr/bin/cmake")}
    found = find("hwloc", env, components=["base"])
    assert (found.version, found.prefix) == ("9.1", str(prefix))
    assert found.features == {"devices": ("Serial", "OpenMP")}
    usage = found.usage
    assert (usage.includes, usage.defines) == ((f"{prefix}/include",), ('TEXT="a b"',))
    assert usage.language_flags == {"cxx": ("-fno-rtti",), "fortran": ("-DIN_FORTRAN",)}
    assert (usage.c_std, usage.cxx_std, usage.link) == (None, 17, ("-lm",))
    write(config, 'set(Hwloc_FOUND FALSE)\nset(Hwloc_NOT_FOUND_MESSAGE "no luck")')
    assert f"{config}: no luck" in find("hwloc", env, components=["base"]).tried


@pytest.mark.parametrize("folder", ["CMake", "odd-1.0/cmake/Odd"])
def test_cmake_package_in_the_rarer_places_of_find_package(find, tmp_path, folder):
    write(tmp_path / "prefix" / folder / "OddConfig.cmake", "set(Odd_LIBRARIES m)")
    assert find("Odd", {"Odd_ROOT": str(tmp_path / "prefix")}).usage.link == ("-lm",)


FORTRAN_PACKAGE = """
set(here "${CMAKE_CURRENT_LIST_DIR}")
add_library(Odd::Odd STATIC IMPORTED)
set_target_properties(Odd::Odd PROPERTIES
  IMPORTED_CONFIGURATIONS RELWITHDEBINFO
  IMPORTED_LOCATION_RELWITHDEBINFO "${here}/libodd.a"
  IMPORTED_LINK_INTERFACE_LANGUAGES_RELWITHDEBINFO Fortran
  INTERFACE_PRECOMPILE_HEADERS <stdio.h>)
"""


@pytest.mark.parametrize("cmake", ["/usr/bin/cmake", "cmake"])
def test_cmake_package_of_any_configuration_gives_its_runtime_and_no_more(
    find, build, tmp_path, cmake
):
    write(tmp_path / "odd/OddConfig.cmake", FORTRAN_PACKAGE)
    write(tmp_path / "odd/odd.f90", "subroutine odd() bind(c)\nprint *, 1\nend\n")
    steps = "gfortran -c odd.f90 && ar qcs libodd.a odd.o"
    subprocess.run(steps, shell=True, cwd=tmp_path / "odd", check=True)
    env = {"Odd_ROOT": str(tmp_path / "odd"), "CMAKE": tool(cmake), "CMAKE_COLOR_DIAGNOSTICS": "ON"}
    found = find("Odd", env)
    assert (found.usage.flags, found.usage.language_flags) == ((), {})
    build(found, "void odd(void);\nint main(void) { odd(); }")


def test_cmake_object_library_is_linked(find, build, tmp_path):
    source = write(tmp_path / "odd/odd.c", "int odd(void) { return 0; }")
    subprocess.run(["cc", "-c", source], cwd=source.parent, check=True)
    target = "add_library(Odd::Odd OBJECT IMPORTED)\nset_property(TARGET Odd::Odd PROPERTY"
    write(tmp_path / "odd/OddConfig.cmake", f'{target} IMPORTED_OBJECTS "{source.parent}/odd.o")')
    found = find("Odd", {"Odd_ROOT": str(source.parent)})
    build(found, "int odd(void);\nint main(void) { return odd(); }")


def test_cmake_package_with_old_variables_and_a_dependency_in_an_upper_case_root(find, tmp_path):
    write(tmp_path / "even/EvenConfig.cmake", 'set(Odd_DEFINITIONS "-DA -DB=1")')
    write(tmp_path / "odd/OddConfig.cmake", "find_package(Even REQUIRED)")
    env = {"Odd_ROOT": str(tmp_path / "odd"), "CMAKE": tool("cmake"), "CLICOLOR_FORCE": "1"}
    assert "\x1b" not in "".join(find("Odd", env).tried)
    found = find("Odd", env | {"EVEN_ROOT": str(tmp_path / "even")})
    assert found.usage.defines == ("A", "B=1")


def test_newest_cps_file_among_versioned_folders(find, tmp_path):
    for version in ("1.9", "1.10"):
        folder = f"lib/cps/odd/{version}"
        document = {"cps_version": "0.13", "name": "odd", "version": version}
        document["cps_path"] = f"@prefix@/{folder}"
        document["components"] = {"odd": {"type": "interface"}}
        write(tmp_path / "prefix" / folder / "odd.cps", json.dumps(document))
    env = {"odd_ROOT": str(tmp_path / "prefix"), "CMAKE": tool("cmake")}
    assert find("odd", env).version == "1.10"


def test_component_in_another_namespace_is_linked_alone(find):
    link = find("CUDAToolkit", components=["cudart"]).usage.link
    assert link[0].endswith("/libcudart.so")
    assert "libcudart_static" not in str(link)


def test_package_in_the_system_does_not_run_cmake(find, tmp_path):
    cmake = write(tmp_path / "cmake", f'#!/bin/sh\necho >> "{tmp_path}/calls"\n', True)
    assert find("hwloc", {"CMAKE": str(cmake)}).origin.startswith("pkg-config")
    assert not (tmp_path / "calls").exists()


def test_cmake_package_without_cmake_says_so(find, tmp_path):
    (tmp_path / "pkg-config").symlink_to(shutil.which("pkg-config"))
    assert "it takes cmake to read it" in str(find("Kokkos", {"PATH": str(tmp_path)}).tried)


def test_find_module_with_components(find, build):
    found = find("HDF5", components=["C", "HL"])
    assert found.origin == "CMake: FindHDF5.cmake"
    assert found.features == {"options": ("parallel",)}
    assert "libhdf5_hl" in found.usage.link[0]


def test_gtest_and_its_components(find, build):
    code = "#include <gtest/gtest.h>\nTEST(a, b) {}"
    build(find("gtest", components=["main"]), code, "cxx")
    with pytest.raises(RecipeError, match="did you mean `main`"):
        find("gtest", components=["mian"])


def test_catch2_with_its_main(find, build):
    code = '#include <catch2/catch_test_macros.hpp>\nTEST_CASE("a") { CHECK(1); }'
    build(find("catch2", {"Catch2_ROOT": str(CONDA)}, components=["main"]), code, "cxx")


def test_lapack_brings_blas(find, build):
    code = "void dgesv_(), dgemm_(); int main(int n, char **v) { if (n > 1) dgesv_(), dgemm_(); }"
    build(find("lapack"), code)


def test_blas_without_a_description_is_found_by_its_library(find, tmp_path):
    library(tmp_path / "lib/libopenblas.so", "void dgemm_() {}")
    assert "-lopenblas" in find("blas", {"BLAS_ROOT": str(tmp_path)}).usage.link


def test_find_module_in_the_prefix_path_beats_the_systems_pc_file(find, tmp_path):
    write(tmp_path / "own/include/zlib.h", '#define ZLIB_VERSION "9.8.7"')
    library(tmp_path / "own/lib/libz.so", "int z;")
    found = find("zlib", {"CMAKE_PREFIX_PATH": str(tmp_path / "own")})
    assert (found.origin, found.version) == ("CMake: FindZLIB.cmake", "9.8.7")


@pytest.mark.parametrize("text", ["{", "[]", '{"x_recipe_format": 1}', '{"x_recipe_format": 99}'])
def test_unreadable_export_is_a_miss_that_names_it(find, tmp_path, text):
    path = write(tmp_path / "lib/recipe/thing/thing.cps", text)
    assert find("thing", location=str(tmp_path)).tried[0].startswith(f"{path}: it ")


def test_export_in_the_systems_folders_leaves_the_cxx_headers_in_order(find, build, tmp_path):
    document = {
        "name": "Thing",
        "cps_path": "@prefix@/lib/recipe/thing",
        "default_components": ["thing"],
        "components": {"thing": {"type": "interface", "includes": ["/usr/include"]}},
        "x_recipe_format": 1,
        "x_recipe_features": {},
        "x_recipe_compilers": {},
    }
    write(tmp_path / "lib/recipe/thing/thing.cps", json.dumps(document))
    build(find("thing", location=str(tmp_path)), "#include <cstdlib>\nint main() {}", "cxx")
