"""`python tests/bench [OPTION...] [GROUP...]`: recipe beside CMake, CTest, Meson and GN."""

import argparse
import compileall
import os
import sys
import tempfile

from goals import goals
from groups import GROUPS
from peers import (
    HERE,
    NINJA,
    RECIPE,
    REPOSITORY,
)
from projects import workload
from timing import run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--matrix", type=int, default=100, help="the large matrix's size")
    parser.add_argument("--wide", type=int, default=1000, help="the wide workload's size")
    parser.add_argument(
        "--megabytes", type=float, default=50, help="the output that `numbers` reads"
    )
    parser.add_argument("--without-numdiff", action="store_true", help="for a large `numbers`")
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
