"""Write the schema's word lists into the editors' grammars. Run it after changing the schema."""

import re
import textwrap
from collections.abc import Callable
from pathlib import Path

from recipe_build.editor.highlighted_words import WORDS

GRAMMARS = Path(__file__).parent
HIGHLIGHTS = "tree-sitter/queries/highlights.scm"


def quoted(words: list[str]) -> str:
    text = " ".join(f'"{word}"' for word in words)
    return "\n" + textwrap.indent(textwrap.fill(text, 94), "    ")


# For each file: how it spells a list, and a pattern for the text just before each list.
PLACES: dict[str, tuple[Callable[[list[str]], str], dict[str, str]]] = {
    "vscode/recipe.tmLanguage.json": (
        "|".join,
        {name: rf'"{name}": \{{\s*"match": "[^"]*?\\\\b\(' for name in WORDS if name != "reserved"}
        | {"reserved": r"\(\?!\(\?:"},
    ),
    HIGHLIGHTS: (
        quoted,
        {
            "kinds": r"\? @keyword\.type",
            "functions": r"\? @function\.builtin",
            "predefined": r"\? @variable\.builtin",
        },
    ),
    "tree-sitter/grammar.js": (" ".join, {"reserved": 'RESERVED = "'}),
    "vim/syntax/recipe.vim": ("|".join, {name: f"let s:{name} = '" for name in WORDS}),
    "emacs/recipe-mode.el": (quoted, {name: rf"defconst recipe--{name} '\(" for name in WORDS}),
}
HELIX_CAPTURES = {
    "@boolean": "@constant.builtin.boolean",
    "@function.call": "@function",
    "@keyword.conditional": "@keyword.control.conditional",
    "@keyword.repeat": "@keyword.control.repeat",
    "@keyword.type": "@keyword.storage.type",
    "@number": "@constant.numeric",
    "@property": "@variable.other.member",
    "@string.escape": "@constant.character.escape",
    "@variable.member": "@variable.other.member",
}


def updated() -> dict[Path, str]:
    """The text that each file should have."""
    texts = {}
    for name, (spell, places) in PLACES.items():
        text = (GRAMMARS / name).read_text(encoding="utf-8")
        old_list = r'(?:\s*"\w+")+' if spell is quoted else r"[\w |]+"
        for words, before in places.items():
            text, count = re.subn(f"({before}){old_list}", rf"\g<1>{spell(WORDS[words])}", text)
            if not count:
                raise SystemExit(f"{name} has no place for its list of {words}")
        texts[GRAMMARS / name] = text
    queries = texts[GRAMMARS / HIGHLIGHTS].partition("\n")[2]
    texts[GRAMMARS / "helix/queries/highlights.scm"] = (
        f"; Written by update_words.py from {HIGHLIGHTS}.\n"
        + re.sub(r"@[\w.]+", lambda name: HELIX_CAPTURES.get(name[0], name[0]), queries)
    )
    return texts


if __name__ == "__main__":
    for path, text in updated().items():
        path.write_text(text, encoding="utf-8")
