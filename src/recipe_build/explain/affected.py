"""Find the tests that depend on some files, whether or not anything is built yet."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import networkx

from recipe_build.base.files import is_within
from recipe_build.plan.model import Action, Graph
from recipe_build.state.manifest import Test

_INCLUDE = re.compile(
    rb"""(?im)^[ \t]*(?:\#[ \t]*)?include(?:_next)?[ \t]*(?:[<"']([^>"'\n]+)|(?<=\s)\w+[ \t]*$)"""
)
_ANY_FILE = "\0any"  # What `#include MACRO` may read.
_CHANGE = "\0change"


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
    graph: Graph, tests: Iterable[Test], changed: Collection[str], read: Mapping[str, Sequence[str]]
) -> set[str]:
    """`changed` holds real paths of files or folders, and `read` what commands last read."""
    real = functools.cache(lambda path: os.path.realpath(graph.absolute(path)))
    scanner = _Scanner(graph)
    flow: networkx.DiGraph[str] = networkx.DiGraph()
    flow.add_edge(_CHANGE, _ANY_FILE)
    for action in graph.actions:
        inputs = [*action.inputs, *action.implicit]
        if action.rule.verb == "link":
            inputs += action.order_only
        elif action.outputs[0] in read:
            inputs += read[action.outputs[0]]
        else:
            inputs += [*action.order_only, *scanner.headers(action)]
        for output in (*action.outputs, *action.implicit_outputs):
            flow.add_edges_from((i if i == _ANY_FILE else real(i), real(output)) for i in inputs)

    def is_changed(path: str) -> bool:
        return any(is_within(path, each) for each in changed)

    flow.add_edges_from([(_CHANGE, path) for path in flow if is_changed(path)])
    stale = networkx.descendants(flow, _CHANGE)

    def depends(test: Test) -> bool:
        own = [*test.inputs, *test.data.values(), *filter(None, [test.expected_output, test.cwd])]
        return any(real(path) in stale for path in (*test.builds, *own)) or any(
            is_changed(real(path)) or any(is_within(each, real(path)) for each in changed)
            for path in own
        )

    return {test.name for test in tests if depends(test)}


class _Scanner:
    """Follows every `include` line of a source that isn't compiled yet, whatever its `#if`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._names: dict[str, list[str]] = {}
        self._folders = {
            output: [graph.absolute(folder) for folder in way.settings.includes]
            for target in graph.targets.values()
            for way in target.compilations
            for output in way.objects.values()
        }

    def headers(self, action: Action) -> Iterator[str]:
        """Also where a header could be and isn't, since the change may be its deletion."""
        folders = self._folders.get(action.outputs[0])
        files = [self._graph.absolute(each) for each in action.inputs if folders is not None]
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
