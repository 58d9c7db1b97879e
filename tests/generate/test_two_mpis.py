"""Packages with `kind = "mpi"`."""

from support import mpi_environment, mpi_program, tool

PACKAGES = """
    package a { kind = "mpi", flavor = "mpich" }
    package b { kind = "mpi", flavor = "openmpi" }
"""


def test_each_program_gets_its_own_library_and_launcher(project):
    project.write(
        "main.c",
        """
        #include <mpi.h>
        #include <stdio.h>
        int main(void) {
          char name[MPI_MAX_LIBRARY_VERSION_STRING];
          int length, size;
          MPI_Init(0, 0);
          MPI_Get_library_version(name, &length);
          MPI_Comm_size(MPI_COMM_WORLD, &size);
          printf("%d of %s\\n", size, name);
          return MPI_Finalize();
        }
        """,
    )
    project.recipe(
        PACKAGES
        + """
    for each in [a, b] {
      executable "with_{each}" {
        sources = ["main.c"]
        uses = [each]
        test "{each}" { procs = 2, pass_regex = each == a ? "2 of MPICH" : "2 of Open MPI" }
      }
    }
    """
    )
    results = project.results("-D", "mpi=mpich", env=mpi_environment("openmpi"))
    assert [test["status"] for test in results.values()] == ["passed", "passed"]
    wrapper = tool(mpi_program("mpicc", "openmpi"))
    assert "no MPICH was found in" in project.run("build", "-D", f"a={wrapper}", status=2).stderr


def test_mistakes(project):
    tool("mpicc")
    project.write("main.c", "")
    project.recipe(PACKAGES + '    executable both { sources = ["main.c"], uses = [a, b] }')
    assert "two different MPI libraries" in project.run("generate", status=2).stderr
    project.recipe(
        PACKAGES
        + """
    library one { public { uses = [a] } }
    library other { public { uses = [b] } }
    export both { targets = [one, other] }
    """
    )
    assert "needs two MPI libraries" in project.run("generate", status=2).stderr
    project.recipe('package a { flavor = "mpich" }')
    assert 'add `kind = "mpi"`' in project.run("generate", status=2).stderr
    project.recipe('package mpi { flavor = "mpich" }\nprint(mpi.features.flavor)')
    done = project.run("build", "-D", "mpi=openmpi")
    assert '["mpich"]' in done.stdout and "doesn't change the flavor" in done.stderr
