"""Libraries that a plain link would get wrong, in the build and for each user of their export."""

import pytest

from support import Project
from support.consumers import install_and_move, with_cmake, with_pkg_config

MAIN = '#include <stdio.h>\nint result(void);\nint main(void) { printf("%d", result()); }'


def results(library, user):
    """What `result()` of the target `top` gives in its own build, and to users of `Kit`."""
    main = user.write("main.c", MAIN)
    library.write("main.c", MAIN)
    library.run("build", "app")
    found = {"build": library.output_of("app")}
    prefix = install_and_move(library)
    user.recipe("""
        package kit
        package again { package_name = "Kit", components = ["top"] }
        executable app { sources = ["main.c"], uses = [kit, again] }
    """)
    user.run("build", env={"Kit_ROOT": str(prefix)})
    found["recipe"] = user.output_of("app")
    # With the library that others need named first, CMake is at its least helpful.
    find = "cmake_policy(VERSION 3.10)\nfind_package(Kit REQUIRED)"
    built = with_cmake(user, prefix, find, "Kit::base Kit::top", [main], languages="C")
    found["cmake"] = built.split()[-1]
    found["pkg-config"] = with_pkg_config(user, prefix, "kit", "cc", [main])
    return found


def for_all(result):
    return dict.fromkeys(["build", "recipe", "cmake", "pkg-config"], result)


@pytest.mark.parametrize("linkage", ["static", "shared"])
def test_code_that_registers_itself_is_linked_once(project, tmp_path, linkage):
    library = Project(tmp_path / "library")
    library.recipe(f"""
        library base {{ sources = ["base.c"], linkage = "{linkage}" }}
        for n in [1, 10] {{
          library "adds{{n}}" {{
            sources = ["adds.c"]
            defines = ["N={{n}}"]
            uses = [base]
            linkage = "{linkage}"
            whole_archive = true
          }}
        }}
        library unused {{ sources = ["adds.c"], defines = ["N=100"], uses = [base] }}
        library middle {{ uses = ["adds1", "adds10", unused] }}
        library top {{ sources = ["top.c"], uses = [middle, "adds1", base] }}
        executable app {{ sources = ["main.c"], uses = [top], link_flags = ["-Wl,--as-needed"] }}
        export Kit {{ targets = [top, base] }}
    """)
    library.write("base.c", "int count;")
    registers = "__attribute__((constructor)) static void add(void) { count += N; }"
    library.write("adds.c", f"extern int count;\n{registers}")
    library.write("top.c", "extern int count;\nint result(void) { return count; }")
    assert results(library, project) == for_all("11")


def test_a_circle_resolves_however_often_it_is_gone_round(project, tmp_path):
    library = Project(tmp_path / "library")
    library.recipe("""
        library base { sources = ["base.c"] }
        library top {
          sources = glob("step[02468].c")
          libs = ["m"]
          public { uses = ["odd"], defines = ["FROM_TOP=1"] }
        }
        library odd {
          sources = glob("step[13579].c")
          public { uses = [top, base], defines = ["FROM_ODD=1"] }
        }
        executable app { sources = ["main.c"], uses = [top] }
        export Kit { targets = [top, base] }
    """)
    names = ["result", *(f"step{n}" for n in range(1, 10)), "base"]
    for n in range(10):
        step = "cbrt(FROM_TOP * FROM_ODD * one)" if n == 8 else "FROM_TOP * FROM_ODD"
        code = f"int {names[n]}(void) {{ volatile int one = 1; return {names[n + 1]}() + {step}; }}"
        library.write(f"step{n}.c", f"#include <math.h>\nint {names[n + 1]}(void);\n{code}")
    library.write("base.c", "int base(void) { return 100; }")
    assert "--start-group" in library.run("explain", "app").stdout
    assert "odd" in library.run("graph").stdout
    assert results(library, project) == for_all("110")


def test_a_circle_is_disabled_and_inherits_as_one(project):
    project.recipe("""
        package extra { required = false, package_name = "threads" }
        library loaded { sources = ["loaded.c"], linkage = "shared" }
        library a { sources = ["a.c"], uses = ["b"] }
        library b { sources = ["b.c"], uses = [a, extra, loaded] }
        executable app { sources = ["main.c"], uses = [a], test runs }
    """)
    project.write("loaded.c", "int loaded(void) { return 0; }")
    project.write("a.c", "int b(void);\nint a(void) { return b(); }")
    project.write("b.c", "int loaded(void);\nint b(void) { return loaded(); }")
    project.write("main.c", "int a(void);\nint main(void) { return a(); }")
    assert project.results()["runs"]["status"] == "passed"
    targets = project.json("targets", "-D", "extra=off")["targets"]
    assert [each["name"] for each in targets if each["enabled"]] == ["loaded"]


def test_a_user_sees_the_fortran_modules_of_a_whole_circle(project):
    project.recipe("""
        library a { sources = ["a.f90"], public { uses = ["b"] } }
        library b { sources = ["b.f90"], uses = [a] }
        executable app { sources = ["main.f90"], uses = [a] }
    """)
    project.write("a.f90", "module a\ninteger :: one = 1\nend module\n")
    project.write("b.f90", "module b\nuse a\ninteger :: two = 2\nend module\n")
    project.write("main.f90", "use b\nprint *, one + two\nend\n")
    project.run("build")
    assert project.output_of("app").strip() == "3"


@pytest.mark.parametrize("fault", ['linkage = "shared", uses = [a]', "link_flags = [a]"])
def test_another_circle_beside_an_allowed_one_is_shown(project, fault):
    project.recipe(f"""
        library a {{ sources = ["a.c"], uses = ["b", "c"] }}
        library b {{ sources = ["b.c"], uses = [a] }}
        library c {{ sources = ["c.c"], {fault} }}
    """)
    said = project.run("generate", status=2).stderr
    assert "each other: a -> c -> a" in said or "each other: c -> a -> c" in said
