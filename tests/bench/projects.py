"""The projects to measure on, made in the working folder."""

import shutil
import sys
from pathlib import Path

from peers import CMAKES, HERE, RECIPE, REPOSITORY, configure
from timing import run


def workload(shape, size):
    folder = Path(f"{shape}-{size}").resolve()
    if not folder.exists():
        run([sys.executable, HERE / "workloads.py", shape, str(size), folder])
    return folder


def example(name):
    source = Path(name).resolve()
    ignore = shutil.ignore_patterns("build")
    shutil.copytree(REPOSITORY / "recipes" / name, source, ignore=ignore, dirs_exist_ok=True)
    shutil.copy(HERE / "cmake" / f"{name}.cmake", source / "CMakeLists.txt")
    return source


def trivial_tests(count):
    source = Path(f"true-{count}").resolve()
    source.mkdir(exist_ok=True)
    (source / "build.recipe").write_text(
        'project t\nprogram nothing { names = ["true"] }\n'
        f'for n in range({count}) {{ test "t{{n}}" {{ run = [nothing, n] }} }}\n'
    )
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(t NONE)\nenable_testing()\n"
        f"foreach(n RANGE 1 {count})\n"
        f"  add_test(NAME t${{n}} COMMAND {shutil.which('true')} ${{n}})\nendforeach()\n"
    )
    run([RECIPE, "generate", "-C", source], *(configure(number, source) for number in CMAKES))
    return source
