"""The JSON documents of `recipe test --json`. A listing must start fast, so this imports little."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recipe_build.run.results import Result, Run
    from recipe_build.state.manifest import Test

VERSION = 1
_CASE_FIELDS = ("suite", "name", "status", "seconds", "failed_ranks", "message")


def listing(tests: Iterable[Test]) -> str:
    return _document({}, map(_listed, tests))


def results(run: Run) -> str:
    header = {
        "project": run.project,
        "seconds": round(run.seconds, 3),
        "interrupted": run.interrupted,
        "lost": run.lost,
        "started_at": run.started_at and round(run.started_at, 3),
    }
    return _document(header, map(_finished, run.results))


def _document(header: dict[str, object], tests: Iterable[dict[str, object]]) -> str:
    """One line a test, for grep and diff."""
    encode = json.JSONEncoder(check_circular=False).encode
    opening = encode({"version": VERSION, **header})[:-1]
    return opening + ', "tests": [' + ",".join("\n  " + encode(test) for test in tests) + "\n]}\n"


def _listed(test: Test) -> dict[str, object]:
    fields: dict[str, object] = {
        "name": test.own_name,
        "preset": test.preset,
        "target": test.target,
        "axes": test.axes,
        "ranks": test.ranks,
        "ppn": test.ppn or test.ranks,
        "labels": test.labels,
        "env": test.env,
    }
    if test.disabled is not None:
        fields["reason"] = test.disabled
    if test.whole_preset:
        fields["whole_preset"] = True
    return fields


def _finished(result: Result) -> dict[str, object]:
    fields = _listed(result.test) | {
        "status": result.status,
        "reason": result.reason,
        "seconds": round(result.seconds, 3),
        "log": result.log,
        "started": round(result.started, 3),
        "exit_code": result.exit_code,
        "attempts": result.attempts if result.log or result.sources else 0,
        "allow_failure": result.test.allow_failure,
        "nodes": result.nodes,
        "gpus": list(result.gpus),
        "failed_ranks": list(result.failed_ranks),
        "stacks": list(result.stacks),
        "cases": _objects(result.cases, *_CASE_FIELDS),
        "waits": list(result.waits),
        "sanitizer_reports": _objects(result.sanitizer_reports, "ranks", "text"),
        "locations": _objects(result.locations, "file", "line", "message"),
        "rerun": result.rerun,
        "debug": result.debug,
        "unbuilt": result.unbuilt,
        "metrics": {n: {"value": m.value, "unit": m.unit} for n, m in result.metrics.items()},
    }
    if result.no_launcher:
        fields["no_launcher"] = True
    if better := {name: each.better for name, each in result.metrics.items() if each.better}:
        fields["better"] = better
    if result.baseline:
        fields["baseline"] = result.baseline
    if result.compared is not None:
        fields["compared"] = result.compared
    if result.updated:
        fields["updated"] = result.updated
    if result.log_excerpt:
        fields["log_excerpt"] = result.log_excerpt
    if result.sources is not None:
        fields["sources"] = _objects(result.sources, "file", "status", "ran")
    return fields


def _objects(records: Iterable[object], *names: str) -> list[dict[str, object]]:
    return [{name: getattr(record, name) for name in names} for record in records]
