"""Building Fortran: the order of modules, and links with C and C++."""

import pytest

from support import MPIS, Project, mpi_environment


def module(name, value, uses=""):
    return f"module {name}\n{uses}\ninteger, parameter :: {name}_value = {value}\nend module\n"


def program(expression, *modules):
    uses = "".join(f"use {name}\n" for name in modules)
    return f"program main\n{uses}implicit none\nprint '(i0)', {expression}\nend program\n"


def built(project, *targets):
    """Build, and check that nothing is then left to do."""
    done = project.run("build", "-v", *targets)
    assert "[1/" not in project.run("build", "-v", *targets).stdout
    return done.stdout


def failure(project):
    done = project.run("build", status=1)
    return done.stdout + done.stderr


@pytest.fixture
def layers(tmp_path):
    """A program over two libraries, with each list of sources in the wrong order."""
    project = Project(tmp_path / "a b$c:d")
    project.recipe("""
        executable app { sources = ["main.f90"], uses = ["middle"] }
        library middle { sources = ["grid.f90"], public { uses = ["base"] } }
        library base { sources = ["sizes.f90", "kinds.f90"] }
    """)
    project.write("kinds.f90", module("kinds", 1))
    project.write("sizes.f90", module("sizes", "kinds_value + 10", "use kinds"))
    project.write("grid.f90", module("grid", "sizes_value + 100", "use sizes"))
    project.write("main.f90", program("grid_value + kinds_value", "grid", "kinds"))
    return project


def test_a_changed_module_reaches_its_users_in_one_build(layers):
    built(layers)
    assert layers.output_of("app") == "112\n"
    layers.write("kinds.f90", module("kinds", 2))
    built(layers, "app")
    assert layers.output_of("app") == "114\n"
    assert not list(layers.root.glob("*.mod"))

    layers.write("kinds.f90", "! Only a comment is new.\n" + module("kinds", 2))
    log = built(layers)
    assert "kinds.f90" in log
    assert "main.f90" not in log.replace("main.f90.o", "")


def test_a_module_that_is_gone_is_not_found_any_more(layers):
    built(layers)
    layers.write("grid.f90", module("mesh", 5))
    assert "grid.mod" in failure(layers)
    layers.write("kinds.f90", module("kinds", 1) + module("grid", 7))  # It moves to `base`.
    built(layers)
    assert layers.output_of("app") == "8\n"


def test_submodules_includes_and_every_form_of_source(project):
    project.recipe("""
        command table {
          run = [path("table.sh")]
          outputs = ["table.f90"]
          capture = true
        }
        executable app {
          sources = ["main.F90", "deep.f90", "body.f90", "face.f90", "old.f", table]
          includes = ["include"]
          defines = ["WITH_TABLE"]
        }
    """)
    project.write("table.sh", f"#!/bin/sh\necho '{module('table', 1000)}'").chmod(0o755)
    project.write("old.f", "C Fixed form.\n      MODULE OLD\n      INCLUDE 'old.inc'\n      END\n")
    project.write("include/old.inc", "C\n      USE TABLE\n      INTEGER, PARAMETER :: N = 1\n")
    project.write("include/extra.h", "#define EXTRA 0\n")
    interface = "interface\nmodule integer function f()\nend function\nend interface"
    project.write("face.f90", f"module face\n{interface}\nend module\n")
    project.write("body.f90", "submodule (face) body\ninteger :: k = 20\nend submodule\n")
    body = "contains\nmodule procedure f\nf = k\nend procedure"
    project.write("deep.f90", f"submodule (face:body) deep\n{body}\nend submodule\n")
    project.write(
        "main.F90",
        """
        #include "extra.h"
        #ifdef WITH_TABLE
        use old
        #else
        use absent
        #endif
        use face
        print '(i0)', table_value + f() + n + EXTRA
        end
        """,
    )
    built(project)
    assert project.output_of("app") == "1021\n"
    project.write("include/old.inc", "C\n      USE TABLE\n      INTEGER, PARAMETER :: N = 2\n")
    built(project)
    assert project.output_of("app") == "1022\n"
    project.write("include/extra.h", "#define EXTRA 300\n")
    built(project)
    assert project.output_of("app") == "1322\n"


def test_each_variant_has_its_own_modules(project):
    project.recipe("""
        for n in [4, 8] {
          executable "app{n}" { sources = ["main.f90", "kinds.F90"], defines = ["BYTES={n}"] }
        }
    """)
    project.write("kinds.F90", module("kinds", "BYTES"))
    project.write("main.f90", program("kinds_value", "kinds"))
    built(project)
    assert [project.output_of("app4"), project.output_of("app8")] == ["4\n", "8\n"]


def test_two_modules_of_one_name_are_an_error(project):
    project.recipe('library twice { sources = ["a.f90", "b.f90"] }')
    for name in "ab":
        project.write(f"{name}.f90", module("same", 1))
    assert "`twice` has two Fortran modules named `same`" in failure(project)


@pytest.mark.parametrize("linkage", ["static", "shared", "object"])
def test_c_cxx_and_fortran_link_in_any_direction(project, linkage):
    project.recipe(f"""
        device openmp
        defaults target {{ flags = ["-Wall", "-Werror=pointer-arith"] }}
        library speaks {{ sources = ["speaks.f90"], linkage = "{linkage}", uses = [openmp] }}
        library counts {{ sources = ["counts.cpp"], linkage = "{linkage}" }}
        executable from_c {{ sources = ["main.c"], uses = [speaks] }}
        executable from_fortran {{ sources = ["main.f90"], uses = [speaks, counts] }}
    """)
    project.write(
        "speaks.f90",
        """
        module speaks
        contains
          subroutine speak() bind(c)
            !$ use omp_lib
            !$ print '(l1)', omp_get_max_threads() > 0
          end subroutine
        end module
        """,
    )
    project.write(
        "counts.cpp",
        '#include <iostream>\nextern "C" void count() { std::cout << 3 << std::endl; }',
    )
    project.write("main.c", "void speak(void);\nint main(void) { speak(); }")
    interface = "interface\nsubroutine count() bind(c)\nend subroutine\nend interface"
    project.write("main.f90", f"use speaks\n{interface}\ncall count\ncall speak\nend\n")
    assert "Warning" not in built(project)
    assert project.output_of("from_c") == "T\n"
    assert project.output_of("from_fortran") == "3\nT\n"


@pytest.mark.parametrize("flavor", MPIS)
def test_fortran_uses_mpi(project, flavor):
    project.env = mpi_environment(flavor)
    project.recipe("""
        package mpi
        executable app {
          sources = ["main.f90"]
          uses = [mpi]
          test sums { procs = 2, pass_regex = "total 2" }
        }
    """)
    project.write(
        "main.f90",
        """
        use mpi_f08
        integer :: total
        call MPI_Init()
        call MPI_Allreduce(1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
        print '(a, i0)', 'total ', total
        call MPI_Finalize()
        end
        """,
    )
    assert project.results()["sums"]["status"] == "passed"


def test_explain_before_the_modules_are_ordered(project):
    project.recipe('executable app { sources = ["main.f90"] }')
    project.write("main.f90", "end\n")
    assert "would rebuild, with at least 2 commands" in project.run("explain", "app").stdout
