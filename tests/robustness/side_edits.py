"""Edits whose compilers are too slow, or whose objects too random, for a clean build each time.

Each has a project of its own, which it keeps between turns. It writes a number that no earlier turn
has, and the build must show that number.
"""

import functools
import os
import subprocess

from robustness.commands import IDLE

SHOW = (
    'int printf(const char *, ...);\nextern char text[];\nint main(void) { printf("%s", text); }\n'
)
TEXT = ".section .rodata\n.globl text\ntext: %s\n.byte 0\n.section .note.GNU-stack\n"
KERNEL = """\
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#include "device.h"
#else
#include "host.h"
#endif
"""


def _start(project, recipe, files):
    if not project.build.exists():
        project.recipe(recipe)
        for name, text in files.items():
            project.write(name, text)
        project.run("build")


def _put(project, name, text, chance):
    path = project.write(name, text)
    if chance.random() < 0.5:
        os.utime(path, (1e9, 1e9))


def _shows(project, number):
    project.run("build")
    assert project.output_of("app").strip() == str(number)
    assert IDLE in project.run("build").stdout


def gpu_pass(device, header, project, number, chance):
    recipe = f"device {device} {{ arch = ['{'sm_80' if device == 'cuda' else 'gfx90a'}'] }}\n"
    recipe += f'library k {{ sources = ["k.cu"], uses = [{device}] }}'
    _start(project, recipe, {"k.cu": KERNEL, "device.h": "", "host.h": ""})
    _put(project, header, f"#warning turn {number}\n", chance)
    assert f"turn {number}" in project.run("build").stdout


def assembly(source, directive, line, project, number, chance):
    recipe = f'executable app {{ sources = ["main.c", "{source}"], includes = ["."] }}'
    _start(
        project, recipe, {"main.c": SHOW, source: TEXT % f'{directive} "data"', "data": line % 0}
    )
    _put(project, "data", line % number, chance)
    _shows(project, number)


def listed_input(project, number, chance):
    """Only the assembler reads it, so neither a depfile nor ccache knows of it."""
    text = (TEXT % f'.incbin \\"{project.root}/data\\"' + ".text").replace("\n", "\\n")
    recipe = 'executable app { sources = ["main.c"], inputs = ["data"] }'
    _start(project, recipe, {"main.c": f'__asm__("{text}");\n{SHOW}', "data": "0"})
    _put(project, "data", str(number), chance)
    _shows(project, number)


def _module(number):
    return f"module k\ninteger, parameter :: n = {number}\nend module\n"


USER = "use k\nprint '(i0)', n\nend\n"


def stray_module(project, number, chance):
    """A compile by hand leaves a module beside the source."""
    recipe = 'executable app { sources = ["main.f90", "k.f90"] }'
    _start(project, recipe, {"main.f90": USER, "k.f90": _module(0)})
    subprocess.run(["gfortran", "-fsyntax-only", "k.f90"], cwd=project.root, check=True)
    _put(project, "k.f90", _module(number), chance)
    done = project.run("build", status=None)
    is_right = done.returncode == 0 and project.output_of("app") == f"{number}\n"
    assert is_right or "k.mod" in done.stdout + done.stderr
    (project.root / "k.mod").unlink()
    _shows(project, number)


def private_module(project, number, chance):
    """A library's private dependency has a module of the same name."""
    recipe = """
        library vendor { sources = ["vendor.f90"] }
        library io { sources = ["io.f90"], uses = [vendor] }
        library core { sources = ["core.f90"] }
        executable app { sources = ["main.f90"], uses = [io, core] }
    """
    files = {"main.f90": USER, "io.f90": "subroutine io\nuse k\nend\n"}
    _start(project, recipe, files | {"vendor.f90": _module(-1), "core.f90": _module(0)})
    _put(project, "core.f90", _module(number), chance)
    _put(project, "vendor.f90", _module(-number), chance)
    _shows(project, number)


SIDE_EDITS = {
    "cuda_device_pass": functools.partial(gpu_pass, "cuda", "device.h"),
    "cuda_host_pass": functools.partial(gpu_pass, "cuda", "host.h"),
    "hip_device_pass": functools.partial(gpu_pass, "hip", "device.h"),
    "hip_host_pass": functools.partial(gpu_pass, "hip", "host.h"),
    "incbin": functools.partial(assembly, "text.S", ".incbin", "%d"),
    "assembly_include": functools.partial(assembly, "text.s", ".include", '.ascii "%d"\n'),
    "listed_input": listed_input,
    "stray_module": stray_module,
    "private_module": private_module,
}
