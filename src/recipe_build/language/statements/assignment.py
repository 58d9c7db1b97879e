"""`key = value` and `key += value`: check a value against the schema, and store it."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.expressions import compile_expression
from recipe_build.language.expressions.calls import conversion_error
from recipe_build.language.frames import Frame, Step
from recipe_build.model.attribute_types import ANY, VALUES, BadItem, Converted, Mismatch, Type
from recipe_build.model.values import UNKNOWN, has_unknown, with_article
from recipe_build.syntax import tree

# What other build tools call these.
_SYNONYMS = {
    "srcs": "sources",
    "deps": "uses",
    "depends": "uses",
    "dependencies": "uses",
    "link_libraries": "uses",
    "include_dirs": "includes",
    "include_directories": "includes",
    "definitions": "defines",
    "cflags": "c_flags",
    "cxxflags": "cxx_flags",
    "ldflags": "link_flags",
    "ranks": "procs",
    "np": "procs",
    "environment": "env",
    "command": "run",
    "std": "cxx_std",
    "standard": "cxx_std",
    "type": "linkage",
    "shared": "linkage",
    "static": "linkage",
    "libraries": "libs",
    "compile_options": "flags",
    "compile_definitions": "defines",
    "link_options": "link_flags",
    "working_directory": "cwd",
    "workdir": "cwd",
    "will_fail": "exit_code",
    "should_fail": "exit_code",
    "description": "help",
    "optional": "required",
}


def compile_assignment(node: tree.Assign, depth: int) -> Step:
    evaluate = compile_expression(node.value, depth)
    key, extends = node.key.text, node.extends
    types: dict[str, Type] = {}  # By the owner's kind: a template may serve several.

    def assign(frame: Frame) -> None:
        owner = frame.owner
        if owner is None:
            raise RecipeError(
                f"`{key}` is set outside any declaration",
                node.key.span,
                help=f"bind a name with `let {key} = …`, or set it in `defaults target {{ … }}`",
            )
        wanted = types.get(owner.kind)
        if wanted is None:
            wanted = attribute_type(node, owner.kind, owner.name)
            if owner.kind != "defaults":
                types[owner.kind] = wanted
        given = evaluate(frame)
        value: Converted = None
        if frame.unsure:
            owner.unsure = frame.unsure
        budget = frame.session.budget
        if given is not None or extends:
            if budget.has_long_text or wanted.nests:
                budget.spend_on_all(given)
            try:
                value = wanted.convert(given, frame.folder)
            except (Mismatch, BadItem, RecipeError) as problem:
                if not isinstance(problem, Mismatch) or problem.value is not UNKNOWN:
                    raise conversion_error(problem, key, wanted.name, node.value) from None
                owner.unsure = node.value.span
                return
            if (wanted is ANY or wanted is VALUES) and has_unknown(given, budget):
                owner.unsure = node.value.span
                return
            if wanted.extends and len(value) > 4:
                budget.spend(len(value) // 2)
        attributes = owner.attributes
        if key in attributes:
            _replace_or_extend(node, owner, value, frame)
        elif value is not None:
            attributes[key] = value
        owner.history = (node, value, owner.history)

    return assign


def _replace_or_extend(
    node: tree.Assign, owner: Declaration, value: Converted, frame: Frame
) -> None:
    key, attributes = node.key.text, owner.attributes
    old = attributes[key]
    if value is None:
        del attributes[key]
    elif node.extends:
        attributes[key] = old | value if type(old) is dict else old + value
        limits.check_list_length(len(attributes[key]))
        frame.session.budget.spend(len(old) // 128)  # Copying is quick.
    else:
        attributes[key] = value
        defaults = frame.defaults.get(schema.KINDS[owner.kind].defaults or "")
        adds_up = type(old) is list and key != "expected_output"  # Those are alternatives.
        if defaults and adds_up and old and value and defaults.attributes.get(key) is old:
            frame.session.evaluation.discarded_defaults[node.key.span] = defaults


def attribute_type(node: tree.Assign, kind: str, name: str) -> Type:
    """The type of what a statement sets in a block of this kind. Raises if it can't set that."""
    key, span = node.key.text, node.key.span
    attributes = schema.attributes_of(kind, name)
    if key not in attributes:
        owner = f"`defaults {name}`" if kind == "defaults" else with_article(kind)
        owner = f"a `{kind}` block" if kind in ("public", "source") else owner
        message = f"{owner} has no attribute `{key}`"
        if (meant := _SYNONYMS.get(key, "")) in attributes:
            raise RecipeError(message, span, help=f"did you mean `{meant}`?", replacement=meant)
        others = [f"`{other}`" for other, row in schema.KINDS.items() if key in row.attributes]
        if others:
            raise RecipeError(message, span, help=f"it is an attribute of {', '.join(others)}")
        raise unknown_name(message, key, attributes, span, f"it has {', '.join(attributes)}")
    wanted = attributes[key].type
    if node.extends and not wanted.extends:
        message = f"`+=` extends a list or a record, but `{key}` is {wanted.name}"
        raise RecipeError(message, span, help="replace it with `=`")
    return wanted
