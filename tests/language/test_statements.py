"""Loops, templates, includes, defaults, options and profiles."""

import pytest

from recipe_build.model.values import text_of


def axes(declarations):
    return {name: dict(each.axes) for name, each in declarations.items()}


def attribute(result, target, key):
    return text_of(result.targets[target].attributes.get(key))


def test_a_loop_is_a_filtered_cross_product_with_the_last_axis_fastest(valid):
    result = valid('for a in [1, 2], b in range(a, 4) if b != 2 { library "l{a}{b}" }')
    assert axes(result.targets) == {
        "l11": {"a": "1", "b": "1"},
        "l13": {"a": "1", "b": "3"},
        "l23": {"a": "2", "b": "3"},
    }


def test_axis_values_are_text(valid):
    result = valid("""
        device cpu
        for p in [path("x/y.c")], r in [{ name = "big", n = 9 }], m in proc_map("2:1"),
            d in devices {
          library l
        }
    """)
    assert axes(result.targets) == {"l": {"p": "x/y.c", "r": "big", "m": "2:1", "d": "cpu"}}


def test_axes_follow_templates_and_includes_but_parameters_are_not_axes(valid, project):
    project.write("sub/build.recipe", 'make("in_sub_{a}")')
    result = valid("""
        template make(name) { for b in [x for x in [7]] { library "{name}" } }
        for a in [1] { include("sub") }
    """)
    assert axes(result.targets) == {"in_sub_1": {"a": "1", "b": "7"}}


def test_a_template_sees_its_own_names_and_the_callers_self(valid):
    result = valid("""
        let suffix = "outer"
        template tag(a, b = "{a}2") { defines += ["{self.name}_{a}_{b}_{suffix}"] }
        template caller(suffix) { library l { tag("x") tag(b = "z", a = "y") } }
        caller("inner")
    """)
    assert attribute(result, "l", "defines") == '["l_x_x2_outer", "l_y_z_outer"]'


def test_paths_belong_to_the_current_folder_and_here_to_the_text(valid, project):
    project.write("cmn/t.recipe", 'template s() { sources = ["a.c", path("{here}/b.c")] + shared }')
    project.write("sub/build.recipe", "library l { s() }")
    result = valid('let shared = [path("c.c")]\ninclude("cmn/t.recipe")\ninclude("sub")')
    sources = [str(source) for source in result.targets["l"].attributes["sources"]]
    assert sources == [str(project.root / name) for name in ["sub/a.c", "cmn/b.c", "c.c"]]


def test_a_folder_keeps_its_lets_and_defaults_but_shares_its_declarations(evaluated, project):
    project.write(
        "sub/build.recipe", 'let own = 1\ndefaults target { defines += ["B"] }\nlibrary a'
    )
    result = evaluated("""
        defaults target { defines = ["A"] }
        include("sub")
        library b { uses = [a] }
        print(own)
    """)
    assert attribute(result, "a", "defines") == '["A", "B"]'
    assert attribute(result, "b", "defines") == '["A"]'
    assert [error.message for error in result.project.log.errors] == ["unknown name `own`"]


def test_extending_replacing_and_unsetting(valid):
    result = valid("""
        defaults test { env = { A = 1, B = 2 }, labels = ["x"], procs = 2 }
        executable e {
          test t { env += { B = none, C = 0.50 }, labels = ["y"], labels += ["z"], procs = none }
        }
    """)
    assert result.tests["t"].attributes == {
        "env": {"A": "1", "B": None, "C": "0.50"},
        "labels": ["y", "z"],
    }


def test_defaults_end_with_a_block_that_declares_but_outlast_one_that_does_not(valid):
    result = valid("""
        if true { defaults target { defines += ["KEPT"] } }
        if true { defaults target { defines += ["IF"] } library a }
        for n in [1, 2] { defaults target { defines += ["N{n}"] } library "n{n}" }
        template strict() { defaults target { defines += ["CALLED"] } }
        strict()
        library z
    """)
    assert [attribute(result, name, "defines") for name in result.targets] == [
        '["KEPT", "IF"]',
        '["KEPT", "N1"]',
        '["KEPT", "N2"]',
        '["KEPT", "CALLED"]',
    ]


def test_public_blocks_merge_and_may_come_from_defaults(valid):
    result = valid("""
        defaults target { public { defines = ["A"] } }
        library a { public { defines += ["B"] } public { defines += ["{self.name}"] } }
        library b
    """)
    assert result.targets["a"].public.attributes == {"defines": ["A", "B", "a"]}
    assert result.targets["b"].public.attributes == {"defines": ["A"]}


def test_line_breaks_and_commas_carry_no_meaning(valid):
    result = valid(
        "device cpu device openmp, let p = 2 executable e { test t { procs\n=\np args = [p,] }, }"
    )
    assert list(result.named("device")) == ["cpu", "openmp"]
    assert str(result.tests["t"].attributes["procs"]) == "2:2"


@pytest.mark.parametrize(
    ("declaration", "given", "value"),
    [
        ("default = false", "YES", "true"),
        ("default = true", "0", "false"),
        ("default = 1", "-12", "-12"),
        ('default = "a"', "1,2", "1,2"),
        ('default = ["a"]', "b;c, d", '["b", "c", "d"]'),
        ("default = [1]", "2,3", "[2, 3]"),
        ('default = ["a"]', "", "[]"),
        ('default = proc_map("1")', "2:1,2 4", "[2:1, 2:2, 4:4]"),
        ('type = "proc_map", default = "4:2"', None, "[4:2]"),
        ('type = "int"', None, "none"),
        ('default = "a", choices = ["a", "b"]', "b", "b"),
    ],
)
def test_option(valid, declaration, given, value):
    settings = {} if given is None else {"o": given}
    assert valid(f"option o {{ {declaration} }}\nprint(o)", **settings).project.printed == [value]


def test_a_profile_of_the_recipes_own_is_the_chosen_one_before_it_is_declared(valid):
    text = 'let early = profile\nprofile fast { flags = ["-O3"] }\nprint([early == fast, profile])'
    result = valid(text, chosen_profile="fast")
    assert result.project.printed == ["[true, fast]"]
    assert result.profile.attributes == {"flags": ["-O3"]}


def test_an_unknown_look_up_causes_no_error_and_both_branches_are_checked(evaluated):
    result = evaluated("""
        package zlib { required = false }
        if zlib.found { library z { defines = ["V={zlib.version}"] } }
        else { library z { flag = [] } }
        if not zlib.found { error("no zlib") }
        for v in split(zlib.version, ".") { executable "e{v}" { uses = ["z", "other{v}"] } }
        executable last { uses = ["e1"], cxx_std = compiler.cxx.id == "gcc" ? 14 : 17 }
    """)
    assert [error.message for error in result.project.log.errors] == [
        "a library has no attribute `flag`"
    ]


def test_cells_share_a_tests_block_only_where_it_reads_the_same(valid, project):
    project.write("sub/build.recipe", 'executable c { cells("c") }')
    result = valid("""
        let sizes = [1, 2]
        template cells(tag) {
          for n in sizes { test "{tag}{n}" { args += [n], cwd = "." } }
        }
        executable a { cells("a") }
        executable b { cells("b") }
        include("sub")
        executable d { defaults test { args = ["-q"] } cells("d") }
    """)
    tests = {name: test.attributes for name, test in result.tests.items()}
    assert tests["a1"] is tests["b1"]
    assert [tests[name]["args"] for name in ["a1", "b2", "d2"]] == [["1"], ["2"], ["-q", "2"]]
    assert str(tests["c1"]["cwd"]) == str(project.root / "sub")
