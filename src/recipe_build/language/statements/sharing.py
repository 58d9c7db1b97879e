"""Run a test's block once for all the cells of a matrix in which it reads the same values."""

from __future__ import annotations

from collections.abc import Callable

from recipe_build.base import limits
from recipe_build.language.declarations import Declaration
from recipe_build.language.frames import EvaluateText, Frame, SharedBlock, Step
from recipe_build.model import specs
from recipe_build.model.values import UNKNOWN
from recipe_build.syntax import tree

_MOST_KEPT = 256  # A block that differs in every cell must not double the memory.
_UNBOUND = object()


def shared_between_cells(
    node: tree.Declare, spell: EvaluateText, declare: Callable[[Frame], Declaration]
) -> Step:
    """Such tests get the very same `TestBlock`, by which later stages also skip repeated work."""
    statements = node.body.statements if node.body else ()
    names = _names_read(node.body) if node.body else []
    if "self" in names or not all(type(each) is tree.Assign for each in statements):
        return declare

    def declare_or_share(frame: Frame) -> None:
        session, owner = frame.session, frame.owner
        # Values never change, so one identity is one value, for as long as `read` keeps it alive.
        read: list[object] = [frame.defaults, frame.folder]
        for each in names:
            value = frame.names.get(each, _UNBOUND)
            read.append(session.globals.get(each, _UNBOUND) if value is _UNBOUND else value)
        key = (owner and owner.kind, *map(id, read))
        kept, budget = session.shared_tests[declare], session.budget
        if (shared := kept.get(key)) and not frame.unsure:
            name, tests = spell(frame), session.evaluation.tests
            if (
                name is not UNKNOWN
                and _is_plain(name)
                and name not in tests
                and len(tests) < limits.TESTS
            ):
                test = Declaration("test", name, node, frame.folder, frame.axes, frame.trace, owner)
                test.attributes, test.history = shared.first.attributes, shared.first.history
                test.complete, tests[name] = True, test
                session.project.tests[name] = specs.Test(
                    name=name,
                    origin=test,
                    mentions=shared.spec.mentions,
                    block=shared.spec.block,
                    parent=owner,
                )
                budget.left -= shared.cost
                if budget.has_long_text:
                    budget.spend_on_axes(frame.axes)
                return
        before = budget.left
        test = declare(frame)  # It also says what is wrong with a name.
        spec = session.project.spec_of[test]
        if isinstance(spec, specs.Test) and not test.unsure and len(kept) < _MOST_KEPT:
            kept[key] = SharedBlock(test, spec, before - budget.left, read)

    return declare_or_share


def _is_plain(name: str) -> bool:
    return 0 < len(name) <= limits.NAME_LENGTH and name.isprintable()


def _names_read(block: tree.Block) -> list[str]:
    nodes = list(tree.walk(block))
    labels = {id(n.key) for n in nodes if isinstance(n, tree.Assign | tree.Entry)}
    labels |= {id(n.name) for n in nodes if isinstance(n, tree.Field | tree.Call | tree.Argument)}
    return list({n.text: None for n in nodes if type(n) is tree.Name and id(n) not in labels})
