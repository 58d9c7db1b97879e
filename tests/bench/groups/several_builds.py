"""Four presets, beside CMake's."""

import itertools
import json
import shutil

from goals import race
from peers import CMAKES, FOR_OPEN_MPI, NINJA, RECIPE, emptying
from projects import example
from timing import Contender


def cmake_presets(source):
    """Writes four, and gives their names."""
    presets = [
        {
            "name": f"{compiler}-{mpi}",
            "generator": "Ninja",
            "binaryDir": "${sourceDir}/cmake/${presetName}",
            "cacheVariables": {
                "CMAKE_BUILD_TYPE": "Release",
                "CMAKE_MAKE_PROGRAM": NINJA,
                "CMAKE_CXX_COMPILER": compiler,
                "MPI_CXX_COMPILER": shutil.which(f"mpicxx.{mpi}"),
                "MPIEXEC_EXECUTABLE": shutil.which(f"mpiexec.{mpi}"),
            },
        }
        for compiler, mpi in itertools.product(["g++", "clang++"], ["mpich", "openmpi"])
    ]
    document = {"version": 3, "configurePresets": presets}
    (source / "CMakePresets.json").write_text(json.dumps(document))
    return [preset["name"] for preset in presets]


def presets(options):
    source, newest = example("collectives"), list(CMAKES)[-1]
    programs, names = CMAKES[newest], cmake_presets(source)
    ours = [RECIPE, "test", "-C", source, "-j2", "-D", "ccache=off"]
    ours += ["--across", "compiler=gcc,clang", "--across", "mpi=mpich,openmpi"]
    configuring = [[programs / "cmake", "-S", source, "--preset", name] for name in names]
    testing = [
        command
        for folder in (source / "cmake" / name for name in names)
        for command in (
            [NINJA, "-C", folder, "-j2"],
            ["env", *FOR_OPEN_MPI, programs / "ctest", "--test-dir", folder, "-j2"],
        )
    ]
    clean = [
        Contender("recipe", [ours], emptying(source / "build")),
        Contender(f"CMake {newest}", configuring + testing, emptying(source / "cmake")),
    ]
    race("Four presets of collectives, from clean", clean, options.rounds, 1.5)
    edits = itertools.count()

    def edit():
        with open(source / "functional/bcast_test.cpp", "a") as file:
            file.write(f"int edit{next(edits)} = 1;\n")

    again = [
        Contender("recipe", [[*ours, "--changed"]], edit),
        Contender(f"CMake {newest}", testing),
    ]
    race("The same, after an edit to one test's source", again, options.rounds, 3)
