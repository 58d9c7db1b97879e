"""What lets tests run during a build: its commands wait for a turn, and it says what is ready.

Ninja's jobserver wouldn't do. It never gives up its last core, so no wide test could start, and it
has no say in what is built first.
"""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from recipe_build.state import layout, ninja_text

VARIABLE = "RECIPE_TURN"  # Each command starts by running its value, which is usually unset.
PREFIX = f"${VARIABLE}; "

# In Ninja's output, the rest of a line after this mark starts with one of two words.
MARK = "\x1e"
STATUS = "status"  # Then the commands finished and in all, and the last one's description.
ENDED = "ended"  # Then that command's process.
READY = "ready "  # As a description, with the number of a group that is built.
# The lines that ask for cores. Each has a process's id.
WANTS, TOOK, WANTS_ALL, FREES_ALL = "wants", "took", "wants-all", "frees-all"

_MOST_RANKS = 500  # Ninja follows their chain by recursion.


class StartOver(Exception):
    """What was said to be ready may not be, as when an input was saved during the build."""


class Turns(NamedTuple):
    groups: Sequence[Sequence[str]]  # Of outputs, the most urgent first.
    requests: int  # Two pipes that commands inherit. Each line in the second is one turn.
    grants: int
    colour: bool

    def environment(self, usual: Mapping[str, str]) -> dict[str, str]:
        """Ninja's. A command puts the usual one back once it has its turn."""
        own = {"NINJA_STATUS": f"{MARK}{STATUS} %f %t "}
        if self.colour and "CLICOLOR_FORCE" not in usual:
            own["CLICOLOR_FORCE"] = "1"
        requests, grants = f"/proc/self/fd/{self.requests}", f"/proc/self/fd/{self.grants}"
        steps = [
            f"echo {MARK}{ENDED} $$",  # Ninja holds it back until then.
            f"echo {WANTS} $$ >{requests}",
            f"read {VARIABLE} <{grants} || exit",
            f"echo {TOOK} $$ >{requests}",
            f"unset {VARIABLE} {' '.join(own)}",
        ]
        return {**usual, **own, VARIABLE: f"eval {'; '.join(steps)}"}

    @contextlib.contextmanager
    def all_cores(self) -> Iterator[None]:
        """For commands that take no turns."""
        os.write(self.requests, f"{WANTS_ALL} 0\n".encode())
        if not os.read(self.grants, 1):
            raise BrokenPipeError
        os.write(self.requests, f"{TOOK} 0\n".encode())
        try:
            yield
        finally:
            os.write(self.requests, f"{FREES_ALL} 0\n".encode())

    def goal_file(self, build_dir: str) -> str:
        """Its text. Each group gets a command that does nothing, and shows once the group is built.

        Ninja 1.12 and later start what has the longest chain of edges after it, so they would link
        last. Here a chain of edges that never run ranks the groups. Among equals, and in Ninja
        1.11, the edge that was declared first wins.
        """
        lines = [f"rule ready\n  command = :\n  description = {READY}$group"]
        lines += ["rule rank\n  command = :\n  generator = 1"]
        count = min(len(self.groups), _MOST_RANKS)
        ranks: list[list[str]] = [[] for _ in range(count)]
        for number, outputs in enumerate(self.groups):
            ready = f"{layout.RANKS}/ready-{number}"
            lines += [f"build {ready}: ready || {ninja_text.paths(outputs)}\n  group = {number}"]
            ranks[number * count // len(self.groups)].append(ready)
        # Two links for each, so that a link goes before the next group's compiles.
        chain = [members for rank in ranks for members in (rank, [])]
        os.makedirs(f"{build_dir}/{layout.RANKS}", exist_ok=True)
        last = ""
        for number, members in enumerate(chain):
            lines += [f"build {layout.RANKS}/{number}: rank || {last} {' '.join(members)}"]
            last = f"{layout.RANKS}/{number}"
            open(f"{build_dir}/{last}", "ab").close()  # An edge whose file is there is up to date.
        lines += [f"build {layout.GOAL}: phony {last}", f"include {layout.NINJA_FILE}"]
        return ninja_text.PRELUDE + "\n".join(lines) + "\n"
