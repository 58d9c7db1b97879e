"""Turn statements into Python functions of the frame: blocks, loops, templates and includes."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from recipe_build.diagnostics import Diagnostic, RecipeError, shown_path, unknown_name
from recipe_build.files import is_within
from recipe_build.language import chains, limits, schema
from recipe_build.language.assignment import compile_assignment
from recipe_build.language.calls import match_arguments
from recipe_build.language.declarations import context_notes
from recipe_build.language.declaring import compile_declaration
from recipe_build.language.expressions import (
    compile_condition,
    compile_expression,
    compile_text,
    items_of,
)
from recipe_build.language.frames import Binding, Evaluate, Frame, Step
from recipe_build.language.functions import FUNCTIONS
from recipe_build.language.sharing import shared_between_cells
from recipe_build.language.values import UNKNOWN, Path, Template, Value, anchored, text_of
from recipe_build.syntax import tree

FILE_NAME = "build.recipe"


class Stop(Exception):
    """Ends the evaluation. The reason is already reported."""


def run_file(path: str, frame: Frame) -> None:
    session = frame.session
    if path in session.open_files:
        circle = [*session.open_files[session.open_files.index(path) :], path]
        raise RecipeError(f"these files include each other: {' -> '.join(map(shown_path, circle))}")
    try:
        if path not in session.compiled_files:
            session.request.inputs.watch(path)
            block = session.request.load(path)
            session.project.sources[path] = block.span.source
            session.budget.spend(block.span.end // 16)
            supply = session.request.compile
            session.compiled_files[path] = supply(block) if supply else compile_block(block, 0)
    except RecipeError:
        session.project.partial = True
        raise
    session.open_files.append(path)
    try:
        session.compiled_files[path](frame)
    finally:
        session.open_files.pop()


def compile_block(block: tree.Block, depth: int) -> Step:
    """A mistake ends only its own statement, so that one run reports several."""
    if depth > limits.NESTING:
        raise limits.too_deep().at(block.span)
    steps = [(_COMPILERS[type(node)](node, depth + 1), node) for node in block.statements]
    cost = 1 + sum(map(_cost, block.statements))

    def run(frame: Frame) -> None:
        budget = frame.session.budget
        budget.left -= cost
        if budget.left < 0:
            budget.spend(0)
        for step, node in steps:
            try:
                step(frame)
            except RecipeError as error:
                _report(error, node, frame)
            except RecursionError:
                _report(limits.too_deep(), node, frame)

    return run


def _cost(node: tree.Statement) -> int:
    """Without its blocks, which pay when they run."""
    _, start, end = node.span
    if type(last := node[-1]) is tree.Block or type(node) is tree.If:
        end = start if type(node) is tree.If else last.span.start  # type: ignore[union-attr]
    return 1 + limits.cost_of_text(start, end)


def _report(error: RecipeError, node: tree.Statement | tree.Axis, frame: Frame) -> None:
    project = frame.session.project
    project.report(error.at(node.span, context_notes(frame.axes, frame.trace)))
    frame.session.mistakes += 1
    enough = len(project.errors) >= limits.ERRORS or frame.session.mistakes > limits.REPEATED_ERRORS
    if isinstance(error, limits.LimitError) or enough:
        raise Stop
    if frame.owner:
        frame.owner.unsure = node.span
    elif type(node) is not tree.Let:
        project.lacks_names = True


def _binds_names(block: tree.Block) -> bool:
    return any(
        type(node) in (tree.Let, tree.Template)
        or (type(node) is tree.Call and node.name.text == "include")
        for node in block.statements
    )


def _declare(node: tree.Declare, depth: int) -> Step:
    if node.body is None:
        return compile_declaration(node, None, False, depth)
    body = compile_block(node.body, depth)
    if node.kind.text == "test" and depth > 1:
        body = shared_between_cells(node.body, body)
    return compile_declaration(node, body, _binds_names(node.body), depth)


def _let(node: tree.Let, depth: int) -> Step:
    evaluate = compile_expression(node.value, depth)

    def bind(frame: Frame) -> None:
        value = UNKNOWN  # After a mistake, its uses are not mistakes too.
        try:
            value = evaluate(frame)
        finally:
            frame.bind(node.name, value, "let")
            frame.observe(node.name, value)

    return bind


def _only_defaults(branch: tree.Block | tree.If | None) -> bool:
    if isinstance(branch, tree.If):
        run = chains.branches(branch)
        return all(_only_defaults(link.then) for link in run) and _only_defaults(run[-1].otherwise)
    return branch is None or all(
        _only_defaults(node)
        if type(node) is tree.If
        else type(node) is not tree.For
        and (type(node) is not tree.Declare or node.kind.text == "defaults")
        for node in branch.statements
    )


def _branch(branch: tree.Block | tree.If | None, depth: int) -> Step:
    if not isinstance(branch, tree.Block):
        return lambda frame: None
    body, own_names = compile_block(branch, depth), _binds_names(branch)
    # Defaults with nothing declared beside them can only be meant for what follows the `if`.
    passes_defaults_on = _only_defaults(branch)

    def run(frame: Frame) -> None:
        inner = frame.child(own_names)
        body(inner)
        if passes_defaults_on:
            frame.defaults = inner.defaults

    return run


def _if(node: tree.If, depth: int) -> Step:
    links = chains.branches(node)
    branches = [
        (link.condition.span, compile_condition(link.condition, depth), _branch(link.then, depth))
        for link in links
    ]
    otherwise = _branch(links[-1].otherwise, depth)

    def run(frame: Frame) -> None:
        inner = frame
        for span, condition, then in branches:
            frame.session.budget.left -= 1 + limits.cost_of_text(span.start, span.end)
            holds = condition(inner)
            if holds is UNKNOWN:
                inner = inner.child()
                inner.unsure = span
            if holds is not False:
                then(inner)
            if holds is True:
                break
        else:
            otherwise(inner)
        frame.defaults = inner.defaults

    return run


def axis_text(value: Value, root: str) -> str:
    if type(value) is Path:
        inside = is_within(value.absolute, root) and value.absolute != root
        return value.absolute[len(root) + 1 :] if inside else os.path.relpath(value.absolute, root)
    if type(value) is dict and "name" in value:
        return axis_text(value["name"], root)
    return text_of(value)


def _for(node: tree.For, depth: int) -> Step:
    depth += len(node.axes)
    # Each turn runs the rest of the header again.
    cost = 1 + limits.cost_of_text(node.axes[0].span.end, node.body.span.start)
    body, own_names = compile_block(node.body, depth), _binds_names(node.body)
    step = body if not own_names else lambda frame: body(frame.child(own_names=True))
    if node.condition:
        step = _filtered(node.condition, step, depth)
    for axis in reversed(node.axes):
        step = _axis(axis, step, cost, depth)

    def run(frame: Frame) -> None:
        inner = frame.child()
        inner.trace = (node, frame.trace)
        step(inner)

    return run


def _filtered(node: tree.Expression, step: Step, depth: int) -> Step:
    condition = compile_condition(node, depth)

    def run(frame: Frame) -> None:
        holds = condition(frame)
        if holds is UNKNOWN:
            frame = frame.child()
            frame.unsure = node.span
        if holds is not False:
            step(frame)

    return run


def _axis(axis: tree.Axis, step: Step, cost: int, depth: int) -> Step:
    values, name = compile_expression(axis.values, depth), axis.name.text

    def run(frame: Frame) -> None:
        if name in frame.axes:
            raise RecipeError(
                f"`{name}` is already an axis here",
                axis.name.span,
                help="axes follow template calls and includes; pick another name",
            )
        source = values(frame)
        items = items_of(source, axis.values.span)
        session = frame.session
        session.budget.spend(len(items) * cost + 2)
        inner = frame.child(own_names=True)
        inner.bindings[name] = Binding(axis.name.span, "loop variable", frame.unit)
        if source is UNKNOWN:
            inner.unsure = axis.values.span
        observe = session.request.observe
        for value in items:
            inner.names[name] = value
            if type(value) is str or type(value) is int:
                text = str(value)
            else:
                text = axis_text(value, session.project.root)
                session.budget.spend(len(text) // 4 if type(value) in (list, dict) else 0)
            inner.axes = {**frame.axes, name: text}
            inner.defaults = frame.defaults
            if observe:
                observe(axis.name, value)
            try:
                step(inner)
            except RecipeError as error:  # From a later axis, or from the filter.
                _report(error, axis, inner)

    return run


def _template(node: tree.Template, depth: int) -> Step:
    body = compile_block(node.body, depth)
    names = [parameter.name.text for parameter in node.parameters]
    defaults = {
        p.name.text: compile_expression(p.default, depth) for p in node.parameters if p.default
    }
    cost = _cost(node) + len(names) ** 2 // 64
    signature = f"{node.name.text}({', '.join(p.span.text for p in node.parameters)})"

    def define(home: Frame) -> None:
        def call(caller: Frame, site: tree.Call, values: list[Evaluate]) -> None:
            matched = match_arguments(site, names, defaults, signature)
            given = {name: value(caller) for name, value in zip(matched, values, strict=True)}
            inner = _enter(caller, site)
            caller.session.budget.spend(cost + len(home.names) // 64)
            inner.names, inner.bindings, inner.unit = dict(home.names), dict(home.bindings), site
            for parameter, name in zip(node.parameters, names, strict=True):
                inner.names[name] = given[name] if name in given else defaults[name](inner)
                inner.bindings[name] = Binding(parameter.name.span, "parameter", site)
                inner.observe(parameter.name, inner.names[name])
            if id(node) in caller.session.open_templates:
                raise RecipeError(f"`{node.name.text}` calls itself", help="there is no recursion")
            caller.session.open_templates.append(id(node))
            try:
                body(inner)
            finally:
                caller.session.open_templates.pop()
            caller.defaults = inner.defaults

        home.bind(node.name, Template(node.name.text, call), "template")
        home.session.budget.spend(cost)
        for position, parameter in enumerate(node.parameters):
            if parameter.name.text in names[:position]:
                raise RecipeError(
                    f"`{parameter.name.text}` is a parameter twice", parameter.name.span
                )

    return define


def _enter(caller: Frame, site: tree.Call) -> Frame:
    session = caller.session
    session.budget.spend(4)
    if len(session.open_files) + len(session.open_templates) > limits.CALL_DEPTH:
        raise limits.LimitError("too many includes and calls inside each other", limits.CALL_DEPTH)
    inner = caller.child()
    inner.trace = (site, caller.trace)
    return inner


def _call(node: tree.Call, depth: int) -> Step:
    name = node.name.text
    values = [compile_expression(argument.value, depth) for argument in node.arguments]
    built_in = _built_in(node, depth) if name in schema.STATEMENTS else None

    def run(frame: Frame) -> None:
        template = frame.names.get(name)
        if type(template) is Template:
            template.call(frame, node, values)
        elif built_in:
            built_in(frame)
        elif frame.session.project.partial:
            _mark_unknown(frame, node)
        else:
            raise _not_a_template(node, frame)

    return run


def _mark_unknown(frame: Frame, node: tree.Call) -> None:
    frame.session.project.partial = True
    if frame.owner:
        frame.owner.unsure = node.span


def _not_a_template(node: tree.Call, frame: Frame) -> RecipeError:
    name, span = node.name.text, node.name.span
    if name in FUNCTIONS:
        return RecipeError(f"the result of `{name}` is not used", span, help="bind it with `let`")
    if name in schema.KINDS:
        return RecipeError(f"`{name}` is not called", span, help=f"write `{name} NAME {{ … }}`")
    templates = [key for key, value in frame.names.items() if type(value) is Template]
    advice = "a template is defined, or its file included, above its first call"
    known = [*templates, *schema.STATEMENTS]
    return unknown_name(f"unknown template `{name}`", name, known, span, advice)


def _built_in(node: tree.Call, depth: int) -> Step:
    name = node.name.text
    parameter = schema.STATEMENTS[name][0]
    texts = [compile_text(a.value, depth, message=name != "include") for a in node.arguments]

    def run(frame: Frame) -> None:
        match_arguments(node, [parameter], (), f"{name}({parameter})")
        text, project = texts[0](frame), frame.session.project
        frame.session.budget.spend(10)
        frame.session.budget.spend_on(text)
        if name == "include":
            _mark_unknown(frame, node) if text is UNKNOWN else _include(text, node, frame)
        elif frame.unsure:
            return
        elif name == "print":
            project.printed.append(text_of(text))
        else:
            notes = tuple(context_notes(frame.axes, frame.trace))
            found = Diagnostic(text_of(text), node.span, None, notes)
            project.report(found if name == "error" else found._replace(severity="warning"))
            if name == "error" and not frame.session.request.keep_going:
                raise Stop

    return run


def _include(text: str, node: tree.Call, frame: Frame) -> None:
    inputs = frame.session.request.inputs
    path = anchored(text, frame.folder).absolute
    inner = _enter(frame, node)
    if inputs.kind(path) == "folder":
        inner = inner.child(own_names=True)
        inner.folder, inner.unit = path, object()
        path = f"{path}/{FILE_NAME}"
    if frame.unsure and not inputs.kind(path):  # It may come with what the condition asks for.
        _mark_unknown(frame, node)
        return
    try:
        run_file(path, inner)
    except RecipeError as error:
        raise error.at(node.arguments[0].span) from None
    if inner.names is frame.names:
        frame.defaults = inner.defaults


_COMPILERS: dict[type, Callable[[Any, int], Step]] = {
    tree.Declare: _declare,
    tree.Assign: compile_assignment,
    tree.Let: _let,
    tree.For: _for,
    tree.If: _if,
    tree.Template: _template,
    tree.Call: _call,
}
