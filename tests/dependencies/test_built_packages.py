"""Packages that are built with the project, by recipe or by CMake."""

import os
import shutil
import subprocess

import pytest

from support import MAIN, Project, mpi_environment, needs, tool
from support.cmake import OLD_CMAKE, CMakeProject

TOOLS = ["recipe", "cmake"]
USER = """
    #include <stdio.h>
    #include "dep.h"
    int main(void) { printf("%d %d %d\\n", one(), two(), LEVEL); }
"""
AS_RECIPE = """
    project dep { version = "1.4" }
    option level { default = 1 }
    option linkage { default = "static" }
    package absent
    configure config { input = "config.h.in", values = { LEVEL = level } }
    library inner { sources = ["two.c"], linkage = linkage }
    library dep {
      sources = ["one.c"]
      linkage = linkage
      version = "1.4"
      public { includes = ["include"], defines = ["USES_DEP"], uses = [config, inner] }
    }
    executable check { sources = ["missing.c"], uses = [absent] }
    test own { run = [check] }
"""
AS_CMAKE = """
    cmake_minimum_required(VERSION 3.16)
    project(dep VERSION 1.4 LANGUAGES C)
    set(level 1 CACHE STRING "")
    set(LEVEL ${level})
    if(linkage STREQUAL shared)
      set(BUILD_SHARED_LIBS ON)
    endif()
    add_compile_definitions(ONLY_INSIDE)
    configure_file(config.h.in config.h)
    add_library(inner two.c)
    add_library(dep one.c)
    set_target_properties(dep PROPERTIES VERSION 1.4 SOVERSION 1)
    target_include_directories(dep PUBLIC include ${PROJECT_BINARY_DIR})
    target_compile_definitions(dep PUBLIC USES_DEP)
    target_link_libraries(dep PUBLIC inner)
    add_executable(check broken.c)
"""


def write_dependency(project, built_by, folder="dep"):
    name, text = (
        ("build.recipe", AS_RECIPE) if built_by == "recipe" else ("CMakeLists.txt", AS_CMAKE)
    )
    project.env["CMAKE"] = tool("cmake")
    project.write(f"{folder}/{name}", text)
    project.write(f"{folder}/config.h.in", "#define LEVEL @LEVEL@\n")
    project.write(f"{folder}/include/dep.h", '#include "config.h"\nint one(void), two(void);\n')
    project.write(f"{folder}/value.h", "#define VALUE 1\n")
    project.write(f"{folder}/one.c", '#include "value.h"\nint one(void) { return VALUE; }\n')
    project.write(
        f"{folder}/two.c", "#ifndef TWO\n#define TWO 2\n#endif\nint two(void) { return TWO; }\n"
    )
    project.write(f"{folder}/broken.c", "not C")
    return project.root / folder / name


def use_dependency(project, attributes="", more=""):
    project.write("main.c", "#if defined ONLY_INSIDE || !defined USES_DEP\n#error\n#endif\n" + USER)
    project.recipe(f"""
        package dep {{ folder = "dep"{attributes} }}
        executable app {{ sources = ["main.c"], uses = [dep], install = true }}
        test app {{ run = [app] }}
        {more}
    """)


def edit_unseen(path, old, new):
    """With the date that it had, as an unpacked archive or `cp -p` may leave it."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("built_by", TOOLS)
def test_an_edit_rebuilds_just_what_it_reaches(project, built_by):
    description = write_dependency(project, built_by)
    use_dependency(project)
    assert list(project.results()) == ["app"]
    assert project.output_of("app") == "1 2 1\n"
    idle = project.run("build")
    assert "[1/" not in idle.stdout and not idle.stderr

    edit_unseen(project.root / "dep/value.h", "1", "7")
    said = project.run("build").stdout
    assert project.output_of("app") == "7 2 1\n"
    assert "one.c" in said and "two.c" not in said and "main.c" not in said

    edit_unseen(
        description, *(("= 1 }", "= 5 }") if built_by == "recipe" else ("1 CACHE", "5 CACHE"))
    )
    said = project.run("build").stdout
    assert project.output_of("app") == "7 2 5\n" and "two.c" not in said

    project.write("dep/two.c", "int two(void) { return 3; }\n")
    project.launch("ninja", "-C", "build")
    assert project.output_of("app") == "7 3 5\n"
    project.write("dep/new.c", "")
    for file in ("dep/two.c", "dep/new.c"):
        assert list(project.results("--list", "--affected-by", file)) == ["app"]

    project.write("dep/two.c", "not C")
    project.run("test", status=1)
    project.write("dep/two.c", "int two(void) { return 4; }\n")
    project.run("clean")
    project.launch("ninja", "-C", "build")
    assert project.output_of("app") == "7 4 5\n"


@pytest.mark.parametrize("built_by", TOOLS)
def test_each_preset_passes_down_its_profile_and_options(project, built_by):
    write_dependency(project, built_by)
    more = """
        preset plain
        preset own { profile = mine, options = { level = 3 } }
    """
    use_dependency(project, ", options = { level = level }", more)
    text = (project.root / "build.recipe").read_text()
    settings = 'option level { default = 2 }\nprofile mine { defines = ["TWO=9"] }\n'
    project.write("build.recipe", text.replace("package dep", settings + "package dep"))
    project.run("build", "--preset", "all")
    assert project.launch("build/presets/plain/bin/app") == "1 2 2\n"
    assert project.launch("build/presets/own/bin/app") == "1 9 3\n"


@pytest.mark.parametrize(
    ("built_by", "linkage"), [("recipe", "shared"), ("cmake", "shared"), ("cmake", "static")]
)
def test_an_install_outlives_the_sources(project, tmp_path, built_by, linkage):
    needs("CMake and pkg-config")
    write_dependency(project, built_by)
    project.write("wrap.c", '#include "dep.h"\nint wrap(void) { return one(); }\n')
    more = """
        library wrap { sources = ["wrap.c"], public { uses = [dep] } }
        export Wrap { targets = [wrap] }
    """
    use_dependency(project, f', options = {{ linkage = "{linkage}" }}', more)
    prefix = tmp_path / "prefix"
    project.run("install", "--prefix", prefix)
    assert project.output_of("app") == "1 2 1\n"
    shutil.rmtree(project.root)
    assert subprocess.check_output([prefix / "bin/app"], text=True) == "1 2 1\n"

    user = CMakeProject(tmp_path / "user")
    user.write("main.c", USER)
    text = """
        find_package(Wrap REQUIRED)
        add_executable(app main.c)
        target_link_libraries(app Wrap::wrap)
    """
    user.configure(text, f"-DCMAKE_PREFIX_PATH={prefix}").call("--build", user.cmake_build)
    assert user.launch("cmake-build/app") == "1 2 1\n"
    flags = user.launch(
        "pkg-config", "--cflags", "--libs", prefix / "lib/pkgconfig/wrap.pc"
    ).split()
    user.launch("cc", "main.c", *flags, f"-Wl,-rpath,{prefix}/lib")
    assert user.launch("./a.out") == "1 2 1\n"
    user.recipe('package wrap\nexecutable app { sources = ["main.c"], uses = [wrap] }')
    user.run("build", "-D", f"wrap={prefix}")
    assert user.output_of("app") == "1 2 1\n"


@pytest.mark.parametrize("built_by", TOOLS)
def test_a_package_of_a_package_is_the_projects_own(project, built_by):
    write_dependency(project, "recipe")
    project.write("mid/mid.c", '#include "dep.h"\nint mid(void) { return LEVEL + one(); }\n')
    if built_by == "recipe":
        project.write(
            "mid/build.recipe",
            """
            project mid
            package dep { folder = "nowhere" }
            library mid { sources = ["mid.c"], uses = [dep] }
        """,
        )
    else:
        needs("Debian's CMake")
        project.env["CMAKE"] = OLD_CMAKE
        project.write(
            "mid/CMakeLists.txt",
            """
            cmake_minimum_required(VERSION 3.16)
            project(mid C)
            find_package(Dep REQUIRED)
            add_library(other_name mid.c)
            target_link_libraries(other_name PRIVATE Dep::dep)
            install(TARGETS other_name EXPORT all)
            install(EXPORT all DESTINATION lib)
        """,
        )
    project.write(
        "main.c", '#include <stdio.h>\nint mid(void);\nint main(void) { printf("%d", mid()); }\n'
    )
    project.recipe("""
        package mid { folder = "mid" }
        package dep { folder = "dep", options = { level = 40 } }
        executable app { sources = ["main.c"], uses = [mid] }
    """)
    project.run("build")
    assert project.output_of("app") == "41"
    edit_unseen(project.root / "dep/config.h.in", "@LEVEL@", "50")
    project.run("build")
    assert project.output_of("app") == "51"
    assert not project.run("generate").stderr


@pytest.mark.parametrize("built_by", TOOLS)
def test_mpi_and_fortran_modules_are_passed_on(project, built_by):
    project.env = mpi_environment("mpich") | {"CMAKE": tool("cmake")}
    module = """
        module ranks
          use mpi
          integer, parameter :: factor = 1
        contains
          integer function counted()
            call MPI_Init(ierror)
            call MPI_Comm_size(MPI_COMM_WORLD, counted, ierror)
            call MPI_Finalize(ierror)
          end function
        end module
    """
    source = project.write("dep/ranks.f90", module)
    if built_by == "recipe":
        text = 'project dep\npackage mpi\nlibrary dep { sources = ["ranks.f90"], uses = [mpi] }'
        project.write("dep/build.recipe", text)
    else:
        project.write(
            "dep/CMakeLists.txt",
            """
            cmake_minimum_required(VERSION 3.16)
            project(dep Fortran)
            find_package(MPI REQUIRED COMPONENTS Fortran)
            add_library(dep ranks.f90)
            target_include_directories(dep PUBLIC ${PROJECT_BINARY_DIR})
            target_link_libraries(dep PRIVATE MPI::MPI_Fortran)
        """,
        )
    project.write("main.f90", "use ranks\nif (counted() * factor /= 2) error stop\nend\n")
    project.recipe("""
        package mpi
        package dep { folder = "dep" }
        executable app { sources = ["main.f90"], uses = [dep] }
        test app { run = [app], procs = 2 }
    """)
    project.run("test")
    edit_unseen(source, "factor = 1", "factor = 3")
    assert project.results(status=1)["app"]["status"] == "failed"


def test_a_new_source_that_a_pattern_finds_is_built(project):
    project.env["CMAKE"] = tool("cmake")
    project.write(
        "dep/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.16)
        project(dep C)
        file(GLOB sources src/*.c)
        add_library(dep ${sources})
    """,
    )
    project.write("dep/src/a.c", "int a;\n")
    project.write("main.c", "int b(void);\nint main(void) { return b(); }\n")
    project.recipe(
        'package dep { folder = "dep" }\nexecutable app { sources = ["main.c"], uses = [dep] }'
    )
    project.run("build", status=1)
    project.write("dep/src/b.c", "int b(void) { return 0; }\n")
    project.run("build")


def test_only_what_is_needed_is_built_and_inner_packages_too(project):
    write_dependency(project, "recipe", "mid/dep")
    project.write(
        "mid/build.recipe",
        """
        project mid
        package dep { folder = "dep" }
        library api { public { uses = [dep] } }
        export Mid { targets = [api] }
    """,
    )
    project.write("main.c", USER)
    project.write("other.c", MAIN)
    project.recipe("""
        package mid { folder = "mid" }
        executable app { sources = ["main.c"], uses = [mid] }
        executable other { sources = ["other.c"] }
    """)
    assert "one.c" not in project.run("build", "other").stdout
    project.run("build")
    edit_unseen(project.root / "mid/dep/value.h", "1", "6")
    project.run("build")
    assert project.output_of("app") == "6 2 1\n"


def test_a_new_output_of_a_program_regenerates_a_package(project):
    text = AS_RECIPE.replace("LEVEL = level", 'LEVEL = output("cat", "level")')
    write_dependency(project, "recipe")
    project.write("dep/build.recipe", text)
    use_dependency(project)
    for level in "45":
        project.write("dep/level", level)
        project.run("build")
        assert project.output_of("app") == f"1 2 {level}\n"


def test_an_optional_package_is_found_only_if_it_can_be_built(project):
    project.write("dep/build.recipe", 'project dep\nlibrary dep { skip = "not here" }')
    project.recipe('package dep { folder = "dep", required = false }\nprint(dep.found)')
    assert project.run("generate").stdout == "false\n"


def test_whole_archives_and_circles_reach_the_outer_link(project):
    project.write("dep/a.c", "int b(void);\nint a(void) { return b(); }\n")
    project.write("dep/b.c", "int c(void);\nint b(void) { return c(); }\n")
    project.write("dep/c.c", "int c(void) { return 0; }\n")
    start = '__attribute__((constructor)) static void start(void) { puts("started"); }\n'
    project.write("dep/start.c", "#include <stdio.h>\n" + start)
    project.write(
        "dep/build.recipe",
        """
        project dep
        library start { sources = ["start.c"], whole_archive = true }
        library dep { sources = ["a.c", "c.c"], uses = ["other", start] }
        library other { sources = ["b.c"], uses = [dep] }
    """,
    )
    project.write("main.c", "int a(void);\nint main(void) { return a(); }\n")
    project.recipe("""
        package dep { folder = "dep" }
        executable app { sources = ["main.c"], uses = [dep] }
    """)
    project.run("build")
    assert project.output_of("app") == "started\n"


def test_fetch_content_gets_the_projects_own_copy(project):
    write_dependency(project, "recipe")
    project.write(
        "mid/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.16)
        project(mid C)
        include(FetchContent)
        FetchContent_Declare(dep URL ${PROJECT_SOURCE_DIR}/absent.tar)
        FetchContent_MakeAvailable(dep)
        add_library(mid INTERFACE)
        target_link_libraries(mid INTERFACE dep)
    """,
    )
    project.write("main.c", USER)
    project.recipe("""
        package dep { folder = "dep" }
        package mid { folder = "mid" }
        executable app { sources = ["main.c"], uses = [mid] }
    """)
    project.run("build")
    assert project.output_of("app") == "1 2 1\n"


@pytest.mark.parametrize("built_by", TOOLS)
def test_the_gpu_architecture_is_passed_down(project, built_by):
    project.write(
        "dep/arch.cu",
        """
        #if defined __CUDA_ARCH__ && __CUDA_ARCH__ != 860
        #error
        #endif
        __global__ void kernel() {}
        extern "C" int start() { kernel<<<1, 1>>>(); return 0; }
    """,
    )
    if built_by == "recipe":
        project.write("dep/build.recipe", 'project dep\nlibrary dep { sources = ["arch.cu"] }')
    else:
        text = "cmake_minimum_required(VERSION 3.20)\nproject(dep CUDA)\nadd_library(dep arch.cu)"
        project.write("dep/CMakeLists.txt", text)
    project.write("main.c", "int start(void);\nint main(void) { return start(); }\n")
    project.recipe("""
        device cuda { arch = ["sm_86"] }
        package dep { folder = "dep" }
        executable app { sources = ["main.c"], uses = [dep] }
    """)
    project.run("build", "app", env={"CMAKE": tool("cmake")})


def test_an_installed_copy_can_be_preferred_or_demanded(project, tmp_path):
    other = Project(tmp_path / "other")
    write_dependency(other, "recipe", ".")
    other.write(
        "build.recipe", AS_RECIPE.split("executable check")[0] + "export dep { targets = [dep] }"
    )
    other.run("install", "--prefix", tmp_path / "prefix", "-D", "level=8")
    write_dependency(project, "recipe")
    use_dependency(project, ", prefer_installed = true")
    assert "set to installed" in project.run("build", "-D", "dep=installed", status=2).stderr
    project.run("build")
    assert project.output_of("app") == "1 2 1\n"
    project.run("build", env={"CMAKE_PREFIX_PATH": str(tmp_path / "prefix")})
    assert project.output_of("app") == "1 2 8\n"
    use_dependency(project)
    project.run("build")
    assert project.output_of("app") == "1 2 1\n"
    project.run("build", "-D", "dep=installed")
    assert project.output_of("app") == "1 2 8\n"


@pytest.mark.parametrize(
    ("attributes", "more", "message"),
    [
        (', components = ["innr"]', "", "did you mean `inner`?"),
        (", options = { levl = 1 }", "", "did you mean `level`?"),
        (', version = ">=2"', "", "its version is 1.4, not >=2"),
        (', features = { options = ["fast"] }', "", "it lacks options: fast"),
        (', url = "a.tar"', "", "`folder` or `url`, not both"),
        (
            "",
            'probe p { code = "", uses = [dep] }\nprint(p.ok)',
            "before the package `dep` is built",
        ),
        ("", "print(dep.version)\npackage absent", "comes too late for the package `dep`"),
        ("", "print(dep.libs)", "has no `libs` yet"),
        ("", 'package x { url = "a.tar" }', "a download needs its `sha256`"),
        ("", 'package x { git = "a", commit = "main" }', "expected 40 or 64 hexadecimal digits"),
        ("", 'package x { folder = "." }\nprint(x.version)', "a package of itself"),
        ("", 'package x { folder = "gone" }\nprint(x.found)', "gone is not a folder"),
    ],
)
def test_mistakes_are_located(project, attributes, more, message):
    write_dependency(project, "recipe")
    use_dependency(project, attributes, more)
    said = project.run("generate", status=2).stderr
    assert message in said and said.startswith("build.recipe:")


def test_a_package_follows_its_own_output_calls_and_a_replaced_profile(project):
    project.write("dep/value", "1")
    project.write("dep/dep.c", "int value(void) { return VALUE; }")
    project.write(
        "dep/build.recipe",
        """
        project dep
        library dep { sources = ["dep.c"], defines = ["VALUE={output('cat', 'value')}"] }
        """,
    )
    project.write("main.c", "int value(void); int main(void) { return value(); }")
    project.recipe("""
        profile tsan
        package dep { folder = "dep" }
        executable app { sources = ["main.c"], uses = [dep] }
    """)
    for value in (1, 2):
        project.write("dep/value", str(value))
        assert "-fsanitize=thread" not in project.run("build", "-v", "--profile", "tsan").stdout
        assert subprocess.run([project.build / "bin/app"]).returncode == value


def test_a_cmake_package_keeps_its_own_policies(project):
    project.write("main.c", MAIN)
    project.write("dep/one.c", "int one(void) { return 1; }")
    project.write("dep/CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.16)
        project(dep C)
        set(kind hidden)
        set(kind cached CACHE STRING "" FORCE)  # Until CMake 3.21, this removed the variable.
        add_library(dep one.c)
        target_compile_definitions(dep PUBLIC KIND=${kind})
    """)  # fmt: skip
    project.recipe("""
        package dep { folder = "dep" }
        executable app { sources = ["main.c"], uses = [dep] }
    """)
    assert "-DKIND=cached" in project.run("explain", "app").stdout
