"""Warn of tests that differ only in name: an axis that changes nothing else tests nothing."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.model import specs
from recipe_build.model.origin import Origin, axes_text
from recipe_build.model.project import Project


def warn_of_duplicates(project: Project) -> None:
    warned: set[int] = set()
    by_behaviour: dict[object, dict[str, specs.Test]] = {}  # The first test of each program.
    by_block: dict[specs.TestBlock, dict[str, specs.Test]] = {}
    for test in project.tests.values():
        block, node = test.block, id(test.origin.node)
        if test.origin.unsure:
            continue
        if block not in by_block:
            by_block[block] = by_behaviour.setdefault(_behaviour(block), {})
        first = by_block[block].setdefault(str(block.run[0] if block.run else test.parent), test)
        if first is not test and node not in warned and len(warned) < limits.WARNINGS:
            warned.add(node)
            project.log.warn(_warning(first.origin, test.origin))


def _behaviour(block: specs.TestBlock) -> object:
    """What decides the process that a test starts, besides its program."""
    return (
        (*map(str, block.run[1:]), *block.args),
        frozenset(block.env.items()),
        (block.procs, block.mpi_args, block.threads, block.gpus),
        (block.cwd, block.data, block.after),
        (block.stdin, block.scratch, block.launch, block.gpus_per_rank, block.needs_install),
        tuple(block.programs),
    )


def _warning(first: Origin, second: Origin) -> RecipeError:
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
