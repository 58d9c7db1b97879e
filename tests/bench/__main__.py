"""`python tests/bench [OPTION...] [GROUP...]`: recipe beside CMake, CTest, Meson and GN."""

import argparse
import compileall
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmake
from timing import Contender, compare, run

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
goals = []  # A line for each measurement that has a target, printed at the end.


def note_goal(work, measured, target, met):
    goals.append(f"  {work:<48} {measured:<28} {target:<16} {'met' if met else 'MISSED'}")


def race(work, contenders, rounds, at_least):
    """The target is a ratio of wall times, to the faster of the CMakes or CTests."""
    costs = compare(work, contenders, rounds)
    theirs = min(cost for name, cost in costs.items() if name.startswith(("CMake", "ctest")))
    wall, cpu = theirs.wall / costs["recipe"].wall, theirs.cpu / costs["recipe"].cpu
    note_goal(work, f"{wall:.2f}x (cpu {cpu:.2f}x)", f"{at_least}x or more", wall >= at_least)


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


def generate(options):
    rounds, suites, libraries = options.rounds, options.matrix, options.wide
    small, large = workload("matrix", 1), workload("matrix", suites)
    race("Cold generate, matrix 1", generators(small, meson=True), 3 * rounds, 2.5)
    race(f"Cold generate, matrix {suites}", generators(large), rounds, 2.5)
    for name in ["build", *CMAKES, "gn"]:
        size = sum(file.stat().st_size for file in (large / name).rglob("*.ninja"))
        print(f"  Ninja files in {name}/: {size / 1e6:.2f} MB")
    wide = workload("wide", libraries)
    race(f"Cold generate, wide {libraries}", generators(wide), rounds, 3)
    names = ["build.recipe", "CMakeLists.txt", "BUILD.gn"]
    texts = {name: (wide / "l5" / name).read_text() for name in names}

    def edit():
        """Take one source out of a library, or put it back."""
        for name, text in texts.items():
            shorter = re.sub(r'"f8.cpp", |f8.cpp ', "", text)
            file = wide / "l5" / name
            file.write_text(shorter if file.read_text() == text else text)

    again = [contender._replace(prepare=edit) for contender in generators(wide)]
    race(f"Regenerate wide {libraries} after editing one file", again, rounds, 4.5)
    race("Cold generate, recipes/halo", generators(example("halo")), rounds, 2)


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


def runners(source, ours, theirs):
    return [Contender("recipe", [[RECIPE, "test", "-C", source, *ours]])] + [
        Contender(f"ctest {number}", [[folder / "ctest", "--test-dir", source / number, *theirs]])
        for number, folder in CMAKES.items()
    ]


def listing(options):
    source, name = generated(workload("matrix", options.matrix)), f"s{options.matrix // 2}_cpu_cuda"
    contenders = runners(source, ["--list", "--filter", name], ["-N", "-R", name])
    race(f"test --list --filter among {192 * options.matrix:,}", contenders, options.rounds, 25)


def running(options):
    contenders = runners(trivial_tests(2000), ["-j2"], ["-j2"])
    compare("Run 2,000 tests of true at -j2", contenders, options.rounds)


def idle_builds(source, options):
    """The wall times of a build with nothing to do: ours, and the other checkout's or None."""
    contenders = [Contender("recipe", [[RECIPE, "build", "-C", source]])]
    if options.against:
        command = [options.against, "build", "-C", source, "-B", f"{source}-other"]
        contenders.append(Contender("the other recipe", [command]))
    for contender in contenders:
        run(*contender.commands * 2)
    contenders += [
        Contender("Ninja", [[NINJA, "-C", source / "build"]]),
        Contender("bare interpreter", [[sys.executable, "-c", ""]]),
    ]
    work = f"Build {source.name} with nothing to do"
    ours, *other, ninja, start = compare(work, contenders, 10 * options.rounds).values()
    print(f"  Ninja's time plus {(ours.wall - ninja.wall) / start.wall:.2f} interpreter starts")
    return ours.wall, other[0].wall if other else None


def idle(options):
    ours, other = idle_builds(workload("matrix", 1), options)
    if other:
        more = 1000 * (ours - other)
        measured = f"{more:+.1f} ms on {1000 * other:.1f} ms"
        note_goal("Idle build, matrix 1, against the other", measured, "+15 ms or less", more <= 15)


def idle_wide(options):
    ours, other = idle_builds(workload("wide", options.wide), options)
    if other:
        work = f"Idle build, wide {options.wide}, against the other"
        note_goal(work, f"{ours / other:.2f}x its time", "2x or less", ours <= 2 * other)


def scale(options):
    def tenfold(work, contender_for, size):
        pair = [contender_for(n)._replace(name=f"recipe, {n:,}") for n in (size, 10 * size)]
        compare(f"Ten times the size: {work}", pair, options.rounds)

    def lister(size):
        return runners(workload("matrix", size), ["--list", "--filter", "s42_cpu_cuda"], [])[0]

    tenfold("cold generate, matrix", lambda n: generators(workload("matrix", n))[0], 100)
    tenfold("list, matrix", lister, 100)
    tenfold("cold generate, wide", lambda n: generators(workload("wide", n))[0], 1000)
    tenfold("tests of true", lambda n: runners(trivial_tests(n), ["-j2"], [])[0], 2000)


def examples(options):
    for name in ["collectives", "halo"]:
        source = example(name)
        newest = list(CMAKES)[-1]
        ours = [
            [RECIPE, "build", "-C", source, "-D", "ccache=off"],
            [RECIPE, "test", "-C", source, "-j2"],
        ]
        theirs = [
            configure(newest, source, "-DCMAKE_BUILD_TYPE=Release"),
            [NINJA, "-C", source / newest],
            ["env", *FOR_OPEN_MPI, CMAKES[newest] / "ctest", "--test-dir", source / newest, "-j2"],
        ]
        contenders = [
            Contender("recipe", ours, emptying(source / "build")),
            Contender(f"CMake and CTest {newest}", theirs, emptying(source / newest)),
        ]
        compare(
            f"Clean build and all tests of recipes/{name}, without ccache",
            contenders,
            options.rounds,
        )
        for folder in ["build", newest]:
            log = (source / folder / ".ninja_log").read_text().splitlines()[1:]
            objects = {row[3] for row in map(str.split, log) if row[3].endswith(".o")}
            print(f"  compiles in {folder}/: {len(objects)}")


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


def editor(options):
    import keystroke

    times = keystroke.measure(workload("wide", options.wide), [RECIPE], wall=True)
    print(f"\nDiagnostics after a keystroke in wide {options.wide}: {times.keystroke:.3f} s")
    print(f"  {times.keystroke / times.check:.3f} of a cold check, which takes {times.check:.3f} s")


GROUPS = {
    group.__name__: group
    for group in [generate, listing, running, idle, idle_wide, scale, examples, presets, editor]
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--matrix", type=int, default=100, help="the large matrix's size")
    parser.add_argument("--wide", type=int, default=1000, help="the wide workload's size")
    parser.add_argument(
        "--against",
        metavar="RECIPE",
        type=os.path.abspath,
        help="another checkout's `recipe` program, to compare idle builds with",
    )
    options = parser.parse_args()
    sys.path.append(str(HERE.parent))
    # As after an install: the bytecode is there, and so are the parser's tables.
    compileall.compile_dir(REPOSITORY / "src", quiet=1)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["NINJA"] = NINJA
    with tempfile.TemporaryDirectory(prefix="recipe-bench-") as folder:
        os.chdir(folder)
        run([RECIPE, "check", "-C", workload("matrix", 1)])
        for name in options.groups or GROUPS:
            GROUPS[name](options)
    if goals:
        print("\nTargets, which are set for the default sizes", *goals, sep="\n")


main()
