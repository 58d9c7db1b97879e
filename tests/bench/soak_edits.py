"""Make many random edits to a project, and compare each build with a clean one.

PYTHONPATH=tests python -m bench.soak_edits [COUNT [SEED [KIND_TO_LEAVE_OUT...]]]
"""

import shutil
import sys
import tempfile
import time

from robustness.edits import KINDS, Machine

from support import Project


def main(count=500, seed=2, *left_out):
    folder = tempfile.mkdtemp(prefix="soak-")  # Kept if there is a difference.
    kinds = [kind for kind in KINDS if kind not in left_out]
    machine, start = Machine(Project(f"{folder}/project"), seed, kinds), time.monotonic()
    for done in range(1, count + 1):
        machine.edit()
        if done % 25 == 0 or done == count:
            print(f"{done} edits, no difference, {time.monotonic() - start:.0f} s", flush=True)
    for word in ("revert", "git_checkout", "by ninja", "backdated"):
        print(f"{word}: {sum(word in edit for edit in machine.log)}")
    print(f"kinds: {len(kinds)}\nccache hits: {machine.cache_hits()}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
