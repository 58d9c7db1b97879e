"""Mistakes that a file's text shows by itself, also where it doesn't run with today's options."""

from collections.abc import Iterator

from recipe_build.base.diagnostics import Diagnostic, Note, RecipeError, unknown_name
from recipe_build.editor.file.index import Index, Owner, Scope, literal_text
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions.calls import conversion_error, plan_call, refuse_call
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.language.statements.assignment import attribute_type
from recipe_build.language.statements.declaring import misplaced
from recipe_build.model.attribute_types import BadItem, Mismatch
from recipe_build.model.values import Value
from recipe_build.syntax import tree

ALL_ATTRIBUTES = {key: a for row in schema.KINDS.values() for key, a in row.attributes.items()}


def static_errors(index: Index) -> Iterator[Diagnostic]:
    for node, scope in index.statements:
        try:
            if type(node) is tree.Declare:
                _check_declaration(node, scope.owner)
            elif type(node) is tree.Assign:
                check_assignment(node, scope.owner, scope.may_not_run)
        except RecipeError as error:
            yield from error.at(node.span).diagnostics
    yield from _overwritten(index)
    for call, scope in index.calls:
        try:
            _check_function_call(call, scope)
        except RecipeError as error:
            yield from error.diagnostics


def _overwritten(index: Index) -> Iterator[Diagnostic]:
    """A value that a later `=` in the same block always replaces. `= none` is deliberate."""
    last: dict[tuple[Scope, str], tree.Assign] = {}
    for node, scope in index.statements:
        if type(node) is not tree.Assign:
            continue
        key = node.key.text
        earlier, last[scope, key] = last.get((scope, key)), node
        if earlier is None or node.extends:
            continue
        if "none" not in (earlier.value.span.text, node.value.span.text):
            adds = key in ALL_ATTRIBUTES and ALL_ATTRIBUTES[key].type.extends
            yield Diagnostic(
                f"`{key}` is set twice in this block",
                node.key.span,
                "add to it with `+=`" if adds else "remove one",
                (Note("this value is lost", earlier.value.span),),
                "warning",
            )


def _check_declaration(node: tree.Declare, owner: Owner | None) -> None:
    row = schema.KINDS.get(node.kind.text)
    if row is None or row.named == (node.name is None) or (owner and owner.kind not in row.inside):
        raise misplaced(node, Declaration(*owner) if owner and owner.kind else None)
    name = node.name.text if type(node.name) is tree.Name else literal_text(node.name)
    if node.kind.text == "defaults" and name and name not in schema.DEFAULTS:
        span = node.name and node.name.span
        raise unknown_name(f"there are no defaults for `{name}`", name, schema.DEFAULTS, span)


def check_assignment(node: tree.Assign, owner: Owner | None, with_value: bool = False) -> None:
    key, span = node.key.text, node.key.span
    if owner is None:
        if key not in ALL_ATTRIBUTES:
            raise unknown_name(f"no kind has an attribute `{key}`", key, ALL_ATTRIBUTES, span)
        return
    if not owner.kind:
        advice = f"bind a name with `let {key} = …`"
        raise RecipeError(f"`{key}` is set outside any declaration", span, help=advice)
    wanted = attribute_type(node, *owner)
    if with_value and (value := _constant(node.value)) is not None:
        try:
            wanted.convert(value, "/")
        except (Mismatch, BadItem, RecipeError) as problem:
            raise conversion_error(problem, key, wanted.name, node.value) from None


def _constant(node: tree.Expression) -> Value:
    if isinstance(node, tree.List) and all(type(item) is tree.Literal for item in node.items):
        return [_constant(item) for item in node.items]
    return node.value if isinstance(node, tree.Literal) else None


def _check_function_call(call: tree.Call, scope: Scope) -> None:
    name = call.name.text
    if name not in FUNCTIONS:
        bindings = next((s.symbols[name] for s in scope.outwards() if name in s.symbols), None)
        refuse_call(call, bindings is not None and bindings[0][1].role == "template")
    plan_call(call, FUNCTIONS[name])
