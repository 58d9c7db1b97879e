"""Presets build and test together, and apart from the plain build."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree


def statuses(project, *flags, status=0):
    tests = project.json("test", *flags, status=status)["tests"]
    return {(test["name"], test["preset"]): test["status"] for test in tests}


def test_presets_run_in_one_report_with_their_own_settings(sized):
    done = sized.run("test", "--preset", "all", "--json", "--junit", "out.xml", status=1)
    tests = {(t["name"], t["preset"]): t for t in json.loads(done.stdout)["tests"]}
    assert {key: t["status"] for key, t in tests.items() if t["status"] != "passed"} == {
        ("first", "large-fast"): "failed",
        ("second", "large-fast"): "not_run",
    }
    assert len(tests) == 8
    test = tests["first", "large-safe"]
    assert test["axes"] == {"size_": "large", "mode": "safe"}
    assert "large safe" in Path(test["log"]).read_text()
    cases = ElementTree.parse(sized.root / "out.xml").iter("testcase")
    assert "first [large-fast]" in [case.get("name") for case in cases]
    assert not (sized.build / "bin").exists()

    rerun = shlex.split(tests["first", "large-fast"]["rerun"])
    assert statuses(sized, *rerun[2:], status=1) == {("first", "large-fast"): "failed"}
    # A run of one preset leaves the history of the others alone.
    assert set(statuses(sized, "--preset", "small-safe").values()) == {"passed"}
    again = {("first", "large-fast"), ("second", "large-fast")}
    assert set(statuses(sized, "--preset", "all", "--failed", status=1)) == again
    assert set(statuses(sized, "--preset", "all", "--changed", status=1)) == again


def test_where_narrows_the_presets_before_anything_is_generated(sized):
    found = statuses(sized, "--preset", "*-safe", "--where", "size_=large")
    assert set(found) == {("first", "large-safe"), ("second", "large-safe")}
    assert [path.name for path in (sized.build / "presets").iterdir()] == ["large-safe"]
    said = sized.run("test", "--preset", "all", "--where", "mode=quick", status=4).stderr
    assert "no test has mode=quick" in said


def test_across_multiplies_and_nothing_is_remembered(sized):
    sized.run("generate", "-D", "fast=true", "--profile", "asan")
    flags = ["--across", r"size=large,a\,b", "--across", "profile=debug", "--filter", "^second$"]
    assert set(statuses(sized, *flags)) == {
        (name, f"size={size}+profile=debug")
        for name in ("first", "second")
        for size in ("large", "a,b")
    }
    with_fast = statuses(sized, *flags, "-D", "fast=true", status=1)
    assert with_fast["first", "size=large+profile=debug"] == "failed"
    assert set(statuses(sized, *flags).values()) == {"passed"}
    assert sized.json("options")["profile"] == "asan"


def test_a_preset_that_fails_to_generate_or_build_stops_no_other(project):
    project.recipe("""
        option fault { default = "none" }
        if fault == "recipe" { error("no good") }
        executable app {
          sources = fault == "file" ? ["absent.c"] : ["main.c"]
          defines = ["FAULT_{fault}"]
          test runs
        }
    """)
    project.write("main.c", "#ifdef FAULT_code\n#error bad\n#endif\nint main(void) { return 0; }\n")
    across = ["--across", "fault=recipe,code,file,none"]
    assert statuses(project, *across, status=1) == {
        ("runs", "fault=code"): "not_run",
        ("runs", "fault=file"): "not_run",
        ("runs", "fault=none"): "passed",
        ("fault=recipe", "fault=recipe"): "not_run",
    }
    said = project.run("build", *across, status=1).stderr
    assert "failed to build: fault=recipe, fault=code, fault=file" in said
    # No flag that saves work may hide it.
    two = ["--across", "fault=recipe,none"]
    for flag in ("--changed", "--failed"):
        assert statuses(project, *two, flag, status=1) == {("fault=recipe",) * 2: "not_run"}
    assert project.run("test", *two, "--list", status=2).stdout == "runs [fault=none]\n"
    assert "--shard needs every preset" in project.run("test", *two, "--shard=1/2", status=2).stderr


def test_shards_pairwise_and_affected_by_span_the_presets(sized):
    def listed(*flags):
        return sized.run("test", "--preset", "all", "--list", *flags).stdout.splitlines()

    whole, first, second = listed(), listed("--shard", "1/2"), listed("--shard", "2/2")
    assert len(first) == len(second) == 4 and sorted(first + second) == sorted(whole)
    assert listed("--affected-by", "main.c") == listed("--pairwise") == whole


def test_one_preset_serves_other_commands_and_clean_reaches_all(sized):
    sized.run("build", "--preset", "small-*", "app")
    program = sized.build / "presets/small-fast/bin/app"
    assert program.exists()
    target = sized.json("targets", "--preset", "small-fast")["targets"][0]
    assert (target["files"], target["axes"]) == ([str(program)], {"size_": "small", "mode": "fast"})
    assert "takes one preset" in sized.run("targets", "--preset", "all", status=2).stderr
    assert "no work to do" in sized.run("build", "--preset", "small-fast").stdout
    sized.run("clean")
    assert not program.exists()
    sized.run("clean", "--all")
    assert not sized.build.exists()


def test_several_ctest_folders_are_the_axis_build(project):
    project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(two NONE)
        enable_testing()
        add_test(NAME says COMMAND echo ${WORD})
        set_tests_properties(says PROPERTIES PASS_REGULAR_EXPRESSION good)
        """,
    )
    for folder, word in (("a", "good"), ("b", "bad")):
        project.launch("cmake", "-S", ".", "-B", folder, f"-DWORD={word}")
    tests = project.json("test", "--ctest", "a", "b", status=1)["tests"]
    assert [(t["name"], t["axes"]["build"], t["status"]) for t in tests] == [
        ("says", "a", "passed"),
        ("says", "b", "failed"),
    ]
    assert tests[1]["rerun"] == "recipe test --ctest b --filter '^says$'"
    assert statuses(project, "--ctest", "a", "b", "--where", "build=a") == {("says", "a"): "passed"}


def test_compilers_and_mpi_libraries_are_axes_and_a_missing_one_is_skipped(project):
    project.recipe("""
        package mpi
        executable app { sources = ["main.c"], uses = [mpi], test ranks { procs = 2 } }
    """)
    project.write(
        "main.c",
        """
        #include <mpi.h>
        int main(int n, char** words) {
          MPI_Init(&n, &words);
          MPI_Finalize();
        #if defined(__clang__) && defined(MPICH_VERSION)
          return 1;
        #endif
        }
        """,
    )
    flags = ["--across", "compiler=gcc,clang,gcc-1", "--across", "mpi=mpich,openmpi"]
    said = project.run("test", *flags, status=1).stdout
    assert "every failure has compiler=clang and mpi=mpich" in said
    assert "3 passed, 1 failed, 2 skipped" in said
    flags += ["--where", "mpi=openmpi"]
    missing = ("compiler=gcc-1+mpi=openmpi",) * 2
    assert statuses(project, *flags, "--changed") == {missing: "skipped"}
    assert statuses(project, *flags, "--changed", "--no-skips", status=1) == {missing: "failed"}


def test_an_option_that_hides_a_setting_is_set_with_one_warning(project):
    project.recipe('option compiler { default = "own" }\nprint(compiler)')
    done = project.run("build", "--across", "compiler=a,b")
    assert done.stdout.split()[:2] == ["a", "b"]
    assert done.stderr.count("hides the built-in setting") == 1


def test_failed_takes_up_the_tests_of_a_preset_that_did_not_generate(project):
    text = 'option n { default = "1" }\nprogram sh\ntest a { run = [sh] }\ntest b { run = [sh] }\n'
    project.recipe(text + 'if n == "2" { error("no good") }')
    project.run("test", "--across", "n=1,2", status=1)
    project.recipe(text)
    flags = ["--across", "n=1,2", "--failed"]
    assert statuses(project, *flags, "--filter", "a") == {("a", "n=2"): "passed"}
    assert statuses(project, *flags) == {("b", "n=2"): "passed"}
    assert statuses(project, *flags) == {}


def test_a_test_never_reads_what_another_preset_left_in_a_shared_folder(project):
    project.recipe("""
        option word { default = "" }
        program sh
        test writes { run = [sh, "-c", "echo {word} > left"], cwd = "out" }
        test reads { run = [sh, "-c", "grep good left"], cwd = "out", after = ["writes"] }
    """)
    project.write("out/left", "")
    found = statuses(project, "--across", "word=bad,good,worse", "-j", "2", status=1)
    reads = [status for (name, _), status in found.items() if name == "reads"]
    assert reads == ["failed", "passed", "failed"]


def test_a_program_that_is_data_finds_its_presets_libraries(project):
    project.recipe("""
        program sh
        library core { sources = ["core.c"], linkage = "shared" }
        executable app { sources = ["main.c"], uses = [core] }
        test copied { run = [sh, "-c", "./app"], data = [app] }
    """)
    project.write("core.c", "int core(void) { return 0; }\n")
    project.write("main.c", "int core(void);\nint main(void) { return core(); }\n")
    assert statuses(project, "--across", "profile=debug") == {("copied", "profile=debug"): "passed"}


def test_a_preset_with_no_test_in_the_run_keeps_its_coverage(project):
    project.recipe("""
        option n { default = "1" }
        executable app { sources = ["main.c"], test "runs_{n}" }
    """)
    project.write("main.c", "int main(void) { return 0; }\n")
    report = project.build / "presets/n=2/coverage/index.html"
    flags = ["--across", "n=1,2", "--profile", "coverage"]
    project.run("test", *flags, "--list")
    project.write(str(report), "of an earlier run")
    said = project.run("test", *flags, "--filter", "runs_1")
    assert said.stdout.count("coverage:") == 1 and report.exists()
