"""`template`: keep a block with the names around it, to run where it is called."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError
from recipe_build.language.expressions import compile_expression
from recipe_build.language.expressions.calls import match_arguments
from recipe_build.language.frames import Binding, Evaluate, Frame, Step
from recipe_build.model.values import Template
from recipe_build.syntax import tree


def compile_template(node: tree.Template, body: Step, depth: int) -> Step:
    names = [parameter.name.text for parameter in node.parameters]
    defaults = {
        p.name.text: compile_expression(p.default, depth) for p in node.parameters if p.default
    }
    cost = 1 + limits.cost_of_text(node.span.start, node.body.span.start) + len(names) ** 2 // 64
    signature = f"{node.name.text}({', '.join(p.span.text for p in node.parameters)})"

    def define(home: Frame) -> None:
        def call(caller: Frame, site: tree.Call, values: list[Evaluate]) -> None:
            matched = match_arguments(site, names, defaults, signature)
            given = {name: value(caller) for name, value in zip(matched, values, strict=True)}
            inner = caller.enter(site)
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
