"""Start each test as soon as it is built, on cores that it shares with the rest of the build."""

from __future__ import annotations

import collections
import contextlib
import math
import os
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from recipe_build.base.walks import reachable
from recipe_build.cli.test.building import lacking, outputs_for
from recipe_build.cli.test.overlap.builds import Builds, for_ninja
from recipe_build.cli.test.overlap.gate import Gate, groups_of
from recipe_build.cli.test.session import Session
from recipe_build.report.terminal.progress import Display
from recipe_build.run.choosing.selection import with_prerequisites
from recipe_build.run.packing.pool import Pool
from recipe_build.state.manifest import Test
from recipe_build.state.turns import StartOver
from recipe_build.workspace import Workspace

_PATIENCE = 2.0  # Seconds for which cores may idle, so that a wide test that has changed can start.
_PAUSE = 5  # After a look for saved files, this many times as long as that took.


def outputs_by_folder(session: Session) -> dict[Workspace, list[str]]:
    """What the tests need. Empty if all is up to date, or if the folders are not recipe's own."""
    manifest = session.manifest
    wanted = (output for test in session.tests for output in outputs_for(test, manifest))
    paths = {output: os.path.join(manifest.build_dir, output) for output in wanted}
    found = {
        folder: own
        for folder in session.suite.workspaces()
        if (own := [o for o, path in paths.items() if path.startswith(f"{folder.build_dir}/")])
    }
    has_work = any(folder.ninja().pending(for_ninja(folder, own)) for folder, own in found.items())
    return found if has_work else {}


class OverlappingBuild:
    """A `Feed`. A free core goes to the first of these that has a use for it.

    1. A test that has not passed with the inputs that it has now.
    2. The builds that are going on.
    3. The build of another preset.
    4. Any other test.
    """

    display: Display  # Set before `begin`.

    def __init__(
        self,
        session: Session,
        outputs: Mapping[Workspace, Sequence[str]],
        stack: contextlib.ExitStack,
    ) -> None:
        self.is_open = True
        self.arrived: dict[str, Test] = {}
        self._session = session
        self._tests = {test.name: test for test in session.entries(session.tests)}
        self._groups = groups_of(self._tests, session.manifest)
        self._gate = Gate(self._tests.values(), self._groups, session.manifest.build_dir)
        self._awaited = {name for t in self._tests.values() for name in (*t.after, *t.follows)}
        self._builds = Builds(session.suite, outputs, session.spans, stack)
        self._unchanged: collections.deque[Sequence[Test]] = collections.deque()
        self._patience = dict.fromkeys(session.failures, math.inf)  # Until when, by test.
        self._next_look = 0.0

    @property
    def descriptors(self) -> Sequence[int]:
        return self._builds.descriptors

    def begin(self, pool: Pool, can_run: Callable[[Test], bool]) -> None:
        self._pool, tests = pool, self._tests
        failures = [name for name in tests if name in self._session.failures]
        first = reachable(failures, lambda name: tests[name].after)
        runnable = [name for name, test in tests.items() if can_run(test)]
        groups = dict.fromkeys(self._groups[name] for name in (*first, *runnable, *tests))
        urgent = [group for name in first if (group := self._groups[name])]
        self._builds.begin([*filter(None, groups)], urgent, pool, self.display)

    def collect(self) -> None:
        if self.is_open:
            self._builds.collect()

    def arrivals(self) -> Sequence[Test]:
        if not self.is_open:
            return ()
        if self._builds.missing:
            self._note_failures()
        batch = self._the_rest() if self._builds.are_over else self._those_ready()
        if batch and self._session.only_changed:
            self._session.remember_unrun(batch)
            self.display.expect(len(batch) * (self._session.options.repeat or 1))
        return batch

    def _note_failures(self) -> None:
        missing, self._builds.missing = self._builds.missing, set()
        unbuilt = lacking(self._tests.values(), self._session.manifest, missing)
        if not unbuilt.isdisjoint(self.arrived):
            raise StartOver
        self._session.unbuilt |= unbuilt

    def _those_ready(self) -> Sequence[Test]:
        if (began := time.monotonic()) >= self._next_look:
            self._gate.note_built(self._builds.finished_groups())
            self._next_look = began + (time.monotonic() - began) * (1 + _PAUSE)
        batch: list[Test] = []
        while units := self._gate.ready():
            self._session.fingerprint([test for unit in units for test in unit])
            for unit in units:
                if [test for test in unit if self._is_urgent(test)]:
                    batch += self._let_in(unit)
                elif not self._session.only_changed:
                    self._unchanged.append(unit)
        is_slack = not batch and self._builds.leave_cores_idle
        if is_slack and not self._builds.start_another() and self._unchanged:
            return self._let_in(self._unchanged.popleft())
        return batch

    def _is_urgent(self, test: Test) -> bool:
        session = self._session
        if test.disabled:
            return not session.only_changed
        passed_with = session.history.passed_with(test.name) or ""  # Its partner's may follow.
        if passed_with.startswith(session.inputs[test.name]) and test.name not in session.unbuilt:
            return test.name in self._awaited and not session.only_changed
        if passed_with:
            self._patience[test.name] = time.monotonic() + _PATIENCE
        return True

    def _let_in(self, unit: Sequence[Test]) -> Sequence[Test]:
        self._gate.note_let_in(unit)
        self.arrived.update((test.name, test) for test in unit)
        return unit

    def _the_rest(self) -> Sequence[Test]:
        session = self._session
        session.end_build()
        session.fingerprint([test for test in session.tests if test.name not in self.arrived])
        chosen = {test.name for test in session.entries(session.chosen())} - self.arrived.keys()
        rest = [test for name, test in self._tests.items() if name in chosen]
        self.arrived.update((test.name, test) for test in rest)
        self._close()
        return rest

    def borrow(self, kept_waiting: Collection[tuple[str, int]]) -> None:
        """Cores idle while a test waits for commands to end, so not every wide one may do that."""
        now = time.monotonic()
        gives_way = any(
            2 * cost <= self._pool.budget or now < self._patience.get(name, 0)
            for name, cost in kept_waiting
        )
        if not gives_way:
            self._builds.borrow()

    def stop(self) -> None:
        self._builds.stop()
        self._close()

    def _close(self) -> None:
        self.is_open = False
        self._pool.lend(0)
        self.display.build_step("")

    def selected(self) -> Sequence[Test]:
        tests = [*self._tests.values()]
        if not self._session.only_changed:
            return tests
        return with_prerequisites([test for test in tests if test.name in self.arrived], tests)
