"""The names and places that a library's users know: namespaces, variables, modules, the prefix."""

import shutil

import pytest

from support import MAIN, Project
from support.consumers import configure, install_and_move, run, with_cmake, with_pkg_config


def test_exports_share_a_namespace_and_other_exports_follow_it(project, tmp_path):
    kit = Project(tmp_path / "kit")
    kit.recipe("""
        package threads
        library base { sources = ["base.c"], public { uses = [threads] } }
        library io { public { uses = [base] } }
        library bare { public { defines = ["BARE=2"] } }
        export Kit { targets = [base], namespace = "kit" }
        export KitIo { targets = [base, io], namespace = "kit::" }
        export Bare { targets = [bare], namespace = "" }
    """)
    kit.write("base.c", "int base(void) { return 2; }")
    prefix = install_and_move(kit)
    above = Project(tmp_path / "above")
    above.recipe("""
        package kitio { components = ["kit::io"] }
        library above { public { uses = [kitio] } }
        export Above { targets = [above] }
    """)
    above.run("install", "--prefix", prefix, env={"CMAKE_PREFIX_PATH": str(prefix)})
    main = project.write("main.c", "int base(void);\nint main(void) { return base() - BARE; }")
    find = "".join(f"find_package({name} REQUIRED)\n" for name in ("Kit", "Above", "Bare", "Kit"))
    find += 'message(STATUS "<${KitIo_LIBRARIES}|${KitIo_io_FOUND}|${KitIo_THREADS_FOUND}>")'
    with_cmake(project, prefix, find, "Above::above bare", [main], languages="C")
    assert "<kit::base;kit::io|TRUE|TRUE>" in run("/usr/bin/cmake", project.root / "cmake")


def test_variables_stay_text_and_move_with_the_prefix(project, tmp_path):
    library, first = Project(tmp_path / "library"), tmp_path / "first"
    library.recipe("""
        library empty
        export Kit {
          targets = [empty]
          variables = {
            KIT_IO = true
            KIT_GPU = false
            KIT_KINDS = [4, 8]
            KIT_NOTE = 'no. #1 "@NAME@" $HOME'
            KIT_DATA = "{install_prefix}/{install_libdir}/kit"
          }
        }
    """)
    library.run("install", "-D", f"install_prefix={first}", "-D", "install_libdir=lib64")
    prefix = first.rename(tmp_path / "moved")
    names = ["KIT_IO", "KIT_GPU", "KIT_KINDS", "KIT_NOTE", "KIT_DATA"]
    shown = "|".join(f"${{{name}}}" for name in names)
    text = f'find_package(Kit REQUIRED)\nmessage(STATUS "{shown}")'
    said = configure(project, prefix / "lib64/cmake", text, languages="NONE")
    assert f'ON|OFF|4;8|no. #1 "@NAME@" $HOME|{prefix}/lib64/kit' in said
    env = {"PKG_CONFIG_PATH": prefix / "lib64/pkgconfig"}
    values = [run("pkg-config", f"--variable={name}", "kit", env=env) for name in names]
    data = f"{prefix}/lib64/pkgconfig/../../lib64/kit"
    assert values == ["true", "false", "4 8", 'no. #1 "@NAME@" $HOME', data]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('export A { targets = [a], namespace = "a b" }', 'can\'t take the namespace "a b"'),
        ('export A { targets = [a], variables = { "a b" = 1 } }', "not the name of a variable"),
        ("export A { targets = [a], variables = { libdir = 1 } }", "needs `libdir` for itself"),
        ("export A { targets = [a], variables = { x = '${prefix}' } }", "{install_prefix}"),
    ],
)
def test_what_the_users_tools_cannot_take_is_refused(project, text, message):
    project.recipe(f"library a\n{text}")
    said = project.run("generate", status=2).stderr
    assert "build.recipe:3:" in said
    assert message in said


def test_libraries_whose_modules_collide_get_a_folder_each(project, tmp_path):
    library = Project(tmp_path / "library")
    library.recipe("""
        library units { sources = ["units.f90"], module_dir = "lib/fortran" }
        for bytes in [4, 8] {
          library "real{bytes}" {
            sources = ["kinds.F90"]
            defines = ["BYTES={bytes}"]
            public { uses = [units] }
          }
          export "Real{bytes}" { targets = ["real{bytes}"] }
        }
    """)
    library.write("units.f90", "module units\ninteger, parameter :: bits = 8\nend module\n")
    library.write("kinds.F90", "module kinds\ninteger, parameter :: wp = BYTES\nend module\n")
    prefix = install_and_move(library)
    assert sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*.mod")) == [
        "include/real4/kinds.mod",
        "include/real8/kinds.mod",
        "lib/fortran/units.mod",
    ]
    main = project.write("main.f90", "use kinds\nuse units\nprint *, wp * bits\nend\n")
    assert with_pkg_config(project, prefix, "real4", "gfortran", [main]) == "32"
    find = "find_package(Real8 REQUIRED)"
    built = with_cmake(project, prefix, find, "Real8::real8", [main], languages="Fortran")
    assert built.endswith(" 64")


def test_a_flag_may_not_contradict_a_prefix_that_is_built_in(project, tmp_path):
    project.recipe("""
        let at = "AT=\\"{install_prefix}\\""
        executable app { sources = ["app.c"], defines = [at], install = true }
    """)
    project.write("app.c", "#include <stdio.h>\nint main(void) { return puts(AT) < 0; }")
    prefix = project.root.with_name("prefix")
    refusal = project.run("install", "--prefix", prefix, status=2).stderr
    assert "build.recipe:2:" in refusal
    assert f"pass -D install_prefix={prefix} in place of --prefix" in refusal
    assert not prefix.exists()
    project.run("build", "-D", "install_prefix=../prefix")
    for flags in ([], ["--prefix", f"{prefix}/", "--libdir", "lib64"]):
        project.run("install", *flags)
        assert run(prefix / "bin/app") == str(prefix)
        shutil.rmtree(prefix)
    refusal = project.run("generate", "-D", "install_libdir=../lib", status=2).stderr
    assert "-D install_libdir=../lib: expected a folder relative to the prefix" in refusal


def test_a_recipes_own_names_hide_the_settings(project, tmp_path):
    project.recipe("""
        option install_prefix { default = 1 }
        let install_libdir = "mine"
        print("{install_prefix + 1} {install_libdir}")
        executable app { sources = ["app.c"], install = true }
    """)
    project.write("app.c", MAIN)
    stage = tmp_path / "stage"
    flags = ["-D", "install_prefix=2", "--libdir", "lib64"]
    done = project.run("install", *flags, env={"DESTDIR": str(stage)})
    assert "3 mine" in done.stdout + done.stderr
    assert (stage / "usr/local/bin/app").exists()
