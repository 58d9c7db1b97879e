"""Warn of tests that differ only in name: an axis that changes nothing else tests nothing."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.language.declarations import Declaration, Evaluation, axes_text
from recipe_build.model.values import Value

_ALSO_SHAPE_A_RUN = ("procs", "threads", "gpus", "cwd", "data", "mpi_args", "after")


def warn_of_twins(project: Evaluation) -> None:
    warned: set[int] = set()
    by_behaviour: dict[object, dict[str, Declaration]] = {}  # The first test of each program.
    by_attributes: dict[int, tuple[dict[str, Declaration], str | None]] = {}
    for test in project.tests.values():
        if test.unsure:
            continue
        attributes = test.attributes
        known = by_attributes.get(id(attributes))  # Cells of a matrix may share them.
        if known is None:
            run = attributes.get("run")
            known = by_behaviour.setdefault(_behaviour(attributes), {}), run and str(run[0])
            by_attributes[id(attributes)] = known
        alike, program = known
        first = alike.setdefault(program or (test.parent.name if test.parent else ""), test)
        if first is not test and id(test.node) not in warned and len(warned) < limits.WARNINGS:
            warned.add(id(test.node))
            project.warn(_twins(first, test))


def _behaviour(attributes: dict[str, Value]) -> object:
    """What decides the process that a test starts, besides its program."""
    behaviour: list[object] = [
        *map(str, attributes.get("run", ())[1:]),
        *attributes.get("args", ()),
    ]
    if "env" in attributes:
        behaviour.append(frozenset(attributes["env"].items()))
    for key in _ALSO_SHAPE_A_RUN:
        if key in attributes:
            value = attributes[key]
            behaviour.append((key, *value) if type(value) is list else (key, value))
    return tuple(behaviour)


def _twins(first: Declaration, second: Declaration) -> RecipeError:
    differing = {k: v for k, v in second.axes.items() if first.axes.get(k, v) != v}
    advice = None
    if first.node is second.node and differing:
        advice = f"`{next(iter(differing))}` changes only the name; pass it in `args` or `env`"
    axes = f", with {axes_text(first.axes)}" if first.axes else ""
    error = RecipeError(
        f"`{second}` has the same command, environment and process map as `{first}`",
        help=advice,
        notes=[Note(f"`{first}` is declared at {first.span}{axes}")],
    )
    return second.locate(error)
