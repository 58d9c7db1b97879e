"""`--baseline`: fail a test whose speed is worse than in an earlier run."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal

from attrs import evolve

from recipe_build.run.results import Measurement, Result
from recipe_build.state.manifest import Metric

_Key = tuple[str, str, str | None]  # A test, its metric, and the unit.


class Baseline:
    def __init__(self, earlier: Iterable[Result], repeats: int) -> None:
        # What a wrong answer took is no standard. What was only found too slow can be one.
        sound = (r for r in earlier if r.passed or r.baseline)
        self._earlier = _values(sound)
        self._now: defaultdict[_Key, list[float]] = defaultdict(list)
        self._repeats = repeats
        self._ended: Counter[str] = Counter()

    def applied(self, result: Result) -> Result:
        """A test's last repeat gets the verdict, on the median of them all."""
        self._ended[result.test.name] += 1
        if not result.passed:
            return result
        speeds = {key: v for key, v in _values([result]).items() if result.metrics[key[1]].better}
        for key, values in speeds.items():
            self._now[key] += values
        if self._ended[result.test.name] < self._repeats or not speeds:
            return result
        metrics, baseline, faults = result.test.each_metric(), {}, []
        for key in speeds:
            name, earlier = key[1], self._earlier.get(key)
            baseline[name] = before = statistics.median(earlier) if earlier else None
            if before is not None and (fault := _regression(metrics[name], self._now[key], before)):
                faults.append(f"metric {name} {fault}")
        result = evolve(result, baseline=baseline)
        return result.as_failure("; ".join(faults)) if faults else result


def _values(results: Iterable[Result]) -> Mapping[_Key, list[float]]:
    found: dict[_Key, list[float]] = {}
    for result in results:
        for name, each in result.metrics.items():
            if each.value is not None:
                found.setdefault((result.test.name, name, each.unit), []).append(each.value)
    return found


def _regression(metric: Metric, values: list[float], before: float) -> str | None:
    now = statistics.median(values)
    new, old, most = (Decimal(str(each)) for each in (now, before, metric.max_regression))
    loss = old - new if metric.better == "higher" else new - old
    if loss <= most * abs(old):
        return None
    median = f" (the median of {len(values)})" if values[1:] else ""
    part = f"{loss / abs(old):.1%} " if old else ""
    return (
        f"is {Measurement(now, metric.unit)}{median}, {part}worse than the baseline's "
        f"{Measurement(before, metric.unit)}; max_regression is {metric.max_regression:g}"
    )
