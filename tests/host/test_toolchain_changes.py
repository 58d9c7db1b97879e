"""A build follows the compiler behind any wrapper, and the variables that compilers read."""

import os
import shutil
import subprocess

import pytest

from recipe_build.base.inputs import Inputs, first_change
from recipe_build.host.compilers import find_compiler
from recipe_build.host.machine import Machine
from support import mpi_program, tool

GCC, CLANG = "/usr/bin/gcc", "/usr/bin/clang"
DRIVER = """
    #include <stdlib.h>
    #include <unistd.h>
    int main(int n, char** words) { words[0] = getenv("PE_REAL"); return execv(*words, words); }
"""


class Site:
    """A machine's folder of wrappers, and its variables."""

    def __init__(self, root):
        self.root = root
        self.env = dict(os.environ)

    def script(self, name, text):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return str(path)

    def link(self, name, target):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)
        return str(path)

    def load(self, folder):
        self.env["PATH"] = f"{self.root / folder}:{self.env['PATH']}"

    def look_up(self, language="c"):
        """As a new command does, with the cache of the earlier ones."""
        machine = Machine(Inputs(dict(self.env)), str(self.root / "cache"), str(self.root))
        compiler = find_compiler(machine, language)
        machine.save()
        assert first_change(machine.inputs.record(), self.env) is None
        return compiler


def on_the_path(site, real):
    site.link(f"{os.path.basename(real)}/gcc", real)
    site.load(os.path.basename(real))


def script_and_path(site, real):
    on_the_path(site, real)
    return lambda: site.script("w/cc", 'exec gcc "$@"')


def mpich_and_path(site, real):
    on_the_path(site, real)
    return lambda: mpi_program("mpicc", "mpich")


def open_mpi_and_path(site, real):
    on_the_path(site, real)
    site.env["OMPI_CC"] = "gcc"
    return lambda: mpi_program("mpicc", "openmpi")


def ccache_link(site, real):
    on_the_path(site, real)
    return lambda: site.link("links/gcc", tool("ccache"))


def script_and_variable(site, real):
    site.env["real_cc"] = real
    return lambda: site.script("w/cc", 'exec "$real_cc" "$@"')


def script_and_link(site, real):
    site.link("opt/current", real)
    return lambda: site.script("w/cc", f'top={site.root}\nexec "$top/opt/current" "$@"')


def script_and_settings(site, real):
    (site.root / "choice").write_text(f"chosen={real}")
    return lambda: site.script("w/cc", '. "$(dirname "$0")/../choice"\nexec $chosen "$@"')


def script_behind_mpi(site, real):
    site.env["MPICH_CC"] = site.script("w/inner", f'exec {real} "$@"')
    return lambda: mpi_program("mpicc", "mpich")


def compiled_driver(site, real):
    def make():
        command = ["cc", "-xc", "-", "-o", site.root / "driver"]
        subprocess.run(command, input=DRIVER, text=True, check=True)
        return site.script("w/cc", f'exec {site.root}/driver "$@"')

    site.env["PE_REAL"] = real
    return make


@pytest.mark.parametrize(
    "choose",
    [
        script_and_path,
        mpich_and_path,
        open_mpi_and_path,
        ccache_link,
        script_and_variable,
        script_and_link,
        script_and_settings,
        script_behind_mpi,
        compiled_driver,
    ],
)
def test_the_compiler_behind_a_wrapper_is_followed(tmp_path, choose):
    site = Site(tmp_path)
    site.env["CC"] = choose(site, GCC)()
    first = site.look_up()
    choose(site, CLANG)
    second = site.look_up()
    assert (first.id, second.id) == ("gcc", "clang")
    assert first.fingerprint != second.fingerprint


@pytest.mark.parametrize("real", [GCC, CLANG])
@pytest.mark.parametrize(
    "text",
    [
        'exec CC -DTARGET=$CRAY_TARGET "$@"',
        'exec CC -Wl,-rpath,/$CRAY_TARGET "$@"',
        'CPATH=/$CRAY_TARGET exec CC "$@"',
    ],
)
def test_what_a_wrapper_adds_is_followed_and_nothing_else(tmp_path, real, text):
    site = Site(tmp_path)
    site.env["CC"] = site.script("cc", f"echo >> {tmp_path}/log\n{text.replace('CC', real)}")
    site.env["CRAY_TARGET"] = "usr"
    first = site.look_up().fingerprint
    site.load("unrelated")
    assert site.look_up().fingerprint == first
    site.env["CRAY_TARGET"] = "opt"
    assert site.look_up().fingerprint != first


def test_a_wrappers_variable_is_followed_but_not_remembered(project):
    wrapper = project.write("cc", '#!/bin/sh\nexec gcc "-DROOT=\\"$SITE_ROOT\\"" "$@"\n')
    wrapper.chmod(0o755)
    project.env["CC"] = str(wrapper)
    project.write("m.c", "int main(void) { __builtin_puts(ROOT); }")
    project.recipe('executable m { sources = ["m.c"] }')
    project.run("build", env={"SITE_ROOT": "/loaded"})
    assert project.output_of("m") == "/loaded\n"
    assert "SITE_ROOT" not in project.json("options")["environment"]
    project.run("build")
    assert project.output_of("m") == "\n"
    assert "compile" not in project.run("build").stdout


def test_another_assembler_is_another_toolchain(tmp_path):
    site = Site(tmp_path)
    first = site.look_up().fingerprint
    site.script("binutils/as", f'exec {shutil.which("as")} "$@"')
    site.load("binutils")
    assert site.look_up().fingerprint != first


def test_nvcc_follows_the_compiler_behind_its_host(tmp_path):
    site = Site(tmp_path)
    site.env["CUDACXX"] = site.script("w/nvcc", f'exec {tool("nvcc")} $SITE_FLAGS "$@"')
    site.env["CUDAHOSTCXX"] = site.script("w/CC", 'exec $SITE_CXX "$@"')
    fingerprints = set()
    for change in ({"SITE_CXX": "g++"}, {"SITE_CXX": "clang++"}, {"SITE_FLAGS": "-DSITE"}):
        site.env |= change
        fingerprints.add(site.look_up("cuda").fingerprint)
    assert len(fingerprints) == 3


@pytest.mark.parametrize(
    ("source", "variable"),
    [("m.c", "CPATH"), ("m.cpp", "CPLUS_INCLUDE_PATH"), ("m.F90", "CPATH")],
)
def test_a_module_swap_changes_headers_and_libraries(project, source, variable):
    for version in "12":
        project.write(f"v{version}/foo.h", f"#define FOO {version}\n")
        project.write("foo.c", f"int foo(void) {{ return {version}; }}")
        project.launch("sh", "-c", f"cc -c foo.c && ar qcs v{version}/libfoo.a foo.o")
    program = 'int foo(void) __asm__("foo");\nint main() { __builtin_printf("%d%d", FOO, foo()); }'
    if source.endswith("F90"):
        program = "interface\ninteger function foo() bind(c)\nend\nend interface\n"
        program += "print '(2i1)', FOO, foo()\nend"
    project.write(source, f"#include <foo.h>\n{program}\n")
    project.recipe(f'executable m {{ sources = ["{source}"], libs = ["foo"] }}')

    def build(headers, libraries):
        env = {
            variable: f"{project.root}/v{headers}",
            "LIBRARY_PATH": f"{project.root}/v{libraries}",
        }
        said = project.run("build", env=env).stdout
        assert project.output_of("m").strip() == f"{headers}{libraries}"
        return said

    build(1, 1)
    assert "compile" not in build(1, 2)
    build(2, 2)
    project.write(source, f"#include <foo.h>\n\n{program}\n")
    project.launch("ninja", "-C", "build")  # Without the variables.
    assert project.output_of("m").strip() == "22"
    assert "foo.h" in project.run("build", status=1).stdout
