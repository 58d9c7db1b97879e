"""Generating, from nothing and after an edit."""

import re

from goals import race
from peers import CMAKES, generators
from projects import example, workload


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
