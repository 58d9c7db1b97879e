"""Exports, used from a moved prefix by recipe, CMake, Meson and plain pkg-config."""

import pytest

from support import REPOSITORY, Project, needs, tool
from support.cmake import OLD_CMAKE
from support.consumers import configure, install_and_move, run, with_cmake, with_pkg_config

CONSUMER = REPOSITORY / "recipes/consumer"
SOURCES = [CONSUMER / "main.cpp", CONSUMER / "kernels.cpp"]


def installed_portable(folder, linkage, *arguments):
    project = Project(folder / "portable").copy_example("portable")
    text = (project.root / "build.recipe").read_text()
    shared = f'library core {{\n  linkage = "{linkage}"\n  version = project.version'
    project.write("build.recipe", text.replace("library core {", shared, linkage == "shared"))
    return install_and_move(project, *arguments)


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    return installed_portable(tmp_path_factory.mktemp("static"), "static", "-D", "cuda=off")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return installed_portable(tmp_path_factory.mktemp("shared"), "shared", "-D", "cuda=off")


@pytest.fixture(params=["static", "shared"])
def portable(request):
    needs("c++")
    return request.getfixturevalue(request.param)


def test_recipe_user(project, portable):
    project.copy_example("consumer").run("test", env={"CMAKE_PREFIX_PATH": str(portable)})
    assert "backend = openmp" in project.output_of("app")


@pytest.mark.parametrize("newest", [False, True])
def test_cmake_user(project, portable, newest):
    find = "find_package(Portable 3.4 REQUIRED COMPONENTS OpenMP)\nportable_check(DEVICES OPENMP)"
    find = f"set(CMAKE_BUILD_TYPE Debug)\nset(CMAKE_MAP_IMPORTED_CONFIG_DEBUG Release)\n{find}"
    cmake = tool("cmake") if newest else OLD_CMAKE
    output = with_cmake(project, portable, find, "Portable::core", SOURCES, cmake=cmake)
    assert "-std=c++17" in output
    assert "sum = 4950" in output


def test_pkg_config_user(project, portable):
    assert "sum = 4950" in with_pkg_config(
        project, portable, "portable", "c++", SOURCES, "--static"
    )


def test_cmake_reads_the_cps_file_too(project, tmp_path):
    library = Project(tmp_path / "wave")
    library.recipe("""
        device openmp
        library wave { sources = ["wave.c"], uses = [openmp], libs = ["m"] }
        export Wave { targets = [wave] }
    """)
    code = "double wave(double x) { return cos(x) * !!omp_get_max_threads(); }"
    library.write("wave.c", f"#include <math.h>\n#include <omp.h>\n{code}")
    prefix = install_and_move(library)
    main = project.write("main.c", "double wave(double);\nint main(void) { return wave(0) != 1; }")
    find = f'set(Wave_DIR "{prefix}/lib/recipe/wave")\nfind_package(Wave REQUIRED)'
    find = f"cmake_policy(VERSION 4.3)\n{find}"
    built = with_cmake(project, "", find, "Wave::wave", [main], cmake=tool("cmake"), languages="C")
    assert built.index("libwave.a") < built.index("-lm ")


def test_meson_user(project, portable):
    project.copy_example("consumer")
    project.write(
        "meson.build",
        """
        project('user', 'cpp')
        portable = dependency('portable', version: '>=3.4')
        assert(portable.get_variable('devices') == 'serial openmp')
        executable('app', 'main.cpp', 'kernels.cpp', dependencies: portable)
        """,
    )
    env = {"PKG_CONFIG_PATH": portable / "lib/pkgconfig"}
    run(tool("meson"), "setup", project.build, project.root, env=env)
    run(tool("ninja"), "-C", project.build)
    assert "sum = 4950" in run(project.build / "app")


def test_no_installed_text_names_the_build_or_the_first_prefix(static):
    texts = [path for path in static.rglob("*") if path.is_file() and path.suffix != ".a"]
    assert {path.suffix for path in texts} >= {".cmake", ".cps", ".pc"}
    assert [path for path in texts if str(static.parent) in path.read_text()] == []


def test_recipe_user_sees_features_and_is_refused_what_is_lacking(project, static):
    project.env = {"Portable_ROOT": str(static)}
    project.recipe("""
        package portable
        print("{portable.version} {portable.compiler.cxx.id} {join(portable.features.tpls, '')}")
        let threaded = provides(portable, { devices = ["OPENMP"] })
        print("{threaded} {provides(portable, { devices = ['Cuda'] })}")
    """)
    done = project.run("generate")
    assert "3.4.0 gcc hwloc\ntrue false\n" in done.stdout
    for setting, message in {
        'features = { devices = ["Cuda"] }': "lacks devices: Cuda; it has devices: serial, openmp",
        'components = ["cuda"]': "has no component `cuda`, only core, serial, openmp",
        'version = ">=4"': "version 3.4.0 is not >=4",
    }.items():
        project.recipe(f"package portable {{ {setting} }}\nlibrary a {{ uses = [portable] }}")
        assert message in project.run("generate", status=2).stderr


def test_cmake_user_sees_features_and_is_refused_what_is_lacking(project, static):
    text = """
        foreach(version 3 3.4.0 3.5 2 2...4)
          find_package(Portable ${version} QUIET)
          string(APPEND found ${Portable_FOUND})
        endforeach()
        portable_check(DEVICES Serial TPLS HWLOC RETURN_VALUE yes)
        portable_check(DEVICES serial OPTIONS tuning RETURN_VALUE no)
        message("${found} ${yes} ${no} ${Portable_DEVICES} ${Portable_CXX_COMPILER_ID}")
    """
    assert "11001 TRUE FALSE serial;openmp GNU" in configure(project, static, text)
    text = "find_package(Portable)\nportable_check(DEVICES Cuda)"
    assert "lacks Cuda; its DEVICES are: serial, openmp" in configure(
        project, static, text, status=1
    )
    text = "find_package(Portable REQUIRED COMPONENTS Cuda)"
    assert "lacks Cuda; it has: core, serial, openmp" in configure(project, static, text, status=1)


def test_cuda_build_serves_its_users_or_tells_them_why_not(project, tmp_path):
    prefix = installed_portable(tmp_path, "static", "-D", "cuda=on")
    project.copy_example("consumer").run("build", env={"CMAKE_PREFIX_PATH": str(prefix)})
    assert "sum = 4950" in project.output_of("app")
    assert '"devices":["cuda"]' in (project.build / "tests.json").read_text()
    find = "find_package(Portable REQUIRED COMPONENTS Cuda)\nportable_check(ARCH SM_80)"
    assert "sum = 4950" in with_cmake(project, prefix, find, "Portable::core", SOURCES)
    # nvcc refuses a host compiler that is newer than it knows.
    other = Project(tmp_path / "other")
    future = other.write("c++", '#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=99 -w "$@"\n')
    future.chmod(0o755)
    said = configure(other, prefix, find, f"-DCMAKE_CXX_COMPILER={future}", status=1)
    assert "Portable was built for CUDA, but" in said
    assert "unsupported GNU version" in said


def test_mixed_languages_mpi_and_awkward_text_reach_a_c_user(project, tmp_path):
    library = Project(tmp_path / "solver")
    library.recipe(r"""
        project solver { version = "1.0" }
        package mpi
        configure settings { input = "settings.h.in", values = { N = 40 } }
        library inner { sources = ["inner.f90"], uses = [mpi] }
        library loose { sources = ["loose.cpp"], linkage = "object" }
        library solver {
          sources = ["solver.c"]
          uses = [inner, loose]
          public {
            includes = ["include"]
            uses = [mpi, settings]
            defines = ['TEXT="a b;c>@x@"', 'QUOTED(x)=#x";"']
            flags = ["-include", "stdio.h", "-include", "string.h"]
          }
        }
        export Solver { targets = [solver], cmake_files = ["helpers.cmake"] }
    """)
    library.write("settings.h.in", "#define N @N@\n")
    library.write("helpers.cmake", "set(HELPED yes)")
    library.write("include/solver.h", '#include <mpi.h>\n#include "settings.h"\nint solve(void);')
    library.write(
        "inner.f90",
        """
        module inner
        contains
          integer function one() bind(c)
            character(8) :: text = "1"
            logical :: started
            call MPI_Initialized(started, one)
            read (text, *) one
          end function
        end module
        """,
    )
    library.write(
        "loose.cpp", 'extern "C" int two() { try { throw 2; } catch (int n) { return n; } }'
    )
    library.write(
        "solver.c", "int one(void), two(void);\nint solve(void) { return one() * two(); }"
    )
    prefix = install_and_move(library, "--libdir", "lib64", env={"MPICC": "mpicc.mpich"})
    assert (prefix / "include/inner.mod").exists()

    main = project.write(
        "main.c",
        """
        #include <solver.h>
        int main(void) {
          int started;
          MPI_Initialized(&started);
          printf("%d %s %d", N + solve(), TEXT QUOTED(q), !strlen(MPICH_VERSION));
        }
        """,
    )
    expected = "42 a b;c>@x@q; 0"
    assert with_pkg_config(project, prefix, "solver", "cc", [main]) == expected
    find = f'set(Solver_DIR "{prefix}/lib64/cmake/Solver")\nfind_package(Solver REQUIRED)'
    helped = f"{find}\nmessage(${{HELPED}})"
    output = with_cmake(project, prefix, helped, "Solver::solver", [main], languages="C")
    assert output.endswith(expected)
    project.env = {"CMAKE_PREFIX_PATH": str(prefix)}
    project.recipe('package solver\nexecutable app { sources = ["main.c"], uses = [solver] }')
    project.run("build")
    assert project.output_of("app") == expected

    refused = project.run("build", env={"MPICC": "mpicc.openmpi"}, status=2).stderr
    assert "was built with mpich, and can't be used with Open MPI" in refused
    other, choice = Project(tmp_path / "other"), "-DMPI_C_COMPILER=mpicc.openmpi"
    said = configure(other, prefix, find, choice, languages="C", status=1)
    assert "Solver was built with MPICH" in said
    wrapped, choice = Project(tmp_path / "wrapped"), "-DCMAKE_C_COMPILER=mpicc.openmpi"
    said = configure(wrapped, prefix, find, choice, languages="C", status=1)
    assert "Solver was built with MPICH" in said


@pytest.mark.parametrize("newest", [False, True])
@pytest.mark.parametrize("bracket", ["[;", "]"])
def test_brackets_and_backslashes_stay_text_for_cmake(project, tmp_path, bracket, newest):
    library = Project(tmp_path / "text")
    library.write("text.c", "int unused;")
    library.recipe(rf"""
        project text {{ version = "1.0" }}
        library base {{ public {{ defines = ['BASE="b"'], flags = ['-DFLAG="f"'], libs = ["m"] }} }}
        library text {{
          sources = ["text.c"]
          public {{
            defines = ['DEFINE="{bracket}"', 'UNUSED=\', 'NEXT=","']
            c_flags = ['-DOPTION="{bracket * 2}"']
            link_flags = ['-Wl,-rpath,/nowhere/{bracket[0]}']
            uses = [base]
          }}
        }}
        export Text {{ targets = [text] }}
    """)
    prefix = install_and_move(library)
    main = project.write(
        "main.c",
        """
        #include <math.h>
        #include <stdio.h>
        int main(int n, char** v) { printf("%s%.0f", DEFINE NEXT OPTION BASE FLAG, cbrt(n)); }
        """,
    )
    cmake = tool("cmake") if newest else OLD_CMAKE
    find = "find_package(Text REQUIRED)"
    output = with_cmake(project, prefix, find, "Text::text", [main], languages="C", cmake=cmake)
    assert output.endswith(f" {bracket},{bracket * 2}bf1")


def test_export_that_needs_another_in_its_prefix(project, tmp_path):
    first = tmp_path / "first"
    base, top = Project(tmp_path / "base"), Project(tmp_path / "top")
    base.recipe("""
        project base { version = "2.1" }
        library base { sources = ["base.c"], linkage = "shared" }
        export Base { targets = [base] }
    """)
    base.write("base.c", "int base(void) { return 0; }")
    base.run("install", "--prefix", first)
    top.recipe("""
        package base
        library top { sources = ["top.c"], uses = [base] }
        executable tool { sources = ["main.c"], uses = [top] }
        export Top { targets = [top, tool] }
    """)
    top.write("top.c", "int base(void);\nint top(void) { return base(); }")
    code = '#include <stdio.h>\nint top(void);\nint main(void) { printf("got %d", top()); }'
    top.write("main.c", code)
    prefix = install_and_move(top, env={"CMAKE_PREFIX_PATH": str(first)})
    assert run(prefix / "bin/tool") == "got 0"
    main = project.write("main.c", code)
    assert with_pkg_config(project, prefix, "top", "cc", [main]) == "got 0"
    project.write("old/BaseConfig.cmake", 'message(FATAL_ERROR "not the one of the build")')
    find = f'set(Base_ROOT "{project.root}/old")\nfind_package(Top REQUIRED)'
    assert with_cmake(project, prefix, find, "Top::top", [main], languages="C").endswith("got 0")
    project.recipe('package top\nexecutable app { sources = ["main.c"], uses = [top] }')
    project.run("build", "-D", "top=" + str(prefix))
    assert project.output_of("app") == "got 0"


def test_relocatable_device_code_in_an_archive_is_linked_by_its_user(project, tmp_path):
    library = Project(tmp_path / "kernels")
    library.recipe("""
        device cuda { arch = ["sm_80"] }
        library kernels { sources = ["kernels.cu"], separable = true }
        export Kernels { targets = [kernels] }
    """)
    library.write("kernels.cu", "__global__ void kernel() {}\nint answer() { return 0; }")
    prefix = install_and_move(library)
    project.write("main.cpp", "int answer();\nint main() { return answer(); }")
    project.recipe('package kernels\nexecutable app { sources = ["main.cpp"], uses = [kernels] }')
    project.run("build", env={"Kernels_ROOT": str(prefix)})
    assert project.output_of("app") == ""
    find = "set(CMAKE_CUDA_ARCHITECTURES 80)\nfind_package(Kernels REQUIRED)"
    with_cmake(project, prefix, find, "Kernels::kernels", ["main.cpp"], languages="CXX CUDA")


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    library = Project(tmp_path_factory.mktemp("hybrid") / "hybrid")
    library.recipe("""
        package mpi
        package threads
        device openmp
        library hybrid {
          sources = ["hybrid.c"]
          public {
            uses = [mpi, threads, openmp]
            flags = ["-Werror=vla", "-Wp,-DA=1,-DB=2"]
            defines = ['TEXT(x)=#x","']
          }
        }
        library modern { public { cxx_std = 23 } }
        export Hybrid { targets = [hybrid, modern] }
    """)
    body = "int started; return MPI_Initialized(&started) + !omp_get_max_threads();"
    library.write("hybrid.c", f"#include <mpi.h>\n#include <omp.h>\nint hybrid(void) {{ {body} }}")
    return install_and_move(library)


@pytest.mark.parametrize(("languages", "cmake"), [("CXX CUDA", OLD_CMAKE), ("CUDA", "cmake")])
def test_cmake_users_cuda_source_gets_mpi_openmp_and_host_flags(project, hybrid, languages, cmake):
    project.write(
        "main.cu",
        """
        #include <mpi.h>
        static_assert(_OPENMP && A + B == 3 && sizeof TEXT(a) == 3);
        extern "C" int hybrid();
        int main() { return hybrid(); }
        """,
    )
    find = "find_package(Hybrid REQUIRED)"
    if "CXX" in languages:  # nvcc's lack of C++23 is nothing to a target without CUDA sources.
        project.write("other.cpp", "static_assert(__cplusplus > 202002);")
        find += "\nadd_library(other other.cpp)\ntarget_link_libraries(other Hybrid::modern)"
    keywords = {"languages": languages, "cmake": tool(cmake)}
    with_cmake(project, hybrid, find, "Hybrid::hybrid", ["main.cu"], **keywords)


def test_cmake_user_with_fortran_alone(project, hybrid):
    interface = "interface\ninteger function hybrid() bind(c)\nend\nend interface"
    project.write("main.f90", f"use mpi\n{interface}\nif (hybrid() /= 0) stop 1\nend\n")
    find = "find_package(Hybrid REQUIRED)"
    with_cmake(project, hybrid, find, "Hybrid::hybrid", ["main.f90"], languages="Fortran")


def test_files_that_public_flags_name_are_the_installed_ones(project, tmp_path):
    project.write("include/first.h", "#include <stdio.h>\n")
    project.write(
        "reg.c", '#include <stdio.h>\n__attribute__((constructor)) void f() { puts("in"); }'
    )
    project.write("l.c", "int l;")
    project.recipe("""
        library registered { sources = ["reg.c"] }
        library l {
          sources = ["l.c"]
          public {
            includes = ["include"]
            flags = ["-include", path("include/first.h")]
            link_flags = ["-Wl,--whole-archive", registered, "-Wl,--no-whole-archive"]
            defines = ["DATA={path('data')}"]
          }
        }
        export L { targets = [l] }
    """)
    said = project.run("generate").stderr
    assert said.count("warning") == 1
    assert "build.recipe:9:15: warning: the export `L` would name data, which isn't" in said
    prefix = install_and_move(project)
    user = Project(tmp_path / "user")
    main = [user.write("main.cpp", 'int main() { puts("main"); }')]
    assert with_cmake(user, prefix, "find_package(L REQUIRED)", "L::l", main).endswith("in main")
    assert with_pkg_config(user, prefix, "l", "c++", main) == "in main"
    user.recipe('package L executable app { sources = ["main.cpp"], uses = [L] }')
    user.run("build", env={"L_ROOT": str(prefix)})
    assert user.output_of("app").split() == ["in", "main"]
