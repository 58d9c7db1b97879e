"""`KIND NAME { … }`: make a declaration, run its block, and enter it in the project."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, Span, character_name, unknown_name
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import compile_text
from recipe_build.language.frames import Frame, Step, binds_names, bound_twice
from recipe_build.language.statements import kinds
from recipe_build.language.statements.sharing import shared_between_cells
from recipe_build.model.values import UNKNOWN, UNKNOWN_NAME, Value, first_invisible, with_article
from recipe_build.syntax import tree

_REQUIRED = {
    kind: [key for key, attribute in row.attributes.items() if attribute.required]
    for kind, row in schema.KINDS.items()
}


def compile_declaration(node: tree.Declare, body: Step | None, depth: int) -> Step:
    kind, header = node.kind.text, node.name
    row = schema.KINDS.get(kind)
    bare = header if isinstance(header, tree.Name) else None
    spell = compile_text(header, depth) if header and not bare else None
    begin = kinds.BEGINNINGS.get(kind, kinds.begin)
    end = kinds.ENDINGS.get(kind, kinds.end)
    own_names = bool(node.body and binds_names(node.body))

    def declare(frame: Frame) -> Declaration:
        around = frame.owner.kind if frame.owner else ""
        if row is None or around not in row.inside or row.named == (header is None):
            if bare and not around:
                frame.session.globals.setdefault(bare.text, UNKNOWN)
            raise misplaced(node, frame.owner)
        name = spell(frame) if spell else bare.text if bare else kind
        if bare and bare.text in frame.bindings and kind != "defaults":
            _check_header(bare, row.binds, frame)
        if name is UNKNOWN:
            name, frame.session.project.lacks_names = UNKNOWN_NAME, True
        elif not name or not name.isprintable() or len(name) > limits.NAME_LENGTH:
            _check_name(name, header and header.span)
        if frame.session.budget.has_long_text:
            frame.session.budget.spend_on_axes(frame.axes)
        declaration = begin(node, name, frame)
        if frame.unsure or name is UNKNOWN_NAME:
            declaration.unsure = frame.unsure or declaration.span
        if body:
            inner = frame.child(own_names)
            inner.owner = declaration
            body(inner)
        declaration.complete = True
        try:
            for key in _REQUIRED[kind]:
                if key not in declaration.attributes and not declaration.unsure:
                    declaration.unsure = node.span
                    message = f"{with_article(kind)} needs `{key}`"
                    raise RecipeError(
                        message, declaration.span, help=row.attributes[key].help.lower()
                    )
        finally:
            value: Value = UNKNOWN
            try:
                value = end(declaration, frame)
            finally:
                if (
                    bare
                    and row.binds
                    and not (kind == "profile" and name in schema.EXTENDED_PROFILES)
                ):
                    _bind(bare, value, declaration, frame)
        return declaration

    return (
        shared_between_cells(node, spell, declare)
        if kind == "test" and spell and depth > 1
        else declare
    )


def _check_name(name: str, span: Span | None) -> None:
    if not name:
        raise RecipeError("this name is empty", span)
    if len(name) > limits.NAME_LENGTH:
        raise limits.LimitError("this name is too long", limits.NAME_LENGTH).at(span)
    if character := first_invisible(name):
        raise RecipeError(f"a name can't hold {character_name(character)}", span)


def misplaced(node: tree.Declare, owner: Declaration | None) -> RecipeError:
    """Why a declaration can't stand where it does."""
    kind, span = node.kind.text, node.kind.span
    row = schema.KINDS.get(kind)
    if (
        owner
        and kind in schema.attributes_of(owner.kind, owner.name)
        and (not row or not node.body)
    ):
        return RecipeError(
            f"`{kind}` is an attribute, and lacks its `=`", span, help=f"write `{kind} = …`"
        )
    if row is None:
        advice = f"the kinds are {', '.join(schema.KINDS)}"
        return unknown_name(f"unknown kind `{kind}`", kind, schema.KINDS, span, advice)
    if row.named and node.name is None:
        return RecipeError(f"`{kind}` needs a name on the same line", span)
    if node.name and not row.named:
        return RecipeError(f"`{kind}` takes no name", node.name.span)
    places = " or ".join(f"in `{k}`" if k else "at the top level" for k in row.inside)
    here = f"in {with_article(owner.kind)}" if owner else "at the top level"
    return RecipeError(f"`{kind}` can't stand {here}", span, help=f"it goes {places}")


def _check_header(name: tree.Name, binds: bool, frame: Frame) -> None:
    binding = frame.bindings[name.text]
    quoted = f'"{{{name.text}}}"'
    if binding.role in ("loop variable", "parameter"):
        raise RecipeError(
            f"`{name.text}` is a {binding.role}, but here it would be the name itself",
            name.span,
            help=f"write {quoted} for its value",
            replacement=quoted,
        )
    if binds:
        raise bound_twice(name, binding.span, f"write {quoted} for its value, or pick another name")


def _bind(name: tree.Name, value: Value, declaration: Declaration, frame: Frame) -> None:
    session = frame.session
    first = session.global_places.get(name.text)
    if first is None:
        session.globals[name.text] = value
        if not frame.unsure:
            session.global_places[name.text] = name.span
        frame.observe(name, value)
    elif value is not UNKNOWN and not frame.unsure:
        advice = f'a name in quotes binds nothing: `{declaration.kind} "{name.text}"`'
        raise bound_twice(name, first, advice)
