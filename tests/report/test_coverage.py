import io
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from recipe_build.report.coverage import clear_counters, write_coverage
from recipe_build.state.manifest import Manifest
from support import tool

SOURCE = """\
int NAME(int argc) {
  if (argc > 1)
    return 0;
  return 0;
}
"""


class Built:
    """Sources compiled as Ninja would: from the build folder, into obj/."""

    def __init__(self, folder, **compiler_by_function):
        self.source = folder / "my (c++) $project"
        self.build = self.source / "build"
        (self.build / "obj").mkdir(parents=True)
        compilers = {}
        for name, compiler in compiler_by_function.items():
            (self.source / f"{name}.c").write_text(SOURCE.replace("NAME", name))
            self.run(compiler, "--coverage", "-w", "-c", f"../{name}.c", "-o", f"obj/{name}.c.o")
            version = self.run(compiler, "-dumpversion").strip()
            compilers[name] = {"id": compiler, "version": version, "path": tool(compiler)}
        self.run(compiler_by_function["main"], "--coverage", "obj/main.c.o", "-o", "program")
        folders = str(self.source), str(self.build)
        self.manifest = Manifest("demo", *folders, "coverage", [], compilers=compilers)

    def run(self, *command):
        return subprocess.check_output(command, cwd=self.build, text=True)

    def report(self):
        stream = io.StringIO()
        write_coverage(self.manifest, stream)
        return stream.getvalue()

    def hits(self):
        report = ElementTree.parse(self.build / "coverage/cobertura.xml")
        return {
            file.get("filename"): {int(n.get("number")): int(n.get("hits")) for n in file[-1]}
            for file in report.iter("class")
        }


@pytest.mark.parametrize(("compiler", "other"), [("gcc", "clang"), ("clang", "gcc")])
def test_the_report_counts_this_run_alone_with_each_compilers_gcov(sample, compiler, other):
    built = Built(sample.folder, main=compiler, unused=other, removed=compiler)
    (built.build / "obj/removed.c.o").unlink()
    built.run("./program", "earlier")
    clear_counters(built.manifest)
    built.run("./program")
    text = built.report()
    hits = built.hits()
    assert set(hits) == {"main.c", "unused.c"}
    assert (hits["main.c"][3], hits["main.c"][4]) == (0, 1)
    assert not any(hits["unused.c"].values())
    assert "50.0% of functions (1/2)" in text
    assert "main.c (1 line not run)" in text
    assert "main.c" in (built.build / "coverage/index.html").read_text()


def test_a_run_without_counters_leaves_no_old_report(sample, capsys):
    built = Built(sample.folder, main="gcc")
    (built.build / "coverage").mkdir()
    assert built.report() == ""
    assert "warning: no coverage report: the tests left no counters" in capsys.readouterr().err
    assert not (built.build / "coverage").exists()


def test_a_missing_gcovr_is_a_warning_that_says_what_to_do(sample, monkeypatch, capsys):
    built = Built(sample.folder, main="gcc")
    built.run("./program")
    monkeypatch.setitem(sys.modules, "gcovr", None)
    monkeypatch.setenv("PATH", "")
    assert built.report() == ""
    assert capsys.readouterr().err == (
        "warning: no coverage report: gcovr is not installed\n"
        "  help: `pip install gcovr`, then run the tests again\n"
    )


def test_a_failure_of_gcovr_is_a_warning_with_its_words(sample, capsys):
    built = Built(sample.folder, main="gcc")
    built.run("./program")
    (built.source / "gcovr.cfg").write_text("no-such-setting = 1\n")
    assert built.report() == ""
    error = capsys.readouterr().err
    assert error.startswith("warning: gcovr failed:")
    assert "no-such-setting" in error


def test_the_projects_gcovr_settings_apply(sample):
    built = Built(sample.folder, main="gcc", vendored="gcc")
    built.run("./program")
    (built.source / "gcovr.cfg").write_text("exclude = vendored\n")
    built.report()
    assert set(built.hits()) == {"main.c"}


def test_a_run_with_the_coverage_profile_ends_in_a_report(project):
    project.write("src/main.c", SOURCE.replace("NAME(int argc)", "main(int argc, char **argv)"))
    project.recipe('executable app { sources = ["src/main.c"], test "plain" }')
    output = project.run("test", "--profile", "coverage").stdout
    assert "75.0%  src/main.c (1 line not run)" in output
    assert output.splitlines()[-1].startswith("1 passed, 0 failed in ")
    assert (project.build / "coverage/index.html").exists()
