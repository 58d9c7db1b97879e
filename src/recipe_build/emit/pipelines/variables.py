"""References in a variable's value, as GitLab reads them: `$NAME`, `${NAME}`, and `$$` for `$`."""

import re
from collections.abc import Callable, Mapping

from recipe_build.graph.ordering import first_circle, graph_of, needs_first

_REFERENCE = re.compile(r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}", re.ASCII)


def references(text: str) -> list[str]:
    return [name for match in _REFERENCE.finditer(text) if (name := match[1] or match[2])]


def expand(text: str, value_of: Callable[[str], str], plain: Callable[[str], str] = str) -> str:
    """Replace each reference by its value, and pass the text between them through `plain`."""
    result, pending, position = "", "", 0
    for match in _REFERENCE.finditer(text):
        pending += text[position : match.start()]
        position = match.end()
        if name := match[1] or match[2]:
            result, pending = result + plain(pending) + value_of(name), ""
        else:
            pending += "$"
    return result + plain(pending + text[position:])


def with_value(text: str, name: str, value: str) -> str:
    """Put `value`, which may have references of its own, in place of those to `name`."""

    def rewritten(text: str, known: Mapping[str, str]) -> str:
        return expand(text, lambda n: known.get(n, f"${{{n}}}"), lambda t: t.replace("$", "$$"))

    return rewritten(text, {name: rewritten(value, {})}) if name in references(text) else text


def in_order(variables: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """The variables, each after those that it refers to; and a circle, if there is one.

    One that refers to itself, as PATH does, means the value that the machine has.
    """

    graph = graph_of(
        {
            name: [each for each in references(text) if each in variables and each != name]
            for name, text in variables.items()
        }
    )
    ordered = {name: variables[name] for name in needs_first(graph, variables)}
    return ordered, first_circle(graph, variables)
