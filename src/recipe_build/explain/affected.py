"""Find the tests that depend on some files, whether or not anything is built yet."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from recipe_build.base.files import is_within
from recipe_build.model import specs
from recipe_build.plan.model import Action, BuildPlan
from recipe_build.plan.planning import Planning
from recipe_build.state.manifest import Test

_INCLUDE = re.compile(
    rb"""(?im)^[ \t]*(?:\#[ \t]*)?include(?:_next)?[ \t]*(?:[<"']([^>"'\n]+)|(?<=\s)\w+[ \t]*$)"""
)
_ANY_FILE = "\0any"  # What `#include MACRO` may read.


def recorded_headers(listing: str) -> dict[str, list[str]]:
    """From `ninja -t deps`: what each command read when it last ran."""
    read: dict[str, list[str]] = {}
    current: list[str] = []
    for line in listing.splitlines():
        if line.startswith("    "):
            current.append(line[4:])
        elif line:
            current = []
            if line.endswith("(VALID)"):
                read[line.rpartition(": #deps ")[0]] = current
    return read


def affected_tests(
    planning: Planning,
    tests: Iterable[Test],
    changed: Collection[str],
    read: Mapping[str, Sequence[str]],
) -> set[str]:
    """`changed` holds real paths of files or folders, and `read` what commands last read."""
    plan, graph = planning.plan, planning.graph
    real = functools.cache(lambda path: os.path.realpath(plan.absolute(path)))
    scanner = _Scanner(plan)
    for action in plan.actions:
        inputs = [*action.inputs, *action.implicit]
        if action.rule.verb == "link":
            inputs += action.order_only
        elif action.outputs[0] in read:
            inputs += read[action.outputs[0]]
        else:
            inputs += [*action.order_only, *scanner.headers(action)]
        files = [each if each == _ANY_FILE else real(each) for each in inputs]
        for output in (*action.outputs, *action.implicit_outputs):
            graph.add_reads(real(output), files)
    names = set()
    for test in tests:
        own = [*test.inputs, *test.data.values(), *filter(None, [test.expected_output, test.cwd])]
        graph.add_reads(plan.project.tests[test.name], map(real, (*test.builds, *own)))
        if any(is_within(each, real(folder)) for folder in own for each in changed):
            names.add(test.name)
    within = [file for file in graph.files if any(is_within(file, each) for each in changed)]
    readers = graph.readers_of([_ANY_FILE, *within])
    return names | {reader.name for reader in readers if isinstance(reader, specs.Test)}


class _Scanner:
    """Follows every `include` line of a source that isn't compiled yet, whatever its `#if`."""

    def __init__(self, plan: BuildPlan) -> None:
        self._plan = plan
        self._names: dict[str, list[str]] = {}
        self._folders = {
            output: [plan.absolute(folder) for folder in compilation.settings.includes]
            for target in plan.targets.values()
            for compilation in target.compilations
            for output in compilation.objects.values()
        }

    def headers(self, action: Action) -> Iterator[str]:
        """Also where a header could be and isn't, since the change may be its deletion."""
        folders = self._folders.get(action.outputs[0])
        files = [self._plan.absolute(each) for each in action.inputs if folders is not None]
        seen = set(files)
        for file in files:
            for name in self._included(file):
                if not name:
                    yield _ANY_FILE
                    continue
                for folder in (os.path.dirname(file), *(folders or ())):
                    header = os.path.normpath(os.path.join(folder, name))
                    if header not in seen:
                        seen.add(header)
                        files.append(header)
                        yield header

    def _included(self, file: str) -> list[str]:
        if file not in self._names:
            self._names[file] = []
            if os.path.isfile(file):
                with open(file, "rb") as stream:
                    self._names[file] = [os.fsdecode(n) for n in _INCLUDE.findall(stream.read())]
        return self._names[file]
