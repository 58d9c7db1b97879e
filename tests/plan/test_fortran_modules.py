"""Which file a Fortran `use` reads, and what that costs along a chain of libraries."""

import pytest

from support import tool

FACE = "module face\ninterface\nmodule integer function f()\nend function\nend interface\n"
BODY = "submodule (face) body\ncontains\nmodule procedure f\nf = k\nend procedure\nend\n"


def module(name, value, uses=""):
    return f"module {name}\n{uses}\ninteger, parameter :: {name}_value = {value}\nend module\n"


def printing(name):
    return f"use {name}\nprint '(i0)', {name}_value\nend\n"


def warnings_of_build(project):
    """Build, and check that nothing is then left to do."""
    lines = project.run("build").stdout.splitlines()
    assert "[1/" not in project.run("build").stdout
    return "\n".join(line for line in lines if line.startswith("warning: "))


def compile_by_hand(project, folder, text):
    source = project.write("by-hand/source.f90", text)
    (project.root / folder).mkdir(exist_ok=True)
    project.launch("gfortran", "-fsyntax-only", "-J", folder, source)


@pytest.mark.parametrize("folder", ["src", "build", "include"])
def test_a_stray_never_replaces_a_module_of_the_build(project, folder):
    project.recipe("""
        library base { sources = ["src/face.f90"], includes = ["include"] }
        executable app {
          sources = ["src/main.f90", "src/body.f90"]
          includes = ["include"]
          uses = [base]
        }
    """)
    (project.root / "include").mkdir()
    own = module("own", "{0}") + "use face\nuse own\nprint '(3i0)', k, f(), own_value\nend\n"
    face = FACE + "integer, parameter :: k = {0}\nend module\n"
    project.write("src/body.f90", BODY)
    for value in (1, 2):
        project.write("src/face.f90", face.format(value))
        project.write("src/main.f90", own.format(value))
        said = warnings_of_build(project)
        assert project.output_of("app") == f"{value}" * 3 + "\n"
        compile_by_hand(project, folder, (face + own).format(7))
    for name in ("face.mod", "face.smod", "own.mod"):
        assert (f"{folder}/{name} hides" in said) == (folder != "include")


@pytest.mark.parametrize("folder", ["src", "build", "include"])
def test_a_module_that_nothing_makes_is_named_and_tracked(project, folder):
    recipe = 'executable app { sources = ["src/main.f90"], includes = ["include"]'
    project.recipe(recipe + " }")
    project.write("src/main.f90", printing("k"))
    (project.root / "include").mkdir()
    project.run("build", status=1)
    compile_by_hand(project, folder, module("k", 1))
    assert f"{folder}/k.mod, which" in project.run("build").stdout
    compile_by_hand(project, folder, module("k", 2))
    assert f"{folder}/k.mod, which" in warnings_of_build(project)
    assert project.output_of("app") == "2\n"
    project.recipe(f'{recipe}, inputs = ["{folder}/k.mod"] }}')
    assert warnings_of_build(project) == ""


def test_a_stray_never_replaces_an_outside_module(project, tmp_path_factory):
    before, outside = map(tmp_path_factory.mktemp, ("before", "outside"))
    project.recipe(f"""
        executable app {{ sources = ["main.f90"], includes = ["{before}", "{outside}"] }}
    """)
    project.write("main.f90", printing("k"))
    compile_by_hand(project, outside, module("k", 1))
    assert warnings_of_build(project) == ""
    compile_by_hand(project, ".", module("k", 7))
    compile_by_hand(project, outside, module("k", 2))
    assert "k.mod hides" in warnings_of_build(project)
    assert project.output_of("app") == "2\n"
    compile_by_hand(project, before, module("k", 3))
    project.run("build")
    assert project.output_of("app") == "3\n"


def test_a_private_module_comes_last_and_is_named(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    compile_by_hand(project, outside, module("k", 3))
    recipe = f"""
        library vendor {{ sources = ["vendor.f90"] }}
        library io {{ sources = ["io.f90"], uses = [vendor] }}
        library core {{ sources = ["core.f90"] }}
        library passes {{ public {{ uses = [core] }} }}
        executable offered {{ sources = ["main.f90"], uses = [io, passes] }}
        executable as_written {{ sources = ["main.f90"], uses = [vendor, core] }}
        executable alone {{ sources = ["main.f90"], uses = [io] }}
        executable packaged {{ sources = ["main.f90"], uses = [io], includes = ["{outside}"] }}
    """
    project.recipe(recipe)
    project.write("vendor.f90", module("k", 1))
    project.write("core.f90", module("k", 2))
    project.write("io.f90", module("io", "k_value", "use k"))
    project.write("main.f90", printing("k"))
    alone, packaged = sorted(warnings_of_build(project).splitlines())
    assert "`alone` reads the module `k` of `vendor`" in alone
    assert f"`packaged` reads {outside}/k.mod, and not" in packaged
    programs = ["offered", "as_written", "alone", "packaged"]
    assert [int(project.output_of(name)) for name in programs] == [2, 1, 1, 3]

    # All targets get new numbers, and `core` loses the module.
    project.recipe('library first { sources = ["first.f90"] }' + recipe)
    project.write("first.f90", module("k", 9))
    project.write("core.f90", module("other", 2))
    assert "`offered` reads the module `k` of `vendor`" in warnings_of_build(project)
    assert [int(project.output_of(name)) for name in programs] == [1, 1, 1, 3]


def test_a_compiler_that_rereads_modules_finds_them_all(project):
    project.env = {"FC": tool("flang-new-19")}
    project.recipe("""
        library kinds { sources = ["kinds.f90"] }
        library sizes { sources = ["sizes.f90"], uses = [kinds] }
        library face { sources = ["face.f90"], uses = [sizes] }
        executable app { sources = ["main.f90", "body.f90"], uses = [face] }
    """)
    project.write("sizes.f90", module("sizes", "kinds_value + 10", "use kinds"))
    face = FACE.replace("\n", "\nuse sizes\n", 1)
    project.write("face.f90", face + "integer, parameter :: k = sizes_value\nend module\n")
    project.write("body.f90", BODY)
    project.write("main.f90", "use face\nprint '(i0)', f() + kinds_value\nend\n")
    for value in (1, 2):
        project.write("kinds.f90", module("kinds", value))
        assert warnings_of_build(project) == ""
        assert int(project.output_of("app")) == 10 + 2 * value


def chain(project, length):
    project.recipe(f"""
        for i in range({length}) {{
          library "l{{i}}" {{
            sources = ["m{{i}}.f90"]
            public {{ uses = i > 0 ? ["l{{i-1}}"] : [] }}
          }}
        }}
        executable app {{ sources = ["main.f90"], uses = ["l{length - 1}"], test runs }}
    """)
    for i in range(length):
        project.write(f"m{i}.f90", module(f"m{i}", i))
    project.write("main.f90", printing("m0"))


def test_a_module_reaches_the_far_end_of_a_chain(project):
    chain(project, 4)
    assert warnings_of_build(project) == ""
    assert [path.name for path in project.build.glob("obj/modules/.used/*/*")] == ["m0.mod"]
    assert project.run("test", "--list", "--affected-by", "m0.f90").stdout.split() == ["runs"]
    project.write("m0.f90", module("m0", 5))
    project.run("build", "app")
    assert project.output_of("app") == "5\n"
    project.write("m0.f90", module("gone", 5))
    assert "m0.mod" in project.run("build", status=1).stdout


def test_twice_the_chain_writes_twice_as_much(project):
    sizes = []
    for length in (100, 200):
        chain(project, length)
        project.run("generate")
        sizes.append(sum(path.stat().st_size for path in project.build.rglob("*")))
    assert sizes[1] < 2.1 * sizes[0]


def test_affected_by_fits_in_little_memory_for_a_large_target(project):
    project.recipe('executable app { sources = glob("*.f90"), test runs }')
    for i in range(1500):
        project.write(f"m{i}.f90", "")
    limited = "ulimit -v 300000; recipe test --list --affected-by m1.f90"
    assert project.launch("sh", "-c", limited).split() == ["runs"]
