"""Tree-sitter and Lark must accept the same texts, and find the same structure in them."""

import random
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.syntax import tree
from recipe_build.syntax.parser import parse
from support import REPOSITORY, tool
from support.programs import Programs

SAME_NAME = [
    *(tree.Argument, tree.Axis, tree.Binary, tree.Call, tree.Comprehension, tree.Conditional),
    *(tree.Entry, tree.Field, tree.Group, tree.Index, tree.List, tree.Parameter, tree.Record),
    tree.Unary,
]
NODES = {
    "declaration": tree.Declare,
    "assignment": tree.Assign,
    "let_statement": tree.Let,
    "for_statement": tree.For,
    "if_statement": tree.If,
    "template_definition": tree.Template,
    **{node.__name__.lower(): node for node in SAME_NAME},
}
VALID = [
    "",
    "# only a comment",
    "public\nlibrary a",
    "public # a comment\nlibrary a",
    "package mpi package gtest",
    "public, pipeline\n{}",
    "test\t'a' test\"b\"\n{}",
    "a = b\nc(d)",
    "a = b\n(d)",
    "a = b\n[0]",
    "a = b c d",
    "a = 1 -2",
    "a = not b in c and d not in e or -f.g[0] * 2 < 3",
    "a = b ? c ? 1 : 2 : d ? 3 : 4",
    "for device in devices, test in tests, if a {}",
    "if a {} else if b {}\nelse {}",
    "if a == {} {}",
    "format = iffy letter = nothing",
    "größe = 1\r\n名前 x\r\n",
    "a = { b = c \"d\" = e, 'f' = 1, }",
    "a = \"#{b}}}{{ {{{c}}} {f({ d = '}' })} $ \\\\\"",
    "a = '''it's ''two'' # \n''' b = '' c = '\\'",
]
INVALID = [
    'test\n"a"',
    "test a b c = ",
    "a = 1 < 2 < 3",
    "a = 1 + not b",
    "a = [1 2]",
    "a = [,]",
    "a = 1,, b = 2",
    "a = [b for b in c for d in e]",
    "a = b.in",
    "a = b.c(d)",
    "let for = 1",
    "library if",
    "import a",
    "a = fn",
    "a = 1.2.3",
    'a = "b\nc"',
    'a = "{"',
    'a = "}"',
    'a = "{}"',
    'a = "\\q"',
    "a = '''b",
    "a { b = 1",
    "else {}",
]


@pytest.fixture
def tree_sitter(tree_sitter_folder, tmp_path):
    """Parse texts in one run. Each gives its nodes with their starts and ends, or None."""

    def run(texts):
        paths = [tmp_path / f"{number}.recipe" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        library = ["--lib-path", tree_sitter_folder / "parser/recipe.so", "--lang-name", "recipe"]
        done = subprocess.run(
            [tool("tree-sitter"), "parse", *library, *paths], capture_output=True, text=True
        )
        trees = re.split(r"(?m)^(?=\()", done.stdout)[1:]
        assert len(trees) == len(texts), done.stderr
        return [None if re.search("ERROR|MISSING", one) else nodes_in(one) for one in trees]

    return run


def nodes_in(dump):
    found = re.findall(r"\((\w+) \[(\d+), (\d+)\] - \[(\d+), (\d+)\]", dump)
    return Counter((NODES[name], *map(int, place)) for name, *place in found if name in NODES)


def lark(text):
    def place(offset):
        *lines, last = text[:offset].split("\n")
        return len(lines), len(last.encode())

    try:
        nodes = [n for n in tree.walk(parse(Source("x", text))) if type(n) in NODES.values()]
    except RecipeError:
        return None
    return Counter((type(n), *place(n.span.start), *place(n.span.end)) for n in nodes)


def assert_both_agree(texts, tree_sitter):
    for text, nodes in zip(texts, tree_sitter(texts), strict=True):
        assert nodes is not None, text
        assert nodes == lark(text), text


def test_every_recipe_in_the_repository(all_recipes, tree_sitter):
    assert_both_agree([Path(path).read_text() for path in all_recipes], tree_sitter)


def test_tricky_texts(tree_sitter):
    assert_both_agree(VALID, tree_sitter)


def test_generated_programs(tree_sitter):
    texts = [Programs(random.Random(seed), breaks=0.2).text() for seed in range(100)]
    assert_both_agree(texts, tree_sitter)


def test_both_refuse_the_same_mistakes(tree_sitter):
    assert [text for text in INVALID if lark(text) is not None] == []
    results = zip(INVALID, tree_sitter(INVALID), strict=True)
    assert [text for text, nodes in results if nodes is not None] == []


def test_every_query_file_fits_the_grammar(tree_sitter_folder):
    sample = Path(__file__).with_name("sample.recipe")
    queries = [*REPOSITORY.glob("grammars/[th]*/queries/*.scm")]
    assert len(queries) == 4
    library = ["--lib-path", tree_sitter_folder / "parser/recipe.so", "--lang-name", "recipe"]
    for query in queries:
        command = [tool("tree-sitter"), "query", *library, query, sample]
        assert "capture:" in subprocess.check_output(command, text=True)
