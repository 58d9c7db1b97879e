"""The programs that are compared, and the commands that make each do the same work."""

import shutil
import subprocess
import sys
from pathlib import Path

import cmake
from timing import Contender, run

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
PROGRAMS = Path(sys.executable).parent
RECIPE = PROGRAMS / "recipe"
NINJA = "/usr/bin/ninja"
# Open MPI asks these of anyone who runs it as root, or with more ranks than cores.
FOR_OPEN_MPI = ["OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
FOR_OPEN_MPI += ["OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_oob_tcp_if_include=lo"]
FOR_OPEN_MPI += ["OMPI_MCA_btl_tcp_if_include=lo", "UCX_NET_DEVICES=lo"]


def version(program):
    return subprocess.check_output([program, "--version"], text=True).split()[2]


# Debian's and the newest. The second is run directly, not through its Python script.
CMAKES = {version(f / "cmake"): f for f in [Path("/usr/bin"), Path(cmake.CMAKE_BIN_DIR)]}


def emptying(folder):
    return lambda: shutil.rmtree(folder, ignore_errors=True)


def configure(number, source, *more):
    make = f"-DCMAKE_MAKE_PROGRAM={NINJA}"
    return [CMAKES[number] / "cmake", "-GNinja", make, "-S", source, "-B", source / number, *more]


def generators(source, meson=False):
    contenders = [
        Contender("recipe", [[RECIPE, "generate", "-C", source]], emptying(source / "build"))
    ]
    contenders += [
        Contender(f"CMake {n}", [configure(n, source)], emptying(source / n)) for n in CMAKES
    ]
    if shutil.which("gn") and (source / "BUILD.gn").exists():
        command = ["gn", "gen", f"--root={source}", source / "gn"]
        contenders.append(Contender("GN", [command], emptying(source / "gn")))
    if meson:
        command = [PROGRAMS / "meson", "setup", source / "meson", source]
        contenders.append(Contender("Meson", [command], emptying(source / "meson")))
    return contenders


def generated(source):
    for contender in generators(source):
        run(*contender.commands)
    return source


def runners(source, ours, theirs):
    return [Contender("recipe", [[RECIPE, "test", "-C", source, *ours]])] + [
        Contender(f"ctest {number}", [[folder / "ctest", "--test-dir", source / number, *theirs]])
        for number, folder in CMAKES.items()
    ]
