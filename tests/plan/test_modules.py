"""Libraries that are loaded and not linked: by `dlopen`, and by Python."""

import os
import shutil
import sys
import sysconfig

import pytest

from support import Project, mpi_environment, needs
from support.consumers import configure, install_and_move, run

PYTHON = "/usr/bin/python3"  # Debian's has mpi4py, for Open MPI.


def test_a_module_comes_with_its_user_and_is_not_linked(project, tmp_path):
    project.recipe("""
        library base { sources = ["base.c"] }
        library plugin { linkage = "module", sources = ["plugin.c"], uses = [base] }
        executable host { sources = ["host.c"], uses = [plugin], libs = ["dl"], test loads }
        export Host { targets = [host, plugin] }
    """)
    project.write("base.c", "int base(void) { return 0; }")
    project.write("plugin.c", "int base(void);\nint entry(void) { return base(); }")
    load = 'int (*entry)(void) = (int (*)(void))dlsym(dlopen("plugin.so", RTLD_NOW), "entry");'
    project.write("host.c", f"#include <dlfcn.h>\nint main(void) {{ {load} return entry(); }}")
    assert project.results()["loads"]["status"] == "passed"
    assert "plugin.so" not in run("readelf", "-d", project.build / "bin/host")
    project.write("base.c", "int base(void) { return 3; }")
    assert project.results("--changed", status=1)["loads"]["status"] == "failed"
    prefix = install_and_move(project)
    assert [path.name for path in prefix.glob("lib/*.*")] == ["plugin.so"]
    run(prefix / "bin/host", status=3)
    text = """
        find_package(Host REQUIRED)
        get_target_property(type Host::plugin TYPE)
        message(STATUS "<${type}|${Host_LIBRARIES}>")
    """
    said = configure(Project(tmp_path / "user"), prefix, text, languages="C")
    assert "<MODULE_LIBRARY|>" in said


def test_a_pybind11_module_is_tested_on_two_ranks_and_installed(project, tmp_path):
    needs("pybind11 and mpi4py")
    project.env = mpi_environment("openmpi")
    project.recipe("""
        package mpi
        package python
        package pybind11
        library core { linkage = "shared", sources = ["core.c"], uses = [mpi] }
        library sums { linkage = "module", sources = ["sums.cpp"], uses = [core, python, pybind11] }
        install bindings { files = [sums], to = "lib/python/site-packages" }
        test ranks {
          run = [python.path, path("ranks.py")]
          env = { PYTHONPATH = path(sums).dir }
          procs = 2
          pass_regex = "sum 3"
        }
    """)
    project.write(
        "core.c",
        """
        #include <mpi.h>
        int total(int comm, int n) {
          MPI_Allreduce(MPI_IN_PLACE, &n, 1, MPI_INT, MPI_SUM, MPI_Comm_f2c(comm));
          return n;
        }
        """,
    )
    project.write(
        "sums.cpp",
        """
        #include <pybind11/pybind11.h>
        extern "C" int total(int, int);
        PYBIND11_MODULE(sums, m) { m.def("total", &total); }
        """,
    )
    script = project.write(
        "ranks.py",
        """
        from mpi4py import MPI
        import sums
        print("sum", sums.total(MPI.COMM_WORLD.py2f(), MPI.COMM_WORLD.rank + 1))
        """,
    )
    results = project.results("-D", f"python={PYTHON}", "--profile", "debug")
    assert results["ranks"]["status"] == "passed"
    script = shutil.copy(script, tmp_path)
    folder = install_and_move(project) / "lib/python/site-packages"
    assert [path.name.split("-")[0] for path in folder.iterdir()] == ["sums.cpython"]
    assert run(PYTHON, script, env={"PYTHONPATH": folder}).endswith("sum 1")


def test_python_is_the_one_on_the_path_unless_it_is_sought_as_a_library(project):
    project.env = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    project.recipe("""
        package python
        library fast { linkage = "module", sources = ["fast.c"], uses = [python] }
        print(python.path.dir)
    """)
    project.write("fast.c", "#include <Python.h>")
    assert os.path.dirname(sys.executable) in project.run("build").stdout
    assert (project.build / f"lib/fast{sysconfig.get_config_var('EXT_SUFFIX')}").exists()
    project.recipe('package python { libs = ["m"] }\nprint("{python.path == none}")')
    assert "true" in project.run("generate").stdout


@pytest.mark.parametrize(
    ("answer", "message"),
    [("", "doesn't answer as Python 3"), ('["3.9", "/", ".so", ["/none"]]', "has no Python.h")],
)
def test_a_python_that_will_not_do_is_named(project, answer, message):
    project.recipe("package python")
    project.write("python3", f"#!/bin/sh\necho '{answer}'\n").chmod(0o755)
    assert message in project.run("generate", "-D", "python=./python3", status=2).stderr
