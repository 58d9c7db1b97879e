"""The results of several machines, shards and presets as one run, with one result a cell.

Merging is associative, and never hides what made one of its parts fail.
"""

import statistics
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.report import result_kinds as kinds
from recipe_build.report.reading import ResultFile
from recipe_build.report.text import one_line
from recipe_build.run.results import Measurement, Result, Run

# Here a test that was not run is one that may fail: a required one comes before all of these.
_WORST_FIRST = (
    *(kinds.FAILED, kinds.TIMEOUT, kinds.UNBUILT, kinds.ALLOWED, kinds.FLAKY),
    *(kinds.PASSED, kinds.NOT_RUN, kinds.SKIPPED),
)


def merged(files: Sequence[ResultFile]) -> Run:
    runs = [file.run for file in files]
    cells: dict[tuple[str | None, str, bool], list[Result]] = {}
    for run in runs:
        for result in run.results:
            test = result.test
            cells.setdefault((test.preset, test.name, test.whole_preset), []).append(result)
    results = list(map(_worst, cells.values()))
    tests = [result for result in results if not result.test.whole_preset]
    wholes = [result for result in results if result.test.whole_preset]
    return Run(
        _project(files),
        [*tests, *_still_absent(wholes, {r.test.preset for r in tests if r.sources})],
        sum(run.seconds for run in runs),
        min((run.started_at for run in runs if run.started_at is not None), default=None),
        any(run.interrupted for run in runs),
        next((run.lost for run in runs if run.lost), None),
    )


def _worst(results: Sequence[Result]) -> Result:
    def mildness(result: Result) -> tuple[bool, int, bool]:
        return not result.falls_short, _WORST_FIRST.index(kinds.kind_of(result)), not result.sources

    sources = [source for result in results for source in result.sources or ()]
    worst = min(results, key=lambda result: (*mildness(result), result.compared is False))
    compared = any(result.compared for result in results) or worst.compared
    return evolve(worst, sources=sources, compared=compared, metrics=_medians(worst, results))


def _medians(worst: Result, results: Sequence[Result]) -> dict[str, Measurement]:
    """Over the repeats in its own file. Other files may be from other machines."""
    files = [source.file for source in worst.sources or ()]
    repeats = [r for r in results if [source.file for source in r.sources or ()] == files]
    medians = {}
    for name, own in worst.metrics.items():
        measured = (r.metrics[name].value for r in repeats if name in r.metrics)
        values = [value for value in measured if value is not None]
        medians[name] = evolve(own, value=statistics.median(values)) if values else own
    return medians


def _still_absent(wholes: Sequence[Result], present: set[str | None]) -> Iterator[Result]:
    """That one machine lacked a preset is forgotten, once another has results for its tests."""
    for result in sorted(wholes, key=lambda result: result.test.name):
        if result.test.preset not in present:
            yield result
        elif result.status != "skipped":
            sources = [source for source in result.sources or () if source.status != "skipped"]
            yield evolve(result, sources=sources)


def _project(files: Sequence[ResultFile]) -> str:
    named = [file for file in files if file.run.project]
    # A run that lacked all its presets generated nothing, and may not know its project's name.
    sure = [file for file in named if any(not r.test.whole_preset for r in file.run.results)]
    named = sure or named[:1]
    for file in named[1:]:
        if file.run.project != named[0].run.project:
            first, other = (f"`{one_line(f.run.project)}`" for f in (named[0], file))
            raise RecipeError(
                f"{named[0].path} is of the project {first}, but {file.path} is of {other}",
                help="their tests could have the same names; report on each project by itself",
            )
    return named[0].run.project if named else ""
