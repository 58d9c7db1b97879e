"""A large output against its reference, beside numdiff."""

import itertools
import random
from pathlib import Path

from goals import note_goal
from peers import RECIPE
from timing import Contender, compare, run

TOLERANCE = 1e-8
_ROWS_A_BLOCK = 10_000


def tables(folder, megabytes):
    """Two of that size, in which every number but the first of a row differs in its last digits."""
    chance = random.Random(0)
    rows = [[chance.lognormvariate(0, 5) for _ in range(4)] for _ in range(_ROWS_A_BLOCK)]
    for name, factor in (("reference", 1), ("output", 1 + TOLERANCE / 100)):
        block = "".join(
            ",".join([str(number), *(f"{value * factor:.15e}" for value in row)]) + "\n"
            for number, row in enumerate(rows)
        )
        with open(folder / name, "w") as file:
            file.writelines(itertools.repeat(block, max(1, round(megabytes * 1e6 / len(block)))))


def numbers(options):
    """recipe's side is the whole command: it also runs `cat`, and keeps the output as a log."""
    folder = Path("numbers").resolve()
    folder.mkdir(exist_ok=True)
    (folder / "build.recipe").write_text(
        'project t\nprogram cat\ntest t {\n  run = [cat, path("output")]\n'
        f'  expected_output = "reference"\n  tolerance = {TOLERANCE}\n  abs_tolerance = 1e-30\n}}\n'
    )
    tables(folder, options.megabytes)
    run([RECIPE, "generate", "-C", folder])
    contenders = [Contender("recipe", [[RECIPE, "test", "-C", folder]])]
    if not options.without_numdiff:
        limits = ["-r", str(TOLERANCE), "-a", "1e-30", "-s", r" \t\n,"]
        command = ["numdiff", "-q", *limits, folder / "reference", folder / "output"]
        contenders.append(Contender("numdiff", [command]))
    work = f"Compare {options.megabytes:g} MB of CSV"
    ours, *others = compare(work, contenders, options.rounds).values()
    for theirs in others:
        ratio = theirs.cpu / ours.cpu
        note_goal(f"{work}, beside numdiff", f"cpu {ratio:.2f}x", "1x or more", ratio >= 1)
