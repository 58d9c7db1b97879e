"""What the manifest says of a test's references, its metrics, and the tests it must agree with."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection

from recipe_build.model import specs
from recipe_build.model.origin import Origin, Place, trace_nodes
from recipe_build.model.project import Project
from recipe_build.plan.file_names import checked_name
from recipe_build.state.manifest import Entry, group_within
from recipe_build.syntax import tree


class Comparisons:
    def __init__(self, project: Project, one_file: Callable[[specs.File, Place], str]) -> None:
        self._project = project
        self._one_file = one_file

    def add_to(self, entry: Entry, test: specs.Test) -> None:
        """A disabled test keeps its group, so that shards are the same on every machine."""
        block = test.block
        if block.agree:
            axes = test.origin.axes
            entry["agree_group"] = group_within(self._statement(test.origin), axes, block.agree)
        if block.agree_files:
            place = test.at("agree_files")
            entry["agree_files"] = [_in_work(name, place) for name in block.agree_files]
        if block.metrics:
            entry["metrics"] = {metric.name: _stated(metric) for metric in block.metrics}
            if any(metric.better for metric in block.metrics):
                entry["exclusive"] = True
        if "disabled" not in entry and (block.expected_output or block.expected_files):
            self._add_references(entry, test)
        if "cwd" in entry:
            _lock_files(entry)

    def _add_references(self, entry: Entry, test: specs.Test) -> None:
        if test.block.expected_output:
            place = test.at("expected_output")
            first, *others = [self._one_file(file, place) for file in test.block.expected_output]
            entry["expected_output"] = first
            if others:
                entry["other_outputs"] = others
        if test.block.expected_files:
            place = test.at("expected_files")
            entry["expected_files"] = {
                _in_work(name, place): self._one_file(file, place)
                for name, file in test.block.expected_files.items()
            }

    def _statement(self, origin: Origin) -> str:
        """A template that is called twice in one cell makes a set of tests for each call."""
        assert origin.node
        nodes: list[tree.Declare | tree.Call] = [origin.node]
        if id(origin.node) in self._run_twice_in_a_cell:
            nodes += [node for node in trace_nodes(origin.trace) if isinstance(node, tree.Call)]
        root = self._project.root
        return " ".join(
            f"{os.path.relpath(node.span.source.path, root)}@{node.span.start}" for node in nodes
        )

    @functools.cached_property
    def _run_twice_in_a_cell(self) -> Collection[int]:
        seen, twice = set(), set()
        for origin in (test.origin for test in self._project.tests.values() if test.block.agree):
            cell = (id(origin.node), frozenset(origin.axes.items()))
            if cell in seen:
                twice.add(id(origin.node))
            seen.add(cell)
        return twice


def _lock_files(entry: Entry) -> None:
    """In a folder that tests share, one could be judged by the file that another wrote."""
    names = [*entry.get("expected_files", ()), *entry.get("agree_files", ())]
    names += [metric["file"] for metric in entry.get("metrics", {}).values() if "file" in metric]
    if names:
        paths = dict.fromkeys(os.path.join(entry["cwd"], name) for name in names)
        entry["locks"] = [*entry.get("locks", ()), *paths]


def _stated(metric: specs.Metric) -> dict[str, object]:
    fields = {key: getattr(metric, key) for key in metric.origin.stated}
    if metric.file is not None:
        fields["file"] = _in_work(metric.file, metric.at("file"))
    return fields


def _in_work(name: str, place: Place) -> str:
    return checked_name(os.path.normpath(name), place, name)
