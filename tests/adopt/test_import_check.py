"""`recipe import --check`: no alarm for a recipe that builds the same, and one for each change."""

import os

import pytest

from support import MAIN, tool
from support.cmake import OLD_CMAKE, CMakeProject

FILES = {
    "main.c": MAIN,
    "part.c": "int part;",
    "spare.c": "int spare;",
    "core.c": '#include "core.h"\n#include <config.h>\n#include <table.h>\n#include <written.h>',
    "app.c": '#include <core.h>\nchar *words[] = {"in.dat", "help", "clean"};\n' + MAIN,
    "include/core.h": "",
    "other/core.h": "#error",
    "unused/unused.h": "",
    "config.h.in": '#define WIDTH @WIDTH@\n#define DATA "@CMAKE_SOURCE_DIR@/data"\n',
    "table.txt": "LOW",
    "data/in.dat": "1",
    "run.sh": "",
    "api.map": "{ global: *; };",
    "doc/a.md": "",
    "doc/b.txt": "",
}
CMAKE = r"""
    find_package(MPI REQUIRED)
    set(WIDTH 4)
    configure_file(config.h.in config.h)
    file(WRITE ${CMAKE_BINARY_DIR}/written.h "/* A note. */\nint written;\n")
    file(COPY data/in.dat DESTINATION .)
    add_custom_command(OUTPUT table.h
      COMMAND sed s/LOW/HIGH/ ${CMAKE_SOURCE_DIR}/table.txt > table.h)
    add_library(part OBJECT part.c)
    add_library(core SHARED core.c table.h $<TARGET_OBJECTS:part>)
    set_target_properties(core PROPERTIES VERSION 2.1 SOVERSION 2 C_STANDARD 11)
    target_include_directories(core PUBLIC include PRIVATE unused ${CMAKE_BINARY_DIR})
    target_compile_definitions(core PRIVATE LEVEL=3 [[SAY="a $b"]])
    target_compile_options(core PRIVATE -Wall -fwrapv)
    target_link_options(core PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/api.map)
    add_library(plugins STATIC spare.c)
    add_library(helper STATIC spare.c part.c)
    add_executable(app app.c)
    target_link_libraries(app core helper m MPI::MPI_C
      -Wl,--whole-archive plugins -Wl,--no-whole-archive)
    add_executable(tool EXCLUDE_FROM_ALL main.c)
    add_custom_command(TARGET tool POST_BUILD COMMAND strip $<TARGET_FILE:tool>)

    add_test(NAME ring COMMAND mpiexec -n 4 $<TARGET_FILE:app> --in=${CMAKE_SOURCE_DIR}/table.txt)
    set_tests_properties(ring PROPERTIES ENVIRONMENT "MODE=fast;OMP_NUM_THREADS=2" TIMEOUT 30
      PASS_REGULAR_EXPRESSION "ok;fine" FAIL_REGULAR_EXPRESSION nan LABELS io RESOURCE_LOCK disk)
    add_test(NAME first COMMAND sh run.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
    add_test(NAME fails COMMAND app ${CMAKE_BINARY_DIR}/out.log)
    set_tests_properties(fails PROPERTIES WILL_FAIL ON DEPENDS first RUN_SERIAL ON)
    add_test(NAME off COMMAND app)
    set_tests_properties(off PROPERTIES DISABLED ON)

    install(TARGETS core app)
    install(DIRECTORY doc/ DESTINATION share/doc FILES_MATCHING PATTERN *.md)
    install(FILES ${CMAKE_BINARY_DIR}/config.h include/core.h DESTINATION include)
    install(FILES main.c DESTINATION extra COMPONENT extra EXCLUDE_FROM_ALL)
"""
# As its maintainer might write it: other names, another order, and no object library.
RECIPE = r"""
    package mpi
    program sh
    program sed
    program echo
    program strip
    configure config { input = "config.h.in", values = { WIDTH = 4, CMAKE_SOURCE_DIR = "{here}" } }
    command written { run = [echo, "int written;"], outputs = ["written.h"], capture = true }
    command table {
      run = [sed, "s/LOW/HIGH/", path("table.txt")]
      outputs = ["table.h"]
      capture = true
    }
    library parts { sources = ["part.c"], linkage = "object" }
    library heart {
      output_name = "core"
      linkage = "shared"
      version = "2.1"
      sources = ["core.c"]
      uses = [parts, config, written, table]
      includes = ["unused"]
      defines = ['SAY="a $b"', "LEVEL=3"]
      flags = ["-fwrapv", "-Wall"]
      c_std = 11
      extensions = true
      link_flags = ["-Wl,--version-script={path('api.map')}"]
      public { includes = ["include"] }
    }
    library plugins { sources = ["spare.c"], whole_archive = true }
    library helper { sources = ["part.c", "spare.c"] }
    executable app { sources = ["app.c"], uses = [mpi, plugins, helper, heart], libs = ["m"] }
    executable tool { sources = ["main.c"], by_default = false }
    command stripped { run = [strip, tool] }

    defaults test { data = ["data/in.dat"] }
    test ring {
      run = [app, "--in={path('table.txt')}"]
      procs = 4
      threads = 2
      env = { MODE = "fast" }
      timeout = 30
      pass_regex = "fine|ok"
      fail_regex = "nan"
      labels = ["io", "mine"]
      locks = ["disk"]
    }
    test first { run = [sh, "run.sh"], cwd = ".", data = [] }
    test fails { run = [app, "out.log"], exit_code = 1, after = ["first"], exclusive = true }
    test off { run = [app], skip = "broken" }

    install programs { files = [app], to = "bin" }
    install headers { files = [config, "include/core.h"], to = "include" }
    install manual { files = ["doc/a.md"], to = "share/doc" }
"""
# Each edit of the recipe, and the lines that it must cause.
EDITS = {
    "target": [
        ("by_default = false", 'output_name = "t"', "tool: only the recipe builds it by default",
         "tool: its file is tool with CMake, and t in the recipe"),
        ('"part.c", "spare.c"]', '"part.c", "spare.c"], linkage = "shared"',
         "helper: its kind is static library with CMake, and shared library in the recipe"),
        ("test off", 'executable more { sources = ["app.c", "part.c"] }\ntest off',
         "more: only the recipe has this executable"),
    ],
    "compile": [
        ("LEVEL=3", "LEVEL=4", "core (core.c): CMake has -DLEVEL=3, and the recipe -DLEVEL=4"),
        ("""'SAY="a $b"'""", '"MORE"', 'core (core.c): only CMake has -DSAY="a $b"',
         "core (core.c): only the recipe has -DMORE"),
        ('"-Wall"', '"-fno-wrapv", "-O1"', "core (core.c): only CMake has -Wall",
         "core (core.c): CMake has -fwrapv, and the recipe -fno-wrapv",
         "core (core.c): CMake has -O3, and the recipe -O1"),
        ("extensions = true", "",
         "core (core.c): the standard is gnu11 with CMake, and c11 in the recipe"),
        ('["unused"]', '["other"]', "core (core.c): only CMake has the include folder unused",
         "core (core.c): core.h is include/core.h with CMake, and other/core.h in the recipe"),
        ("config, written,", "config,",
         "core (core.c): the recipe doesn't find written.h (CMake has written.h)"),
        ('"part.c", "spare.c"]', '"main.c", "spare.c"]', "helper: only CMake has part.c",
         "helper: only the recipe has main.c"),
        (", whole_archive = true", "", "app: only CMake has spare.c"),
        ('sources = ["main.c"]', 'sources = ["main.c"], language = "cxx"',
         "tool: the language is c with CMake, and cxx in the recipe"),
    ],
    "link": [
        ('helper, heart], libs = ["m"]', 'heart], libs = ["z"], link_flags = ["-Wl,--wrap=free"]',
         "app: only CMake links helper", "app: only CMake links the library m",
         "app: only the recipe links the library z", "app: only the recipe has --wrap free"),
        ("link_flags = [\"-Wl,--version-script={path('api.map')}\"]", "",
         "core: only CMake has --version-script api.map"),
        ('sources = ["main.c"]', 'sources = ["main.c"], uses = [helper]',
         "tool: only the recipe links helper"),
    ],
    "generated": [
        ("WIDTH = 4", "WIDTH = 8",
         "config.h: a line is `#define WIDTH 4` with CMake, and `#define WIDTH 8` in the recipe"),
        ("int written;", "long written;",
         "written.h: a line is `int written;` with CMake, and `long written;` in the recipe"),
        ("s/LOW/HIGH/", "s/LOW/MID/", "table.h: its command is `sed s/LOW/HIGH/ table.txt` with "
         "CMake, and `sed s/LOW/MID/ table.txt` in the recipe"),
        ("command stripped { run = [strip, tool] }", "",
         "tool: only CMake's build runs `strip tool`"),
    ],
    "test": [
        ("--in={path('table.txt')}", "--in=table.txt",
         "ring: `--in=table.txt` doesn't lead to the same file in the recipe"),
        ("procs = 4", "procs = 2",
         "ring: the number of ranks is 4 with CMake, and 2 in the recipe"),
        ("threads = 2", "allow_failure = true", "ring: only the recipe allows it to fail",
         "ring: OMP_NUM_THREADS is `2` with CMake, and inherited in the recipe"),
        ('"fast"', '"slow"', "ring: MODE is `fast` with CMake, and `slow` in the recipe"),
        ("timeout = 30", "", "ring: the timeout is 30 s with CMake, and unset in the recipe"),
        ('"fine|ok"', '"ok"',
         "ring: what it must print is `ok` or `fine` with CMake, and `ok` in the recipe"),
        ('fail_regex = "nan"', "",
         "ring: what it must not print is `nan` with CMake, and nothing in the recipe"),
        ('"io", ', "", "ring: only CMake has the label io"),
        ('locks = ["disk"]', "data = []", "ring: only CMake has the lock disk",
         "ring: only CMake has in.dat in its folder"),
        (', cwd = "."', "", "first: its folder is . with CMake, and a fresh one in the recipe",
         "first: `run.sh` doesn't lead to the same file in the recipe"),
        (', exit_code = 1, after = ["first"], exclusive = true', "",
         "fails: the exit code of a pass is any but 0 with CMake, and 0 in the recipe",
         "fails: only CMake runs it after first", "fails: only CMake runs it alone"),
        ("test off", "test other", "off: only CMake has it", "other: only the recipe has it"),
    ],
    "install": [
        ('to = "share/doc"', 'to = "doc"', "share/doc/a.md: only CMake installs it",
         "doc/a.md: only the recipe installs it"),
        ('"include/core.h"]', '"other/core.h"]',
         "include/core.h: it is include/core.h with CMake, and other/core.h in the recipe"),
    ],
}  # fmt: skip


def configured(folder, cmake, generator):
    project = CMakeProject(folder / "a project", cmake)
    for name, text in FILES.items():
        project.write(name, text)
    return project.configure(CMAKE, "-DCMAKE_BUILD_TYPE=Release", generator=generator)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return configured(tmp_path_factory.mktemp("check"), tool("cmake"), "Ninja")


def check(project, *arguments, status):
    said = project.run("import", "--check", project.cmake_build, *arguments, status=status).stdout
    return [" ".join(line.split(maxsplit=1)) for line in said.splitlines()]


def stamps(project):
    return {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}


def test_an_equal_recipe_passes_and_nothing_is_written(demo):
    demo.recipe(RECIPE)
    before = stamps(demo)
    assert check(demo, status=0) == [
        "no difference between build.recipe and cmake-build (5 targets, 4 tests, 7 installed files)"
    ]
    assert stamps(demo) == before


@pytest.mark.parametrize("topic", EDITS)
def test_each_kind_of_difference_is_found(demo, topic):
    text = RECIPE
    for old, new, *_ in EDITS[topic]:
        assert text.count(old) == 1
        text = text.replace(old, new)
    demo.recipe(text)
    found = {line for line in check(demo, status=1) if line.startswith(f"{topic} ")}
    assert found == {f"{topic} {line}" for edit in EDITS[topic] for line in edit[2:]}


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja Multi-Config"])
def test_other_generators_and_a_change_to_cmakes_side(tmp_path, generator):
    project = configured(tmp_path, OLD_CMAKE, generator)
    project.recipe(RECIPE)
    before = stamps(project)
    assert len(check(project, status=0)) == 1
    assert stamps(project) == before
    lists = project.root / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("HIGH", "TOP") + "add_executable(new main.c)")
    later = max(before.values()) + 1
    os.utime(lists, ns=(later, later))
    assert [line.split(":")[0] for line in check(project, status=1)[:-1]] == [
        "target new",
        "generated table.h",
    ]


def test_options_a_profile_and_a_recipe_elsewhere(tmp_path):
    project = CMakeProject(tmp_path)
    project.write("main.c", MAIN)
    project.configure("add_executable(app main.c)\ntarget_compile_definitions(app PRIVATE FAST)")
    assert "no build.recipe" in project.run("import", "--check", "cmake-build", status=2).stderr
    project.write("port/build.recipe", """
        project demo
        option fast { default = false }
        executable app { sources = ["../main.c"], defines = fast ? ["FAST"] : [] }
    """)  # fmt: skip
    assert check(project, "-C", "port", "--profile", "release", status=1)[:-1] == [
        "compile app: only CMake has -DFAST",
        "compile app: only the recipe has -DNDEBUG",
        "compile app: CMake has -O0, and the recipe -O3",
    ]
    check(project, "-C", "port", "-D", "fast=on", status=0)
    assert "go with --check" in project.run("import", "cmake-build", "-D", "a=b", status=2).stderr
    refused = project.run("import", "--check", "cmake-build", "--force", status=2)
    assert "writes nothing" in refused.stderr


def test_what_the_importer_wraps_or_packages_is_seen_through(tmp_path):
    project = CMakeProject(tmp_path)
    project.write("main.c", MAIN)
    project.write("upstream/tiny.c", "int tiny;")
    project.write("upstream/CMakeLists.txt", "project(tiny C)\nadd_library(tiny tiny.c)")
    recipe = project.configure("""
        include(FetchContent)
        FetchContent_Declare(tiny URL ${CMAKE_SOURCE_DIR}/upstream)
        FetchContent_MakeAvailable(tiny)
        add_executable(app main.c)
        target_link_libraries(app tiny)
        add_test(NAME fails COMMAND app)
        set_tests_properties(fails PROPERTIES WILL_FAIL ON SKIP_RETURN_CODE 4)
    """).imported()
    assert "[ $code = 4 ] && exit 77" in recipe
    assert check(project, status=0)[:-1] == [
        "not compared: what the recipe builds as a package (tiny)"
    ]
    text = (project.root / "build.recipe").read_text()
    project.write("build.recipe", text.replace("= 4 ]", "= 5 ]").replace("-gt 0", "-ge 0"))
    assert check(project, status=1)[:-2] == [
        "test fails: the exit code of a pass is any but 0 with CMake, and 0 in the recipe",
        "test fails: the exit code of a skip is 4 with CMake, and 77 in the recipe",
    ]


def test_a_recipe_that_leans_on_what_cmake_wrote(tmp_path):
    project = CMakeProject(tmp_path)
    project.write("main.c", "#include <made.h>\n" + MAIN)
    project.configure("""
        file(WRITE ${CMAKE_SOURCE_DIR}/part.c "int part;")
        file(WRITE ${CMAKE_BINARY_DIR}/made.h "")
        add_executable(app main.c part.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
        install(CODE "execute_process(COMMAND true)")
    """)
    project.recipe('executable app { sources = ["main.c", "part.c"], includes = ["cmake-build"] }')
    assert check(project, status=1)[:-1] == [
        "generated part.c, made.h: the recipe takes CMake's, which a fresh checkout lacks",
        "not compared: the code that CMake runs to install (.)",
    ]


def test_each_of_many_steps_after_a_link_is_found(tmp_path):
    project = CMakeProject(tmp_path)
    project.write("main.c", MAIN)
    project.configure("""
        add_executable(app main.c)
        foreach(n RANGE 1 40)
          add_custom_command(TARGET app POST_BUILD BYPRODUCTS ${n}.txt
            COMMAND app --part=x${n} > ${n}.txt)
        endforeach()
    """).imported()
    check(project, status=0)
    text = (project.root / "build.recipe").read_text()
    project.write("build.recipe", text.replace("--part", "--other"))
    assert "generated 1.txt: its command is" in check(project, status=1)[0]
