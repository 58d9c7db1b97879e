"""What one attempt can be judged by alone: its metrics and its references."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.run.comparing import copies, metrics
from recipe_build.run.comparing.comparison import Comparison
from recipe_build.run.comparing.difference import Difference, Product, first_difference, unfit
from recipe_build.run.comparing.lines import Rules
from recipe_build.run.comparing.written_files import WrittenFiles
from recipe_build.run.judging import output
from recipe_build.run.judging.verdict import Outcome
from recipe_build.run.results import Measurement, Offer, Result
from recipe_build.state.manifest import Metric, Test


def has_checks(test: Test) -> bool:
    return bool(test.expected_output or test.expected_files or test.agree or test.metrics)


class Checks:
    """Made once the working folder is filled, and before the test starts."""

    def __init__(self, test: Test, work: str, copies_folder: str, update: bool) -> None:
        self._test = test
        self._copies_folder = copies_folder
        self._update = update
        self._rules = Rules.of(test)
        self._metrics = test.each_metric()
        measured = [metric.file for metric in self._metrics.values() if metric.file]
        self._files = WrittenFiles(work, [*test.expected_files, *test.agree_files, *measured])

    def comparison(self, result: Result, outcome: Outcome) -> Comparison | None:
        """A test that has failed is measured too, but keeps its reason."""
        if result.status != "passed" and not (result.failed and self._metrics):
            return None
        paths = [*outcome.outputs, *self._files.paths(), *self._test.references]
        return Comparison(result, functools.partial(self._applied, outcome), paths)

    def _applied(self, outcome: Outcome, result: Result) -> Result:
        measured, faults = {}, []
        for name, metric in self._metrics.items():
            value, fault = self._measured(metric, outcome)
            measured[name] = Measurement(value, metric.unit, metric.better)
            faults += [f"metric {name} {fault}"] if fault else []
        result = evolve(result, metrics=measured)
        if result.failed:
            return result
        if faults:
            return result.as_failure("; ".join(faults))
        try:
            return self._compared(result, outcome)
        except output.READING_ERRORS as error:
            return result.as_failure(output.trouble(error))

    def _measured(self, metric: Metric, outcome: Outcome) -> tuple[float | None, str | None]:
        """Its value, and what is wrong with it."""
        if metric.file and (lack := self._files.lack(metric.file)):
            return None, f"has no value: {lack}"
        paths = [self._files.path(metric.file)] if metric.file else outcome.outputs
        try:
            value = metrics.measure(metric, paths)
        except metrics.MetricError as error:
            return None, str(error)
        except output.READING_ERRORS as error:
            return None, f"has no value: {output.trouble(error)}"
        return value, metrics.unexpected(metric, value)

    def _compared(self, result: Result, outcome: Outcome) -> Result:
        test, stdout = self._test, Product(outcome.stdouts)
        agreeing = [*map(self._file, test.agree_files)] or [stdout] if test.agree else []
        pairs = [(self._file(name), [path]) for name, path in test.expected_files.items()]
        if test.expected_output:
            pairs.insert(0, (stdout, [test.expected_output, *test.other_outputs]))
        products = {product.file: product for product in [*(p for p, _ in pairs), *agreeing]}
        if fault := next(self._faults(list(products.values())), None):
            return result.as_failure(fault)
        offers = []
        for product, references in pairs:
            reference, difference = self._nearest(product, references)
            if difference and not self._update:
                return result.as_failure(difference.reason)
            if difference and (fault := unfit(product, self._rules)):
                return result.as_failure(f"{shown_path(reference)} is not updated: {fault}")
            if self._update:
                offers.append(Offer(reference, self._kept(product), product.file, bool(difference)))
        return evolve(result, offers=offers, copies=[*map(self._kept, agreeing)])

    def _file(self, name: str) -> Product:
        return Product([self._files.path(name)], name)

    def _kept(self, product: Product) -> str:
        return copies.kept(product, self._copies_folder)

    def _faults(self, products: Sequence[Product]) -> Iterator[str]:
        """The ways in which a comparison would prove nothing."""
        test = self._test
        for name, reference in test.expected_files.items():
            if os.path.realpath(reference) == os.path.realpath(self._files.path(name)):
                yield f"{name} is its own reference, so it could never differ"
        # An `expected_output` with no more than a `tolerance` may be empty, and may say NaN.
        is_strict = test.agree or test.abs_tolerance is not None or self._rules.filters
        for product in products:
            if product.file and (lack := self._files.lack(product.file)):
                yield lack
            elif product.file or is_strict or test.other_outputs:
                yield from filter(None, [unfit(product, self._rules)])

    def _nearest(self, product: Product, references: list[str]) -> tuple[str, Difference | None]:
        """The reference that it agrees with. Else the first, and how the nearest one differs."""
        differences = []
        for reference in references:
            name = shown_path(reference)
            if not os.path.exists(reference):
                differences.append(Difference(f"there is no {name}; --update writes it", -1))
            elif difference := first_difference(reference, name, product, self._rules):
                differences.append(difference)
            else:
                return reference, None
        nearest = max(differences, key=lambda difference: difference.line)
        if references[1:]:
            others = counted(len(references) - 1, "other reference")
            nearest = nearest._replace(reason=f"{nearest.reason} (nor does it match {others})")
        return references[0], nearest
