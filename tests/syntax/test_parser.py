"""The parser beside Lark's own, which reads the same grammar."""

import json
import random

import pytest
from lark import UnexpectedInput

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.syntax import mistakes, tables
from recipe_build.syntax.parser import parse
from support.programs import Programs

WORDS = [*"{}[](),.?:=+-*<", "+=", "==", "if", "else", "for", "in", "not", "let", "x", "1", "\n"]


def damaged(seed):
    choose = random.Random(seed)
    words = Programs(choose, breaks=0.1).text().split(" ")
    words[choose.randrange(len(words))] = choose.choice(["", *WORDS])
    return " ".join(words)


def test_it_takes_what_lark_takes_and_stops_where_lark_stops(monkeypatch):
    def stop(within, start, symbols, parts, embedded):
        return RecipeError("in a string") if embedded else LookupError(start)

    monkeypatch.setattr(mistakes, "explain", stop)
    lark, outcomes = tables.lark_parser(tables.grammar_text()), set()
    for text in map(damaged, range(400)):
        theirs = ours = "taken"
        try:
            lark.parse(text, "start")
        except UnexpectedInput as error:
            at_end = getattr(getattr(error, "token", None), "type", "") == tables.END
            theirs = None if at_end else error.pos_in_stream
        try:
            parse(Source("x", text))
        except LookupError as error:
            ours = error.args[0]
        except RecipeError:  # A mistake that the grammar doesn't describe.
            continue
        assert ours == theirs, text
        outcomes.add(type(ours))
    assert outcomes == {str, int, type(None)}


@pytest.mark.parametrize("stored", ["", "[[1, ", "7", json.dumps([[1, "start: 'x'"], [0] * 4])])
def test_damaged_or_outdated_tables_are_made_again(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    file = tmp_path / "recipe/parser.json"
    file.parent.mkdir()
    file.write_text(stored)
    made = tables.load()
    monkeypatch.setattr(tables, "lark_parser", None)
    assert "KIND" in made.pattern
    assert tables.load() == made
