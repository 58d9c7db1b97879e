"""Libraries, what reaches their users, and link order, with real compilers."""

import json
import subprocess

import pytest

from support import MAIN, needs

PRINT = '#include <stdio.h>\nint top(void);\nint main(void) { printf("%d", top()); return 0; }\n'


def compiles(done):
    return [line for line in done.stdout.splitlines() if "] compile " in line]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linkage", ["static", "shared", "object"])
def test_a_c_program_links_through_a_private_chain_to_cxx(project, compiler, linkage):
    project.write("main.c", PRINT)
    project.write("top.c", '#include "low.h"\nint top(void) { return low() + BONUS; }')
    project.write("include/low.h", "int low(void);")
    project.write("low.cpp", '#include <string>\nextern "C" int low() { return std::stoi("40"); }')
    project.recipe(f"""
        executable app {{ sources = ["main.c"], uses = ["top"] }}
        library bonus {{ public {{ defines = ["BONUS=2"] }} }}
        defaults target {{ linkage = "{linkage}" }}
        library low {{ sources = ["low.cpp"], public {{ includes = ["include"], uses = [bonus] }} }}
        library top {{ sources = ["top.c"], uses = [low] }}
    """)
    project.run("build", env={"CC": compiler})
    assert project.output_of("app") == "42"
    ids = json.loads((project.build / "tests.json").read_text())["compilers"]
    assert ids["c"]["id"] == ids["cxx"]["id"] == compiler


def test_only_public_settings_reach_users_and_own_flags_come_last(project):
    project.write("a.c", "int a;")
    project.write(
        "main.c",
        """
        #if !defined SEEN || !defined DEEP || defined HIDDEN || defined INNER || LEVEL != 2
        #error wrong settings
        #endif
        int main(void) { return 0; }
    """,
    )
    project.recipe("""
        library inner { public { defines = ["INNER"] } }
        library deep { public { defines = ["DEEP", "LEVEL=1"], flags = ["-Werror", "-O1"] } }
        library a {
          sources = ["a.c"], defines = ["HIDDEN"], uses = [inner]
          public { defines = ["SEEN"], uses = [deep] }
        }
        executable app { sources = ["main.c"], uses = [a], defines = ["LEVEL=2"], flags = ["-O2"] }
    """)
    line = next(c for c in project.run("build", "-v").stdout.splitlines() if c.endswith("main.c"))
    assert line.index("-O3") < line.index("-O1") < line.index("-O2")


def test_libraries_follow_their_users_whatever_the_written_order(project):
    project.write("main.c", PRINT)
    project.write("top.c", "int mid(void);\nint top(void) { return mid(); }")
    project.write("mid.c", "int low(double);\nint mid(void) { return low(49.0); }")
    project.write("low.c", "#include <math.h>\nint low(double x) { return sqrt(x); }")
    project.recipe("""
        library low { sources = ["low.c"], libs = ["m"] }
        library mid { sources = ["mid.c"], uses = [low] }
        library top { sources = ["top.c"], uses = [mid] }
        executable app { sources = ["main.c"], uses = [low, mid, top] }
    """)
    assert "lib/libtop.a lib/libmid.a lib/liblow.a -lm" in project.run("build", "-v").stdout
    assert project.output_of("app") == "7"


def test_a_versioned_shared_library_has_its_soname_and_links(project):
    project.write("main.c", PRINT)
    project.write("top.c", "int top(void) { return 3; }")
    project.recipe("""
        library top {
          sources = ["top.c"], linkage = "shared", version = "2.5.1", output_name = "t"
        }
        executable app { sources = ["main.c"], uses = [top] }
    """)
    project.run("build")
    assert sorted(p.name for p in (project.build / "lib").iterdir()) == [
        "libt.so",
        "libt.so.2",
        "libt.so.2.5.1",
    ]
    assert b"[libt.so.2]" in subprocess.check_output(["readelf", "-d", project.build / "bin/app"])
    assert project.output_of("app") == "3"
    assert "no work to do" in project.run("build").stdout


@pytest.mark.parametrize(
    ("settings", "soname", "others"),
    [
        ('version = "2.5.1", soversion = "2.5"', "libtop.so.2.5", ["libtop.so.2.5.1"]),
        ('version = "2.5.1", soversion = "2.5.1"', "libtop.so.2.5.1", []),
        ('soversion = "7"', "libtop.so.7", []),
    ],
)
def test_a_soversion_replaces_the_first_number(project, settings, soname, others):
    project.write("main.c", PRINT)
    project.write("top.c", "int top(void) { return 3; }")
    for given in ('version = "2.5.1"', settings):
        project.recipe(f"""
            library top {{ sources = ["top.c"], linkage = "shared", {given} }}
            executable app {{ sources = ["main.c"], uses = [top] }}
        """)
        project.run("build")
    assert sorted(p.name for p in (project.build / "lib").iterdir()) == [
        "libtop.so",
        soname,
        *others,
    ]
    needed = subprocess.check_output(["readelf", "-d", project.build / "bin/app"], text=True)
    assert f"[{soname}]" in needed
    assert project.output_of("app") == "3"


def test_a_soversion_is_no_path(project):
    project.write("top.c", "int top(void) { return 3; }")
    project.recipe('library top { sources = ["top.c"], linkage = "shared", soversion = "1/x" }')
    assert 'soversion looks like "1.2"' in project.run("build", status=2).stderr


def test_equal_commands_compile_once(project):
    project.write("main.c", PRINT)
    project.write("top.c", "int top(void) { return N; }")
    project.recipe("""
        for n in [1, 2, 3], copy in ["a", "b"] {
          executable "{copy}{n}" {
            sources = ["main.c", "top.c"]
            source "top.c" { defines = ["N={n}"] }
          }
        }
    """)
    assert len(compiles(project.run("build"))) == 1 + 3
    assert [project.output_of(name) for name in ["a1", "b1", "b3"]] == ["1", "1", "3"]


def test_sources_of_one_name_in_different_folders_stay_apart(project):
    project.write("main.c", PRINT)
    project.write("x/f.c", "int low(void);\nint top(void) { return low(); }")
    project.write("../outside/f.c", "int low(void) { return 5; }")
    project.recipe("""
        library both { sources = ["x/f.c", "../outside/f.c"] }
        executable app { sources = ["main.c"], uses = [both] }
    """)
    project.run("build")
    assert project.output_of("app") == "5"


def test_the_newest_standard_wins_and_is_passed_even_if_it_is_the_default(project):
    project.write("main.cpp", MAIN)
    project.recipe("""
        library modern { public { cxx_std = 17 } }
        executable a { sources = ["main.cpp"], cxx_std = 98, uses = [modern] }
        executable b { sources = ["main.cpp"], cxx_std = 14, extensions = true }
    """)
    assert "-std=c++17" in project.run("build", "a", "-v").stdout
    assert "-std=gnu++14" in project.run("build", "b", "-v").stdout


def test_a_librarys_sanitizer_reaches_the_link(project):
    project.write("main.c", PRINT)
    project.write("top.c", "int v[2] = {1, 2};\nint top(void) { volatile int i = 1; return v[i]; }")
    project.recipe("""
        library top { sources = ["top.c"], profile = asan }
        executable app { sources = ["main.c"], uses = [top] }
    """)
    project.run("build")
    assert project.output_of("app") == "2"


@pytest.mark.slow
def test_very_long_commands_go_through_files(project):
    folder = "d" * 200
    for n in range(160):
        project.write(f"{folder}/f{n}.c", f"int f{n};")
    project.write("main.c", MAIN)
    project.recipe(f"""
        library many {{ sources = glob("{folder}/*.c") }}
        executable app {{
          sources = ["main.c"] + glob("{folder}/*.c")
          source "main.c" {{ defines = ["MACRO_{{n}}_{folder}" for n in range(200)] }}
        }}
    """)
    project.run("build", "-D", "ccache=off")
    text = (project.build / "build.ninja").read_text()
    assert text.count("@$out.rsp") == 2 and text.count("sh $out.sh") == 1
    assert project.output_of("app") == ""


def test_two_targets_may_not_make_one_file(project):
    project.write("main.c", MAIN)
    project.recipe("""
        executable a { sources = ["main.c"] }
        executable b { sources = ["main.c"], output_name = "a" }
    """)
    message = "build.recipe:3:52: error: `b` and `a` would both make bin/a\n"
    assert project.run("build", status=2).stderr.startswith(message)


def test_googletest_and_its_samples_build_and_pass(project):
    needs("GoogleTest")
    project.recipe("""
        let upstream = path("/usr/src/googletest/googletest")
        package threads
        library framework {
          sources = ["{upstream}/src/gtest-all.cc", "{upstream}/src/gtest_main.cc"]
          includes = [upstream]
          public { includes = ["{upstream}/include"], uses = [threads] }
        }
        library subjects { sources = glob("{upstream}/samples/sample?.cc") }
        for sample in glob("{upstream}/samples/sample[12]_unittest.cc") {
          executable "{sample.stem}" {
            sources = [sample], uses = [subjects, framework]
            test "{self.name}" { framework = "gtest" }
          }
        }
    """)
    results = project.results("--profile", "debug")
    assert [test["status"] for test in results.values()] == ["passed"] * 2
