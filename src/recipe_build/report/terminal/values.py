"""Numbers in the terminal: in the grid's cells, and what `--update` and `--baseline` came to."""

import statistics
from collections.abc import Sequence

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.report.result_kinds import BY_URGENCY, kind_of
from recipe_build.report.shown_values import measured
from recipe_build.report.terminal.console import Console
from recipe_build.report.terminal.styled import Styled
from recipe_build.report.text import one_line
from recipe_build.run.results import Measurement, Result

_MOST_VALUES = 3  # A cell with more tests gives their range.


def value_cell(results: Sequence[Result], metric: str, console: Console) -> Styled:
    """Each test's worst mark, and the median of its repeats."""
    repeats: dict[str, list[Result]] = {}
    for result in results:
        repeats.setdefault(result.test.name, []).append(result)
    tests = [(_median(each, metric), each) for each in repeats.values()]
    if len(tests) <= _MOST_VALUES:
        parts = [(each, _number(value)) for value, each in tests]
    else:
        values = [value for value, _ in tests if value is not None]
        ends = dict.fromkeys([min(values), max(values)] if values else [])
        parts = [(list(results), " to ".join(map(_number, ends)))]
    marks = [console.mark(min(map(kind_of, each), key=BY_URGENCY.index)) for each, _ in parts]
    texts = [f" {text}" if text else "" for _, text in parts]
    line = " ".join(mark + text for mark, text in zip(marks, texts, strict=True))
    return Styled(line, max(0, sum(len(text) + 2 for text in texts) - 1))


def _median(results: Sequence[Result], metric: str) -> float | None:
    values = [value for result in results if (value := measured(result, metric)) is not None]
    return statistics.median(values) if values else None


def _number(value: float | None) -> str:
    return "" if value is None else str(Measurement(value))


def update_lines(results: Sequence[Result], console: Console) -> list[str]:
    paths = dict.fromkeys(path for result in results for path in result.updated)
    title = console.paint(f"updated {counted(len(paths), 'reference')}", "bold", "yellow")
    return [title, *(f"  {one_line(shown_path(path))}" for path in paths)] if paths else []


def baseline_lines(results: Sequence[Result], console: Console) -> list[str]:
    """Every metric that it lacks, since that one was compared with nothing."""
    entries = [(r.test.name, name, v) for r in results for name, v in r.baseline.items()]
    lacking = [one_line(f"  {name} of {test}") for test, name, value in entries if value is None]
    lines = []
    if compared := len(entries) - len(lacking):
        lines.append(f"compared {counted(compared, 'metric')} with the baseline")
    if lacking:
        title = f"the baseline lacks {counted(len(lacking), 'metric')}"
        lines += [console.paint(title, "bold", "yellow"), *lacking]
    return lines
