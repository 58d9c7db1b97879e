"""`--show`: the metric whose values go into the grid's cells."""

from collections.abc import Iterable

from recipe_build.base.diagnostics import unknown_name
from recipe_build.report.text import in_words, one_line
from recipe_build.run.results import Result

SECONDS = "seconds"  # Every test that ran has it.


def check_metric(name: str | None, known: Iterable[str]) -> None:
    if name is not None and name not in (names := list(dict.fromkeys([*known, SECONDS]))):
        advice = one_line(f"there {'are' if names[1:] else 'is'} {in_words(names)}")
        raise unknown_name(f"--show: no test has the metric `{name}`", name, names, None, advice)


def measured(result: Result, name: str) -> float | None:
    if name == SECONDS:
        return round(result.seconds, 3) if result.has_run else None
    return result.metrics[name].value if name in result.metrics else None


def metric_title(results: Iterable[Result], name: str) -> str:
    """Its name, with its unit."""
    units = dict.fromkeys(r.metrics[name].unit for r in results if name in r.metrics)
    return name + (f" ({', '.join(filter(None, units))})" if any(units) else "")
