"""Lark's parser for `recipe.lark`, kept in the user's cache folder between commands.

Lark's own `cache=` writes its file in place and has no checksum, so two commands at once, or a
damaged disk, could leave tables that load and are wrong.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import os

import lark

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.files import user_cache_folder, write_atomically
from recipe_build.syntax.tree_builder import TreeBuilder


def load_parser(builder: TreeBuilder) -> lark.Lark:
    """It starts at the rule `start` or `expression`, and gives what the builder makes of it."""
    path, grammar = f"{user_cache_folder()}/parser", _grammar_text()
    # The saved builder is a reference to code that may have moved, which can raise anything.
    with contextlib.suppress(Exception), open(path, "rb") as file:
        checksum, saved = file.readline(), file.read()
        if checksum == _checksum(grammar, saved):
            return lark.Lark.load(io.BytesIO(saved))
    parser = lark.Lark(grammar, parser="lalr", start=["start", "expression"], transformer=builder)
    parser.save(stream := io.BytesIO())
    saved = stream.getvalue()
    with contextlib.suppress(RecipeError):  # A read-only home only makes each start slower.
        write_atomically(path, _checksum(grammar, saved) + saved)
    return parser


def _checksum(grammar: str, saved: bytes) -> bytes:
    """A line that also differs for another grammar or another Lark."""
    digest = hashlib.sha256(f"{lark.__version__}\n{grammar}".encode() + saved)
    return f"{digest.hexdigest()}\n".encode()


def _grammar_text() -> str:
    here = os.path.dirname(os.path.abspath(__file__))
    path = f"{here}/recipe.lark"
    if not os.path.exists(path):  # A checkout, not a wheel.
        path = f"{here}/../../../grammars/recipe.lark"
    with open(path, encoding="utf-8") as file:
        return file.read()
