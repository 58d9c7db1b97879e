"""Values, operators and functions."""

import pytest

VALUES = {
    "1 + 2 * 3": "7",
    "(1 + 2) * 3": "9",
    "10 - 2 - 3": "5",
    "7 / 2": "3",
    "-7 / 2": "-4",
    "7.0 / 2": "3.5",
    "7 % 4": "3",
    "1e-9": "1e-9",
    "1.10": "1.10",
    "-0.50": "-0.50",
    "1 == 1.0": "true",
    "not 1 > 2 and 2 >= 2": "true",
    "true or 1 / 0 == 0": "true",
    "false and 1 / 0 == 0": "false",
    "false ? 1 / 0 : true ? 2 : 3": "2",
    '"a" + "b"': "ab",
    "[1] + [2]": "[1, 2]",
    '{ a = 1 "b-c" = 2 } + { a = 3, }': "{ a = 3, b-c = 2 }",
    '{ a = 1, "b-c" = 2 }["b-c"]': "2",
    "{ a = { b = 4 } }.a.b": "4",
    "[1, 2, 3][-1]": "3",
    "2 in [1, 2]": "true",
    '"a" not in { a = 1 }': "false",
    '"red" in "allreduce"': "true",
    '"a" in [1, "a"]': "true",
    '1 == none or "" == none or [] == none': "false",
    'debug == "debug" and "release" in [release]': "true",
    "profile == release": "true",
    '[debug] == ["debug"]': "true",
    "[a * b for a in [1, 2], b in range(a + 1) if b > 0]": "[1, 2, 4]",
    "[k for k in { b = 1, a = 2 }]": '["b", "a"]',
    '"{upper(\'a\')}{{x}} $HOME 100% \\"q\\" \\\\"': 'A{x} $HOME 100% "q" \\',
    "\"{{ a = 1 }}{ { a = '}' }.a }\"": "{ a = 1 }}",
    r"'{raw} \d'": r"{raw} \d",
    'lower("Ab") + trim("  c ")': "abc",
    'replace("a.b.c", ".", "_")': "a_b_c",
    'split("a,b", ",") + split(" c  d") + split("", ",")': '["a", "b", "c", "d"]',
    'join([1, "b", debug], "-")': "1-b-debug",
    "matches(\"sm_80\", '_\\d+$')": "true",
    'len("é") + len([1]) + len({ a = 1 })': "3",
    "range(2, 9, 3)": "[2, 5, 8]",
    'int("12") + int(2.9)': "14",
    'version_in("3.10.1", ">=3.9,<4") and not version_in("4.0", ">=3,<4")': "true",
    'version_in("3.4.7", "3.4") and not version_in(none, ">=1")': "true",
    'proc_map("2:1,2 4:2;4")': "[2:1, 2:2, 4:2, 4:4]",
    '[[m.ranks, m.ppn, m.nodes] for m in proc_map("5:2")]': "[[5, 2, 3]]",
    '[[p.name, p.stem, p.suffix, p.dir.name] for p in [path("a/b.t.cc")]]': (
        '[["b.t.cc", "b.t", ".cc", "a"]]'
    ),
    'path("a/../b") == path("b") and here == path(".")': "true",
    'getenv("RECIPE_TEST_UNSET", "fallback")': "fallback",
    'target("later").name': "later",
    "project.name": "demo",
}


@pytest.mark.parametrize(("expression", "text"), VALUES.items())
def test_value(valid, expression, text):
    assert valid(f"print({expression})").project.printed == [text]


def test_triple_quotes_are_raw_and_dedented(valid):
    result = valid("let code = '''\n    int f() {\n      return '\\n';\n    }\n  '''\nprint(code)")
    assert result.project.printed == ["int f() {\n  return '\\n';\n}\n"]


def test_files_are_read_relative_to_the_recipe(valid, project):
    project.write("VERSION", "1.2\n")
    assert valid(
        'print([trim(read("VERSION")), exists("VERSION"), exists("no")])'
    ).project.printed == ['["1.2", true, false]']


def test_glob_sorts_descends_and_skips_hidden_files_and_build_folders(valid, project):
    for name in ["b.c", "a.c", ".a.c", "x/y/c.c", "x/d.h", "out/.recipe/z", "out/gen/e.c"]:
        project.write(name, "")
    (project.root / "x" / "loop").symlink_to(project.root)
    result = valid('for f in glob("**/*.c", "x/*.h", "a.c") { library "{f.name}" }')
    files = [target.axes["f"] for target in result.targets.values()]
    assert files == ["a.c", "b.c", "x/d.h", "x/y/c.c"]


def test_own_names_shadow_predefined_ones_and_functions(valid):
    result = valid("let host = 1\nlet len = [2]\noption devices { default = 3 }\ndevice cpu\n"
                   "print([host, len(len), devices])")  # fmt: skip
    assert result.project.printed == ["[1, 1, 3]"]
