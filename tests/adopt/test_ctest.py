"""`recipe test --ctest`, against ctest itself."""

import json
import os

import pytest
from fuzz.ctest_suites import compare

from support import MPIS, mpi_program, tool
from support.cmake import OLD_CMAKE, CMakeProject

SCRIPTED = r"""
function(scripted name script)
  file(WRITE ${CMAKE_BINARY_DIR}/${name}.sh "${script}")
  add_test(NAME ${name} COMMAND sh ${CMAKE_BINARY_DIR}/${name}.sh)
  if(ARGN)
    cmake_parse_arguments(PARSE_ARGV 2 the "" "" "WITH")
    set_tests_properties(${name} PROPERTIES ${the_WITH})
  endif()
endfunction()
"""
VERDICTS = r"""
scripted(passes "exit 0")
scripted(fails "exit 3")
scripted(no_skip_at_77 "exit 77")
scripted(will_fail "exit 3" WITH WILL_FAIL ON)
scripted(will_fail_passes "exit 0" WITH WILL_FAIL ON)
scripted(will_fail_crashes "kill -SEGV $$" WITH WILL_FAIL ON)
scripted(will_fail_by_regex "echo bad" WITH WILL_FAIL ON FAIL_REGULAR_EXPRESSION bad)
scripted(will_fail_matches "echo good; exit 1" WITH WILL_FAIL ON PASS_REGULAR_EXPRESSION good)
scripted(regex_beats_code "echo good; exit 1" WITH PASS_REGULAR_EXPRESSION good)
scripted(regex_and_crash "echo good; kill -ABRT $$" WITH PASS_REGULAR_EXPRESSION good)
scripted(one_regex_is_enough "echo b >&2" WITH PASS_REGULAR_EXPRESSION "a;b")
scripted(regex_missing "echo c" WITH PASS_REGULAR_EXPRESSION "a;b")
scripted(fail_beats_pass "echo a b" WITH PASS_REGULAR_EXPRESSION a FAIL_REGULAR_EXPRESSION b)
scripted(dot_spans_lines "echo a; echo b" WITH PASS_REGULAR_EXPRESSION "^a.b")
scripted(caret_is_not_a_line "echo a; echo b" WITH PASS_REGULAR_EXPRESSION "^b")
scripted(dollar_is_the_end "echo a" WITH PASS_REGULAR_EXPRESSION "a$")
scripted(last_line_is_ended "printf a" WITH PASS_REGULAR_EXPRESSION "a\n$")
scripted(braces_are_plain "echo 'a{2}'" WITH PASS_REGULAR_EXPRESSION "a{2}")
scripted(no_classes "echo 1" WITH PASS_REGULAR_EXPRESSION "\\d")
scripted(brackets "echo 'x]'" WITH PASS_REGULAR_EXPRESSION "[w-y][]]")
scripted(no_lazy_repeat "echo ab" WITH PASS_REGULAR_EXPRESSION "a+?b")
scripted(no_flags "echo AB" WITH PASS_REGULAR_EXPRESSION "(?i)ab")
scripted(empty_output "true" WITH PASS_REGULAR_EXPRESSION "^$")
scripted(skip_code "exit 5" WITH SKIP_RETURN_CODE 5 WILL_FAIL ON)
scripted(skip_regex "echo later; exit 1" WITH SKIP_REGULAR_EXPRESSION later)
scripted(skip_beats_fail "echo a" WITH SKIP_REGULAR_EXPRESSION a FAIL_REGULAR_EXPRESSION a)
scripted(disabled "exit 1" WITH DISABLED ON)
scripted(hangs "exec sleep 600" WITH TIMEOUT 0.5 WILL_FAIL ON)
scripted(environment [=[test "$A|$B" = 'a b|$x']=] WITH ENVIRONMENT "A=a b;B=$x")
scripted(modified [=[test "$A|$B|${HOME-gone}" = 'z:a|b|gone']=] WITH ENVIRONMENT "A=a;B=b"
  ENVIRONMENT_MODIFICATION "A=path_list_prepend:z;B=set:c;B=reset:;HOME=unset:")
scripted(folder "test -f CMakeLists.txt" WITH WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
scripted(relative_folder "test -f CMakeLists.txt" WITH WORKING_DIRECTORY ..)
scripted(unknown_change "exit 1" WITH ENVIRONMENT_MODIFICATION A=append:b WILL_FAIL ON)
scripted(knows_ctest [=[test "$CTEST_INTERACTIVE_DEBUG_MODE" = 1]=])
scripted(negative_timeout "true" WITH TIMEOUT -1)
scripted(lacks_file "exit 1" WITH REQUIRED_FILES absent WILL_FAIL ON)
scripted(shares_tmpdir [=[test "$TMPDIR" = "$OUTER"]=] WITH ENVIRONMENT "OUTER=$ENV{TMPDIR}")
scripted(held_open "sleep 600 &" WITH TIMEOUT 0.5)
scripted(shortened "echo go; exec sleep 600" WITH TIMEOUT_AFTER_MATCH "0.2;go")
scripted(lengthened "echo go; sleep 4" WITH TIMEOUT 3 TIMEOUT_AFTER_MATCH "100;go")
add_test(NAME lacks_program COMMAND ./absent)
set_tests_properties(lacks_program PROPERTIES WILL_FAIL ON)

scripted(tidy "rm made" WITH FIXTURES_CLEANUP f)
scripted(user "test -f made" WITH FIXTURES_REQUIRED f REQUIRED_FILES made)
scripted(bad_user "exit 1" WITH FIXTURES_REQUIRED f)
scripted(prepare "touch made" WITH FIXTURES_SETUP f)
scripted(bad_setup "exit 1" WITH FIXTURES_SETUP g)
scripted(stranded "exit 0" WITH FIXTURES_REQUIRED g)
scripted(tidy_anyway "exit 0" WITH FIXTURES_CLEANUP g)
scripted(skipped_setup "exit 5" WITH FIXTURES_SETUP h SKIP_RETURN_CODE 5)
scripted(disabled_setup "exit 1" WITH FIXTURES_SETUP h DISABLED ON)
scripted(goes_on "exit 0" WITH FIXTURES_REQUIRED h)
scripted(second "rm first" WITH DEPENDS "first;disabled;no_such_test")
scripted(first "touch first; exit 1")
"""
NODE_SIZE = r"""
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int size, near;
  MPI_Comm node;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &near);
  printf("%d ranks, %d here, %s, %s\n", size, near, argv[1], getenv("WORD"));
  return MPI_Finalize();
}
"""


def scripted(tmp_path, text, *arguments, cmake=OLD_CMAKE, **keywords):
    project = CMakeProject(tmp_path / "a project", cmake)
    return project.configure(SCRIPTED + text, *arguments, languages="NONE", **keywords)


def statuses(project, *arguments, status=None):
    results = project.results("--ctest", project.cmake_build, *arguments, status=status)
    return {name: result["status"] for name, result in results.items()}


@pytest.mark.parametrize("newest", [False, True])
def test_the_verdicts_are_those_of_ctest(tmp_path, newest):
    project = scripted(tmp_path, VERDICTS, cmake=tool("cmake") if newest else OLD_CMAKE)
    wanted = project.ctest_verdicts()
    found = statuses(project, "-j", "4", status=1)
    assert found.pop("stranded") == "not_run"
    assert wanted.pop("stranded") == "failed"
    assert found == wanted
    assert set(found.values()) == {"passed", "failed", "skipped", "timeout"}


@pytest.mark.parametrize("newest", [False, True])
def test_the_verdicts_are_those_of_ctest_on_a_generated_suite(tmp_path, newest):
    verdicts = compare(tmp_path, 1 + newest, 120, tool("cmake") if newest else OLD_CMAKE)
    assert {name: pair for name, pair in verdicts.items() if pair[0] != pair[1]} == {}
    assert {wanted for wanted, _ in verdicts.values()} >= {"passed", "failed", "skipped"}


def test_resources_come_from_a_specification_that_a_test_writes(tmp_path):
    text = r"""
        set(spec [=[{"version": {"major": 1, "minor": 0}, "local": [{"gpus": [{"id": "a"}]}]}]=])
        scripted(survey "echo '${spec}' > spec.json" WITH FIXTURES_SETUP gpus
          GENERATED_RESOURCE_SPEC_FILE ${CMAKE_BINARY_DIR}/spec.json)
        set(needs FIXTURES_REQUIRED gpus RESOURCE_GROUPS)
        foreach(name one two)
          scripted(${name} [=[
            test "$CTEST_RESOURCE_GROUP_0_GPUS" = id:a,slots:1 && mkdir a && sleep 0.2 && rmdir a
          ]=] WITH ${needs} gpus:1)
        endforeach()
        scripted(greedy true WITH ${needs} gpus:2)
        scripted(modest true WITH ${needs} gpus:2 RESOURCE_ERROR_ACTION SKIP)
    """
    project = scripted(tmp_path, text, cmake=tool("cmake"))
    found = statuses(project, "-j", "4")
    assert found == project.ctest_verdicts()
    assert list(found.values()) == ["passed", "passed", "passed", "failed", "skipped"]


def test_one_job_keeps_the_order_and_the_hooks_of_a_plain_ctest(tmp_path):
    text = """
        file(WRITE ${CMAKE_BINARY_DIR}/CTestCustom.cmake [=[
          set(CTEST_CUSTOM_PRE_TEST "touch \\"made before\\"")
          set(CTEST_CUSTOM_POST_TEST "rm left")
        ]=])
        scripted(writes "mv 'made before' left")
        scripted(reads "test -e left && sleep 0.3" WITH PROCESSORS 2)
    """
    project = scripted(tmp_path, text)
    for _ in range(2):
        assert statuses(project, "-j", "1") == {"writes": "passed", "reads": "passed"}
        assert not (project.cmake_build / "left").exists()
    alone = project.run("test", "--ctest", "cmake-build", "--filter", "reads", status=2)
    assert "CTEST_CUSTOM_POST_TEST in CTestCustom.cmake failed" in alone.stderr


def test_a_fixture_comes_with_its_user_but_a_dependency_does_not(tmp_path):
    project = scripted(tmp_path, VERDICTS)
    assert statuses(project, "--filter", "^user$", status=0).keys() == {"prepare", "user", "tidy"}
    assert not (project.cmake_build / "made").exists()
    assert statuses(project, "--filter", "second") == {"second": "failed"}
    assert statuses(project, "--failed").keys() == {"second"}


@pytest.mark.parametrize("apart", ["RESOURCE_LOCK disk", "RUN_SERIAL ON", "PROCESSORS 3"])
def test_tests_that_must_not_overlap_do_not(tmp_path, apart):
    script = "mkdir held && sleep 0.2 && rmdir held"
    project = scripted(tmp_path, "".join(f'scripted({n} "{script}" WITH {apart})\n' for n in "abc"))
    assert set(statuses(project, "-j", "4").values()) == {"passed"}


def test_it_writes_only_in_its_own_folder(tmp_path):
    project = scripted(tmp_path, 'scripted(one "true")')
    project.ctest_verdicts()

    def files():
        paths = [path for path in project.root.rglob("*") if "recipe-ctest" not in path.parts]
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}

    before = files()
    log = project.results("--ctest", "cmake-build")["one"]["log"]
    assert files() == before
    assert log.startswith(f"{project.cmake_build}/recipe-ctest/")


def test_output_that_a_full_disk_lost_does_not_pass(tmp_path):
    script = "cat /dev/zero > recipe-ctest/big 2>&-; echo BAD; :"
    project = scripted(tmp_path, f'scripted(a "{script}" WITH FAIL_REGULAR_EXPRESSION BAD)')
    (project.cmake_build / "recipe-ctest").mkdir()
    on_a_small_disk = """
        mount -t tmpfs -o size=1m tmpfs cmake-build/recipe-ctest
        recipe test --ctest cmake-build --json || test $? = 1
    """
    [result] = json.loads(project.launch("unshare", "-rm", "sh", "-ec", on_a_small_disk))["tests"]
    assert result["status"] == "failed"
    assert result["reason"] == "some of its output was lost: No space left on device"


def test_what_is_not_honoured_gets_a_warning(tmp_path):
    text = """
        scripted(a "true" WITH PROCESSOR_AFFINITY ON COST 3)
        add_test(NAME b COMMAND mpiexec -n 2 --hostfile h x)
        add_test(NAME c COMMAND sh drive.sh --launcher=mpiexec)
    """
    done = scripted(tmp_path, text).run("test", "--ctest", "cmake-build", "--list")
    assert done.stdout == "a\nb\nc\n"
    assert done.stderr.splitlines() == [
        "warning: PROCESSOR_AFFINITY is not honoured; tests are not pinned to cores (a)",
        "warning: an MPI command that has the launcher option `--hostfile` runs as it is written "
        "(b)",
        "warning: an MPI test that doesn't show its ranks is booked one core; set PROCESSORS (c)",
    ]


def test_configurations_choose_tests(tmp_path):
    text = """
        add_test(NAME always COMMAND true)
        add_test(NAME checked COMMAND true CONFIGURATIONS Debug)
        add_test(NAME nightly COMMAND true CONFIGURATIONS Nightly)
    """
    project = scripted(tmp_path, text, "-DCMAKE_BUILD_TYPE=Debug")
    assert statuses(project).keys() == {"always", "checked"}
    assert statuses(project, "--ctest-config", "Nightly").keys() == {"always", "nightly"}


def test_axes_are_inferred_from_names(tmp_path):
    text = """
        foreach(algo ring recursive_doubling)
          foreach(n 1 2 4)
            add_test(NAME sum_${algo}_${n} COMMAND mpiexec -np ${n} ./sum)
            set_tests_properties(sum_${algo}_${n} PROPERTIES LABELS sum
              ENVIRONMENT SUM_ALGO=${algo})
          endforeach()
        endforeach()
        add_test(NAME smoke COMMAND true)
    """
    project = scripted(tmp_path, text)
    listed = project.results("--ctest", "cmake-build", "--list")
    assert listed["sum_recursive_doubling_2"]["axes"] == {
        "algo": "recursive_doubling",
        "ranks": "2",
    }
    assert listed["smoke"]["axes"] == {}
    chosen = project.run(
        "test", "--ctest", "cmake-build", "--list", "--where", "ranks=4", "--label", "sum"
    )
    assert chosen.stdout.split() == ["sum_ring_4", "sum_recursive_doubling_4"]


@pytest.mark.parametrize("flavor", MPIS)
def test_mpi_tests_get_simulated_nodes(tmp_path, flavor):
    options = {"mpich": "-ppn 1 -genv WORD hi", "openmpi": "--map-by ppr:1:node -x WORD=hi"}[flavor]
    project = CMakeProject(tmp_path)
    project.write("nodes.c", NODE_SIZE)
    text = f"""
        add_executable(nodes nodes.c)
        add_test(NAME spread COMMAND {mpi_program("mpiexec", flavor)} -n 2 {options} ./nodes "a b")
        set_tests_properties(spread PROPERTIES PASS_REGULAR_EXPRESSION "2 ranks, 1 here, a b, hi")
    """
    project.configure(text, f"-DCMAKE_C_COMPILER={mpi_program('mpicc', flavor)}")
    project.call("--build", project.cmake_build)
    result = project.results("--ctest", "cmake-build")["spread"]
    assert (result["status"], result["ranks"], result["ppn"]) == ("passed", 2, 1)


def test_an_unbuilt_test_names_its_program_and_a_built_one_is_remembered(tmp_path):
    project = CMakeProject(tmp_path)
    project.write("a.c", "int main(void) { return 0; }")
    project.configure("add_executable(app a.c)\nadd_test(NAME app COMMAND app)")
    assert "cmake-build/app" in project.results("--ctest", "cmake-build", status=1)["app"]["reason"]
    project.call("--build", project.cmake_build)
    assert statuses(project, "--changed") == {"app": "passed"}
    assert statuses(project, "--changed") == {}


def test_mistakes_are_explained(tmp_path):
    project = scripted(tmp_path, "")
    assert "configure it first" in project.run("test", "--ctest", ".", status=2).stderr
    assert "is not a folder" in project.run("test", "--ctest", "absent", status=2).stderr
    assert "--ctest-config" in project.run("test", "--ctest", ".", "-C", "Debug", status=2).stderr
    project.run("test", "--ctest", "cmake-build", status=4)
    (project.cmake_build / "CTestTestfile.cmake").write_text("add_test(")
    assert "ctest failed" in project.run("test", "--ctest", "cmake-build", status=2).stderr
    os.remove(project.cmake_build / "CTestTestfile.cmake")
    assert "enable_testing()" in project.run("test", "--ctest", "cmake-build", status=2).stderr
