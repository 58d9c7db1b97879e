"""The HTML report: one file that holds its style, its script and the run as data."""

import base64
import hashlib
import html
import json
from importlib import resources
from string import Template

import attrs

from recipe_build.base.files import write_output
from recipe_build.report import logs
from recipe_build.report.common_factors import explanations
from recipe_build.report.families import Family, families
from recipe_build.report.grid_choice import Layout
from recipe_build.report.result_kinds import (
    BY_URGENCY,
    findings,
    headline,
    kind_of,
    located,
    node_notes,
    shortfall,
    whereabouts,
)
from recipe_build.report.text import clipped, harmless, one_line
from recipe_build.run.results import Result, Run

_OUTPUT_BUDGET = 4_000_000
_SCRIPTS = ("shared.js", "grid.js", "series.js", "plot.js", "timeline.js", "details.js", "page.js")


def write_html(
    run: Run, path: str, layout: Layout | None = None, metric: str | None = None
) -> None:
    script = "\n".join(['"use strict";', *map(_asset, _SCRIPTS)])
    data = json.dumps(_data(run, layout) | {"shown": metric}, separators=(",", ":"))
    page = Template(_asset("page.html")).substitute(
        title=html.escape(one_line(run.project) or "Tests"),
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),  # So no text can end the element that holds it.
    )
    write_output(path, page)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _data(run: Run, layout: Layout | None) -> dict[str, object]:
    common = explanations(run.results)
    missing = [result for result in run.results if run.is_missing(result)]
    index = {id(result): number for number, result in enumerate(run.results)}
    sizes = logs.excerpt_sizes(run.results, _OUTPUT_BUDGET)
    room = _OUTPUT_BUDGET // max(1, sum(result.failed for result in run.results))
    return {
        "seconds": run.seconds,
        "startedAt": run.started_at,
        "interrupted": run.interrupted,
        "outcomes": [{"name": kind.name, "mark": kind.mark} for kind in BY_URGENCY],
        "lost": one_line(run.lost or ""),
        "missing": f"{len(missing)} {shortfall(missing)}" if missing else None,
        "fallsShort": any(result.falls_short for result in run.results),
        "merged": any(result.sources is not None for result in run.results),
        "common": list(map(str, common)),
        "blamed": [axis for factors in common for axis in factors.axes],
        "notes": node_notes(run.results),
        "families": [_family(family, index) for family in families(run.results, layout)],
        "tests": [_test(r, size, room) for r, size in zip(run.results, sizes, strict=True)],
    }


def _family(family: Family, index: dict[int, int]) -> dict[str, object]:
    return {
        "axes": [(axis, family.values(axis)) for axis in family.axes],
        "presetAxes": family.preset_axes,
        "layout": family.layout,
        "fixed": family.fixed,
        "tests": [index[id(result)] for result in family.results],
    }


def _test(result: Result, log_size: int, room: int) -> dict[str, object]:
    test = result.test
    optional = {
        "reason": headline(result),
        "findings": clipped("\n".join(findings(result)), room),
        "preset": test.preset,
        "ownName": test.own_name != one_line(test.name) and test.own_name,
        "wholePreset": test.whole_preset,
        "files": list(dict.fromkeys(source.file for source in result.sources or ())),
        "whereabouts": whereabouts(result),
        "target": test.target,
        "labels": test.labels,
        "env": [clipped(one_line(f"{name}={value}"), 300) for name, value in test.env.items()],
        "ranks": test.ranks,
        "ppn": test.ppn,
        "nodes": result.nodes,
        "gpus": list(result.gpus),
        "logPath": result.log,
        "log": logs.excerpt(result, log_size),
        "metrics": [
            (name, attrs.asdict(each) | {"baseline": result.baseline.get(name)})
            for name, each in result.metrics.items()
        ],
        "lacking": [name for name, value in result.baseline.items() if value is None],
        "partner": result.partner and one_line(result.partner.name),
        "alone": result.compared is False and not result.failed,
        "updated": result.updated,
        "locations": located(result),
        "rerun": harmless(result.rerun or ""),
        "debug": harmless(result.debug or ""),
    }
    return {
        "name": one_line(test.name),
        "outcome": kind_of(result).name,
        "axes": list(test.axes.items()),
        "started": round(result.started, 3),
        "seconds": round(result.seconds, 3),
    } | {key: value for key, value in optional.items() if value}
