"""Names that nothing binds, names that nothing uses, and calls that don't fit their templates."""

from collections.abc import Collection, Iterator

from recipe_build.base import limits
from recipe_build.base.diagnostics import Cause, Diagnostic, RecipeError, unknown_name
from recipe_build.editor.file.index import Symbol, Use
from recipe_build.editor.file.static_checks import check_assignment
from recipe_build.editor.file.store import RecipeFile
from recipe_build.editor.project.names import Names
from recipe_build.language import schema
from recipe_build.language.expressions.calls import match_arguments
from recipe_build.model.values import with_article
from recipe_build.syntax import tree

_MUST_BE_USED = {"let", "template", "parameter", "option", "package", "program", "probe"}


def check_names(
    files: Collection[RecipeFile], names: Names, all_known: bool
) -> Iterator[Diagnostic]:
    """Without `all_known`, text that wasn't read may bind or use any name."""
    used: set[Symbol] = set()
    errors = 0
    for file in files:
        for use in (use for use in file.index.uses if use.role in ("value", "template")):
            found = names.resolve(use)
            used.update(found)
            try:
                if len(found) == 1:
                    _check_use(use, found[0])
                elif not found and all_known and errors < limits.ERRORS:
                    _check_predefined(use, names)
            except RecipeError as error:
                errors += 1
                yield from (d for d in error.diagnostics if file.is_sound(d.span))
    for file in files:
        for symbol in file.index.symbols:
            if symbol not in used and symbol.kind in _MUST_BE_USED:
                private = symbol.scope.parent and symbol.role != "declaration"
                certain = all_known or (private and not file.index.includes and not file.damage)
                if certain and not symbol.name.startswith("_") and not _is_implied(symbol, files):
                    yield _unused(symbol)


def _check_use(use: Use, symbol: Symbol) -> None:
    node = symbol.node
    if type(node) is tree.Template and type(use.around) is tree.Call:
        optional = [p.name.text for p in node.parameters if p.default]
        parameters = [p.name.text for p in node.parameters]
        signature = f"{node.name.text}({', '.join(p.span.text for p in node.parameters)})"
        match_arguments(use.around, parameters, optional, signature)
        if use.scope.may_not_run and use.scope.owner:
            for statement in node.body.statements:
                if type(statement) is tree.Assign:
                    check_assignment(statement, use.scope.owner)
    elif type(node) is tree.Template:
        raise RecipeError(f"`{use.name}` is a template, not a value", use.span)
    elif type(use.around) is tree.Field and symbol.kind in schema.KINDS and symbol.kind != "option":
        field, fields = use.around.name, ["name", *schema.KINDS[symbol.kind].fields]
        if field.text not in fields:
            message = f"{with_article(symbol.kind)} has no field `{field.text}`"
            advice = f"its fields are {', '.join(fields)}"
            raise unknown_name(message, field.text, fields, field.span, advice)


def _check_predefined(use: Use, names: Names) -> None:
    is_call = use.role == "template"
    predefined = schema.STATEMENTS if is_call else schema.PREDEFINED
    if use.name not in predefined:
        visible = names.visible(use.scope, use.span.start)
        known = [*(s.name for s in visible if (s.role == "template") == is_call), *predefined]
        message = f"unknown {'template' if is_call else 'name'} `{use.name}`"
        raise unknown_name(message, use.name, known, use.span)


def _is_implied(symbol: Symbol, files: Collection[RecipeFile]) -> bool:
    """`procs` takes its launcher from `package mpi`."""
    return (symbol.kind, symbol.name) == ("package", "mpi") and any(
        type(node) is tree.Assign and node.key.text == "procs"
        for file in files
        for node, _ in file.index.statements
    )


def _unused(symbol: Symbol) -> Diagnostic:
    noun = "name" if symbol.role == "let" else symbol.kind
    advice = {"package": "put it in a target's `uses`, or remove it"}.get(symbol.kind)
    if symbol.role != "declaration":
        advice = f"remove it, or call it `_{symbol.name}` to keep it"
    message = f"the {noun} `{symbol.name}` is never used"
    return Diagnostic(message, symbol.span, advice, severity="warning", cause=Cause.UNUSED_NAME)
