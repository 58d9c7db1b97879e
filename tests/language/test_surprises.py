"""What a newcomer is likely to write either works, or gets advice that is right."""

import pytest


def test_lists_in_several_public_blocks_add_up(valid):
    result = valid("""
        template threaded() { public { defines = ["T"], cxx_std = 17 } }
        library a {
          public { defines = ["A"], flags = ["-g"], cxx_std = 14, compiler_launcher = ["x"] }
          threaded()
          public { flags = none, compiler_launcher = ["y"] }
        }
    """)
    public = result.targets["a"].public
    assert public.attributes == {"defines": ["A", "T"], "cxx_std": 17, "compiler_launcher": ["y"]}
    assert [public.span_of("defines", name).line for name in "AT"] == [4, 2]


def test_a_targets_public_block_replaces_the_defaults_and_leaves_them_to_others(valid):
    targets = valid("""
        defaults target { public { defines = ["D"] } }
        library a { public { defines = ["A"] } public { defines = ["B"] } }
        library b { public { flags = [] } public { defines = ["B"] } }
        library c
    """).targets
    defines = [targets[name].public.attributes["defines"] for name in "abc"]
    assert defines == [["A", "B"], ["D", "B"], ["D"]]


def test_a_test_can_name_the_executable_that_holds_it(valid, project):
    result = valid('program sh\nexecutable app { test t { run = [sh, "-c", "$0", app] } }')
    assert result.tests["t"].attributes["run"][-1] is result.targets["app"]
    assert project.json("check")["diagnostics"] == []


def test_a_list_or_boolean_option_with_no_default_is_empty_or_false(valid):
    result = valid("""
        option extra { type = "list" }
        option fast { type = "bool" }
        option undecided { type = "bool", default = none }
        print([extra, fast, undecided])
    """)
    assert result.project.printed == ["[[], false, none]"]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("if debug { }", "did you mean `profile == debug`?"),
        ("if true { } elif false { }", "write `else if`"),
        ("if true { }\nelseif 1 == 2 { }", "write `else if`"),
        ("test t { procs = 4:2 }", 'a process map is a string: "4:2"'),
        ("for key, value in {} { }", "an axis has one variable"),
        ("executable app { sources = [app.c] }", 'a file is written in quotes: "app.c"'),
        ("library l { sources = [src/l.cpp] }", 'a file is written in quotes: "src/l.cpp"'),
        ("if true { let n = 1 } else { let n = 2 }\nprint(n)", "a `let` ends with its block"),
        ('let flags = ["-g"] + none', "test with `!= none`"),
        ("later()\ntemplate later() { }", "above its first call"),
        ('library l { type = "shared" }', "did you mean `linkage`?"),
        ('test t { working_directory = "." }', "did you mean `cwd`?"),
    ],
)
def test_advice(evaluated, text, advice):
    assert advice in evaluated(text).project.log.errors[0].help


def test_a_setting_that_lacks_its_partner_is_reported_unless_others_may_need_it(valid):
    result = valid("""
        executable e {
          test a { args = [1], tolerance = 0.1 }
          test b { args = [2], mpi_args = ["-x"] }
          test c { args = [3], mpi_args = ["-x"], if false { procs = 2 } }
          defaults test { tolerance = 0.1, mpi_args = ["-x"] }
          test d { args = [4] }
        }
    """)
    assert [(w.span.line, w.message) for w in result.project.log.warnings] == [
        (3, "`tolerance` does nothing without `expected_output`, `expected_files` or `agree`"),
        (4, "`mpi_args` does nothing without `procs`"),
    ]


def test_check_reports_a_value_that_is_always_replaced(project):
    project.recipe("""
        library a { flags = ["-g"], flags = ["-O1"] }
        library b { flags = ["-g"], flags += ["-O1"], if true { flags = [] } }
        library c { flags = none, flags = ["-O1"] }
    """)
    (found,) = project.json("check")["diagnostics"]
    assert (found["line"], found["column"], found["severity"]) == (2, 29, "warning")
    assert found["message"] == "`flags` is set twice in this block"
