"""What the scanner reads in Fortran text."""

import pytest

from recipe_build.tools.fortran_source import Contents, Dialect


def read(text, fixed=False, **dialect):
    contents = Contents()
    includes = list(contents.read(text, Dialect(fixed, **dialect)))
    return " ".join(contents.provides), " ".join(contents.requires + includes)


@pytest.mark.parametrize(
    ("text", "provides", "requires"),
    [
        ("MODULE Grid\r\n USE Kinds, ONLY: dp\r\nEND MODULE Grid", "grid.mod", "kinds.mod"),
        ("use::a\nuse , non_intrinsic :: b\nuse, intrinsic :: iso_c_binding", "", "a.mod b.mod"),
        ("module m; use a; 10 use b, x => y", "m.mod", "a.mod b.mod"),
        ("use & ! why\n! more\n\n  a\nus&\n  &e b", "", "a.mod b.mod"),
        ("! use a\nprint *, 'it''s; use b' ! ; use c\nuse = 1\nuser = 2\nuse(1) = 2", "", ""),
        ("print *, 'a ! &\n &; use b'; use c", "", "c.mod"),
        ("module m\ninterface x\nmodule procedure y\nend interface", "m.mod", ""),
        ("module m\ninterface\npure module real(8) function f(x)", "m.mod m.smod", ""),
        ("module m\ninterface\nmodule subroutine s", "m.mod m.smod", ""),
        ("submodule (m) a\ncontains\nmodule subroutine s", "m@a.smod", "m.smod"),
        ("submodule(m : a) b", "m@b.smod", "m@a.smod"),
        ("include 'Sizes.inc' ! comment\n  INCLUDE \"b.h\"", "", "Sizes.inc b.h"),
        ("!$ use threads", "", ""),
    ],
)
def test_free_form(text, provides, requires):
    assert read(text) == (provides, requires)


@pytest.mark.parametrize(
    ("text", "provides", "requires"),
    [
        ("      MODULE OLD\nC     USE A\n*     USE B\n      USE C", "old.mod", "c.mod"),
        ("      use\nc comment\n     & a\n      use lo\n     1ng", "", "a.mod long.mod"),
        ("\tuse\n\t1a\n  10  use b ! comment", "", "a.mod b.mod"),
        (f"{'      use a':72}SEQ00010", "", "a.mod"),
        ("      include 'a.inc'\n include 'b.inc'", "", "a.inc b.inc"),
    ],
)
def test_fixed_form(text, provides, requires):
    assert read(text, fixed=True) == (provides, requires)


def test_openmp_makes_conditional_lines_count():
    assert read("!$ use a\n!$omp parallel", openmp=True) == ("", "a.mod")
    assert read("c$    use a\nc$omp parallel", fixed=True, openmp=True) == ("", "a.mod")
