"""`recipe fmt`, on files as people have them."""

import codecs
import os
import subprocess

from support import REPOSITORY, tool

UNTIDY = "library  a{sources=['a.c',]}"
TIDY = "library a { sources = ['a.c'] }\n"


def test_every_recipe_in_the_repository_is_formatted(project):
    assert project.run("fmt", "--diff", REPOSITORY, status=None).stdout == ""
    project.run("fmt", "--check", REPOSITORY / "recipes")


def test_without_arguments_it_does_the_project_but_not_its_build_folders(project):
    project.recipe("")
    done = [project.write(name, UNTIDY) for name in ["a.recipe", "sub dir/b.recipe"]]
    left = [project.write(name, UNTIDY) for name in ["out/c.recipe", ".git/d.recipe", "e.txt"]]
    (project.root / "out/.recipe").mkdir()
    project.run("fmt", cwd=project.root / "sub dir")
    assert [path.read_text() for path in done + left] == [TIDY] * 2 + [UNTIDY] * 3


def test_check_writes_nothing_and_a_tidy_file_is_not_touched(project):
    untidy, tidy = project.write("a.recipe", UNTIDY), project.write("b.recipe", TIDY)
    before = tidy.stat()
    assert project.run("fmt", "--check", ".", status=1).stdout == "a.recipe is not formatted\n"
    assert untidy.read_text() == UNTIDY
    assert project.run("fmt", ".").stdout == "formatted a.recipe\n"
    assert (tidy.stat().st_ino, tidy.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_the_diff_is_a_patch(project):
    path = project.write("my file.recipe", UNTIDY)
    patch = project.run("fmt", "--diff", path, status=1).stdout
    assert path.read_text() == UNTIDY
    subprocess.run([tool("patch"), "-p0"], input=patch, text=True, cwd=project.root, check=True)
    assert path.read_text() == TIDY


def test_standard_input(project):
    assert project.run("fmt", "-", input=UNTIDY).stdout == TIDY
    assert project.run("fmt", "-", input=TIDY).stdout == TIDY
    failed = project.run("fmt", "-", input="a = [", status=2)
    assert failed.stdout == ""
    assert failed.stderr.startswith("<stdin>:1:5: error: this `[` is never closed")


def test_bad_files_are_left_alone_and_the_others_are_done(project):
    broken, good = project.write("a.recipe", "x  = ["), project.write("z.recipe", UNTIDY)
    latin = project.root / "b.recipe"
    latin.write_bytes(b"x  = '\xe9'")
    errors = project.run("fmt", "missing.recipe", ".", status=2).stderr
    for expected in ["cannot read missing.recipe", "a.recipe:1:6: error", "b.recipe:1:7: error"]:
        assert expected in errors
    assert (broken.read_text(), latin.read_bytes()) == ("x  = [", b"x  = '\xe9'")
    assert good.read_text() == TIDY


def test_the_bom_line_endings_mode_and_symbolic_link_are_kept(project):
    real, link = project.write("real/a.txt", ""), project.root / "a.recipe"
    real.write_bytes(codecs.BOM_UTF8 + "# é\r\nx=1\ny=2".encode())
    real.chmod(0o640)
    link.symlink_to("real/a.txt")
    project.run("fmt", link)
    assert real.read_bytes() == codecs.BOM_UTF8 + "# é\r\nx = 1\r\ny = 2\r\n".encode()
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640
    assert list(real.parent.iterdir()) == [real]


def test_a_failed_write_loses_nothing(project):
    path = project.write("a.recipe", UNTIDY * 500)
    command = ["prlimit", "--fsize=1000", *project.command("fmt", path)]
    # Python would keep a cut-off bytecode file, and so break every later `fmt`.
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert (done.returncode, "cannot write" in done.stderr) == (2, True), done.stderr
    assert path.read_text() == UNTIDY * 500
    assert list(project.root.iterdir()) == [path]
