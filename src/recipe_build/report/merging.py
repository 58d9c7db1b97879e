"""The results of several machines, shards and presets as one run, with one result a cell.

Merging is associative, and never hides what made one of its parts fail.
"""

from collections.abc import Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.report import result_kinds as kinds
from recipe_build.report.reading import ResultFile
from recipe_build.report.text import one_line
from recipe_build.run.results import Result, Run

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
    present = {r.test.preset for r in results if r.sources and not r.test.whole_preset}
    return Run(
        _project(files),
        [result for result in results if not _is_made_up_for(result, present)],
        sum(run.seconds for run in runs),
        min((run.started_at for run in runs if run.started_at is not None), default=None),
        any(run.interrupted for run in runs),
        next((run.lost for run in runs if run.lost), None),
    )


def _worst(results: Sequence[Result]) -> Result:
    def mildness(result: Result) -> tuple[bool, int, bool]:
        return not result.falls_short, _WORST_FIRST.index(kinds.kind_of(result)), not result.sources

    sources = [source for result in results for source in result.sources or ()]
    return evolve(min(results, key=mildness), sources=sources)


def _is_made_up_for(result: Result, present: set[str | None]) -> bool:
    """A preset that one machine lacked, whose tests another machine has results for."""
    return result.test.whole_preset and result.status == "skipped" and result.test.preset in present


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
