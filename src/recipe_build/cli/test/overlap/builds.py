"""The builds of a run's folders: which goes on when, on how many cores, and what they have made."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from recipe_build.base.spans import TimeSpan
from recipe_build.cli.test.building import missing_after_build
from recipe_build.cli.test.overlap.builder import Builder
from recipe_build.cli.test.suite import Suite
from recipe_build.report.terminal.progress import Display
from recipe_build.run.packing.pool import Pool
from recipe_build.state.saves import SaveDetector
from recipe_build.workspace import Workspace

Group = tuple[str, ...]  # The outputs that a test needs, as the manifest spells them.
_QUIET_SECONDS = 0.1  # Ninja starts its next command much sooner, if it has one.


def for_ninja(folder: Workspace, outputs: Iterable[str]) -> list[str]:
    return [output.removeprefix(f"{folder.build_dir}/") for output in outputs]


class Builds:
    def __init__(
        self,
        suite: Suite,
        outputs: Mapping[Workspace, Sequence[str]],
        spans: list[TimeSpan],
        stack: contextlib.ExitStack,
    ) -> None:
        """`stack` ends the processes."""
        self.missing: set[str] = set()  # The outputs that could not be made.
        self._spans = spans
        self._unstarted: list[Builder] = []
        self._active: list[Builder] = []
        self._builder_of: dict[str, Builder] = {}
        self._groups: dict[Builder, list[Group]] = {}
        self._unconfirmed: dict[Builder, list[Group]] = {}  # Ninja says that they are built.
        self._audited: list[Group] = []
        self._detectors: dict[Builder, SaveDetector] = {}
        self._has_several = len(outputs) > 1
        for folder, own in outputs.items():
            build = functools.partial(missing_after_build, suite, own, to_stderr=False)
            builder = Builder(folder, build, self._unstarted)
            stack.callback(builder.close)
            self._unstarted.append(builder)
            self._builder_of.update(dict.fromkeys(own, builder))
        stack.callback(self.stop)

    @property
    def are_over(self) -> bool:
        return not (self._unstarted or self._active)

    @property
    def descriptors(self) -> list[int]:
        return [each for builder in self._active for each in builder.descriptors]

    def begin(
        self, groups: Sequence[Group], urgent: Collection[Group], pool: Pool, display: Display
    ) -> None:
        """The groups are in the order in which to build them."""
        self._pool, self._display = pool, display
        for group in groups:
            self._groups.setdefault(self._builder_of[group[0]], []).append(group)
        self._unstarted = list(self._groups)
        first = {self._builder_of[group[0]] for group in urgent}
        for _ in range(max(1, len(first))):
            self.start_another()

    def start_another(self) -> bool:
        if not self._unstarted:
            return False
        builder = self._unstarted.pop(0)
        self._detectors[builder] = SaveDetector(builder.folder.build_dir)
        groups = [for_ninja(builder.folder, group) for group in self._groups[builder]]
        builder.start(groups, self._pool.budget, self._display.has_colour)
        self._active.append(builder)
        return True

    def collect(self) -> None:
        for builder in list(self._active):
            label = f" [{os.path.basename(builder.folder.build_dir)}]" * self._has_several
            for number in builder.collect(self._display, label, self._spans):
                self._unconfirmed.setdefault(builder, []).append(self._groups[builder][number])
            if builder.missing is not None:
                self._active.remove(builder)
                self._unconfirmed.pop(builder, None)
                self._audited += self._groups[builder]
                self.missing |= builder.missing
        if not self._active:
            self.start_another()
        self._pool.lend(sum(builder.cores for builder in self._active))

    def finished_groups(self) -> list[Group]:
        """Since the last call. After a save, a folder has no more of them until its audit."""
        found, self._audited = self._audited, []
        for builder, groups in self._unconfirmed.items():
            found += () if self._detectors[builder].has_seen_one() else groups
        self._unconfirmed.clear()
        return found

    def borrow(self) -> None:
        pool = self._pool
        for builder in self._active:
            if builder.wants_all and pool.idle < pool.budget:
                return
            if cores := pool.idle if builder.wants_all else min(builder.waiting, pool.idle):
                builder.grant(cores)
                pool.lend(pool.lent + cores)

    @property
    def leave_cores_idle(self) -> bool:
        now = time.monotonic()
        return self._pool.idle > 0 and not any(
            each.waiting or each.wants_all or now < each.last_news + _QUIET_SECONDS
            for each in self._active
        )

    def stop(self) -> None:
        for builder in self._active:
            builder.stop()
        self._unstarted, self._active = [], []
