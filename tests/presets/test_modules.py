"""A preset's `modules`, with the real Lmod and the real Environment Modules."""

import os
import shutil

import pytest

from recipe_build.base.diagnostics import Cause, RecipeError
from recipe_build.host import modules
from recipe_build.host.modules import load_modules
from support import REPOSITORY, needs

PROGRAMS = {
    "LMOD_CMD": "lmod/usr/share/lmod/lmod/libexec/lmod",
    "MODULES_CMD": "environment-modules/usr/lib/modulecmd.tcl",
}


class System:
    def __init__(self, variable, folder):
        needs("a module system")
        program = REPOSITORY / ".tools" / PROGRAMS[variable]
        assert program.exists(), f"{program} is missing: scripts/test installs it"
        self.folder = folder
        self.env = dict.fromkeys([*PROGRAMS, "BASH_ENV"], "")
        self.env |= {variable: str(program), "MODULEPATH": f"{folder}/core", "HOME": str(folder)}

    def add(self, name, *lines):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("\n".join(["#%Module", *lines, ""]))


@pytest.fixture(params=PROGRAMS)
def system(request, tmp_path):
    return System(request.param, tmp_path / "modules")


def test_modules_load_in_turn_and_replace_the_callers_version(system):
    system.add("core/cc/1", "conflict cc", "setenv OLD 1")
    system.add("core/cc/2", "conflict cc", f"prepend-path MODULEPATH {system.folder}/for-cc-2")
    system.add("for-cc-2/lib/5", "setenv ODD {a 'b' $c `d`; e}", "puts stderr welcome")
    given = {"PATH": os.environ["PATH"], "odd-name": "kept", **system.env}
    shell = load_modules(["cc/1"], given)
    loaded = load_modules(["cc/2", "lib"], shell)
    assert (shell["OLD"], loaded.get("OLD")) == ("1", None)
    assert loaded["LOADEDMODULES"] == "cc/2:lib/5"
    assert (loaded["ODD"], loaded["odd-name"]) == ("a 'b' $c `d`; e", "kept")
    assert not {"PWD", "SHLVL", "_"} & loaded.keys()


def test_a_missing_module_is_told_from_a_broken_one(system, tmp_path):
    system.add("core/broken/1", "nonsense")
    made = tmp_path / "made"
    causes = {"absent/1": Cause.NOT_INSTALLED, f"a;>{made}": Cause.NOT_INSTALLED}
    for name, cause in {**causes, "--help": None, "a b": None, "broken/1": None}.items():
        with pytest.raises(RecipeError) as raised:
            load_modules([name], os.environ | system.env)
        assert raised.value.diagnostics[0].cause == cause
        assert f"`{name}`" in raised.value.diagnostics[0].message
    assert "nonsense" in str(raised.value)
    assert not made.exists()


def test_a_shell_with_no_module_command_reads_the_systems_profile(system, tmp_path, monkeypatch):
    system.add("core/a/1", "setenv A 1")
    monkeypatch.setattr(modules, "PROFILES", [profile := tmp_path / "profile.sh"])
    with pytest.raises(RecipeError, match="neither was found") as raised:
        load_modules(["a"], {"PATH": str(tmp_path)})
    assert raised.value.diagnostics[0].cause is Cause.NOT_INSTALLED
    profile.write_text("".join(f"export {name}={text}\n" for name, text in system.env.items()))
    assert load_modules(["a"], {"PATH": os.environ["PATH"]})["A"] == "1"


def test_look_ups_build_and_tests_all_have_the_modules(system, project, tmp_path):
    prefix = tmp_path / "prefix"
    (prefix / "bin").mkdir(parents=True)
    for name, program in {"cc": "clang", "mpicc": "mpicc.mpich"}.items():
        (prefix / "bin" / name).symlink_to(shutil.which(program))
    (prefix / "site.h").write_text("#define SITE 7\n")
    paths = [f"prepend-path PATH {prefix}/bin", f"prepend-path CPATH {prefix}"]
    system.add("core/stack/1", *paths, "setenv A module", "setenv B module", "unsetenv GONE")
    project.recipe("""
        preset site { modules = ["stack/1"], env = { B = "preset" } }
        preset elsewhere { modules = ["stack/2"] }
        package mpi
        executable app {
          sources = ["main.c"]
          uses = [mpi]
          test alone { pass_regex = "7 module preset unset" }
          test ranks { procs = 2, pass_regex = "7 module preset unset" }
        }
    """)
    project.write(
        "main.c",
        """
        #include <mpi.h>
        #include <site.h>
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          const char *gone = getenv("GONE") ? "set" : "unset";
          printf("%d %s %s %s\\n", SITE, getenv("A"), getenv("B"), gone);
          return !(__clang__ && MPICH);
        }
        """,
    )
    project.env = system.env | {"GONE": "1"}
    tests = project.json("test", "--preset", "all")["tests"]
    statuses = {test["name"]: test["status"] for test in tests}
    assert statuses == {"alone": "passed", "ranks": "passed", "elsewhere": "skipped"}
    assert "the module `stack/2` was not found" in [test["reason"] for test in tests]
    project.run("check", "--preset", "elsewhere")
