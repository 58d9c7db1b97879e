"""Highlighting for Pygments, and so for Sphinx, MkDocs and rich."""

# mypy: disable-error-code="no-untyped-call"

from pygments.lexer import RegexLexer, bygroups, include
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Whitespace,
)

from recipe_build.editor.highlighted_words import WORDS

_ONE_OF = {name: rf"(?:{'|'.join(words)})\b" for name, words in WORDS.items()}
_NAME = rf"(?!{_ONE_OF['reserved']})[^\W\d]\w*"
_KIND = rf"({_ONE_OF['kinds']})"


class RecipeLexer(RegexLexer):
    """The language of `build.recipe` files."""

    name = "Recipe"
    aliases = ("recipe",)
    filenames = ("*.recipe",)

    tokens = {  # noqa: RUF012
        "root": [
            (r"#.*", Comment.Single),
            (r'"', String.Double, "string"),
            (r"(template)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Function)),
            (r"(let)([ \t]+)(\w+)", bygroups(Keyword, Whitespace, Name.Variable)),
            # A word after one of these is a value, as in `for p in profile {`.
            (
                rf"(if|in|and|or|not)([ \t]+)(?={_ONE_OF['kinds']})",
                bygroups(Keyword, Whitespace),
                "value",
            ),
            (rf"([=!<>]=|[<>])([ \t]*)(?={_KIND})", bygroups(Operator, Whitespace), "value"),
            (rf"{_KIND}([ \t]+)({_NAME})", bygroups(Keyword.Declaration, Whitespace, Name.Class)),
            (rf"""{_KIND}(?=[ \t]*["'{{])""", Keyword.Declaration),
            include("expression"),
            (r"[{}]", Punctuation),
        ],
        "value": [(_ONE_OF["predefined"], Name.Builtin.Pseudo, "#pop"), (r"\w+", Name, "#pop")],
        "expression": [
            (r"\s+", Whitespace),
            (r"'''[\s\S]*?'''|'[^'\n]*'", String.Single),
            (r"(?:true|false|none)\b", Keyword.Constant),
            (_ONE_OF["reserved"], Keyword),
            (r"[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?", Number),
            (r"(\.)(\w+)", bygroups(Punctuation, Name)),
            (r"\w+(?=\s*\+?=(?!=))", Name.Attribute),
            (_ONE_OF["functions"] + r"(?=\s*\()", Name.Builtin),
            (r"\w+(?=\s*\()", Name.Function),
            (_ONE_OF["predefined"], Name.Builtin.Pseudo),
            (r"\w+", Name),
            (r"[+=!<>]=|[-+*/%<>=?:]", Operator),
            (r"[][(),.]", Punctuation),
        ],
        "string": [
            (r'"|$', String.Double, "#pop"),
            (r'\\[nt\\"]|\{\{|\}\}', String.Escape),
            (r"\{", String.Interpol, "interpolation"),
            (r'[^"\\{}\n]+', String.Double),
        ],
        "interpolation": [
            (r'\}|(?=")|$', String.Interpol, "#pop"),
            (r"\{", String.Interpol, "#push"),
            include("expression"),
        ],
    }
