"""The text of `recipe explain`, for a target and for a test."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.base.proc_maps import node_count
from recipe_build.configure.lookups import LOOKED_UP
from recipe_build.explain.origins import Origins, flags_in
from recipe_build.host.model import Missing
from recipe_build.language.declarations import Declaration, axes_text
from recipe_build.model.values import text_of
from recipe_build.plan.builder import Builder
from recipe_build.plan.compiling.compiles import setting_blocks
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Shell, Target
from recipe_build.state.manifest import Test


def _heading(declaration: Declaration, axes: Mapping[str, str]) -> Iterator[str]:
    yield f"{declaration.kind} {declaration}, declared at {declaration.span}"
    yield from (f"  {note.message}" for note in declaration.context()[bool(declaration.axes) :])
    if axes:
        yield f"  axes: {axes_text(axes)}"


def _expanded(action: Action) -> list[str]:
    words: list[str] = []
    for word in action.rule.words:
        if word == INPUTS:
            words += action.inputs
        else:
            words.append(word.replace(OUTPUT, action.outputs[0]) if OUTPUT in word else word)
    return words


def _command_line(words: Sequence[str]) -> str:
    return " ".join(word if type(word) is Shell else shlex.quote(word) for word in words)


def _columns(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    width = max((len(left) for left, _ in rows if len(left) <= 56), default=0)
    return (f"    {left:<{width}}  {right}" for left, right in rows)


def _traced(action: Action, origins: Origins) -> Iterator[str]:
    flags = dict.fromkeys(flags_in(_expanded(action)))
    rows = [(_command_line(flag), origin) for flag in flags if (origin := origins.of(flag))]
    yield from _columns(rows)


def target_account(
    builder: Builder, target: Target, environment: Mapping[str, str]
) -> Iterator[str]:
    graph, declaration = builder.graph, target.declaration
    yield from _heading(declaration, declaration.axes)
    if target.disabled:
        yield f"  disabled: {target.disabled}"
        yield from _way_to_the_cause(builder, target)
        return
    for file in (*target.files, *target.symlinks):
        yield f"  makes: {shown_path(graph.absolute(file))}"
    if target.linkage == "headers":
        yield "  header-only: nothing is built"
        return
    yield f"  commands run in: {shown_path(graph.build_dir)}"
    actions = {action.outputs[0]: action for action in graph.actions}
    for way in target.compilations:
        sources = [each for each, its in target.sources if its is way]
        objects = [way.objects[path] for each in sources for path in each.paths]
        yield ""
        yield f"  compiles {counted(len(objects), 'source')} as {way.compiler.language}:"
        yield from (f"    $ {_command_line(_expanded(actions[each]))}" for each in objects)
        origins = Origins(builder.context, target, environment)
        origins.add_compile(way, [*sources[0].blocks, *setting_blocks(target)])
        yield from _traced(actions[objects[0]], origins)
    if target.linkage != "object":
        last = actions[target.files[0]]
        yield ""
        yield f"  {last.rule.verb}s:"
        yield f"    $ {_command_line(_expanded(last))}"
        if last.rule.verb == "link":
            origins = Origins(builder.context, target, environment)
            origins.add_link(builder.links.needs.order(target))
            yield from _traced(last, origins)


def _way_to_the_cause(builder: Builder, target: Target) -> Iterator[str]:
    context, way = builder.context, [target.declaration]
    while "skip" not in way[-1].attributes:
        needs = (need for need in context.mentioned(way[-1]) if need not in way)
        optional = (
            n
            for n in needs
            if n.kind not in ("package", "program") or not context.lookups.is_required(n)
        )
        cause = next((n for n in optional if context.why_disabled([n]) == target.disabled), None)
        if cause is None:
            break
        way.append(cause)
    if len(way) > 1:
        yield f"  through {' -> '.join(map(str, way))} ({way[-1].span})"
        if way[-1].kind in LOOKED_UP and isinstance(miss := context.lookups.seek(way[-1]), Missing):
            yield from (f"  tried {place}" for place in miss.tried)
            if miss.tried and miss.help:
                yield f"  help: {miss.help}"
    elif "skip" in way[0].attributes:
        yield f"  by `skip` at {way[0].span_of('skip')}"


def test_account(declaration: Declaration, test: Test, launcher: Sequence[str]) -> Iterator[str]:
    yield from _heading(declaration, test.axes)
    if test.target:
        yield f"  runs: {test.target}"
    if test.disabled:
        yield f"  disabled: {test.disabled}"
    if test.devices:
        yield f"  needs: {', '.join(test.devices)}"
    if test.ranks and test.ppn:
        nodes = counted(node_count(test.ranks, test.ppn), "node")
        yield f"  process map: {counted(test.ranks, 'rank')}, {test.ppn} per node, {nodes}"
    if not test.disabled:
        variables = [f"{name}={shlex.quote(value)}" for name, value in test.env.items()]
        yield ""
        yield f"    $ {' '.join([*variables, shlex.join([*launcher, *test.command])])}"
        if test.ranks:
            yield "    (a run adds the options that place the ranks where it runs)"
    rows = []
    for key in declaration.attributes:
        for node, value in reversed(list(declaration.assignments(key))):
            if key == "data" and value:  # It is stored as pairs of a new name and a file.
                value = dict(value) if value[0][0] else [file for _, file in value]
            setting = f"{key} {'+=' if node.extends else '='} {text_of([value])[1:-1]}"
            rows.append((setting, str(node.span).rpartition(":")[0]))
    if rows:
        yield ""
        yield from _columns(rows)
