"""Where the parser says things are, and the tables that it keeps between commands."""

import lark
import pytest

from recipe_build.base.diagnostics import RecipeError, Source, Span
from recipe_build.syntax import grammar, parser, tree
from recipe_build.syntax.parser import parse


def test_parts_of_a_string_have_their_places_in_the_file():
    text = 'let é = 1\nlet b = "x{f(é).y}z{é}" + c'
    names = [node for node in tree.walk(parse(Source("x", text))) if type(node) is tree.Name]
    assert [name.span.text for name in names] == ["é", "b", "f", "é", "y", "é", "c"]


def test_a_file_is_read_in_its_own_place_after_an_error_in_a_string():
    with pytest.raises(RecipeError, match=r"x:1:10: error: `\{b \+\}` is not an expression"):
        parse(Source("x", 'let a = "{b +}"'))
    source = Source("y", "library a")
    assert parse(source).statements[0].span == Span(source, 0, 9)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    yield tmp_path / "recipe/parser"
    parser._parser.cache_clear()


def parse_in_a_new_command():
    parser._parser.cache_clear()
    [statement] = parse(Source("x", 'let a = "{b + 1}"')).statements
    return statement.value.parts[0].operator


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved[: len(saved) // 2],
        lambda saved: saved.replace(rb"\+(?!=)", rb"\*(?!=)"),  # This would still load.
    ],
)
def test_damaged_tables_are_made_again_and_then_kept(damage, cache, monkeypatch):
    parse_in_a_new_command()
    saved = cache.read_bytes()
    assert cache.write_bytes(damage(saved)) and cache.read_bytes() != saved
    assert parse_in_a_new_command() == "+"
    monkeypatch.setattr(lark.Lark, "__init__", None)
    assert parse_in_a_new_command() == "+"


def test_the_tables_of_another_grammar_are_not_used(cache, monkeypatch):
    other = grammar._grammar_text().replace("/let\\b/", "/var\\b/")
    with monkeypatch.context() as patch, pytest.raises(RecipeError):
        patch.setattr(grammar, "_grammar_text", lambda: other)
        parse_in_a_new_command()
    assert cache.exists() and parse_in_a_new_command() == "+"


def test_a_cache_folder_that_cannot_be_written_does_no_harm(cache):
    cache.parent.touch()
    assert parse_in_a_new_command() == "+"
