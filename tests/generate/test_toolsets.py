"""The built-in settings `compiler` and `mpi`."""

import io
import json
import os
import shutil

import pytest

from recipe_build.base.diagnostics import Cause, RecipeError
from recipe_build.generate.builtin_options import hidden_settings
from recipe_build.generate.stages import Stages
from recipe_build.model.configuration import Configuration, Setting
from support import MAIN, MPIS, Project

SAYS = {"mpich": "MPICH", "openmpi": "Open MPI"}


def planned(project, env=None, **options):
    (project.build / ".recipe").mkdir(parents=True, exist_ok=True)
    root = str(project.root)
    configuration = Configuration(
        source_dir=root,
        build_dir=str(project.build),
        options={name: Setting(text, root) for name, text in options.items()},
        environment=os.environ | (env or {}),
        working_dir=root,
    )
    stages = Stages(configuration)
    stages.evaluate(io.StringIO())
    stages.plan_build()
    return stages


def other(flavor):
    return MPIS[1 - MPIS.index(flavor)]


def test_each_compiler_works_with_each_mpi_whatever_is_remembered(project):
    project.recipe("""
        package mpi
        let is_clang = has_flag("-Weverything")
        print("{is_clang} {mpi.features.flavor[0]}")
        executable mixed { sources = ["main.cpp", "library.c", "ranks.f90"], uses = [mpi] }
        test mixed { run = [mixed], procs = 2, pass_regex = "2 ranks" }
    """)
    project.write(
        "main.cpp",
        """
        #include <mpi.h>
        #include <cstdio>
        extern "C" { int ranks(); const char *library(); }
        int main() {
          MPI_Init(nullptr, nullptr);
          std::printf("%d ranks of %s\\n", ranks(), library());
          return MPI_Finalize();
        }
        """,
    )
    project.write(
        "library.c",
        """
        #include <mpi.h>
        static char text[MPI_MAX_LIBRARY_VERSION_STRING];
        const char *library(void) { int n; MPI_Get_library_version(text, &n); return text; }
        """,
    )
    project.write(
        "ranks.f90",
        """
        integer function ranks() bind(c)
          use mpi
          call MPI_Comm_size(MPI_COMM_WORLD, ranks, i)
        end function
        """,
    )
    stale = {"CC": "mpicc.openmpi", "MPICC": "mpicc.openmpi", "MPIEXEC": "mpiexec.openmpi"}
    project.run("generate", env={**stale, "CXX": "clang++"})
    for family in ("gcc", "clang"):
        for flavor in MPIS:
            done = project.run("test", "-v", f"-Dcompiler={family}", f"-Dmpi={flavor}")
            said = done.stdout + done.stderr
            assert f"2 ranks of {SAYS[flavor]}" in said
            assert f"{str(family == 'clang').lower()} {flavor}" in said
            compilers = json.loads((project.build / "tests.json").read_text())["compilers"]
            assert [compilers[key]["id"] for key in ("c", "cxx", "fortran")] == [family] * 2 + [
                "gcc"
            ]


def test_clang_and_gfortran_link_each_others_coverage_and_openmp(project):
    project.recipe("""
        device openmp
        for language in ["c", "cpp"] {
          executable "from_{language}" {
            sources = ["main.{language}", "count.f90"]
            uses = [openmp]
            test "from_{language}" { threads = 2 }
          }
        }
    """)
    main = """
        int count(void) __asm__("count");
        int main(void) {
          int threads = 0;
          #pragma omp parallel reduction(+ : threads)
          threads++;
          return threads != 2 || count() != 2;
        }
    """
    project.write("main.c", main)
    project.write("main.cpp", main)
    project.write(
        "count.f90",
        """
        integer function count() bind(c)
          n = 0
          !$omp parallel reduction(+ : n)
          n = n + 1
          !$omp end parallel
          count = n
        end function
        """,
    )
    said = project.run("test", "-Dcompiler=clang", "--profile=coverage").stdout
    assert "2 passed" in said
    counted = {path.stem for path in project.build.glob("obj/*/*.gcda")}
    assert counted == {"main.c", "main.cpp", "count.f90"}


@pytest.mark.parametrize("flavor", MPIS)
@pytest.mark.parametrize("package", ["", 'package comm { package_name = "mpi" }'])
def test_a_flavor_holds_with_no_package_named_mpi(project, flavor, package):
    project.write("a.c", MAIN)
    project.recipe(f"""
        {package}
        executable a {{ sources = ["a.c"], uses = [{"comm" if package else ""}] }}
        test a {{ run = [a], procs = 2 }}
    """)
    wrapper = f"mpicc.{other(flavor)}"
    stages = planned(project, {"MPICC": wrapper, "CC": wrapper}, mpi=flavor)
    [mpi] = stages.plan.mpis.values()
    assert mpi.flavor == flavor
    assert "mpi" not in os.path.basename(stages.lookups.default_compiler("c").path)


def test_programs_are_asked_what_they_are_wherever_they_lie_on_the_path(project, tmp_path):
    links = {"a/gcc": "clang", "a/mpicc": "mpicc.openmpi", "b/mpicc": "mpicc.mpich"}
    for link, program in links.items():
        (tmp_path / link).parent.mkdir(exist_ok=True)
        (tmp_path / link).symlink_to(shutil.which(program))
    project.recipe("""
        package mpi
        print("{compiler.c.id} {compiler.c.version} {mpi.features.flavor[0]}")
    """)
    env = {"PATH": f"{tmp_path}/a:{tmp_path}/b:{os.environ['PATH']}"}
    stages = planned(project, env, compiler="gcc", mpi="mpich")
    family, version, flavor = stages.project.printed[0].split()
    assert (family, flavor) == ("gcc", "mpich")
    major = version.partition(".")[0]
    for asked in (f"gcc-{major}", f"gcc-{version}"):
        assert planned(project, env, compiler=asked).project.printed[0].split()[1] == version


def test_mvapich_is_told_from_mpich_although_its_header_is_the_same(project, tmp_path):
    prefix = Project(tmp_path / "mvapich")
    prefix.write("include/mpi.h", '#define MPI_VERSION 4\n#define MPICH_VERSION "4.1"\n')
    prefix.write("lib/pkgconfig/mvapich.pc", "")
    prefix.write("bin/mpicc", f"#!/bin/sh\necho cc -I{prefix.root}/include -lmpi\n").chmod(0o755)
    project.recipe("package mpi\nprint(mpi.prefix)")
    env = {"PATH": f"{prefix.root}/bin:{os.environ['PATH']}"}
    assert planned(project, env, mpi="mvapich").project.printed == [str(prefix.root)]
    assert planned(project, env, mpi="mpich").project.printed != [str(prefix.root)]


@pytest.mark.parametrize(
    ("options", "message", "help"),
    [
        ({"compiler": "gcc-1"}, "no C compiler of gcc-1 was found", None),
        ({"compiler": "cray"}, "no C compiler of cray was found", None),
        ({"mpi": "mvapich"}, "package `mpi` is set to mvapich, but no MVAPICH was found", None),
        ({"compiler": "clnag-15"}, "`clnag-15` is not one of gcc, ", "did you mean `clang-15`?"),
        ({"compiler": "g++"}, "`g++` is not one of gcc, ", "did you mean `gcc`?"),
        ({"mpi": "opnmpi"}, "or one of mpich, ", "did you mean `openmpi`?"),
    ],
)
def test_what_is_not_installed_is_told_from_a_mistake(project, options, message, help):
    project.recipe("")
    with pytest.raises(RecipeError) as raised:
        planned(project, **options)
    [error] = raised.value.diagnostics
    assert message in error.message
    assert error.cause == (None if help else Cause.NOT_INSTALLED)
    assert help in (None, error.help)


def test_an_option_of_the_recipe_hides_a_setting_even_after_a_probe(project):
    project.recipe("""
        print(has_flag("-Weverything"))
        option compiler { default = "none" }
        option mpi { default = false }
        print("{compiler} {mpi}")
    """)
    stages = planned(project, {"CC": "gcc", "CXX": "g++"}, compiler="clang", mpi="on")
    assert stages.project.printed == ["false", "clang true"]
    assert hidden_settings(stages.project) == ["compiler", "mpi"]
    project.recipe("package mpi")
    assert hidden_settings(planned(project).project) == []


def test_a_path_wins_over_a_flavor_unless_it_is_a_build_folder(project):
    project.recipe("package mpi\nprint(mpi.features.flavor)")
    done = project.run("generate", "-B", "openmpi", "-Dmpi=openmpi")
    assert "openmpi" in done.stdout
    assert "warning" not in done.stderr
    (project.root / "mpich/bin").mkdir(parents=True)
    (project.root / "mpich/bin/mpicc").symlink_to(shutil.which("mpicc.openmpi"))
    project.write("mpich/bin/mpicxx", '#!/bin/sh\nexec mpicxx.openmpi "$@"\n').chmod(0o755)
    done = project.run("generate", "-Dmpi=mpich")
    assert "openmpi" in done.stdout
    assert "-D mpi=mpich means the path" in done.stderr


def test_other_commands_know_the_settings(project):
    project.recipe("")
    project.run("check", "-Dcompiler=clang", "-Dmpi=mpich")
    assert "did you mean `gcc`?" in project.run("check", "-Dcompiler=gc", status=2).stderr
    report = project.json("doctor", "-Dcompiler=clang", "-Dmpi=mpich")
    assert [report["compilers"][1]["id"], report["mpi"][0]["id"]] == ["clang", "mpich"]
    assert {"compiler=gcc", "mpi=openmpi"} <= {row["name"] for row in report["settings"]}
    values = {each["name"]: each["value"] for each in project.json("options")["options"]}
    assert (values["compiler"], values["mpi"]) == ("clang", "mpich")
    for start, word in {"compiler=cl": "compiler=clang", "mpi=op": "mpi=openmpi"}.items():
        done = project.run("completion", "fish", f"--line=recipe build -D {start}")
        assert done.stdout.split() == ["words", word]
