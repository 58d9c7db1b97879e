"""Files work as people save them, or get a message that names the cause."""

import codecs
import os

import pytest

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli.main import main
from recipe_build.run.comparing.difference import Product, first_difference
from recipe_build.run.comparing.lines import Rules
from recipe_build.run.launching import hostfile, site
from recipe_build.tools import configure
from support import MAIN, Project
from support.cmake import CMakeProject

WAYS_TO_SAVE = {
    "plain": str.encode,
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "notepad": lambda text: codecs.BOM_UTF8 + text.rstrip("\n").replace("\n", "\r\n").encode(),
}
ENCODINGS = {"utf-16": "UTF-16", "utf-16-be": "UTF-16", "latin-1": "Latin-1"}
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
RECIPE = """\
project demo  # café
include("more.recipe")
if größe == 2 {
\tprint(split('''
\t\tone
\t\ttwo''', "\\n") + split(trim(read("version.txt")), "\\n"))
}
"""

each_way = pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)


@pytest.fixture
def generate(project, capsys):
    def run(data):
        (project.root / "build.recipe").write_bytes(data)
        status = main(["generate", "-C", str(project.root)])
        return status, "".join(capsys.readouterr())

    return run


@each_way
def test_recipes(project, generate, save):
    (project.root / "more.recipe").write_bytes(save("let größe = 2 # two\n"))
    (project.root / "version.txt").write_bytes(save("1\n2\n"))
    status, said = generate(save(RECIPE))
    assert status == 0
    assert '["one", "two", "1", "2"]' in said
    assert "build.recipe:2:7: error" in generate(save("project demo\nprint(x)\n"))[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("print(“a”)", "U+201C (left double quotation mark)"),
        ("let\u00a0a = 1", "U+00A0 (no-break space)"),
        ("let a =\u200b1", "U+200B (zero width space)"),
        ("let a = –1", "U+2013 (en dash)"),
        ("library नाम", "combining mark"),
        ('library "a\u00a0b"', "U+00A0 (no-break space)"),
    ],
)
def test_pasted_characters_are_named(generate, line, cause):
    status, said = generate(f"project demo\n{line}\n".encode())
    assert status == 2
    assert "build.recipe:2:" in said
    assert cause in said


def test_a_version_file_needs_its_line_break_trimmed(project, generate):
    project.write("VERSION", "1.2\n")
    status, said = generate(b'project p { version = read("VERSION") }')
    assert status == 2
    assert "`trim(text)`" in said


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_other_encodings_are_named(generate, tmp_path, encoding):
    status, said = generate(RECIPE.encode(encoding))
    assert status == 2
    assert ENCODINGS[encoding] in said
    path = tmp_path / "file"
    path.write_bytes("# café\n".encode(encoding))
    with pytest.raises(RecipeError, match=ENCODINGS[encoding]):
        hostfile.read_hosts(str(path))
    with pytest.raises(RecipeError, match=ENCODINGS[encoding]):
        site.load({"RECIPE_SITE": str(path)})


@each_way
def test_site_and_host_files(tmp_path, save):
    path = tmp_path / "file"
    path.write_bytes(save('launcher = "slurm"\n[slurm]\n\tpartition\t= "débogage"\n'))
    assert site.load({"RECIPE_SITE": str(path)}).slurm.partition == "débogage"
    path.write_bytes(save("a:2\n\n# spare\n\tb\tslots=4\n"))
    assert hostfile.read_hosts(str(path)) == [hostfile.Host("a", 2), hostfile.Host("b", 4)]


@pytest.mark.parametrize(
    ("line", "cause"), [("launcher = “slurm”", "U+201C"), ('launcher\u00a0= "slurm"', "U+00A0")]
)
def test_pasted_characters_in_a_site_file_are_named(project, line, cause):
    with pytest.raises(RecipeError) as raised:
        site.load({"RECIPE_SITE": str(project.write("site.toml", line))})
    assert cause in str(raised.value)


@each_way
def test_templates(project, save):
    template, result = project.root / "config.h.in", project.root / "config.h"
    template.write_bytes(save("// café\n#cmakedefine\tA\t@A@\n#cmakedefine01 B\n"))
    configure.main(str(template), str(project.write("values", '{"A": "é"}')), str(result))
    assert result.read_text().splitlines() == ["// café", "#define A\té", "#define B 0"]


def difference(expected, printed):
    return first_difference(str(expected), "expected", Product([str(printed)]), Rules())


@each_way
def test_expected_output(project, save):
    expected = project.root / "expected"
    expected.write_bytes(save("größe\n2\n"))
    printed = [str(project.write(name, f"größe\n{name}\n")) for name in "23"]
    assert difference(expected, printed[0]) is None
    assert "expected:2" in difference(expected, printed[1]).reason


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_expected_output_in_another_encoding(project, encoding):
    expected = project.root / "expected"
    expected.write_bytes("größe\n".encode(encoding))
    printed = project.write("printed", "größe\n")
    assert ENCODINGS[encoding] in difference(expected, printed).reason


def test_any_script_in_an_ascii_locale(tmp_path):
    project = Project(tmp_path / os.fsdecode("проект e\u0301 ".encode() + b"\xff"))
    project.env = ASCII_LOCALE
    project.write("स्रोत/主.c", '#include <stdio.h>\n#include "ค่า.h"\nint main() { puts(WORD); }\n')
    project.write(os.fsdecode("स्रोत/".encode() + b"caf\xe9.c"), "int other;\n")
    project.write("ค่า.h.in", '#define WORD "@WORD@"\n')
    project.write("ожидание", "größe\n")
    project.recipe("""
        option слово { default = "" }
        configure "ค่า" { input = "ค่า.h.in", values = { WORD = слово } }
        executable "نرم\u200cافزار" {
          sources = glob("स्रोत/*.c") + [target("ค่า")]
          install = true
          test "परीक्षा" { expected_output = "ожидание" }
        }
    """)
    reports = ["--junit", tmp_path / "junit.xml", "--html", tmp_path / "report.html"]
    assert project.results("-D", "слово=größe", *reports)["परीक्षा"]["status"] == "passed"
    assert "no work to do" in project.run("build", env={"LC_ALL": "C.UTF-8"}).stdout
    project.run("install", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/bin/نرم\u200cافزار").exists()


def test_a_name_that_is_not_utf8_is_refused_by_its_byte(project, generate):
    project.write(os.fsdecode(b"caf\xe9.c"), MAIN)
    status, said = generate(b'project p for f in glob("*.c") { executable "{f.stem}" }')
    assert status == 2
    assert "0xe9 (a byte that is not UTF-8)" in said


def test_a_latin_1_cmake_project_gives_a_recipe_that_can_be_read(tmp_path):
    project = CMakeProject(tmp_path)
    (tmp_path / "CMakeLists.txt").write_bytes(b"project(caf\xe9 NONE)\n")
    project.call("-S", tmp_path, "-B", project.cmake_build, "-Wno-dev")
    assert "caf\ufffd" in project.imported()
    assert "1 byte that UTF-8 doesn't allow" in project.report
