"""Nothing is written outside the build folder and the prefix, and only recipe's own is deleted."""

import os

import pytest

from recipe_build.cli.main import main
from support import MAIN, Project, mpi_environment

APP = 'executable app { sources = ["main.c"] }\n'
RUN = 'run = [path("/bin/true")]'
PLACES = {
    "executable": 'executable "NAME" { sources = ["main.c"] }',
    "library": 'library "NAME" { sources = ["main.c"], linkage = "shared" }',
    "output_name": 'executable app { sources = ["main.c"], output_name = "NAME" }',
    "version": 'library l { sources = ["main.c"], linkage = "shared", version = "1/NAME" }',
    "command": f'command "NAME" {{ {RUN}, outputs = ["x"] }}',
    "outputs": f'command c {{ {RUN}, outputs = ["NAME"] }}',
    "depfile": f'command c {{ {RUN}, outputs = ["x"], depfile = "NAME" }}',
    "configure": 'configure "NAME" { input = "main.c" }',
    "output": 'configure c { input = "main.c", output = "NAME" }',
    "data": f'test t {{ {RUN}, data = {{ "NAME" = "main.c" }} }}',
    "to": 'install i { files = ["main.c"], to = "NAME" }',
    "export": APP + 'export "NAME" { targets = [app] }',
}


@pytest.fixture
def outside(tmp_path, project):
    project.write("main.c", MAIN)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/precious").write_text("mine")
    return tmp_path / "outside"


def contents(folder, *left_out):
    """All files and links below a folder, but those below `left_out`."""
    paths = [p for p in folder.rglob("*") if not any(map(p.is_relative_to, left_out))]
    return {p: os.readlink(p) if p.is_symlink() else p.is_file() and p.read_bytes() for p in paths}


@pytest.mark.parametrize("place", PLACES)
def test_a_name_that_leads_out_is_refused(project, outside, tmp_path, capsys, place):
    for name in (f"{outside}/precious", "a/../../../../outside/x", "../.recipe/choices.json", ".."):
        project.recipe(PLACES[place].replace("NAME", name))
        before = contents(tmp_path, project.build)
        assert main(["generate", "-C", str(project.root)]) == 2, name
        assert "build.recipe:" in capsys.readouterr().err
        assert contents(tmp_path, project.build) == before


def test_names_of_tests_and_sources_stay_in_the_build_folder(project, outside, tmp_path):
    (outside / "far.c").write_text("int far;\n")
    project.recipe(f"""
        for name in [".recipe", "tests.json", "build.ninja", "all", "obj"] {{
          library "{{name}}" {{ sources = ["../outside/far.c"] }}
        }}
        for name in ["{outside}/precious", "../../../../outside/precious", "..", "../../.recipe"] {{
          test "{{name}}" {{ {RUN}, args = [name], data = ["main.c"] }}
        }}
    """)
    before = contents(tmp_path, project.build)
    project.run("build")
    assert [test["status"] for test in project.results().values()] == ["passed"] * 4
    assert contents(tmp_path, project.build) == before
    assert "no work to do" in project.run("build").stdout


def test_a_command_runs_in_its_own_folder_whatever_cdpath_says(project, outside):
    (outside / "gen/c").mkdir(parents=True)
    project.recipe('command c { run = [path("/bin/echo"), "x"], outputs = ["x"], capture = true }')
    project.run("build", "c", env={"CDPATH": str(outside)})
    assert (project.build / "gen/c/x").exists()
    assert not (outside / "gen/c/x").exists()


def test_install_stays_in_the_prefix(project, outside, tmp_path):
    prefix = tmp_path / "prefix"
    prefix.mkdir()
    project.recipe('install i { files = ["../outside/precious"], from = ".", to = "share" }')
    assert "is not below `from`" in project.run("install", "--prefix", prefix, status=2).stderr
    project.recipe('install i { files = ["main.c"], to = "share" }')
    (prefix / "share").symlink_to(outside)
    assert "leads out of the prefix" in project.run("install", "--prefix", prefix, status=2).stderr
    (prefix / "share").unlink()
    (prefix / "share").mkdir()
    (prefix / "share/main.c").symlink_to(outside / "precious")
    project.run("install", "--prefix", prefix)
    assert contents(outside) == {outside / "precious": b"mine"}


def test_clean_leaves_what_is_not_recipes(project, outside):
    project.recipe(APP)
    project.run("build")
    links = [project.build / name for name in ("obj/link", "testing", "bin/link", "lib")]
    for link in links:
        link.symlink_to(outside)
    kept = [project.write(f"build/{name}", "mine") for name in ("notes.txt", "bin/script")]
    with open(project.build / ".ninja_log", "a") as log:
        log.write("1\t2\t3\tlib/precious\t4\n1\t2\t3\tbin/../../main.c\t4\n")
    project.run("clean", "--all")
    assert contents(outside) == {outside / "precious": b"mine"}
    assert all(path.exists() for path in [*kept, *links[1:], project.root / "main.c"])
    assert not (project.build / "bin/app").exists()
    project.run("generate")


def test_clean_all_keeps_a_committed_gitignore(project, outside):
    project.recipe("")
    ignore = project.write("build/.gitignore", "*\n!.gitignore\n")
    project.run("generate")
    project.run("clean", "--all")
    assert list(project.build.iterdir()) == [ignore]


def test_clean_refuses_a_folder_that_is_not_its_own(project, outside, tmp_path):
    project.recipe("")
    other = Project(tmp_path / "other")
    other.recipe("")
    other.run("generate")
    project.write("gen/table.c", "")
    project.write(".recipe/notes", "")
    (tmp_path / "linked/obj").mkdir(parents=True)
    (tmp_path / "linked/.recipe").symlink_to(outside)
    before = contents(tmp_path)
    for folder in (outside, project.root, other.build, tmp_path / "linked"):
        project.run("clean", "--all", "-B", folder, status=2)
    assert contents(tmp_path) == before


def test_the_environment_is_copied_nowhere(project, outside, tmp_path):
    project.write("mpi.c", "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); MPI_Finalize(); }\n")
    project.recipe(f"""
        package mpi
        executable app {{ sources = ["mpi.c"], uses = [mpi], test ranks {{ procs = "2:1" }} }}
        test fails {{ {RUN}, exit_code = 3 }}
        export App {{ targets = [app] }}
    """)
    secret = "s3cr3t-of-the-user"
    project.env = mpi_environment("mpich") | {"CCACHE_DISABLE": "1"}
    project.env |= dict.fromkeys(["API_TOKEN", "VAULT_DIR", "CI_JOB_TOKEN"], secret)
    reports = [
        "--junit",
        tmp_path / "junit.xml",
        "--html",
        tmp_path / "report.html",
        "--json",
        "-v",
    ]
    runs = [
        project.run("test", *reports, status=1),
        project.run("install", "--prefix", tmp_path / "prefix"),
    ]
    assert not any(secret in run.stdout + run.stderr for run in runs)
    files = {path: data for path, data in contents(tmp_path).items() if type(data) is bytes}
    assert tmp_path / "report.html" in files
    assert [path for path, data in files.items() if secret.encode() in data] == []
