"""A `..` after a linked folder leads where the compiler went, not where the text does."""

import pytest
from robustness.commands import IDLE, ninja

C = 'int printf(const char *, ...);\n#include "%s"\nint main(void) { printf("%%d\\n", N); }\n'
FORTRAN = "#include \"%s\"\nprint '(i0)', N\nend\n"


@pytest.mark.parametrize(
    ("source", "text", "included"),
    [
        ("a link/main.c", C, "../n.h"),
        ("main.c", C, "a link/inner.h"),
        ("a link/main.F90", FORTRAN, "../n.h"),
    ],
    ids=["source", "header", "fortran"],
)
def test_an_include_that_leaves_a_linked_folder(project, source, text, included):
    link = project.root / "a link"
    for version in "21":
        project.write(f"../v{version}/n.h", f"#define N {version}\n")
        project.write(f"../v{version}/code/inner.h", '#include "../n.h"\n')
        link.unlink(missing_ok=True)
        link.symlink_to(f"../v{version}/code")
        project.write(source, text % included)
    project.recipe(f'executable app {{ sources = ["{source}"] }}')
    project.run("build")
    assert IDLE in project.run("build").stdout
    project.write("n.h", "#define UNRELATED\n")
    project.write("../v1/n.h", "#define N 3\n")
    ninja(project.build)
    assert project.output_of("app") == "3\n"
    project.run("build")
    link.unlink()
    link.symlink_to("../v2/code")
    project.run("build")
    assert project.output_of("app") == "2\n"
