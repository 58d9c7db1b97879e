"""Run a test's block once for all the cells of a matrix in which it reads the same values."""

from __future__ import annotations

from recipe_build.language.frames import Frame, Step
from recipe_build.syntax import tree

_MOST_KEPT = 256  # A block that differs in every cell must not double the memory.
_UNBOUND = object()


def shared_between_cells(block: tree.Block, run: Step) -> Step:
    """Such tests get the very same `attributes`, by which later stages also skip repeated work."""
    names = _names_read(block)
    if "self" in names or not all(type(node) is tree.Assign for node in block.statements):
        return run

    def run_or_share(frame: Frame) -> None:
        test, session = frame.owner, frame.session
        assert test
        if test.unsure:
            return run(frame)
        # Values never change, so one identity is one value, for as long as `read` keeps it alive.
        read = [frame.defaults, frame.folder, test.parent and test.parent.kind == "executable"]
        for name in names:
            value = frame.names.get(name, _UNBOUND)
            read.append(session.globals.get(name, _UNBOUND) if value is _UNBOUND else value)
        key = tuple(map(id, read))
        results = session.shared_blocks.get(run)
        if results is None:
            results = session.shared_blocks[run] = {}
        if result := results.get(key):
            test.attributes, test.history, cost, _ = result
            session.budget.spend(cost)
            return None
        before = session.budget.left
        run(frame)
        if not test.unsure and len(results) < _MOST_KEPT:
            results[key] = (test.attributes, test.history, before - session.budget.left, read)
        return None

    return run_or_share


def _names_read(block: tree.Block) -> list[str]:
    nodes = list(tree.walk(block))
    labels = {id(n.key) for n in nodes if isinstance(n, tree.Assign | tree.Entry)}
    labels |= {id(n.name) for n in nodes if isinstance(n, tree.Field | tree.Call | tree.Argument)}
    return list({n.text: None for n in nodes if type(n) is tree.Name and id(n) not in labels})
