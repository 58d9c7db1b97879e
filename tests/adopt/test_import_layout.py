"""The files that `recipe import` writes: one for each folder, and none over a user's own."""

import textwrap

import pytest

from support import MAIN
from support.cmake import CMakeProject


@pytest.fixture
def nested(tmp_path):
    project = CMakeProject(tmp_path / "a project")
    for name in [*(f"core/part{n}.c" for n in range(10)), "include/core.h", "data/in.txt"]:
        project.write(name, "")
    for name in ("checks/add.c", "checks/cut.c", "checks/dot.c", "vendor/tool.c", "core/old.c"):
        project.write(name, MAIN)
    project.write("vendor/.git", "gitdir: elsewhere")
    project.write("vendor/CMakeLists.txt", "add_executable(tool tool.c)")
    project.write("core/config.h.in", "#define NAME @PROJECT_NAME@")
    project.write("core/part0.c", "#include <config.h>")
    project.write("core/CMakeLists.txt", """
        configure_file(config.h.in config.h)
        file(GLOB parts part*.c)
        add_library(core ${parts})
        target_include_directories(core PUBLIC ../include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
        set_source_files_properties(part1.c PROPERTIES COMPILE_DEFINITIONS ODD)
    """)  # fmt: skip
    project.write("checks/CMakeLists.txt", """
        foreach(name add cut dot)
          add_executable(check_${name} ${name}.c)
          target_link_libraries(check_${name} core)
          target_compile_definitions(check_${name} PRIVATE DATA=${CMAKE_SOURCE_DIR}/data)
          add_test(NAME check_${name} COMMAND check_${name} ${CMAKE_SOURCE_DIR}/data/in.txt)
        endforeach()
        add_test(NAME tool_runs COMMAND tool --quick)
    """)  # fmt: skip
    folders = "".join(f"add_subdirectory({name})\n" for name in ("core", "vendor", "checks"))
    return project.configure("add_compile_options(-Wall)\n" + folders)


def files_of(project):
    found = project.root.rglob("build.recipe")
    return {str(file.parent.relative_to(project.root)): file.read_text() for file in found}


def test_each_folder_gets_a_file_that_says_only_its_own(nested):
    nested.imported()
    files = files_of(nested)
    assert files.keys() == {".", "core", "checks"}  # A submodule's would be lost.
    assert files["."].endswith(textwrap.dedent("""
        defaults target { flags = ["-Wall"] }

        include("core")

        executable tool { sources = ["vendor/tool.c"] }

        include("checks")
    """))  # fmt: skip
    assert files["core"] == textwrap.dedent("""\
        # Imported from CMake.
        configure config_h { input = "config.h.in", values = { PROJECT_NAME = "demo" } }

        library core {
          sources = [f for f in glob("*.c") if f.name not in ["old.c"]]
          uses = [config_h]
          public { includes = ["../include"] }
          source "part1.c" { defines = ["ODD"] }
        }
    """)
    assert files["checks"] == textwrap.dedent("""\
        # Imported from CMake.
        defaults target {
          defines = ["DATA={root}/data"]
          uses = [core]
        }

        for name in ["add", "cut", "dot"] {
          executable "check_{name}" {
            sources = ["{name}.c"]
            test "{self.name}" { args = [path("../data/in.txt")] }
          }
        }

        test tool_runs { run = [tool, "--quick"] }
    """)
    nested.run("import", "--check", "cmake-build")


def test_a_named_output_is_one_file(nested):
    printed = nested.run("import", "cmake-build", "-o", "-").stdout
    nested.run("import", "cmake-build", "-o", "build.recipe")
    assert files_of(nested) == {".": printed}
    assert 'source "core/part1.c"' in printed


def test_no_file_of_the_users_is_replaced(nested):
    nested.write("checks/build.recipe", "mine")
    assert "left checks/build.recipe alone" in nested.run("import", "cmake-build").stdout
    first = files_of(nested)
    assert first["checks"] == "mine"
    assert 'sources = ["checks/{name}.c"]' in first["."]

    nested.write("core/build.recipe", first["core"] + "# An edit.\n")
    (nested.root / "build.recipe").unlink()
    assert "left core/build.recipe alone" in nested.run("import", "cmake-build").stdout
    assert files_of(nested)["core"].endswith("# An edit.\n")
    assert "include(" not in files_of(nested)["."]

    nested.run("import", "cmake-build", "--force")
    assert files_of(nested) == first
