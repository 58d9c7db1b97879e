"""Imported tests give ctest's verdicts, once CMake's build folder is gone."""

import re
import shutil

import pytest

from support import MAIN
from support.cmake import CMakeProject

# `tool read FILE`, `tool write FILE` or `tool exit CODE`
TOOL = """
#include <stdio.h>
#include <stdlib.h>
int main(int n, char **v) {
  puts("one\\nerror: two");
  return n < 3 ? 0 : *v[1] == 'e' ? atoi(v[2]) : !fopen(v[2], *v[1] == 'r' ? "r" : "w");
}
"""


@pytest.fixture
def cmake(tmp_path):
    project = CMakeProject(tmp_path / "a project")
    project.write("main.c", MAIN)
    project.write("tool.c", TOOL)
    return project


def failures(cmake, text):
    """The tests that fail or are skipped, after a check that ctest says the same of all."""
    sources = set(cmake.root.rglob("*")) | {cmake.root / "CMakeLists.txt"}
    cmake.configure(text).imported()
    sources |= set(cmake.root.rglob("build.recipe"))
    cmake.call("--build", cmake.cmake_build)
    wanted = cmake.ctest_verdicts()
    shutil.rmtree(cmake.cmake_build)
    for path in set(cmake.root.rglob("*")) - sources:
        path.unlink()
    found = {name: result["status"] for name, result in cmake.results(status=None).items()}
    assert found == wanted
    made = {path for path in cmake.root.rglob("*") if cmake.build not in path.parents} - sources
    assert made == {cmake.build}
    return sorted(name for name, status in found.items() if status != "passed")


def test_scripts_find_what_cmake_built_or_put_beside_them(cmake):
    cmake.write("option.sh", 'exec "${1#--program=}"')
    cmake.write("drive.cmake", "execute_process(COMMAND ${DIR}/${NAME} COMMAND_ERROR_IS_FATAL ANY)")
    cmake.write("generated.in", '#!/bin/sh\nexec "$<TARGET_FILE:tool>"').chmod(0o755)
    cmake.write("configured.in", 'exec "@CMAKE_BINARY_DIR@/tools/tool"')
    cmake.write("cases/beside.sh", 'cd "$(dirname "$0")" && ./tool write left')
    cmake.write("tools/CMakeLists.txt", """
        add_executable(tool ../tool.c)
        add_custom_command(TARGET tool POST_BUILD
          COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tool> ${CMAKE_SOURCE_DIR}/cases/)
    """)  # fmt: skip
    cmake.write("suite/test_wrong.py", """
        import subprocess, unittest
        class Wrong(unittest.TestCase):
            def test_it(self):
                subprocess.run(["../tools/tool", "exit", "1"], check=True)
    """)  # fmt: skip
    loop = 'for t in ./t_*; do [ ! -e "$t" ] || "$t" exit 1 || exit; done'
    cmake.write("suite/every.sh", f"./first && {loop}")
    cmake.write("suite/CMakeLists.txt", """
        add_custom_target(stage ALL COMMAND ${CMAKE_COMMAND} -E create_symlink
          ${CMAKE_CURRENT_SOURCE_DIR}/test_wrong.py test_wrong.py)
        add_test(NAME discovered COMMAND python3 -B -m unittest discover)
        set_tests_properties(discovered PROPERTIES PASS_REGULAR_EXPRESSION "CalledProcessError")
        add_executable(first ../main.c)
        add_executable(t_one ../tool.c)
        add_test(NAME every COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/every.sh)
    """)  # fmt: skip
    text = """
        add_subdirectory(tools)
        add_subdirectory(suite)
        file(GENERATE OUTPUT generated.sh INPUT generated.in)
        file(GENERATE OUTPUT content.sh CONTENT "exec '$<TARGET_FILE:tool>'")
        configure_file(configured.in configured.sh @ONLY)
        set(S ${CMAKE_SOURCE_DIR})
        add_test(NAME option COMMAND sh ${S}/option.sh --program=$<TARGET_FILE:tool>)
        add_test(NAME folder COMMAND ${CMAKE_COMMAND} -DDIR=$<TARGET_FILE_DIR:tool> -DNAME=tool
          -P ${S}/drive.cmake)
        add_test(NAME generated COMMAND ${CMAKE_BINARY_DIR}/generated.sh)
        add_test(NAME content COMMAND sh content.sh)
        add_test(NAME configured COMMAND sh ${CMAKE_BINARY_DIR}/configured.sh)
        add_test(NAME beside COMMAND sh ${S}/cases/beside.sh)
        add_test(NAME within COMMAND sh beside.sh WORKING_DIRECTORY ${S}/cases)
    """
    assert failures(cmake, text) == ["every"]


def test_files_pass_between_tests_and_from_the_build(cmake):
    cmake.write("mesh.txt", "mesh")
    cmake.write("inner/CMakeLists.txt", """
        add_custom_target(meshes ALL COMMAND tool write coarse)
        add_custom_command(TARGET meshes POST_BUILD COMMAND tool write fine)
        add_test(NAME coarse COMMAND tool read coarse)
        add_test(NAME fine COMMAND tool read fine)
    """)  # fmt: skip
    text = """
        add_executable(tool tool.c)
        add_subdirectory(inner)
        if(NOT EXISTS ${CMAKE_BINARY_DIR}/out)
          file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/out)
          file(COPY mesh.txt DESTINATION .)
          file(CREATE_LINK ${CMAKE_SOURCE_DIR}/mesh.txt ${CMAKE_BINARY_DIR}/link SYMBOLIC)
        endif()
        add_test(NAME write COMMAND tool write out/state)
        add_test(NAME read COMMAND tool read ${CMAKE_BINARY_DIR}/out/state)
        add_test(NAME broken COMMAND tool exit 1)
        add_test(NAME tidy COMMAND rm out/state)
        set_tests_properties(write PROPERTIES FIXTURES_SETUP state)
        set_tests_properties(read broken PROPERTIES FIXTURES_REQUIRED state)
        set_tests_properties(tidy PROPERTIES FIXTURES_CLEANUP state)
        add_test(NAME from_sources COMMAND tool write ${CMAKE_BINARY_DIR}/out/log
          WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/inner)
        add_test(NAME linked COMMAND cat link)
        add_test(NAME overwrite COMMAND tool write ${CMAKE_BINARY_DIR}/mesh.txt)
    """
    assert failures(cmake, text) == ["broken"]
    assert (cmake.root / "mesh.txt").read_text().strip() == "mesh"


def test_ctests_rules_for_a_verdict(cmake):
    text = r"""
        add_executable(tool tool.c)
        function(case name code)
          add_test(NAME ${name} COMMAND tool exit ${code})
          set_tests_properties(${name} PROPERTIES ${ARGN})
        endfunction()
        case(fails_as_it_should 3 WILL_FAIL ON)
        case(does_not_fail 0 WILL_FAIL ON)
        case(skips 4 SKIP_RETURN_CODE 4)
        case(does_not_skip 5 SKIP_RETURN_CODE 4)
        case(complains 2 PASS_REGULAR_EXPRESSION "error: two")
        case(not_at_the_start 0 PASS_REGULAR_EXPRESSION "^error")
        case(not_at_the_end 0 PASS_REGULAR_EXPRESSION "one$")
        case(broken_pattern 0 PASS_REGULAR_EXPRESSION "one(")
        case(across_lines 0 FAIL_REGULAR_EXPRESSION "one.*two")
        add_test(NAME crashes COMMAND sh -c "kill -SEGV $$")
        set_tests_properties(crashes PROPERTIES WILL_FAIL ON)
    """
    assert failures(cmake, text) == [
        *("across_lines", "broken_pattern", "crashes", "does_not_fail", "does_not_skip"),
        *("not_at_the_end", "not_at_the_start", "skips"),
    ]


def test_a_test_of_cmakes_own_build_never_passes(cmake):
    text = """
        add_executable(refused EXCLUDE_FROM_ALL main.c)
        add_test(NAME refused COMMAND ${CMAKE_COMMAND} --build . --target refused)
        set_tests_properties(refused PROPERTIES WILL_FAIL ON)
    """
    cmake.configure(text).imported()
    assert "refused: a test that is skipped" in cmake.report
    assert cmake.results(status=None)["refused"]["status"] == "skipped"


def test_a_script_that_starts_the_ranks(cmake):
    cmake.write("ranks.c", """
        #include <mpi.h>
        int main(int n, char **v) {
          MPI_Init(0, 0), MPI_Comm_size(MPI_COMM_WORLD, &n), MPI_Finalize();
          return n != 2;
        }
    """)  # fmt: skip
    cmake.write("drive.sh", '"$1" -n 2 ./ranks > said && test -e said')
    text = """
        find_package(MPI REQUIRED)
        add_executable(ranks ranks.c)
        target_link_libraries(ranks MPI::MPI_C)
        add_test(NAME driven COMMAND sh ${CMAKE_SOURCE_DIR}/drive.sh ${MPIEXEC_EXECUTABLE})
        add_test(NAME inside COMMAND sh -c "${MPIEXEC_EXECUTABLE} -n 2 true")
        set_tests_properties(inside PROPERTIES ENVIRONMENT "LAUNCH=--with=${MPIEXEC_EXECUTABLE}")
    """
    assert '"mpiexec"] procs = 2 launch = false' in cmake.configure(text).imported().replace(
        ",", ""
    )
    cmake.run("import", "--check", cmake.cmake_build)
    assert cmake.results()["driven"]["status"] == "passed"


def test_the_few_tests_that_share_a_folder_keep_their_order(cmake):
    text = """
        function(case name folder line)
          file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/run/${folder})
          add_test(NAME ${name} COMMAND sh -c ${line}
            WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/run/${folder})
        endfunction()
        case(write io "sleep 0.3 && echo 1 > field")
        case(read io "cat field")
        foreach(name a b c)
          case(${name} ${name} "! ls field")
        endforeach()
    """
    assert cmake.configure(text).imported().count("after = ") == 1
    assert "5 passed" in cmake.run("test").stdout
    cmake.run("import", "--check", cmake.cmake_build)


def test_a_reader_comes_after_the_test_whose_code_names_its_file(cmake):
    def program(name, file, mode):
        main = f'int main(void) {{ return !fopen("{file}", "{mode}"); }}'
        cmake.write(f"{name}.c", f"#include <stdio.h>\n{main}")

    program("save", "field.dat", "w")
    program("other", "notes.txt", "w")
    program("read_back", "field.dat", "r")
    program("threads", "field.dat", "w")
    text = """
        foreach(name save other read_back threads)
          add_executable(${name} ${name}.c)
          add_test(NAME ${name} COMMAND ${name})
        endforeach()
    """
    assert re.findall(r"after = (\[.*?\])", cmake.configure(text).imported()) == ['["save"]']
    cmake.run("import", "--check", cmake.cmake_build)
    assert "4 passed" in cmake.run("test").stdout


def test_c_that_cmake_links_as_cxx_gets_its_libraries(cmake):
    main = "int main(int count, char **words) { return exp(count) < 2; }"
    cmake.write("main.c", f"#include <math.h>\n{main}")
    text = """
        add_executable(app main.c)
        set_target_properties(app PROPERTIES LINKER_LANGUAGE CXX)
        add_test(NAME app COMMAND app)
    """
    cmake.configure(text, languages="C CXX").imported()
    cmake.run("import", "--check", cmake.cmake_build)
    assert "1 passed" in cmake.run("test").stdout


def test_programs_that_only_ctests_own_search_finds(cmake):
    cmake.write("main.c", MAIN)
    cmake.write("beside.sh", '#!/bin/sh\nexec "$(dirname "$0")/app"').chmod(0o755)
    text = """
        add_executable(app main.c)
        add_test(unset_folder ${UNSET}/app)
        add_executable(other main.c)
        set_target_properties(other PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin OUTPUT_NAME app)
        file(COPY beside.sh DESTINATION bin)
        add_test(NAME copied_script COMMAND ${CMAKE_BINARY_DIR}/bin/beside.sh)
        add_test(absent /no/such/tool)
    """
    cmake.configure(text).imported()
    assert "absent: its program tool, which isn't here" in cmake.report
    cmake.call("--build", cmake.cmake_build)
    passed = {"unset_folder": "passed", "copied_script": "passed"}
    assert cmake.ctest_verdicts() == passed | {"absent": "failed"}
    shutil.rmtree(cmake.cmake_build)
    ours = {name: result["status"] for name, result in cmake.results().items()}
    assert ours == passed | {"absent": "skipped"}


def test_the_files_that_a_test_names_are_listed_alike_each_time(cmake):
    names = ["north", "south", "east", "west", "up", "down"]
    paths = ", ".join(f'"../{name}/in.txt"' for name in names)
    cmake.write("reader.c", f"const char *paths[] = {{{paths}}};\n{MAIN}")
    for name in names:
        cmake.write(f"{name}/in.txt", name)
    cmake.configure(f"""
        foreach(name {" ".join(names)})
          configure_file(${{name}}/in.txt ${{name}}/in.txt COPYONLY)
        endforeach()
        file(MAKE_DIRECTORY ${{CMAKE_BINARY_DIR}}/work)
        add_executable(reader reader.c)
        add_test(NAME reader COMMAND reader WORKING_DIRECTORY ${{CMAKE_BINARY_DIR}}/work)
    """)
    for seed in "12":
        cmake.run("import", "--force", cmake.cmake_build, env={"PYTHONHASHSEED": seed})
        text = (cmake.root / "build.recipe").read_text()
        assert re.findall(r'"(\w+)/in.txt" =', text) == sorted(names), text
