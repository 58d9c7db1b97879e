"""The formatter's layout, rule by rule."""

import textwrap

import pytest

from recipe_build.base.diagnostics import RecipeError, Source
from recipe_build.syntax import format as formatter
from recipe_build.syntax.format import format_source


def formatted(text):
    return format_source(Source("x.recipe", text))


def check(text, expected):
    expected = textwrap.dedent(expected).removeprefix("\n")
    assert formatted(text) == expected
    assert formatted(expected) == expected


def files(first, last):
    return ", ".join(f'"src/file_{n:02}.cpp"' for n in range(first, last))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \n\n", ""),
        ("a=-b . c [0]+f ( 1,d=2, )*( 3 )", "a = -b.c[0] + f(1, d = 2) * (3)\n"),
        ("a=not b  not  in c?0.50:1e-9", "a = not b not in c ? 0.50 : 1e-9\n"),
        ('test"{ a }"{b=1 c={d=1 e=2,}}', 'test "{ a }" { b = 1, c = { d = 1, e = 2 } }\n'),
        ("for a in b,c in d,if e{\n}", "for a in b, c in d if e {}\n"),
        ("template f(a,b=[ ]){g()}", "template f(a, b = []) { g() }\n"),
        ("\n\na=1,b=2\n\n\n\nc=3\n\n", "a = 1\nb = 2\n\nc = 3\n"),
        ("public, library a", "public\nlibrary a\n"),
        ("a { public, b c }", "a { public, b c }\n"),
        ("a = 1 .b", "a = 1 .b\n"),
        ("if a {b=1}\nelse {\nc=1}", "if a {\n  b = 1\n} else {\n  c = 1\n}\n"),
        ("a = [1,2,\n\n3]", "a = [\n  1, 2,\n\n  3,\n]\n"),
        ("a = {b=1,\nc=2,d=3}", "a = {\n  b = 1,\n  c = 2,\n  d = 3,\n}\n"),
        ("a = b +\nc + d", "a = b\n  + c\n  + d\n"),
        ("a=1\r\nb='''\r\nc\r\n'''", "a = 1\r\nb = '''\r\n  c\r\n'''\r\n"),
    ],
)
def test_spacing_commas_and_the_authors_breaks(text, expected):
    assert formatted(text) == expected
    assert formatted(expected) == expected


def test_a_long_list_is_filled_and_breaks_what_holds_it():
    check(
        f"library a {{ sources = [{files(0, 12)}] + more, uses = [b] }}",
        f"""
        library a {{
          sources = [
            {files(0, 5)},
            {files(5, 10)},
            {files(10, 12)},
          ] + more
          uses = [b]
        }}
        """,
    )


def test_the_limit_is_100_columns_and_105_for_braces():
    for form, width in [("a = ['{}']", 100), ("a = {{ b = '{}' }}", 105)]:
        room = width - len(form.format(""))
        assert formatted(form.format("x" * room)).count("\n") == 1
        assert formatted(form.format("x" * (room + 1))).count("\n") == 3


def test_lists_of_lists_calls_operators_and_comprehensions():
    some = f"[{files(0, 3)}]"
    check(
        f"a = [{some}, [], {some}] f(1, [{files(0, 6)}]) b = c ? {some} : {some}"
        f"d = [e for e in {some} if e not in {some}]",
        f"""
        a = [
          {some},
          [],
          {some},
        ]
        f(1, [
          {files(0, 5)},
          {files(5, 6)},
        ])
        b = c
          ? {some}
          : {some}
        d = [
          e
          for e in {some}
          if e not in {some}
        ]
        """,
    )


def test_comments_stay_where_they_are():
    check(
        "#top  \n\n\n#a\nif a { #b\n\n#c\nx = [1, #d\n#e\n2] #f\n\n#g\n} #h\nelse {\n#i\n}\n"
        "y = #j\n1 + #k\n2\n#end",
        """
        #top

        #a
        if a {  #b
          #c
          x = [
            1,  #d
            #e
            2,
          ]  #f

          #g
        }  #h
        else {
          #i
        }
        y =  #j
          1  #k
          + 2
        #end
        """,
    )


def test_a_raw_string_moves_with_its_line_only_if_its_value_stays():
    check(
        "p { a = '''\nx\n\n    y\n''' b = '''x\n y''' }",
        "p {\n  a = '''\n    x\n\n        y\n  '''\n  b = '''x\n y'''\n}\n",
    )


def test_long_chains_are_formatted_and_deep_nests_are_refused():
    assert formatted("a = " + " + ".join(["b"] * 3000)).count("\n") == 3000
    with pytest.raises(RecipeError, match="nested too deeply"):
        formatted("a = " + "[" * 3000 + "]" * 3000)


@pytest.mark.parametrize("wrong", ["a = 1.0 # b\n", "a = true # b\n", "a = 1\n", "a = # b\n"])
def test_a_fault_in_the_layout_is_caught_before_anything_is_written(wrong, monkeypatch):
    monkeypatch.setattr(formatter, "print_document", lambda *_: wrong)
    with pytest.raises(RecipeError, match="would change its meaning"):
        formatted("a=1 # b")
