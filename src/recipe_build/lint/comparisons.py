"""Mistakes in a test's comparisons and metrics, by which it would check less than it seems to."""

from __future__ import annotations

from recipe_build.base.diagnostics import unknown_name
from recipe_build.model import specs
from recipe_build.model.project import Project

_TOLERANCES = ("tolerance", "abs_tolerance")
_COMPARISONS = ("expected_output", "expected_files", "agree")
_BUILT_IN_AXES = ("preset", "profile", "compiler", "mpi")  # Of presets, and for `--across`.


def check_comparisons(project: Project, test: specs.Test) -> None:
    block = test.block
    if "expected_output" in test.origin.stated and not block.expected_output:
        raise test.error("`expected_output` names no file", "expected_output")
    for axis in block.agree:
        if axis not in test.origin.axes and not (project.partial or project.lacks_names):
            _check_axis(project, test, axis)
    if not (block.expected_output or block.expected_files or block.agree):
        for key in (*_TOLERANCES, "keep_lines", "ignore_lines"):
            _warn_if_idle(project, test, key, *_COMPARISONS)
    if not block.agree:
        _warn_if_idle(project, test, "agree_files", "agree")
    for metric in block.metrics:
        for key in _TOLERANCES if metric.expect is None else ():
            _warn_if_idle(project, metric, key, "expect")
        if not metric.better:
            _warn_if_idle(project, metric, "max_regression", "better")


def _check_axis(project: Project, test: specs.Test, axis: str) -> None:
    """One that isn't the test's own may come from its target, from a preset or from `--across`."""
    if axis in _BUILT_IN_AXES or axis in project.options:
        return
    holders: list[specs.Spec] = [*project.named(specs.Preset).values(), *project.targets.values()]
    if not test.origin.sets_itself("agree"):  # Defaults may serve only some tests.
        holders += project.tests.values()
    if not any(axis in spec.origin.axes for spec in holders):
        own = list(test.origin.axes)
        known = [*own, *{name for spec in holders for name in spec.origin.axes}, *_BUILT_IN_AXES]
        advice = f"it has {', '.join(own)}" if own else "an axis is the variable of a loop"
        span = test.origin.span_of("agree", axis)
        error = unknown_name(f"`{test}` has no axis `{axis}`", axis, known, span, advice)
        raise test.origin.locate(error)


def _warn_if_idle(project: Project, spec: specs.Spec, key: str, *needed: str) -> None:
    """Defaults may serve only some tests, and a branch may set what is needed."""
    node = spec.origin.node
    if key in spec.origin.stated and spec.origin.sets_itself(key) and node:
        text = node.span.text.replace(key, "")
        if not any(each in text for each in needed):
            names = " or ".join(", ".join(f"`{each}`" for each in needed).rsplit(", ", 1))
            project.log.warn(spec.error(f"`{key}` does nothing without {names}", key))
