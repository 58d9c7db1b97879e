"""Each highlighter, run by its real engine, must tell the same things apart in one sample."""

import json
import runpy
import subprocess
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Error

from recipe_build.editor.highlighted_words import WORDS
from support import REPOSITORY, tool

GRAMMARS = REPOSITORY / "grammars"
SAMPLE = Path(__file__).with_name("sample.recipe").read_text()

# Text of the sample with ^ before the character to look at, and its role.
SPOTS = {
    '^"run"': "comment",
    "^project sample": "kind",
    "project ^sample": "name",
    '"{^x}" #': "raw",
    "^# \\'": "raw",
    "^template": "keyword",
    '^test "': "kind",
    "{^upper(": "function",
    "_^{{x": "escape",
    "^\\n #": "escape",
    "# ^text": "string",
    "^procs": "attribute",
    "1.5^e3": "number",
    "for ^device": "plain",
    "in ^devices": "predefined",
    "and ^profile": "predefined",
    "^executable": "kind",
    "^sources": "attribute",
    "^glob": "function",
    "^public": "kind",
    "^install": "attribute",
    "^true": "constant",
    "^#include": "raw",
    "^int f": "raw",
    "^link": "attribute",
    '^smoke("': "call",
}
ROLES = {
    # role: TextMate, tree-sitter, Vim, Pygments
    "comment": ("comment.line.number-sign", "comment", "Comment", "Comment.Single"),
    "kind": ("storage.type.kind", "keyword.type", "Kind", "Keyword.Declaration"),
    "name": ("entity.name.type", "type", "Name", "Name.Class"),
    "keyword": ("storage.type.template", "keyword", "Keyword", "Keyword"),
    "raw": (None, "string", "RawString", "Literal.String.Single"),
    "string": ("string.quoted.double", "string", "String", "Literal.String.Double"),
    "escape": ("constant.character.escape", "string.escape", "Escape", "Literal.String.Escape"),
    "function": ("support.function.builtin", "function.builtin", "Function", "Name.Builtin"),
    "call": ("entity.name.function", "function.call", "Call", "Name.Function"),
    "attribute": ("support.type.property-name", "property", "Attribute", "Name.Attribute"),
    "number": ("constant.numeric", "number", "Number", "Literal.Number"),
    "constant": ("constant.language", "boolean", "Constant", "Keyword.Constant"),
    "predefined": ("variable.language", "variable.builtin", "Predefined", "Name.Builtin.Pseudo"),
    "plain": ("variable.other", "variable", "", "Name"),
}
USES = {"kinds": ("{} x", "kind"), "functions": ("{}(x)", "function")}
USES["predefined"] = ("x = {}", "predefined")


def text_and_spots():
    """The sample and then a line for each known word; and (offset, line, column, role) to check."""
    text = SAMPLE
    offsets = [(text.index(s.replace("^", "")) + s.index("^"), role) for s, role in SPOTS.items()]
    for group, (form, role) in USES.items():
        for word in WORDS[group]:
            offsets.append((len(text) + form.index("{"), role))
            text += form.format(word) + "\n"
    return text, [
        (at, text.count("\n", 0, at), at - text.rfind("\n", 0, at) - 1, role)
        for at, role in offsets
    ]


TEXT, PLACES = text_and_spots()


def expected(engine):
    return [ROLES[role][engine] for *_, role in PLACES]


def test_the_word_lists_follow_the_schema():
    updated = runpy.run_path(str(GRAMMARS / "update_words.py"))["updated"]()
    assert updated
    for path, text in updated.items():
        assert path.read_text() == text, "run `python grammars/update_words.py`"


def test_textmate(tmp_path):
    lines = [f"  {line}\n" for line in TEXT.splitlines()]
    for (_, line, column, _), scope in zip(PLACES, expected(0), strict=True):
        scope = scope or f"string.quoted.{'single' if 'pattern' in lines[line] else 'triple'}"
        lines[line] += f"//{' ' * column}^ {scope}.recipe\n"
    file = tmp_path / "scopes.recipe"
    program = GRAMMARS / "vscode/node_modules/.bin/vscode-tmgrammar-test"

    def status(body):
        file.write_text('// SYNTAX TEST "source.recipe"\n' + body)
        return subprocess.run([program, file], cwd=GRAMMARS / "vscode").returncode

    assert status("".join(lines)) == 0
    assert status("".join(lines).replace("constant.numeric", "comment.line")) != 0


def ask_editor(editor, folder, expression, *runtime):
    """The value of a Vim expression at each of PLACES, given as `at`."""
    (folder / "build.recipe").write_text(TEXT)
    (folder / "ask.vim").write_text(f"""
        set runtimepath^={",".join(map(str, [GRAMMARS / "vim", *runtime]))}
        filetype plugin indent on
        syntax on
        edit build.recipe
        if has('nvim')
          lua pcall(function() vim.treesitter.get_parser():parse() end)
        endif
        let places = {json.dumps([place[1:3] for place in PLACES])}
        call writefile([json_encode(map(places, {{_, at -> {expression}}}))], 'answer.json')
    """)
    command = [tool(editor), "-N", "-u", "NONE", "-i", "NONE", "-n", "-es", "-S", "ask.vim", "+qa!"]
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=True)
    return json.loads((folder / "answer.json").read_text())


@pytest.mark.parametrize("editor", ["vim", "nvim"])
def test_vim_syntax(editor, tmp_path):
    groups = ask_editor(editor, tmp_path, "synIDattr(synID(at[0] + 1, at[1] + 1, 1), 'name')")
    assert [group.removeprefix("recipe") for group in groups] == expected(2)


def test_tree_sitter_queries_in_neovim(tmp_path, tree_sitter_folder):
    last = "v:lua.vim.treesitter.get_captures_at_pos(0, at[0], at[1])[-1].capture"
    assert ask_editor("nvim", tmp_path, last, tree_sitter_folder) == expected(1)


def test_pygments():
    lexer = get_lexer_by_name("recipe")
    kinds = [str(kind)[6:] for _, kind, text in lexer.get_tokens_unprocessed(TEXT) for _ in text]
    assert [kinds[place[0]] for place in PLACES] == expected(3)


def test_pygments_knows_every_character_of_every_recipe(all_recipes):
    for path in all_recipes:
        text = Path(path).read_text()
        tokens = list(get_lexer_for_filename(path).get_tokens(text))
        assert "".join(value for _, value in tokens) == text
        assert [value for kind, value in tokens if kind is Error] == []
