"""The text of `recipe explain`, for a target and for a test."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.base.diagnostics import counted, shown_path
from recipe_build.base.proc_maps import node_count
from recipe_build.configure.settings import CompileBlock
from recipe_build.explain.origins import Origins, flags_in
from recipe_build.graph.project_graph import Relation
from recipe_build.host.model import Missing
from recipe_build.model import specs
from recipe_build.model.origin import Origin, axes_text
from recipe_build.model.values import text_of
from recipe_build.plan.compiling.compiles import setting_blocks
from recipe_build.plan.linking.contents import link_order
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Shell, Target
from recipe_build.plan.planning import Planning
from recipe_build.state.manifest import Test


def _heading(origin: Origin, axes: Mapping[str, str]) -> Iterator[str]:
    yield f"{origin.kind} {origin}, declared at {origin.span}"
    yield from (f"  {note.message}" for note in origin.context()[bool(origin.axes) :])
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


def describe_target(
    planning: Planning,
    target: Target,
    environment: Mapping[str, str],
    preset_axes: Mapping[str, str],
) -> Iterator[str]:
    plan, origin = planning.plan, target.spec.origin
    yield from _heading(origin, {**preset_axes, **origin.axes})
    if target.disabled:
        yield f"  disabled: {target.disabled}"
        yield from _way_to_the_cause(planning, target)
        return
    for file in (*target.files, *target.symlinks):
        yield f"  makes: {shown_path(plan.absolute(file))}"
    if target.linkage == "headers":
        yield "  header-only: nothing is built"
        return
    yield f"  commands run in: {shown_path(plan.build_dir)}"
    actions = {action.outputs[0]: action for action in plan.actions}
    for compilation in target.compilations:
        sources = [each for each, its in target.sources if its is compilation]
        objects = [compilation.objects[path] for each in sources for path in each.paths]
        yield ""
        yield f"  compiles {counted(len(objects), 'source')} as {compilation.compiler.language}:"
        yield from (f"    $ {_command_line(_expanded(actions[each]))}" for each in objects)
        origins = Origins(planning, target, environment)
        blocks: list[CompileBlock] = [*sources[0].blocks, *setting_blocks(target)]
        origins.add_compile(compilation, blocks)
        yield from _traced(actions[objects[0]], origins)
        if inputs := origins.of_inputs(blocks):
            yield "  and compiles again after a change to:"
            yield from _columns([(shown_path(plan.absolute(f)), at) for f, at in inputs.items()])
    if target.linkage != "object":
        last = actions[(target.files or target.goals)[0]]
        yield ""
        yield f"  {last.rule.verb}s:"
        yield f"    $ {_command_line(_expanded(last))}"
        if last.rule.verb == "link":
            origins = Origins(planning, target, environment)
            origins.add_link(link_order(planning, target))
            yield from _traced(last, origins)


def _way_to_the_cause(planning: Planning, target: Target) -> Iterator[str]:
    def is_skipped(spec: specs.Spec) -> bool:
        return isinstance(spec, specs.Compiled) and spec.skip is not None

    def is_cause(need: specs.Spec) -> bool:
        if isinstance(need, specs.Package | specs.Program) and planning.lookups.is_required(need):
            return False
        return need not in way and planning.why_disabled([need]) == target.disabled

    way: list[specs.Spec] = [target.spec]
    while not is_skipped(last := way[-1]) and (
        cause := next(filter(is_cause, planning.graph.direct(last, Relation.NEEDS)), None)
    ):
        way.append(cause)
    if len(way) > 1:
        yield f"  through {' -> '.join(map(str, way))} ({last.origin.span})"
        miss = planning.lookups.seek(last) if isinstance(last, specs.Outside) else None
        if isinstance(miss, Missing):
            yield from (f"  tried {place}" for place in miss.tried)
            if miss.tried and miss.help:
                yield f"  help: {miss.help}"
    elif is_skipped(last):
        yield f"  by `skip` at {last.origin.span_of('skip')}"


def describe_test(spec: specs.Test, test: Test, launcher: Sequence[str]) -> Iterator[str]:
    origin = spec.origin
    yield from _heading(origin, test.axes)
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
        others = [w for p in test.programs[1:] for w in (":", "-n", str(p["ranks"]), *p["command"])]
        given = [f"<{shlex.quote(test.stdin)}"] if test.stdin else []
        line = shlex.join([*launcher, *test.command, *others])
        yield f"    $ {' '.join([*variables, line, *given])}"
        if not test.launch:
            yield "    (a run puts an `mpiexec` on its PATH, which places the ranks where it runs)"
        elif test.ranks:
            yield "    (a run adds the options that place the ranks where it runs)"
    rows = list(_settings(origin))
    for metric in spec.block.metrics:
        rows += [(f"metric {metric}: {text}", at) for text, at in _settings(metric.origin)]
    if rows:
        yield ""
        yield from _columns(rows)


def _settings(origin: Origin) -> Iterator[tuple[str, str]]:
    """Each with its place."""
    for key in origin.stated:
        for node, value in reversed(list(origin.assignments(key))):
            if key == "data" and value:  # It is stored as pairs of a new name and a file.
                value = dict(value) if value[0][0] else [file for _, file in value]
            setting = f"{key} {'+=' if node.extends else '='} {text_of([value])[1:-1]}"
            yield setting, str(node.span).rpartition(":")[0]
