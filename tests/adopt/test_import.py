"""`recipe import`: what it writes must build, pass its tests and read well."""

import os
import shutil
import subprocess

import pytest

from support import MAIN, tool
from support.cmake import OLD_CMAKE, CMakeProject


@pytest.fixture
def cmake(tmp_path):
    project = CMakeProject(tmp_path / "a project")
    project.write("main.c", MAIN)
    return project


def statuses(project, *arguments):
    return {name: result["status"] for name, result in project.results(*arguments).items()}


@pytest.mark.parametrize(("newest", "generator"), [(False, "Unix Makefiles"), (True, "Ninja")])
def test_libraries_of_every_type(cmake, newest, generator):
    cmake.cmake = tool("cmake") if newest else OLD_CMAKE
    cmake.write("core/include/core.h", "int core(void);")
    cmake.write("api/api.h", "#define API 2")
    cmake.write("core/hidden/hidden.h", "#define HIDDEN 1")
    cmake.write("core/part.c", "int part(void) { return 4; }")
    cmake.write("core/odd.c", "#include <math.h>\ndouble odd(double x) { return cbrt(x) + ODD; }")
    cmake.write(
        "core/core.c",
        '#include "hidden.h"\nint part(void);\nint core(void) { return part() + HIDDEN; }',
    )
    cmake.write(
        "app.c",
        "#include <core.h>\n#include <api.h>\nint main(void) { return core() != API + LEVEL; }",
    )
    cmake.write("core/CMakeLists.txt", """
        add_library(part OBJECT part.c)
        set_target_properties(part PROPERTIES POSITION_INDEPENDENT_CODE ON)
        add_library(archive STATIC $<TARGET_OBJECTS:part>)
        add_library(core SHARED core.c odd.c $<TARGET_OBJECTS:part>)
        add_library(demo::core ALIAS core)
        set_target_properties(core PROPERTIES VERSION 1.2.3 SOVERSION 1 OUTPUT_NAME heart)
        set_source_files_properties(odd.c PROPERTIES COMPILE_DEFINITIONS ODD=1 COMPILE_OPTIONS -w)
        target_include_directories(core PRIVATE hidden
          PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
        target_compile_definitions(core PUBLIC LEVEL=3 $<$<CONFIG:Debug>:NEVER>)
        target_link_libraries(core PUBLIC api PRIVATE m)
        install(TARGETS core archive api EXPORT all)
        install(EXPORT all DESTINATION lib/cmake/Demo NAMESPACE Demo::)
        install(DIRECTORY include/ DESTINATION include FILES_MATCHING PATTERN *.h)
    """)  # fmt: skip
    text = """
        set(CMAKE_C_STANDARD 11)
        set(CMAKE_C_EXTENSIONS OFF)
        add_compile_options(-Wall)
        add_library(api INTERFACE)
        target_include_directories(api INTERFACE $<BUILD_INTERFACE:${CMAKE_SOURCE_DIR}/api>)
        add_subdirectory(core)
        add_executable(app app.c)
        target_link_libraries(app demo::core)
        add_test(NAME runs COMMAND app)
        install(TARGETS app)
    """
    recipe = cmake.configure(text, "-DCMAKE_BUILD_TYPE=Release", generator=generator).imported()
    assert 'defaults target { c_std = 11 flags = ["-Wall"] }' in recipe
    assert 'executable app { sources = ["app.c"] uses = [core] install = true test runs }' in recipe
    assert 'public { includes = ["include"], defines = ["LEVEL=3"], uses = [api] }' in recipe
    assert 'source "odd.c" { defines = ["ODD=1"], c_flags = ["-w"] }' in recipe
    assert not any(word in recipe for word in ("NDEBUG", "-O3", "NEVER", "EXPORTS", "Not imported"))
    assert statuses(cmake) == {"runs": "passed"}
    cmake.run("install", "--prefix", "prefix")
    for name in ("bin/app", "lib/libheart.so.1", "lib/libarchive.a", "include/core.h"):
        assert (cmake.root / "prefix" / name).exists()
    assert (cmake.root / "prefix/lib/cmake/Demo/DemoConfig.cmake").exists()


def test_a_matrix_folds_with_its_devices_and_missing_cells(cmake):
    text = """
        find_package(MPI REQUIRED)
        find_package(OpenCL REQUIRED)
        find_package(OpenMP REQUIRED)
        set(cpu CPU)
        set(omp OPENMP)
        set(ocl OPENCL)
        foreach(a cpu omp ocl)
          foreach(b cpu omp ocl)
            if(NOT ${a}2${b} STREQUAL omp2ocl)
              add_executable(${a}2${b} main.c)
              target_compile_definitions(${a}2${b} PRIVATE HALO_SEND_${${a}} HALO_RECV_${${b}})
              target_link_libraries(${a}2${b} ${MPI_C_LIBRARIES})
              if(${a}${b} MATCHES omp)
                target_link_libraries(${a}2${b} OpenMP::OpenMP_C)
              endif()
              if(${a}${b} MATCHES ocl)
                target_link_libraries(${a}2${b} ${OpenCL_LIBRARIES})
                target_compile_options(${a}2${b} PRIVATE -w)
              endif()
              foreach(n 1 2)
                add_test(NAME ${a}2${b}_${n} COMMAND ${MPIEXEC} -n ${n} ./${a}2${b})
              endforeach()
            endif()
          endforeach()
        endforeach()
    """
    recipe = cmake.configure(text).imported()
    assert recipe.endswith(
        "for send in devices, recv in devices if send != omp or recv != ocl { "
        'executable "{send}2{recv}" { sources = ["main.c"] '
        'defines = ["HALO_SEND_{upper(send.kind)}", "HALO_RECV_{upper(recv.kind)}"] '
        'uses += [send, recv] if ocl in [send, recv] { flags += ["-w"] } '
        'for ranks in [1, 2] { test "{self.name}_{ranks}" { procs = ranks } } } }'
    )
    listed = cmake.results("--list")
    assert len(listed) == 16
    assert listed["ocl2omp_2"]["axes"] == {"send": "ocl", "recv": "omp", "ranks": "2"}
    cmake.run("build", "ocl2omp")


def test_tests_keep_their_properties(cmake):
    cmake.write("data/in.txt", "hello")
    cmake.write("show.sh", 'cat "$1" in.txt; echo "$WHERE"')
    text = """
        add_executable(app main.c)
        foreach(algo ring two_trees)
          foreach(map 2_1 2_2 4_2 4_1)
            string(REPLACE _ ";" parts ${map})
            list(GET parts 0 n)
            list(GET parts 1 p)
            add_test(NAME sum_${algo}_${map} COMMAND mpiexec -n ${n} -ppn ${p} $<TARGET_FILE:app>)
            set_tests_properties(sum_${algo}_${map} PROPERTIES ENVIRONMENT SUM_ALGO=${algo})
          endforeach()
        endforeach()
        configure_file(data/in.txt sub/in.txt COPYONLY)
        add_test(NAME shown COMMAND sh ${CMAKE_SOURCE_DIR}/show.sh ${CMAKE_SOURCE_DIR}/data/in.txt
          WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/sub)
        set_tests_properties(shown PROPERTIES FIXTURES_REQUIRED f LABELS "io;quick" TIMEOUT 30
          ENVIRONMENT "WHERE=at ${CMAKE_SOURCE_DIR}/data;OMP_NUM_THREADS=2" RESOURCE_LOCK disk
          PASS_REGULAR_EXPRESSION "never{1};hellohelloat /.*/data")
        add_test(NAME first COMMAND cat in.txt WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/data)
        set_tests_properties(first PROPERTIES FIXTURES_SETUP f PROCESSORS 4)
    """
    recipe = cmake.configure(text).imported()
    assert (
        'for algo in ["ring", "two_trees"], ranks in [2, 4], ppn in [1, 2] { '
        'test "sum_{algo}_{ranks}_{ppn}" { procs = "{ranks}:{ppn}" env = { SUM_ALGO = algo } '
        'data = { "sub/in.txt" = "data/in.txt" } } }'
    ) in recipe
    for setting in ["threads = 2", "timeout = 30", 'locks = ["disk"]', 'after = ["first"]']:
        assert setting in recipe
    assert "first: PROCESSORS" in cmake.report
    assert "# Not imported: first: PROCESSORS" in recipe
    assert statuses(cmake, "--label", "io") == {"first": "passed", "shown": "passed"}


def test_data_that_is_copied_below_a_tests_folder(cmake):
    for name in ("inputs/a", "inputs/b", "deep/c"):
        cmake.write(name, "")
    text = """
        file(COPY inputs/a inputs/b DESTINATION inputs)
        configure_file(deep/c deep/c COPYONLY)
        add_test(NAME reads COMMAND cat inputs/a inputs/b deep/c)
    """
    assert 'data = { inputs = "inputs", "deep/c" = "deep/c" }' in cmake.configure(text).imported()
    assert statuses(cmake) == {"reads": "passed"}


def test_a_modified_variable_keeps_the_inherited_value_in_its_place(cmake):
    text = r"""
        add_test(NAME shown COMMAND sh -c [[echo "$A|$B|$C"]])
        set(changes A=path_list_append:{z} A=path_list_prepend:a B=string_append:b)
        set_tests_properties(shown PROPERTIES PASS_REGULAR_EXPRESSION "^a:1:{z}[|]2b[|]c:d"
          ENVIRONMENT_MODIFICATION "${changes};C=set:c;C=path_list_append:d")
    """
    cmake.configure(text).imported()
    cmake.env = {"A": "1", "B": "2", "C": "3"}
    assert statuses(cmake) == {"shown": "passed"}
    cmake.env["A"] = ""
    assert "a:{z}|2b|c:d" in cmake.run("test", "-v", status=1).stdout


def test_generated_and_configured_files(cmake):
    cmake.write(
        "config.h.in",
        '#cmakedefine ON_\n#cmakedefine OFF_\n#cmakedefine01 ONE\n#define V "@PROJECT_VERSION@"\n',
    )
    cmake.write("other.h.in", "#define OTHER ${OTHER}\n")
    cmake.write(
        "tool.c",
        "#include <stdio.h>\n#include <demo/config.h>\n"
        'int main(int n, char **v) { return fputs("int made = 7;", fopen(v[1], "w")) < 0; }',
    )
    cmake.write("app.c", """
        #include <demo/config.h>
        #include <other.h>
        #include <said.h>
        #include <stdio.h>
        #if defined ON_ && !defined OFF_
        extern int made;
        int main(void) { return printf("%s %d %d %d %d", V, ONE, OTHER, said, made) < 0; }
        #endif
    """)  # fmt: skip
    text = """
        set(ON_ 1)
        set(ONE 1)
        set(OTHER 5)
        include_directories(${CMAKE_BINARY_DIR})
        configure_file(config.h.in demo/config.h)
        configure_file(other.h.in other.h)
        add_executable(tool tool.c)
        add_custom_command(OUTPUT made.c COMMAND tool ${CMAKE_BINARY_DIR}/made.c DEPENDS tool)
        add_custom_command(OUTPUT said.h COMMAND echo "int said = 6;" > said.h VERBATIM)
        add_executable(app app.c made.c said.h)
        add_custom_target(tidy COMMAND true)
        add_custom_command(TARGET app POST_BUILD COMMAND true)
    """
    recipe = cmake.configure(text).imported()
    assert "PROJECT_VERSION = project.version" in recipe
    assert 'command made_c { run = [tool, "made.c"], outputs = ["made.c"] }' in recipe
    assert "Not imported" not in recipe
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    assert cmake.output_of("app") == "1.2.3 1 5 6 7"


def test_packages_and_fortran(cmake):
    cmake.write("units.f90", "module units\ninteger, parameter :: two = 2\nend module")
    cmake.write(
        "solve.f90",
        "use units\nreal(8) :: a(1), dasum\na = two\nif (dasum(1, a, 1) /= 2) stop 1\nend",
    )
    cmake.write(
        "unit.cpp", "#include <gtest/gtest.h>\n#include <zlib.h>\nTEST(A, B) { zlibVersion(); }"
    )
    text = """
        find_package(LAPACK REQUIRED)
        find_package(GTest REQUIRED)
        find_package(ZLIB REQUIRED)
        add_library(units units.f90)
        target_link_libraries(units PRIVATE LAPACK::LAPACK)
        add_executable(solve solve.f90)
        target_link_libraries(solve units)
        add_test(NAME solve COMMAND solve)
        add_executable(unit unit.cpp)
        target_link_libraries(unit GTest::gtest_main ZLIB::ZLIB)
        include(GoogleTest)
        gtest_discover_tests(unit)
    """
    recipe = cmake.configure(text, languages="CXX Fortran").imported()
    assert 'package gtest_main { package_name = "gtest", components = ["main"] }' in recipe
    assert 'library units { sources = ["units.f90"] uses = [lapack] }' in recipe
    assert "/usr" not in recipe
    assert statuses(cmake) == {"solve": "passed", "unit": "passed"}


@pytest.mark.parametrize("newest", [False, True])
def test_what_the_file_api_leaves_out_or_disguises(cmake, newest):
    cmake.cmake = tool("cmake") if newest else OLD_CMAKE
    cmake.write("api/api.h", "int api(void);")
    cmake.write("noisy/noisy.h", "static int unused;")
    cmake.write("api.c", "int api(void) { return 0; }")
    cmake.write("app.c", "#include <api.h>\n#include <noisy.h>\nint main() { return api(); }")
    cmake.write("free.f", "#if 1\ncall fixed\n#endif\nend")
    cmake.write("fixed.f90", "C A comment.\n      subroutine fixed\n      end")
    cmake.write("extras/CMakeLists.txt", "add_executable(broken ../api.c)")
    cmake.write("old/CMakeLists.txt", "set(CMAKE_Fortran_FORMAT FIXED)")
    text = """
        add_library(api INTERFACE)
        target_sources(api INTERFACE FILE_SET HEADERS BASE_DIRS api FILES api/api.h)
        add_library(code SHARED api.c)
        set_target_properties(code PROPERTIES VERSION 1.2-beta SOVERSION 1 UNITY_BUILD ON)
        add_library(archive STATIC api.c)
        set_target_properties(archive PROPERTIES OUTPUT_NAME api)
        add_executable(app app.c)
        target_link_libraries(app api code)
        target_include_directories(app SYSTEM PRIVATE noisy)
        target_compile_options(app PRIVATE -Wall -Werror)
        add_subdirectory(extras EXCLUDE_FROM_ALL)
        set(CMAKE_Fortran_FORMAT FREE)
        add_subdirectory(old)
        add_executable(forms free.f fixed.f90)
        set_property(SOURCE free.f PROPERTY Fortran_PREPROCESS ON)
        set_source_files_properties(fixed.f90 PROPERTIES Fortran_FORMAT FIXED)
    """
    recipe = cmake.configure(text, languages="C Fortran").imported()
    assert "Not imported" not in recipe
    assert 'library api { public { includes = ["api"] } }' in recipe
    assert 'version = "1.2-beta" sources = ["api.c"]' in recipe
    cmake.run("build")
    assert (cmake.build / "lib/libapi.a").exists()
    assert sorted(os.listdir(cmake.build / "bin")) == ["app", "forms"]


def test_install_rules_that_leave_out_or_rename(cmake):
    for name in ("guide.md", "guide.bak", "drafts/next.md"):
        cmake.write(f"docs/{name}", "")
    cmake.write("demo.pc.in", "prefix=@CMAKE_INSTALL_PREFIX@\n")
    text = """
        install(FILES main.c DESTINATION share)
        install(FILES absent.txt DESTINATION share OPTIONAL)
        install(FILES main.c DESTINATION extra COMPONENT extra EXCLUDE_FROM_ALL)
        install(DIRECTORY DESTINATION var/run)
        install(DIRECTORY docs DESTINATION . PATTERN drafts EXCLUDE REGEX "[.]bak$" EXCLUDE)
        install(DIRECTORY docs/ DESTINATION both FILES_MATCHING PATTERN guide.md)
        install(DIRECTORY docs/ DESTINATION both FILES_MATCHING PATTERN *.bak)
        install(FILES main.c DESTINATION share RENAME sample.c)
        configure_file(demo.pc.in demo.pc @ONLY)
        install(FILES ${CMAKE_BINARY_DIR}/demo.pc DESTINATION share)
    """
    cmake.configure(text).imported()
    assert "installing the empty folder var/run" in cmake.report
    cmake.run("install", "--prefix", "prefix")
    installed = sorted(path.name for path in (cmake.root / "prefix").glob("*/*"))
    assert installed == ["demo.pc", "guide.bak", "guide.md", "guide.md", "main.c", "sample.c"]
    assert (cmake.root / "prefix/share/demo.pc").read_text() == "prefix=${pcfiledir}/..\n"


def test_what_would_change_silently_is_listed(cmake):
    cmake.write("run.sh", "")
    text = """
        add_library(parts main.c)
        add_executable(app main.c)
        target_link_libraries(app parts)
        add_test(NAME long COMMAND app)
        set_tests_properties(long PROPERTIES TIMEOUT 0 PROCESSORS 4)
        install(PROGRAMS run.sh DESTINATION bin)
        install(TARGETS parts EXPORT all)
        install(EXPORT all DESTINATION lib/cmake/demo NAMESPACE Other::)
    """
    cmake.cmake = tool("cmake")  # Older ones don't list a TIMEOUT of 0.
    recipe = cmake.configure(text).imported()
    assert 'namespace = "Other::"' in recipe
    for loss in ["TIMEOUT 0", "PROCESSORS", "run.sh exec"]:
        assert loss in cmake.report


def test_a_circle_of_static_libraries_is_kept(cmake):
    cmake.write("a.c", "int b(void);\nint a(void) { return b() + A; }")
    cmake.write("a2.c", "int a2(void) { return -A - B; }")
    cmake.write("b.c", "int a2(void);\nint b(void) { return a2() + B; }")
    cmake.write("app.c", "int a(void);\nint b(void);\nint main(void) { return b() + A + a(); }")
    text = """
        add_library(a a.c a2.c)
        add_library(b b.c)
        target_compile_definitions(a PUBLIC A=1)
        target_compile_definitions(b PUBLIC B=2)
        target_link_libraries(a b)
        target_link_libraries(b a)
        add_executable(app app.c)
        target_link_libraries(app b)
    """
    assert "Not imported" not in cmake.configure(text).imported()
    cmake.run("build")
    assert cmake.output_of("app") == ""


def test_cuda(cmake):
    cmake.write("kernel.cu", "__global__ void kernel() {}\nint main() {}")
    text = """
        add_executable(app kernel.cu)
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        target_compile_options(app PRIVATE --extended-lambda)
    """
    recipe = cmake.configure(text, "-DCMAKE_CUDA_ARCHITECTURES=80", languages="CUDA").imported()
    assert recipe.endswith(
        'device cuda { arch = ["sm_80"] } executable app { separable = true '
        'sources = ["kernel.cu"] cuda_flags = ["--extended-lambda"] uses = [cuda] }'
    )
    cmake.run("build")


def test_awkward_names_and_text(cmake):
    cmake.write("lib.c", "int f(void) { return 0; }")
    cmake.write(
        "a {b}.c", "#include <stdio.h>\nint main(int n, char **v) { return printf(SAY) < 0; }"
    )
    text = r"""
        find_package(Threads REQUIRED)
        add_library(threads lib.c)
        add_library(for lib.c)
        add_library(path lib.c)
        add_library(3d.c++ lib.c)
        target_link_libraries(3d.c++ threads for path Threads::Threads -pthread)
        add_executable(project "a {b}.c")
        target_link_libraries(project 3d.c++)
        target_compile_definitions(project PRIVATE [[SAY="{it's} $x\\"]])
        add_test(NAME "if" COMMAND project ${CMAKE_SOURCE_DIR}/lib.c)
        add_test(NAME "a {test}" COMMAND project [[target("for")]] "" "a;b")
    """
    cmake.configure(text).imported()
    assert statuses(cmake) == {"if": "passed", "a {test}": "passed"}
    assert cmake.output_of("project") == "{it's} $x\\"


def test_it_never_overwrites_and_says_what_to_run_next(cmake):
    cmake.cmake_build = cmake.build
    cmake.configure("add_executable(app main.c)")
    mine = cmake.write("build.recipe", "mine")
    assert "--force" in cmake.run("import", "build", status=2).stderr
    assert 'sources = ["main.c"]' in cmake.run("import", "build", "-o", "-").stdout
    cmake.run("import", "build", "-o", "port/build.recipe")
    assert '"../main.c"' in (cmake.root / "port/build.recipe").read_text()
    assert mine.read_text() == "mine"
    advice = cmake.run("import", "build", "--force").stdout.splitlines()[-1].split()
    assert advice == ["recipe", "build", "-B", "recipe-build", "--profile", "debug"]
    cmake.run(*advice[1:])
    assert (cmake.root / "recipe-build/bin/app").exists()


def test_folders_that_cannot_be_imported(cmake):
    cmake.configure("add_executable(app main.c)")
    assert "configure it first" in cmake.run("import", ".", status=2).stderr
    good = (cmake.root / "CMakeLists.txt").read_text()
    cmake.write("CMakeLists.txt", good + '\nmessage(FATAL_ERROR "broken")')
    assert "broken" in cmake.run("import", "cmake-build", status=2).stderr
    assert not (cmake.root / "build.recipe").exists()
    shutil.copytree(cmake.cmake_build, cmake.root / "copy")
    assert "moved or copied" in cmake.run("import", "copy", status=2).stderr


def test_googletest_with_its_samples(tmp_path):
    project = CMakeProject(tmp_path / "port")
    project.call("-S", "/usr/src/googletest", "-B", tmp_path / "made", "-Dgtest_build_samples=ON")
    done = project.run("import", tmp_path / "made", "-o", "build.recipe")
    assert "17 targets and 0 tests, with 3 loops" in done.stdout
    assert "not imported" not in done.stdout
    project.run("build", "--profile", "debug", "sample5_unittest")
    said = subprocess.check_output([os.fspath(project.build / "bin/sample5_unittest")], text=True)
    assert "[  PASSED  ]" in said


@pytest.mark.parametrize("layout", ["in the sources", "through a link", "several configurations"])
def test_layouts_of_the_build_folder(cmake, tmp_path, layout):
    generator = "Ninja Multi-Config" if layout == "several configurations" else "Ninja"
    if layout == "through a link":
        (tmp_path / "link").symlink_to(cmake.root)
        cmake = CMakeProject(tmp_path / "link")
    elif layout == "in the sources":
        cmake.cmake_build = cmake.root
    cmake.write("lib.c", "int f(void) { return 0; }")
    text = """
        add_library(base lib.c)
        add_executable(app main.c)
        add_executable(broken EXCLUDE_FROM_ALL lib.c)
        target_link_libraries(app base)
        add_test(NAME app COMMAND app ${CMAKE_SOURCE_DIR}/lib.c)
    """
    recipe = cmake.configure(text, generator=generator).imported()
    cwd = ', cwd = "."' if layout == "in the sources" else ""
    assert 'uses = [base] test app { args = [path("lib.c")]' + cwd + " } }" in recipe
    cmake.run("build")


def test_a_library_outside_the_system_is_found_again(cmake, tmp_path):
    vendor = CMakeProject(tmp_path / "vendor")
    vendor.write("acme.h", "int acme(void);")
    vendor.write("acme.c", "int acme(void) { return 0; }")
    vendor.configure("""
        add_library(acme SHARED acme.c)
        install(TARGETS acme DESTINATION lib)
        install(FILES acme.h DESTINATION include)
    """, f"-DCMAKE_INSTALL_PREFIX={tmp_path}/prefix")  # fmt: skip
    vendor.call("--build", vendor.cmake_build, "--target", "install")
    cmake.write("app.c", "#include <acme.h>\nint main(void) { return acme(); }")
    text = """
        find_library(ACME acme)
        find_path(ACME_HEADERS acme.h)
        add_executable(app app.c)
        target_include_directories(app PRIVATE ${ACME_HEADERS})
        target_link_libraries(app ${ACME})
        add_test(NAME app COMMAND app)
    """
    recipe = cmake.configure(text, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix").imported()
    assert "prefix" not in recipe
    assert f"CMAKE_PREFIX_PATH={tmp_path}/prefix recipe test" in cmake.report
    cmake.run("test", env={"CMAKE_PREFIX_PATH": f"{tmp_path}/prefix"})


def test_what_cmake_imports_becomes_packages_and_programs(cmake):
    cmake.write("make.py", "import sys\nopen(sys.argv[1], 'w').write('#define WORD \"A\"')")
    cmake.write("app.c", """
        #include <stdlib.h>
        #include <zlib.h>
        #include <made/word.h>
        int main(void) { return !zlibVersion() || !getenv(WORD); }
    """)  # fmt: skip
    text = """
        find_package(Python3 REQUIRED)
        find_package(PkgConfig REQUIRED)
        pkg_check_modules(Z REQUIRED IMPORTED_TARGET zlib>=1)
        add_custom_command(OUTPUT made/word.h DEPENDS make.py
          COMMAND ${CMAKE_COMMAND} -E make_directory made
          COMMAND Python3::Interpreter ${CMAKE_SOURCE_DIR}/make.py made/word.h)
        add_executable(app app.c made/word.h)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
        target_link_libraries(app PkgConfig::Z)
        add_test(NAME runs COMMAND ${CMAKE_COMMAND} -E env A=1 $<TARGET_FILE:app>)
    """
    recipe = cmake.configure(text).imported()
    assert "package zlib program python3" in recipe
    assert 'uses = [zlib] test runs { env = { A = "1" } } }' in recipe
    assert statuses(cmake) == {"runs": "passed"}


def test_a_script_that_starts_a_program_beside_it(cmake):
    cmake.write("lib.c", "int f(void) { return 0; }")
    cmake.write("app.c", "int f(void);\nint main(void) { return f(); }")
    cmake.write("run.sh", "#!/bin/sh\nexec ./app").chmod(0o755)
    text = """
        add_library(base SHARED lib.c)
        set_target_properties(base PROPERTIES VERSION 2.1 SOVERSION 2)
        add_executable(app app.c)
        target_link_libraries(app base)
        configure_file(run.sh . COPYONLY)
        add_test(NAME script COMMAND ./run.sh)
    """
    cmake.configure(text).imported()
    assert statuses(cmake) == {"script": "passed"}


@pytest.mark.parametrize(
    "rule",
    [
        "install(DIRECTORY ${CMAKE_BINARY_DIR}/mod/ DESTINATION include/units)",
        "install(DIRECTORY ${CMAKE_BINARY_DIR}/mod/units DESTINATION include/units)",
        "install(FILES ${CMAKE_BINARY_DIR}/mod/units/units.mod DESTINATION include/units/units)",
    ],
)
def test_installed_names_are_kept(cmake, tmp_path, rule):
    cmake.write("units.f90", "module units\ninteger, parameter :: two = 2\nend module")
    text = """
        set(CMAKE_Fortran_MODULE_DIRECTORY mod/units)
        add_library(units SHARED units.f90)
        set_target_properties(units PROPERTIES VERSION 1.2.3 SOVERSION 1.2)
        install(TARGETS units)
    """
    assert "Not imported" not in cmake.configure(text + rule, languages="Fortran").imported()
    cmake.run("import", "--check", cmake.cmake_build)
    cmake.run("install", "--prefix", tmp_path / "ours")
    cmake.call("--build", cmake.cmake_build)
    cmake.call("--install", cmake.cmake_build, "--prefix", tmp_path / "theirs")
    ours, theirs = (
        sorted(str(file.relative_to(top)) for file in top.rglob("*"))
        for top in (tmp_path / "ours", tmp_path / "theirs")
    )
    assert ours == theirs
    assert {"include/units/units/units.mod", "lib/libunits.so.1.2"} <= set(ours)


def test_modules_that_are_read_through_a_shared_folder(cmake):
    module = "module {0}\n{1}\ninteger :: in_{0} = {2}\nend module"
    cmake.write("kinds.f90", module.format("kinds", "", 1))
    cmake.write("hidden.f90", module.format("hidden", "", 2))
    cmake.write("core.f90", module.format("core", "use kinds\nuse hidden", 3))
    cmake.write("helper.f90", module.format("helper", "use core", 4))
    cmake.write("app.f90", """
        use kinds
        use hidden
        use helper
        print "(4i1)", in_kinds, in_hidden, in_core, in_helper
        end
    """)  # fmt: skip
    text = """
        set(CMAKE_Fortran_MODULE_DIRECTORY ${CMAKE_BINARY_DIR}/modules)
        add_library(kinds OBJECT kinds.f90)
        add_library(hidden hidden.f90)
        add_library(core core.f90 $<TARGET_OBJECTS:kinds>)
        target_link_libraries(core PRIVATE hidden)
        add_library(helper OBJECT helper.f90)
        add_dependencies(helper core)
        add_executable(app app.f90)
        target_link_libraries(app core helper)
    """
    cmake.configure(text, languages="Fortran").imported()
    cmake.run("build")
    assert cmake.output_of("app").strip() == "1234"
    cmake.run("import", "--check", cmake.cmake_build)


def test_a_package_from_a_find_module_of_the_project(cmake):
    cmake.write("cmake/FindFourier.cmake", """
        find_library(Fourier_LIBRARY fftw3 REQUIRED)
        add_library(Fourier::Fourier INTERFACE IMPORTED)
        set_property(TARGET Fourier::Fourier PROPERTY INTERFACE_LINK_LIBRARIES ${Fourier_LIBRARY})
    """)  # fmt: skip
    cmake.write("core.c", "#include <fftw3.h>\nint core(void) { return !fftw_alloc_real(1); }")
    cmake.write("app.c", "int core(void);\nint main(void) { return core(); }")
    text = """
        list(APPEND CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR}/cmake)
        find_package(Fourier)
        add_library(core core.c)
        target_link_libraries(core PRIVATE Fourier::Fourier)
        add_executable(app app.c)
        target_link_libraries(app core)
        add_test(NAME app COMMAND app)
    """
    assert 'libs = ["fftw3"]' in cmake.configure(text).imported()
    assert "1 passed" in cmake.run("test").stdout
    cmake.run("import", "--check", cmake.cmake_build)


def test_installs_into_the_prefix_itself_and_of_targets_that_are_not_built(cmake):
    cmake.write("main.c", "int main(void) { return 0; }")
    cmake.write("tools/CMakeLists.txt", "add_executable(tool ../main.c)\ninstall(TARGETS tool)")
    text = """
        add_executable(extra EXCLUDE_FROM_ALL main.c)
        install(TARGETS extra OPTIONAL)
        add_subdirectory(tools EXCLUDE_FROM_ALL)
        install(FILES main.c DESTINATION ${CMAKE_INSTALL_PREFIX})
    """
    recipe = cmake.configure(text).imported()
    assert 'files = ["main.c"], to = "."' in recipe
    assert "install = true" not in recipe
    cmake.run("import", "--check", cmake.cmake_build)


def test_a_library_that_another_loads_anyway_is_no_difference(cmake):
    cmake.write("app.c", "int main(void) { return 0; }")
    text = "add_executable(app app.c)\ntarget_link_libraries(app lapack blas z)"
    cmake.configure(text)
    cmake.recipe('executable app { sources = ["app.c"], libs = ["lapack"] }')
    said = cmake.run("import", "--check", cmake.cmake_build, "--profile", "debug", status=1).stdout
    assert "only CMake links the library z" in said
    assert "blas" not in said
