"""What each loop, call and declaration in the text came to."""

import functools
from collections import Counter
from collections.abc import Iterable

from recipe_build.base.diagnostics import counted
from recipe_build.editor.project.analysis import Analysis
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.model.origin import trace_nodes
from recipe_build.syntax import tree


def expansion(analysis: Analysis, node: tree.Statement) -> list[Declaration]:
    """All that a statement declared, by itself or through what it holds and calls."""
    return _by_node(analysis).get(id(node), [])


@functools.lru_cache(maxsize=1)
def _by_node(analysis: Analysis) -> dict[int, list[Declaration]]:
    found: dict[int, list[Declaration]] = {}
    for named in analysis.evaluation.declared.values():
        for each in named.values():
            for node in (each.node, each.parent and each.parent.node, *trace_nodes(each.trace)):
                if node:
                    found.setdefault(id(node), []).append(each)
    return found


def summary(declarations: Iterable[Declaration]) -> str:
    """`16 executables, 48 tests`, or `up to …` where a look-up decides."""
    listed = list(declarations)
    counts = Counter(each.kind for each in listed)
    text = ", ".join(counted(counts[kind], kind) for kind in schema.KINDS if kind in counts)
    return f"up to {text}" if any(map(_is_conditional, listed)) else text


def _is_conditional(declaration: Declaration) -> bool:
    cause, node = declaration.unsure, declaration.node
    if cause is None or node is None:
        return False
    if cause.source.path == node.span.source.path and node.span.start < cause.start < node.span.end:
        return False
    return cause.source.text[max(0, cause.start - 80) : cause.start].split()[-1:] == ["if"]
