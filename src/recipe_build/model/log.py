"""The errors and warnings of one project, which all stages add to."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import Diagnostic, RecipeError


class DiagnosticLog:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._reported: set[object] = set()

    def report(self, problem: RecipeError | Diagnostic) -> None:
        """Keep one error and one warning for each place: a matrix would repeat them."""
        for found in problem.diagnostics if isinstance(problem, RecipeError) else [problem]:
            span = found.span
            place = (span.source.path, span.start, span.end) if span else found.message
            if found.severity == "warning" and len(self.diagnostics) >= limits.WARNINGS:
                continue
            if (place, found.severity) not in self._reported:
                self._reported.add((place, found.severity))
                self.diagnostics.append(found)

    def warn(self, problem: RecipeError) -> None:
        for found in problem.diagnostics:
            self.report(found._replace(severity="warning"))

    @property
    def errors(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "error"]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [d for d in self.diagnostics if d.severity == "warning"]

    def raise_errors(self) -> None:
        if self.errors:
            raise RecipeError.of(self.errors)


class Mistakes:
    """Reports what is wrong with many declarations, until going on would only repeat it."""

    def __init__(self, log: DiagnosticLog) -> None:
        self._log = log
        self._count = 0

    def enough_after(self, error: RecipeError) -> bool:
        self._log.report(error)
        self._count += 1
        return isinstance(error, limits.LimitError) or self._count >= limits.ERRORS
