"""Draw the targets and what they use, in Graphviz's DOT language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from recipe_build.base.diagnostics import counted
from recipe_build.language.declarations import Declaration, trace_nodes
from recipe_build.lint.checks import executed, parts_of, references
from recipe_build.model.values import Path
from recipe_build.plan.context import Context

_LOOKS = {
    "executable": 'shape=box, fillcolor="#dbeafe"',
    "library": 'shape=box, fillcolor="#dcfce7"',
    "device": 'shape=hexagon, fillcolor="#fde68a"',
    "package": 'shape=ellipse, fillcolor="#f3e8ff"',
}
_OTHER = 'shape=note, fillcolor="#f5f5f4"'
_DISABLED = ', fillcolor="#ffffff", color="#9ca3af", fontcolor="#6b7280"'


def dot(context: Context, tested: Iterable[str | None], expand: bool) -> Iterator[str]:
    """`tested` has the target of each test. A solid edge is a public use."""
    graph, test_counts = context.graph, Counter(tested)
    nodes: dict[object, list[Declaration]] = {}
    edges: dict[tuple[object, object], bool] = {}

    def node(declaration: Declaration) -> object:
        way = (declaration.node, *trace_nodes(declaration.trace))
        key = tuple(map(id, way)) if declaration.axes and not expand else declaration
        if declaration not in seen:
            seen.add(declaration)
            nodes.setdefault(key, []).append(declaration)
        return key

    seen: set[Declaration] = set()
    for declaration in graph.project.targets.values():
        user = node(declaration)
        used = [(part, each) for part in parts_of(declaration) for _, each in references(part)]
        if declaration.kind == "command" and type(start := executed(declaration)) is not Path:
            used.append((declaration, start))
        for part, each in used:
            edge = (user, node(context.requirements.resolve(each)))
            edges[edge] = edges.get(edge, False) or part.kind == "public"

    yield f"digraph {_quoted(graph.project.header.name)} {{"
    yield '  rankdir=LR; node [style=filled, fontname="sans-serif"]; edge [color="#4b5563"];'
    numbers = {key: number for number, key in enumerate(nodes)}
    for key, members in nodes.items():
        targets = [graph.targets[m.name] for m in members if graph.project.targets.get(m.name) is m]
        disabled = sum(bool(target.disabled) for target in targets)
        facts = [counted(len(members), members[0].kind)] if len(members) > 1 else []
        facts += [counted(n, "test") for n in [sum(test_counts[t.name] for t in targets)] if n]
        facts += [f"{disabled} disabled" if len(members) > 1 else "disabled"] * bool(disabled)
        label = "\n".join(filter(None, [*_titles(members), ", ".join(facts)]))
        look = _LOOKS.get(members[0].kind, _OTHER) + ", peripheries=2" * (len(members) > 1)
        look += _DISABLED * (disabled == len(members))
        yield f"  n{numbers[key]} [label={_quoted(label)}, {look}];"
    for (user, used_node), public in edges.items():
        yield f"  n{numbers[user]} -> n{numbers[used_node]}{'' if public else ' [style=dashed]'};"
    yield "}"


def _titles(members: list[Declaration]) -> list[str]:
    first = members[0]
    varying = [a for a, value in first.axes.items() if any(m.axes[a] != value for m in members)]
    if len(members) <= 2 or not first.span:
        return [", ".join(member.name for member in members), " × ".join(varying)]
    return [first.span.text.strip("\"'"), " × ".join(varying)]


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'
