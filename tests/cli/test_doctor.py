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
    assert list(devices) == ["openmp", "cuda", "hip", "opencl", "sycl", "openacc"]
    assert [devices[name]["hardware"] for name in ("openmp", "cuda", "opencl")] == [
        None,
        False,
        True,
    ]
    assert devices.pop("openacc")["found"]  # It has no one version: each compiler has its own.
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


def without(*kinds):
    """A recipe that switches these off, and all offloading."""
    lines = [f'device {kind} {{ default = "off" }}' for kind in kinds]
    return (
        "\n".join(lines)
        + """
        for kind in ["openmp", "openacc"], gpu in ["cuda", "hip"] {
          device "{kind}_{gpu}" { kind = kind, offload = gpu, default = "off" }
        }
    """
    )


def test_run_tries_each_language_library_and_device(project):
    offloaded = 'device acc { kind = "openacc", offload = "cuda" }'
    project.recipe(without("openacc", "hip", "opencl", "sycl") + offloaded)
    env = {"CUDA_VISIBLE_DEVICES": "", **mpi_environment("mpich")}
    report = project.json("doctor", "--run", env=env)
    assert report["launcher"] == "local"
    checks = {(each["name"], each["uses"].split()[0]): each for each in report["checks"]}
    cuda = checks.pop(("cuda", "cuda"))
    assert (cuda["status"], cuda["detail"]) == ("skipped", "needs a CUDA GPU; none found")
    assert checks.pop(("acc", "openacc"))["detail"] == cuda["detail"]
    aware = [checks.pop(("GPU-aware, cuda", library)) for library in ("MPICH", "Open")]
    assert {check["status"] for check in aware} == {"skipped"}
    assert {check["status"] for check in checks.values()} == {"passed"}
    parallel = ["2 ranks, c", "2 ranks, cxx", "2 ranks, fortran", "2 nodes"]
    assert [name for name, _ in checks] == [
        *("c", "cxx", "fortran", "openmp"),
        *parallel * 2,
    ]
    assert [uses for name, uses in checks if name == "2 nodes"] == ["MPICH", "Open"]
    assert checks["2 nodes", "Open"]["detail"] == "simulated nodes"
    assert not list(project.build.rglob(".recipe-doctor-*"))


def test_run_says_what_failed_and_keeps_secrets_out(project, tmp_path):
    project.recipe(without("openmp", "openacc", "cuda", "hip", "opencl", "sycl"))
    said = "error: no licence for $HOME/x, $CI_JOB_TOKEN, 10.1.2.3, https://me:pw@example.org"
    compiler = project.write(
        "bin/fc",
        f'#!/bin/sh\ncase "$*" in *fortran.f90*) echo "{said}" >&2; exit 1; esac; gfortran "$@"',
    )
    compiler.chmod(0o755)
    site = project.write("site.toml", '[local]\nargs = ["--no-such-flag"]')
    env = {"FC": str(compiler), "RECIPE_SITE": str(site), "HOME": str(tmp_path)}
    text = project.run("doctor", "--run", env=env | {"CI_JOB_TOKEN": "t0ps3cret"}, status=1).stdout
    assert re.search(r"^c +gcc [\d.]+ +passed$", text, re.MULTILINE)
    hidden = "no licence for ~/x, <secret>, <address>, https://example.org"
    assert re.search(rf"^fortran .* failed +not built: error: {hidden}$", text, re.MULTILINE)
    assert re.search(r"^2 ranks, c +MPICH .* failed .*cannot start two ranks", text, re.MULTILINE)


def test_run_outside_a_project_goes_on_after_a_wrong_variable(project):
    text = project.run("doctor", "--run", env={"CXX": "none", "FC": "none"}, status=1).stdout
    assert re.search(r"^cxx +failed +CXX is `none`", text, re.MULTILINE)
    assert re.search(r"^c +gcc [\d.]+ +passed$", text, re.MULTILINE)
    assert not list(project.root.iterdir())
    assert "--nodes needs --run" in project.run("doctor", "--nodes=2", status=2).stderr
