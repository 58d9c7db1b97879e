"""Calls as statements: of a template, or of `include`, `error`, `warning` and `print`."""

from __future__ import annotations

from collections.abc import Callable

from recipe_build.base.diagnostics import Diagnostic, RecipeError, unknown_name
from recipe_build.language import schema
from recipe_build.language.expressions import compile_expression, compile_text
from recipe_build.language.expressions.calls import match_arguments
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.language.frames import Frame, Step, Stop
from recipe_build.model.origin import context_notes
from recipe_build.model.values import UNKNOWN, Template, Unknown, anchored, text_of
from recipe_build.syntax import tree

RunFile = Callable[[str, Frame], None]


def compile_call(node: tree.Call, depth: int, run_file: RunFile) -> Step:
    name = node.name.text
    values = [compile_expression(argument.value, depth) for argument in node.arguments]
    built_in = _built_in(node, depth, run_file) if name in schema.STATEMENTS else None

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


def _built_in(node: tree.Call, depth: int, run_file: RunFile) -> Step:
    name = node.name.text
    parameter = schema.STATEMENTS[name][0]
    texts = [compile_text(a.value, depth, message=name != "include") for a in node.arguments]

    def run(frame: Frame) -> None:
        match_arguments(node, [parameter], (), f"{name}({parameter})")
        text, project = texts[0](frame), frame.session.project
        frame.session.budget.spend(10)
        frame.session.budget.spend_on(text)
        if name == "include":
            _include(text, node, frame, run_file)
        elif frame.unsure:
            return
        elif name == "print":
            project.printed.append(text_of(text))
        else:
            notes = tuple(context_notes(frame.axes, frame.trace))
            found = Diagnostic(text_of(text), node.span, None, notes)
            project.log.report(found if name == "error" else found._replace(severity="warning"))
            if name == "error" and not frame.session.request.keep_going:
                raise Stop

    return run


def _include(text: str | Unknown, node: tree.Call, frame: Frame, run_file: RunFile) -> None:
    if text is UNKNOWN:
        _mark_unknown(frame, node)
        return
    inputs = frame.session.request.inputs
    path = anchored(text, frame.folder).absolute
    inner = frame.enter(node)
    if inputs.kind(path) == "folder":
        inner = inner.child(own_names=True)
        inner.folder, inner.unit = path, object()
        path = f"{path}/{schema.FILE_NAME}"
    if frame.unsure and not inputs.kind(path):  # It may come with what the condition asks for.
        _mark_unknown(frame, node)
        return
    try:
        run_file(path, inner)
    except RecipeError as error:
        raise error.at(node.arguments[0].span) from None
    if inner.names is frame.names:
        frame.defaults = inner.defaults
