"""An archive's tests run with no sources, compiler or Ninja, and unpack inside their folder."""

import io
import os
import shlex
import shutil
import tarfile

import pytest

from recipe_build.archives.index import relocation
from recipe_build.state.manifest import Manifest
from support import Project, mpi_environment


@pytest.fixture
def elsewhere(tmp_path):
    return Project(tmp_path / "other machine")


@pytest.fixture
def packed(project):
    project.recipe("""
        option word { default = "hello" }
        program sh
        library core { sources = ["core.c"], linkage = "shared", version = "1.2.3" }
        executable app {
          sources = ["main.c"], uses = [core], libs = ["vendor/libvendor.so"]
          test copied { args = ["in.txt"], data = ["in.txt"], expected_output = "in.txt" }
          test named { args = [path("in.txt")], pass_regex = word }
          test rare { by_default = false, args = ["absent"], exit_code = 1 }
        }
        configure script { input = "run.sh.in", values = { APP = app, FILE = path("in.txt") } }
        test scripted { run = [sh, script, path("in.txt")], pass_regex = "hello" }
    """)
    project.write("in.txt", "hello\n")
    project.write("run.sh.in", "'@APP@' '@FILE@'\n")
    project.write("core.c", "int core(void) { return 0; }\n")
    project.write("vendor/vendor.c", "int vendor(void) { return 0; }\n")
    project.write(
        "main.c",
        """
        #include <stdio.h>
        int core(void), vendor(void);
        int main(int n, char** words) {
          char line[9];
          FILE* file = fopen(words[1], "r");
          return file ? fputs(fgets(line, 9, file), stdout) < 0 || core() || vendor() : 1;
        }
        """,
    )
    shared = ["-shared", "-fPIC", "-Wl,-soname,libvendor.so", "-o", "vendor/libvendor.so"]
    project.launch("cc", *shared, "vendor/vendor.c")
    return project


def statuses(project, *flags, **keywords):
    tests = project.json("test", "--archive", "t.tgz", *flags, **keywords)["tests"]
    return {(test["name"], test["preset"]): test["status"] for test in tests}


def test_the_selected_tests_of_all_presets_run_once_the_project_is_gone(packed, elsewhere):
    archive = elsewhere.root / "t.tgz"
    packed.run("archive", "-o", archive, "--across", "word=hello,bye", "--filter", "ed$|rare")
    shutil.rmtree(packed.root)
    found = statuses(elsewhere, status=1)
    assert len(found) == 8
    assert [cell for cell, status in found.items() if status != "passed"] == [("named", "word=bye")]
    assert statuses(elsewhere, "--failed", status=1) == {("named", "word=bye"): "failed"}
    assert sorted(os.listdir(elsewhere.root)) == ["t.tgz", "t.tgz.d"]


def test_a_new_archive_replaces_the_old_and_a_failed_build_leaves_none(packed, elsewhere):
    archive = elsewhere.root / "t.tgz"
    packed.run("archive", "-o", archive, "--filter", "named")
    assert statuses(elsewhere) == {("named", None): "passed"}
    packed.write("core.c", "int core(void) { return 1; }\n")
    packed.run("archive", "-o", archive, "--filter", "named")
    assert statuses(elsewhere, status=1) == {("named", None): "failed"}
    packed.write("core.c", "no C\n")
    packed.run("archive", "-o", archive, status=1)
    assert not archive.exists()
    assert "is not an archive" in packed.run("archive", "-o", "main.c", status=2).stderr


def test_a_library_that_the_machine_lacks_is_named(packed, elsewhere, tmp_path):
    system = shutil.move(packed.root / "vendor", tmp_path / "system")
    recipe = packed.root / "build.recipe"
    recipe.write_text(recipe.read_text().replace('"vendor/', f'"{system}/'))
    packed.run("archive", "-o", elsewhere.root / "t.tgz", "--filter", "named")
    shutil.rmtree(system)
    for flags in ([], ["--changed"]):
        [test] = elsewhere.json("test", "--archive", "t.tgz", *flags, status=1)["tests"]
        assert (test["status"], test["reason"]) == ("not_run", "this machine lacks libvendor.so")


def test_ranks_are_still_watched_where_there_is_no_compiler(project, elsewhere):
    project.recipe("""
        package mpi
        executable app {
          sources = ["main.c"], uses = [mpi]
          test whole { procs = 2 }
          test aborts { procs = 2, args = ["abort"] }
        }
    """)
    project.write(
        "main.c",
        """
        #include <mpi.h>
        int main(int n, char** words) {
          MPI_Init(&n, &words);
          return n > 1 ? MPI_Abort(MPI_COMM_WORLD, 0) : MPI_Finalize();
        }
        """,
    )
    project.run("archive", "-o", elsewhere.root / "t.tgz", env=mpi_environment("mpich"))
    shutil.rmtree(project.root)
    for name in ("cc", "gcc", "clang", "ninja"):
        elsewhere.write(f"bin/{name}", '#!/bin/sh\ntouch "$0.ran"; exit 1\n').chmod(0o755)
    elsewhere.env["PATH"] = f"{elsewhere.root}/bin:{os.environ['PATH']}"
    found = statuses(elsewhere, status=1)
    assert found == {("whole", None): "passed", ("aborts", None): "failed"}
    assert not list(elsewhere.root.glob("bin/*.ran"))


def test_a_damaged_or_misleading_archive_is_refused_and_leaves_nothing(project, elsewhere):
    project.recipe("program sh\ntest t { run = [sh] }")
    project.run("archive", "-o", "good.tgz")
    good = (project.root / "good.tgz").read_bytes()

    def with_members(*members):
        made = io.BytesIO()
        with (
            tarfile.open(fileobj=io.BytesIO(good)) as old,
            tarfile.open(fileobj=made, mode="w:gz") as new,
        ):
            new.addfile(first := old.next(), old.extractfile(first))
            for name, link in members:
                member = tarfile.TarInfo(name)
                member.type, member.linkname = tarfile.SYMTYPE if link else b"0", link
                new.addfile(member)
        return made.getvalue()

    for data, message in [
        (good[:-5], "cut off"),
        (b"{}", "not an archive"),
        (with_members(("build/../../../escaped", "")), "not a plain file inside it"),
        (with_members((f"{elsewhere.root}/escaped", "")), "not a plain file inside it"),
        (with_members(("build/up", "../../.."), ("build/up/escaped", "")), "not a plain file"),
    ]:
        (elsewhere.root / "t.tgz").write_bytes(data)
        assert message in elsewhere.run("test", "--archive", "t.tgz", status=2).stderr
        assert sorted(os.listdir(elsewhere.root)) == ["t.tgz", "t.tgz.d"]
        assert os.listdir(elsewhere.root / "t.tgz.d") == [".recipe"]


def test_only_whole_paths_of_the_project_are_moved():
    moved = relocation(Manifest("demo", "/src", "/src/build", "", ()), "/new")
    assert moved("/src/a:/src/build -I/src x=/src file:///src/b") == (
        "/new/source/a:/new/build -I/new/source x=/new/source file:///new/source/b"
    )
    others = "/usr/src/a ../src /src2 lib/src"
    assert moved(others) == others


def test_another_version_of_a_library_at_its_old_path_is_not_loaded(packed, elsewhere):
    nameless = ["cc", "-shared", "-fPIC", "-o", "vendor/libvendor.so", "vendor/vendor.c"]
    packed.launch(*nameless)  # With no soname, a program asks for it by its path.
    packed.run("archive", "-o", elsewhere.root / "t.tgz", "--filter", "named")
    packed.write("vendor/vendor.c", "int newer, vendor(void);\nint vendor(void) { return 0; }\n")
    packed.launch(*nameless)
    [test] = elsewhere.json("test", "--archive", "t.tgz", status=1)["tests"]
    assert test["reason"].endswith("libvendor.so as it was packed")


def test_presets_bring_their_variables_folders_and_order_and_a_missing_one_stays(
    project, elsewhere
):
    project.recipe("""
        program sh
        preset red { env = { TEAM = "red" } }
        preset blue { env = { TEAM = "blue" } }
        preset lacking { modules = ["no-such-module"] }
        test writes { run = [sh, "-c", "echo $TEAM > left"], cwd = "out" }
        test reads { run = [sh, "-c", "grep red left"], cwd = "out", after = ["writes"] }
        test folder { run = [sh, "-c", "test -f in/deep/file"], data = ["in/"] }
    """)
    project.write("out/left", "")
    project.write("in/deep/file", "")
    flags = ["archive", "-o", elsewhere.root / "t.tgz", "--preset"]
    assert "no archive is written" in project.run(*flags, "lacking", status=4).stderr
    project.run(*flags, "all", env={"TEAM": "red"})
    shutil.rmtree(project.root)
    tests = elsewhere.json("test", "--archive", "t.tgz", status=1)["tests"]
    failed, missing = (test for test in tests if test["status"] != "passed")
    assert (missing["name"], missing["status"]) == ("lacking", "skipped")
    again = statuses(elsewhere, *shlex.split(failed["rerun"])[4:], status=1)
    assert again == {("writes", "blue"): "passed", ("reads", "blue"): "failed"}
