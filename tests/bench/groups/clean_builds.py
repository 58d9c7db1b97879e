"""The examples, built from nothing and tested."""

from peers import CMAKES, FOR_OPEN_MPI, NINJA, RECIPE, configure, emptying
from projects import example
from timing import Contender, compare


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
            print(f"  objects in {folder}/: {len(objects)}")
