"""Draw the targets and what they use, in Graphviz's DOT language."""

from collections import Counter
from collections.abc import Iterable, Iterator

from recipe_build.base.diagnostics import counted
from recipe_build.graph.project_graph import Relation
from recipe_build.model import specs
from recipe_build.model.origin import trace_nodes
from recipe_build.plan.planning import Planning

_LOOKS = {
    "executable": 'shape=box, fillcolor="#dbeafe"',
    "library": 'shape=box, fillcolor="#dcfce7"',
    "device": 'shape=hexagon, fillcolor="#fde68a"',
    "package": 'shape=ellipse, fillcolor="#f3e8ff"',
}
_OTHER = 'shape=note, fillcolor="#f5f5f4"'
_DISABLED = ', fillcolor="#ffffff", color="#9ca3af", fontcolor="#6b7280"'


def dot(planning: Planning, tested: Iterable[str | None], expand: bool) -> Iterator[str]:
    """`tested` has the target of each test. A solid edge is a public use."""
    plan, test_counts = planning.plan, Counter(tested)
    nodes: dict[object, dict[specs.Spec, None]] = {}
    edges: dict[tuple[object, object], bool] = {}

    def node(spec: specs.Spec) -> object:
        written = (spec.origin.node, *trace_nodes(spec.origin.trace))
        key = tuple(map(id, written)) if spec.origin.axes and not expand else spec
        nodes.setdefault(key, {})[spec] = None
        return key

    for spec in plan.project.targets.values():
        user, public = node(spec), spec.public if isinstance(spec, specs.Compiled) else None
        passed = {plan.project.resolve(m.reference) for m in public.mentions} if public else set()
        for used in planning.graph.direct(spec, Relation.NEEDS):
            edge = (user, node(used))
            edges[edge] = edges.get(edge, False) or used in passed

    yield f"digraph {_quoted(plan.project.header.name)} {{"
    yield '  rankdir=LR; node [style=filled, fontname="sans-serif"]; edge [color="#4b5563"];'
    numbers = {key: number for number, key in enumerate(nodes)}
    for key, (*members,) in nodes.items():
        targets = [plan.targets[m.name] for m in members if isinstance(m, specs.Target)]
        disabled = sum(bool(target.disabled) for target in targets)
        facts = [counted(len(members), members[0].keyword)] if len(members) > 1 else []
        facts += [counted(n, "test") for n in [sum(test_counts[t.name] for t in targets)] if n]
        facts += [f"{disabled} disabled" if len(members) > 1 else "disabled"] * bool(disabled)
        label = "\n".join(filter(None, [*_titles(members), ", ".join(facts)]))
        look = _LOOKS.get(members[0].keyword, _OTHER) + ", peripheries=2" * (len(members) > 1)
        look += _DISABLED * (disabled == len(members))
        yield f"  n{numbers[key]} [label={_quoted(label)}, {look}];"
    for (user, used_node), is_public in edges.items():
        style = "" if is_public else " [style=dashed]"
        yield f"  n{numbers[user]} -> n{numbers[used_node]}{style};"
    yield "}"


def _titles(members: list[specs.Spec]) -> list[str]:
    first, all_axes = members[0].origin, [member.origin.axes for member in members]
    varying = [a for a, value in first.axes.items() if any(its[a] != value for its in all_axes)]
    if len(members) <= 2 or not first.span:
        return [", ".join(member.name for member in members), " × ".join(varying)]
    return [first.span.text.strip("\"'"), " × ".join(varying)]


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + escaped.replace("\n", "\\n") + '"'
