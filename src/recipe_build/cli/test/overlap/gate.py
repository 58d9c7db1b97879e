"""What each test must wait for, while the build is not over."""

from __future__ import annotations

import contextlib
import graphlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from recipe_build.base.files import is_within
from recipe_build.base.walks import reachable
from recipe_build.cli.test.building import outputs_for
from recipe_build.cli.test.overlap.builds import Group
from recipe_build.cli.test.overlap.mentions import FILE_NAME, Mentions
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest, Test

_WHOLE_BUILD: Group = ()


def _unit_of(test: Test) -> str:
    """Tests that the runner must be given together have the same."""
    return f"\0{test.scratch}" if test.scratch else test.name


def _may_use_more(test: Test, build_dir: str) -> bool:
    """Than it names: it is a script or a tool, or is given a folder of built files."""
    given = (path for path in (test.cwd, *test.inputs) if path and is_within(path, build_dir))
    folders = (layout.PROGRAMS, layout.LIBRARIES)
    if any(path == build_dir or os.path.basename(path) in folders for path in given):
        return True
    home = os.path.dirname(test.command[0])
    return not (
        test.builds and is_within(home, build_dir) and os.path.basename(home) == layout.PROGRAMS
    )


def _file_names(test: Test) -> list[str]:
    """All that may name a file in what it is given, with or without a folder."""
    others = [word for program in test.programs for word in program["command"]]
    texts = [*test.command[1:], *others, *test.env.values()]
    return [*map(os.path.basename, test.inputs), *FILE_NAME.findall(" ".join(texts))]


def groups_of(tests: Mapping[str, Test], manifest: Manifest) -> dict[str, Group]:
    """What to build for each test. Its cleanups are owed even if the build is then stopped."""
    outputs = {name: outputs_for(test, manifest) for name, test in tests.items()}
    by_name: dict[tuple[str | None, str], dict[str, None]] = {}
    for name, own in outputs.items():
        for output in own:
            by_name.setdefault((tests[name].preset, os.path.basename(output)), {})[output] = None

    def group(test: Test) -> Group:
        names = reachable([test.name], lambda name: tests[name].cleanup)
        own = [output for name in names for output in outputs[name]]
        # It may be given another test's program as plain text.
        named = [o for name in _file_names(test) for o in by_name.get((test.preset, name), ())]
        return () if test.disabled else tuple(dict.fromkeys([*own, *named]))

    return {name: group(test) for name, test in tests.items()}


class Gate:
    """A unit of tests is ready once it is built, and all that it waits for have been let in.

    Units that wait for each other never are, and so are left for the end of the build. So are those
    whose code names another built file.
    """

    def __init__(
        self, tests: Collection[Test], groups: Mapping[str, Group], build_dir: str
    ) -> None:
        units = {test.name: _unit_of(test) for test in tests}
        self._mentions = Mentions(tests, build_dir)
        self._members: dict[str, list[Test]] = {}
        self._order: graphlib.TopologicalSorter[str | Group] = graphlib.TopologicalSorter()
        for test in tests:
            unit = units[test.name]
            self._members.setdefault(unit, []).append(test)
            earlier = {units.get(name, unit) for name in (*test.after, *test.follows)} - {unit}
            self._order.add(unit, *earlier)
            if groups[test.name]:
                self._order.add(unit, groups[test.name])
            if not test.disabled and (test.measures_speed or _may_use_more(test, build_dir)):
                self._order.add(unit, _WHOLE_BUILD)
        with contextlib.suppress(graphlib.CycleError):
            self._order.prepare()
        first = self._order.get_ready()
        self._unbuilt = {node for node in first if not isinstance(node, str)}
        self._ready = [node for node in first if isinstance(node, str)]

    def note_built(self, groups: Iterable[Group]) -> None:
        for group in groups:
            if group in self._unbuilt:
                self._unbuilt.remove(group)
                self._order.done(group)

    def note_let_in(self, unit: Sequence[Test]) -> None:
        self._order.done(_unit_of(unit[0]))

    def ready(self) -> list[Sequence[Test]]:
        """The units that have become so since the last call."""
        found, self._ready = [*self._ready, *self._order.get_ready()], []
        units = [self._members[node] for node in found if isinstance(node, str)]
        return [unit for unit in units if not any(map(self._mentions.go_beyond, unit))]
