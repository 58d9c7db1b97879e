"""`recipe import` of the files that CMake makes: a fresh checkout must have all that it needs."""

import hashlib
import shutil
import subprocess
import tarfile

import pytest

from support import MAIN, tool
from support.cmake import CMakeProject


@pytest.fixture
def cmake(tmp_path):
    project = CMakeProject(tmp_path / "a project")
    project.write("main.c", MAIN)
    return project


def test_commands_with_a_shell_or_several_steps(cmake):
    cmake.write("data/limit.txt", "#define LOW 1\n// dropped\n")
    cmake.write("data/table.sh", 'mkdir -p "$1"; cat limit.txt | sed s/LOW/TABLE/ > "$1/table.h"')
    cmake.write("pair.sh.in", "echo 'int pair = @PAIR@;' > pair.c; cat seed > pair.inc.c")
    cmake.write("app.c", """
        #include <stdio.h>
        #include "limit.h"
        #include "deep/table.h"
        #include "mode.h"
        #include "pair.inc.c"
        #include "version.h"
        extern int pair;
        int main(void) { return printf("%d %d %s %d %d", LIMIT, TABLE, MODE, pair, seed) < 0; }
    """)  # fmt: skip
    text = r"""
        set(PAIR 4)
        configure_file(pair.sh.in pair.sh @ONLY)
        file(WRITE ${CMAKE_BINARY_DIR}/seed "int seed = 5;\n")
        add_custom_command(OUTPUT limit.h
          COMMAND sed 's/LOW/LIMIT/' < ${CMAKE_SOURCE_DIR}/data/limit.txt | grep -v // > draft.h
          COMMAND ${CMAKE_COMMAND} -E copy draft.h limit.h)
        add_custom_command(OUTPUT ${CMAKE_BINARY_DIR}/deep/table.h VERBATIM
          COMMAND sh table.sh ${CMAKE_BINARY_DIR}/deep WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/data)
        add_custom_command(OUTPUT mode.h VERBATIM
          COMMAND printf "#define MODE " > mode.h)
        add_custom_command(OUTPUT mode.h APPEND
          COMMAND echo "\"$<IF:$<CONFIG:Debug>,slow,fast>\"" >> mode.h)
        add_custom_command(OUTPUT pair.c pair.inc.c COMMAND sh pair.sh)
        add_custom_target(version COMMAND sh -c [[echo > "$0"]] ${CMAKE_BINARY_DIR}/version.h
          VERBATIM)
        add_executable(app app.c pair.c limit.h deep/table.h mode.h)
        add_dependencies(app version)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
    """
    assert "cmake" not in cmake.configure(text).imported()
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    assert cmake.output_of("app") == "1 1 fast 4 5"
    cmake.write("data/limit.txt", "#define LOW 2\n")
    cmake.run("build")
    assert cmake.output_of("app") == "2 2 fast 4 5"


def test_files_that_are_written_among_the_sources(cmake):
    cmake.write("width.h.in", "#define WIDTH ${WIDTH}\n@LINES@\n")
    cmake.write("again.c.in", '#include "@CMAKE_SOURCE_DIR@/@FILE@"\n')
    cmake.write("lib/near.h", "#define NEAR 1")
    cmake.write("other/near.h", "#define NEAR 100")
    cmake.write("other/copy.c", '#include "near.h"\nint copy = NEAR;')
    cmake.write("lib/api.h", '#include "width.h"\nextern int part, copy;')
    cmake.write("app.c", """
        #include <stdio.h>
        #include "lib/api.h"
        #include "late.h"
        int main(void) { return printf("%d %d %d %d %d", WIDTH, B, part, copy, LATE) < 0; }
    """)  # fmt: skip
    text = r"""
        set(WIDTH 4)
        set(LINES "#define A 1\n#define B 2")
        configure_file(width.h.in ${CMAKE_SOURCE_DIR}/lib/width.h)
        file(WRITE lib/part.c "#include \"near.h\"\nint part = NEAR + 2;\n")
        file(COPY other/copy.c DESTINATION ${CMAKE_SOURCE_DIR}/lib)
        add_custom_command(OUTPUT late.h COMMAND echo "#define LATE 6" > late.h
          COMMAND cp late.h ${CMAKE_SOURCE_DIR}/. VERBATIM)
        add_custom_target(late DEPENDS late.h)
        set(FILE app.c)
        configure_file(again.c.in again.c)
        add_executable(app ${CMAKE_BINARY_DIR}/again.c lib/part.c lib/copy.c)
        add_dependencies(app late)
    """
    assert 'CMAKE_SOURCE_DIR = "{here}"' in cmake.configure(text).imported()
    shutil.rmtree(cmake.cmake_build)
    for name in ("width.h", "part.c", "copy.c"):
        (cmake.root / "lib" / name).unlink()
    cmake.run("build")
    assert cmake.output_of("app") == "4 2 3 1 6"
    cmake.write("width.h.in", "#define WIDTH (${WIDTH} + 1)\n@LINES@\n")
    cmake.run("build")
    assert cmake.output_of("app") == "5 2 3 1 6"
    assert not (cmake.root / "late.h").exists()


def test_custom_targets_become_tasks_and_steps_of_the_build(cmake):
    cmake.write("reference.txt", "kept")
    text = """
        add_executable(app main.c)
        add_custom_command(TARGET app POST_BUILD COMMAND $<TARGET_FILE:app> > said.txt)
        add_executable(small main.c)
        add_custom_command(TARGET small POST_BUILD COMMAND strip $<TARGET_FILE:small>)
        add_custom_target(greet COMMAND app COMMAND ${CMAKE_COMMAND} -E echo hello there)
        add_custom_target(refresh COMMAND cp said.txt ${CMAKE_SOURCE_DIR}/reference.txt)
        add_custom_target(docs COMMAND no-such-tool)
        add_custom_target(check COMMAND ${CMAKE_CTEST_COMMAND})
        add_custom_target(odd COMMAND echo $<TARGET_PROPERTY:app,SOURCES>)
        install(FILES reference.txt DESTINATION share)
    """
    assert 'files = ["reference.txt"]' in cmake.configure(text).imported()
    for loss in ["small: a command that changes", "check: a command that works", "odd, which has"]:
        assert loss in cmake.report
    cmake.run("build")
    assert (cmake.build / "gen/after_app/files/said.txt").exists()
    assert "hello there" in cmake.run("build", "greet").stdout


def test_links_that_take_a_whole_archive(cmake):
    for name in ("always", "once"):
        code = f'__attribute__((constructor)) static void start(void) {{ printf("{name} "); }}'
        cmake.write(f"{name}.c", f"#include <stdio.h>\n{code}")
    cmake.write("plugin.c", "int answer = 0;")
    cmake.write("loads.c", "#include <dlfcn.h>\nint main(void) { return !dlopen(IT, RTLD_NOW); }")
    text = """
        add_library(always always.c)
        add_library(once once.c)
        add_executable(both main.c)
        target_link_libraries(both "$<LINK_LIBRARY:WHOLE_ARCHIVE,always>")
        target_link_libraries(both -Wl,--whole-archive once -Wl,--no-whole-archive)
        add_executable(neither main.c)
        target_link_libraries(neither once)
        add_library(plugin MODULE plugin.c)
        add_library(noisy SHARED once.c)
        add_library(objects OBJECT plugin.c)
        target_link_libraries(objects noisy)
        target_sources(neither PRIVATE $<TARGET_OBJECTS:objects>)
        target_link_options(neither PRIVATE -Wl,--no-as-needed)
        add_executable(loads loads.c)
        target_compile_definitions(loads PRIVATE IT="$<TARGET_FILE:plugin>")
    """
    recipe = cmake.configure(text).imported()
    assert "Not imported" not in recipe
    assert recipe.count("whole_archive = true") == recipe.count('linkage = "module"') == 1
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    assert sorted(cmake.output_of("both").split()) == ["always", "once"]
    assert cmake.output_of("neither") == cmake.output_of("loads") == ""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_objects_of_a_library_that_is_also_linked(cmake, generator):
    cmake.write("core/core.c", '#include "base.h"\nint answer(void) { return BASE + LEVEL; }')
    cmake.write("core/base.h.in", "#define BASE 40")
    cmake.write(
        "core/CMakeLists.txt",
        """
        configure_file(base.h.in base.h)
        add_library(core STATIC core.c)
        set_target_properties(core PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_include_directories(core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
        target_compile_definitions(core PRIVATE LEVEL=2)
    """,
    )
    main = 'int answer(void);\nint main(void) { printf("%d %d", answer(), LEVEL); }'
    cmake.write("app.c", f"#include <stdio.h>\n{main}")
    text = """
        add_subdirectory(core)
        add_library(shared SHARED $<TARGET_OBJECTS:core>)
        add_executable(linked app.c)
        target_link_libraries(linked shared)
        add_executable(direct $<TARGET_OBJECTS:core> app.c)
        target_compile_definitions(linked PRIVATE LEVEL=7)
        target_compile_definitions(direct PRIVATE LEVEL=8)
    """
    assert "Not imported" not in cmake.configure(text, generator=generator).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    assert [cmake.output_of(name) for name in ("linked", "direct")] == ["42 7", "42 8"]


def test_fetched_dependencies_become_packages(cmake, tmp_path):
    for name in ("packed", "cloned", "bare", "outer"):
        folder = CMakeProject(tmp_path / name)
        folder.write(f"include/{name}.h", f"int {name}(void);")
        folder.write("lib.c", f"int {name}(void) {{ return LOUD; }}")
        folder.write("CMakeLists.txt" if name != "bare" else "unused.txt", f"""
            cmake_minimum_required(VERSION 3.22)
            project({name} C)
            option({name}_LOUD "" OFF)
            add_library({name}_lib lib.c)
            add_library({name}::it ALIAS {name}_lib)
            target_compile_definitions({name}_lib PRIVATE LOUD=$<BOOL:${{{name}_LOUD}}>)
            target_include_directories({name}_lib PUBLIC include)
        """)  # fmt: skip
    with tarfile.open(archive := cmake.root / "packed.tar", "w") as tar:
        tar.add(tmp_path / "packed", "packed")
    shutil.make_archive(tmp_path / "bare", "tar", tmp_path, "bare")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "Start"]):
        subprocess.run([tool("git"), *words], cwd=tmp_path / "cloned", check=True)
    cmake.write("app.c", """
        #include <stdio.h>
        #include <bare.h>
        #include <cloned.h>
        #include <outer.h>
        #include <packed.h>
        int main(void) { return printf("%d %d %d", packed(), cloned(), outer()) < 0; }
    """)  # fmt: skip
    text = f"""
        include(FetchContent)
        FetchContent_Declare(packed URL ${{CMAKE_SOURCE_DIR}}/packed.tar)
        FetchContent_Declare(cloned GIT_REPOSITORY {tmp_path}/cloned GIT_TAG main)
        FetchContent_Declare(bare URL {tmp_path}/bare.tar)
        set(packed_LOUD ON)
        FetchContent_MakeAvailable(packed cloned bare)
        include(ExternalProject)
        set(built ${{CMAKE_BINARY_DIR}}/outer)
        ExternalProject_Add(outer SOURCE_DIR {tmp_path}/outer BINARY_DIR ${{built}}
          CMAKE_ARGS -Douter_LOUD=ON INSTALL_COMMAND "" BUILD_BYPRODUCTS ${{built}}/libouter_lib.a)
        ExternalProject_Add(other URL {tmp_path}/bare CONFIGURE_COMMAND ./configure)
        add_executable(app app.c)
        target_link_libraries(app packed::it cloned_lib ${{built}}/libouter_lib.a)
        target_include_directories(app PRIVATE ${{bare_SOURCE_DIR}}/include)
    """
    recipe = cmake.configure(text).imported()
    assert hashlib.sha256(archive.read_bytes()).hexdigest() in recipe
    assert "getting bare: the recipe uses its sources in CMake's build folder" in cmake.report
    assert "the external project other" in cmake.report
    for name in ("packed", "cloned"):
        shutil.rmtree(cmake.cmake_build / f"_deps/{name}-src")
    cmake.run("build")
    assert cmake.output_of("app") == "1 0 1"


def test_the_compilers_own_dialect_and_mpis_own_libraries(cmake):
    cmake.write("wide.cpp", "int main() { typeof(1) zero = 0; return zero; }")
    cmake.write("ring.f90", "use mpi\ncall mpi_init(i)\ncall mpi_finalize(i)\nend")
    text = """
        find_package(MPI REQUIRED)
        add_executable(wide wide.cpp)
        add_executable(ring ring.f90)
        target_link_libraries(ring MPI::MPI_Fortran)
    """
    lowered = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_Fortran_FLAGS_RELEASE=-O2"]
    recipe = cmake.configure(text, *lowered, languages="CXX Fortran").imported()
    assert 'fortran_flags = ["-O2"]' in recipe
    assert "uses = [mpi]" in recipe
    assert not any(name in recipe for name in ("open-rte", "open-pal", "hwloc"))
    cmake.run("build")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edited_copy_of_a_long_file_follows_its_original(cmake, newline):
    def write_original(first):
        padding = [f'int value_{n} = {n}; /* {{"$HOME"}} \\n */' for n in range(3000)]
        main = 'int main(void) { return printf("%d %s", first, NAME) < 0; }'
        lines = ["#include <stdio.h>", f"int first = {first};", *padding, main]
        (cmake.root / "app.in.c").write_bytes(newline.join(lines).encode())

    write_original(1)
    text = """
        file(READ app.in.c text)
        string(REPLACE NAME [["double"]] text "${text}")
        file(WRITE ${CMAKE_BINARY_DIR}/app.c "${text}")
        add_executable(app ${CMAKE_BINARY_DIR}/app.c)
    """
    imported = cmake.configure(text).imported()
    assert "value_5 " not in imported
    assert "program patch" in imported
    cmake.run("import", "--check", cmake.cmake_build)
    write_original(22)
    cmake.run("build")
    assert cmake.output_of("app") == "22 double"


def test_a_generated_header_that_only_a_macro_names(cmake):
    cmake.write("settings.h.in", "#define LEVEL @LEVEL@")
    cmake.write("src/app.c", """
        #include <stdio.h>
        #include SETTINGS
        int main(void) { return printf("%d", LEVEL) < 0; }
    """)  # fmt: skip
    text = """
        set(LEVEL 3)
        configure_file(settings.h.in made/settings.h)
        add_executable(app src/app.c)
        target_compile_definitions(app PRIVATE SETTINGS="${CMAKE_BINARY_DIR}/made/settings.h")
    """
    cmake.configure(text).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    assert cmake.output_of("app") == "3"


def test_headers_that_follow_the_link_of_a_tool_that_could_include_them(cmake):
    cmake.write("tool.c", '#include <stdio.h>\nint main(void) { puts("#define ONE 1"); }')
    cmake.write("two.txt", "#define TWO 0\n")
    cmake.write("app.c", "#include <one.h>\n#include <two.h>\nint main(void) { return TWO - 2; }")
    text = """
        include_directories(${CMAKE_BINARY_DIR})
        add_executable(tool tool.c)
        add_custom_command(TARGET tool POST_BUILD COMMAND tool > one.h BYPRODUCTS one.h)
        add_custom_command(TARGET tool POST_BUILD BYPRODUCTS two.h
          COMMAND sed s/0/2/ ${CMAKE_SOURCE_DIR}/two.txt > two.h)
        add_executable(app app.c)
        add_dependencies(app tool)
        add_test(NAME app COMMAND app)
    """
    assert "Not imported" not in cmake.configure(text).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    assert cmake.results()["app"]["status"] == "passed"
    recipe = cmake.root / "build.recipe"
    recipe.write_text(recipe.read_text().replace("s/0/2/", "s/0/3/"))
    assert (
        "two.h: its command" in cmake.run("import", "--check", cmake.cmake_build, status=1).stdout
    )


def test_what_is_installed_of_made_files_is_what_cmake_installs(cmake, tmp_path):
    cmake.write("config.h.in", "#define LEVEL 1")
    cmake.write("api.h.in", "int level(void);")
    cmake.write("page.txt", "old\n")
    cmake.write("core.c", "#include <config.h>\nint level(void) { return LEVEL; }")
    main = "int main(void) { return level() - LEVEL; }"
    cmake.write("app.c", f"#include <api.h>\n#include <config.h>\n{main}")
    text = """
        configure_file(config.h.in config.h)
        configure_file(api.h.in api.h)
        add_library(core core.c)
        target_include_directories(core PUBLIC $<BUILD_INTERFACE:${CMAKE_BINARY_DIR}>)
        add_executable(app app.c)
        target_link_libraries(app core)
        add_test(NAME app COMMAND app)
        add_custom_target(page ALL COMMAND sed s/old/new/ ${CMAKE_SOURCE_DIR}/page.txt > core.3)
        install(TARGETS core EXPORT demo)
        install(EXPORT demo DESTINATION lib/cmake/demo FILE demoConfig.cmake)
        install(FILES ${CMAKE_BINARY_DIR}/api.h DESTINATION include)
        install(FILES ${CMAKE_BINARY_DIR}/core.3 DESTINATION man)
    """
    cmake.configure(text).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    shutil.rmtree(cmake.cmake_build)
    assert cmake.results()["app"]["status"] == "passed"
    cmake.run("install", "--prefix", tmp_path / "prefix")
    assert [file.name for file in (tmp_path / "prefix/include").iterdir()] == ["api.h"]
    assert (tmp_path / "prefix/man/core.3").read_text() == "new\n"


def test_an_installed_file_that_a_custom_target_only_reads(cmake, tmp_path):
    cmake.write("data/table.txt", "table\n")
    cmake.write("page.txt", "old\n")
    text = """
        file(COPY data DESTINATION .)
        add_custom_target(count ALL COMMAND wc ${CMAKE_BINARY_DIR}/data/table.txt)
        add_custom_target(proofread ALL COMMAND grep new ${CMAKE_BINARY_DIR}/core.3)
        add_custom_target(page ALL COMMAND sed s/old/new/ ${CMAKE_SOURCE_DIR}/page.txt > core.3)
        add_dependencies(proofread page)
        install(FILES ${CMAKE_BINARY_DIR}/data/table.txt ${CMAKE_BINARY_DIR}/core.3 DESTINATION doc)
    """
    cmake.configure(text).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    shutil.rmtree(cmake.cmake_build)
    cmake.run("build")
    cmake.run("install", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/doc/table.txt").read_text() == "table\n"
    assert (tmp_path / "prefix/doc/core.3").read_text() == "new\n"


def test_an_export_with_object_libraries_and_a_header_that_has_two_names(cmake, tmp_path):
    cmake.write("api.h.in", "#define LEVEL @PROJECT_VERSION_MAJOR@")
    cmake.write("core.c", "#include <kit/api.h>\nint level(void) { return LEVEL; }")
    cmake.write(
        "app.c", "#include <api.h>\nint level(void);\nint main() { return level() - LEVEL; }"
    )
    text = """
        configure_file(api.h.in include/kit/api.h)
        add_library(parts OBJECT core.c)
        set_target_properties(parts PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_include_directories(parts PUBLIC $<BUILD_INTERFACE:${CMAKE_BINARY_DIR}/include>)
        add_library(core SHARED $<TARGET_OBJECTS:parts>)
        target_link_libraries(core PUBLIC parts)
        add_executable(app app.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}/include/kit)
        target_link_libraries(app core)
        add_test(NAME app COMMAND app)
        install(TARGETS parts core EXPORT demo)
        install(EXPORT demo DESTINATION lib/cmake/demo FILE demoConfig.cmake)
        install(FILES ${CMAKE_BINARY_DIR}/include/kit/api.h DESTINATION include/kit)
    """
    assert "Not imported" not in cmake.configure(text).imported()
    cmake.run("import", "--check", cmake.cmake_build)
    assert cmake.results()["app"]["status"] == "passed"
    cmake.run("install", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/lib/libcore.so").exists()


def test_a_step_that_deletes_a_program_is_never_run(cmake):
    text = """
        foreach(when PRE_BUILD POST_BUILD)
          add_executable(in_${when} main.c)
          add_custom_command(TARGET in_${when} ${when}
            COMMAND ${CMAKE_COMMAND} -E remove $<TARGET_FILE:in_${when}>)
        endforeach()
    """
    assert cmake.configure(text).imported().count("Not imported") == 1
    assert "POST_BUILD: a command that deletes its file after the link" in cmake.report
    cmake.run("build")
    assert cmake.output_of("in_PRE_BUILD") == cmake.output_of("in_POST_BUILD") == ""
    cmake.run("import", "--check", cmake.cmake_build)


def test_an_include_folder_that_is_a_link_to_the_sources(cmake):
    cmake.write("headers/api.h", "#define ZERO 0")
    cmake.write("app.c", "#include <api.h>\nint main(void) { return ZERO; }")
    text = """
        file(CREATE_LINK ${CMAKE_SOURCE_DIR}/headers ${CMAKE_BINARY_DIR}/include SYMBOLIC)
        add_executable(app app.c)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}/include)
    """
    recipe = cmake.configure(text).imported()
    assert 'includes = ["headers"]' in recipe
    assert "configure " not in recipe
    cmake.run("import", "--check", cmake.cmake_build)
    cmake.run("build")


def test_openmp_for_one_language_of_a_library(cmake):
    cmake.write("serial.c", "#ifdef _OPENMP\n#error\n#endif\nint serial;")
    cmake.write(
        "threads.cpp", '#include <omp.h>\nextern "C" int n() { return omp_get_thread_num(); }'
    )
    cmake.write("app.c", "int n(void);\nint main(void) { return n(); }")
    text = """
        find_package(OpenMP REQUIRED)
        add_library(core serial.c threads.cpp)
        target_link_libraries(core PRIVATE OpenMP::OpenMP_CXX)
        add_executable(app app.c)
        target_link_libraries(app core)
        add_test(NAME app COMMAND app)
    """
    assert "Not imported" not in cmake.configure(text, languages="C CXX").imported()
    cmake.run("import", "--check", cmake.cmake_build)
    assert cmake.results()["app"]["status"] == "passed"
