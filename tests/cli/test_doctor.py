"""`recipe doctor`."""

import re
import shutil

from support import mpi_environment


def rows(report, section):
    return {row["name"]: row for row in report[section]}


def test_outside_a_project_it_shows_the_machine_and_writes_nothing(project):
    no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
    report = project.json("doctor", env={"CXX": "clang++", **no_gpu, **mpi_environment("mpich")})
    assert (report["version"], report["project"]) == (1, None)
    cxx = rows(report, "compilers")["cxx"]
    assert (cxx["id"], cxx["path"]) == ("clang", shutil.which("clang++"))
    assert report["mpi"][0]["id"] == "mpich"
    devices = rows(report, "devices")
    assert list(devices) == ["openmp", "cuda", "hip", "opencl", "sycl"]
    assert [devices[name]["hardware"] for name in ("openmp", "cuda", "opencl")] == [
        None,
        False,
        True,
    ]
    for row in [*report["compilers"], *report["tools"], *report["mpi"], *devices.values()]:
        assert row["version"][0].isdigit() if row["found"] else row["tried"] and row["help"]
    assert not list(project.root.iterdir())


def test_in_a_project_it_shows_what_the_recipe_lacks(project):
    project.recipe("""
        device gpu { kind = "cuda", compiler = "/no/such/nvcc" }
        device hip { default = "off" }
        package absent
        program sed
        program nowhere { required = false }
    """)
    text = project.run("doctor", env={"FC": "no-such-fortran"}).stdout
    assert "FC is `no-such-fortran`" in text
    assert "tried /no/such/nvcc" in text
    assert "help: install the CUDA toolkit" in text
    assert re.search(r"hip +off +it is switched off", text)
    assert text.endswith("demo lacks gpu, absent (required), nowhere. Switched off: hip.\n")
    report = project.json("doctor")
    assert rows(report, "programs")["sed"]["version"][0].isdigit()
    assert [row["name"] for row in report["devices"] if row["switched_off"]] == ["hip"]


def test_a_build_leaves_the_places_that_were_tried_to_doctor_and_explain(project):
    project.recipe("package absent { required = false }\nlibrary a { uses = [absent] }")
    line = "1 target disabled (a): package absent: not found (see `recipe doctor`)\n"
    assert line in project.run("build").stdout
    for command in (["doctor"], ["explain", "a"]):
        assert "tried absent.pc: not in " in project.run(*command).stdout


def test_a_mistake_in_the_recipe_follows_the_report(project):
    project.recipe("package absent\nprint(absent.version)\nlibrary x { sorces = [] }")
    done = project.run("doctor", status=2)
    assert "absent (required)" in done.stdout
    assert "build.recipe:2:" in done.stderr
