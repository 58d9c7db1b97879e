"""The LALR tables that Lark makes of `recipe.lark`, as plain data that is kept between commands."""

import contextlib
import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import user_cache_folder, write_atomically

if TYPE_CHECKING:
    from lark import Lark

END = "$END"
_FORMAT = 1
_STARTS = ("start", "expression")


class Tables(NamedTuple):
    pattern: str  # Skips what is ignored, then matches one terminal in a group of its name.
    dropped: list[str]  # Terminals that no node needs, such as the comma.
    # For each state, by symbol: the next state, or else the rule to reduce by. A rule is its
    # length, its name, and the name of its node, or None if its parts pass to the rule around it.
    states: list[dict[str, Any]]
    starts: dict[str, list[int]]  # The first and the last state, for a file and an expression.


def grammar_text() -> str:
    here = os.path.dirname(os.path.abspath(__file__))
    path = f"{here}/recipe.lark"
    if not os.path.exists(path):  # A checkout, not a wheel.
        path = f"{here}/../../../grammars/recipe.lark"
    with open(path, encoding="utf-8") as file:
        return file.read()


def load() -> Tables:
    path, grammar = f"{user_cache_folder()}/parser.json", grammar_text()
    with contextlib.suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
        made_from, fields = json.load(file)
        if made_from == [_FORMAT, grammar]:
            return Tables(*fields)
    tables = _tables_of(lark_parser(grammar))
    with contextlib.suppress(RecipeError):  # A read-only home only makes each start slower.
        write_atomically(path, json.dumps([[_FORMAT, grammar], tables]))
    return tables


def lark_parser(grammar: str) -> "Lark":
    from lark import Lark

    return Lark(grammar, parser="lalr", start=list(_STARTS), maybe_placeholders=False)


def _tables_of(lark: "Lark") -> Tables:
    parsers: dict[str, Any] = {start: lark.parse_interactive("", start) for start in _STARTS}
    starts = {start: parser.parser_state.parse_conf for start, parser in parsers.items()}
    states = starts["start"].states
    symbols: list[Any] = [symbol for rule in lark.rules for symbol in rule.expansion]
    return Tables(
        _pattern(lark),
        sorted({symbol.name for symbol in symbols if symbol.is_term and symbol.filter_out}),
        [
            {str(symbol): _step(step) for symbol, (_, step) in states[number].items()}
            for number in range(len(states))
        ],
        {start: [each.start_state, each.end_state] for start, each in starts.items()},
    )


def _pattern(lark: "Lark") -> str:
    terminals = sorted(lark.terminals, key=lambda terminal: -terminal.priority)
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in terminals}
    ignored = "|".join(patterns.pop(name) for name in lark.lexer_conf.ignore)
    named = "|".join(f"(?P<{name}>{pattern})" for name, pattern in patterns.items())
    return f"(?:{ignored})*+(?:{named}|\\Z|(?P<mistake>))"


def _step(step: Any) -> object:
    if isinstance(step, int):
        return step
    name, length = str(step.origin.name), len(step.expansion)
    passes_on = name.startswith("_") or (step.options.expand1 and length == 1)
    return [length, name, str(step.alias) if step.alias else None if passes_on else name]
