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
