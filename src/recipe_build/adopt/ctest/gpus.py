"""How many GPUs a test of a CTest suite takes, where no resource specification hands them out."""

import functools
import os
import re

from recipe_build.adopt.ctest.command import Command
from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.adopt.ctest.resources import groups_with
from recipe_build.base.files import first_bytes
from recipe_build.base.paths_in_text import paths_in
from recipe_build.run.launching import hardware
from recipe_build.run.packing.runtimes import GPUS, loads
from recipe_build.state.manifest import Test

_GPU_TYPE = re.compile(r"gpu|cuda|hip|rocm|accel|device")


class GpuBooking:
    """ctest runs a test whatever GPUs there are. So none gets more than this machine has."""

    def __init__(self, build_dir: str, runs_here: bool) -> None:
        self._build_dir = build_dir
        self._runs_here = runs_here

    def booked(self, test: Test, listed: ListedTest, command: Command) -> Test:
        stated = groups_with(listed, _GPU_TYPE)
        kinds = [kind for kind in GPUS if not self._runs_here or self._counts[kind]]
        used = [kind for kind in kinds if self._uses(test, listed.folder, kind)]
        if not (used or (stated and kinds)):
            return test
        kind = (used or kinds)[0]
        most = self._counts[kind] if self._runs_here else stated or 1
        own_choice = command.env.get(hardware.VISIBLE_DEVICES[kind])
        if own_choice in ("", "-1"):
            return test
        # One that doesn't say how many it takes may pick any, or pass idly if it finds too few.
        count = min(stated, most) if stated and not own_choice else most
        return test._replace(gpus=count, devices=[kind] if used or self._runs_here else [])

    @functools.cached_property
    def _counts(self) -> dict[str, int]:
        return {kind: len(hardware.gpus(kind, os.environ)) for kind in GPUS}

    def _uses(self, test: Test, folder: str, kind: str) -> bool:
        """A script or a launcher may be handed the program."""
        named = {path for word in test.command for path in paths_in(word, self._build_dir, folder)}
        programs = (p for p in named if os.path.isfile(p) and first_bytes(p, 4) == b"\x7fELF")
        own = (path for path in programs if path.startswith(f"{self._build_dir}/"))
        return any(loads(test._replace(command=[path]), GPUS[kind]) for path in own)
