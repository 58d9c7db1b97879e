"""The report that ends a run with the coverage profile, made by gcovr."""

import contextlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

from recipe_build.base.diagnostics import RecipeError, counted, shown_path
from recipe_build.base.files import is_within
from recipe_build.base.programs import run_program
from recipe_build.report.terminal.console import Console
from recipe_build.report.text import harmless, one_line
from recipe_build.state import layout
from recipe_build.state.manifest import Manifest

_MOST_FILES = 10
_LLVM = ("clang", "intel-llvm")

_Compiler = Mapping[str, str]


def clear_counters(manifest: Manifest) -> None:
    """Programs add to the counters they find, which would mix earlier runs into this one."""
    for path in _object_files(manifest, ".gcda"):
        with contextlib.suppress(OSError):
            os.unlink(path)


def write_coverage(manifest: Manifest, stream: TextIO) -> None:
    """Write BUILD/coverage and print a summary. Trouble is a warning: no test is at fault."""
    folder = os.path.join(manifest.build_dir, layout.COVERAGE)
    try:
        summary = _report(manifest, folder)
    except OSError as error:
        print(f"warning: no coverage report: {error}", file=sys.stderr)
    except RecipeError as error:
        print(error.diagnostics[0]._replace(severity="warning"), file=sys.stderr)
    else:
        _print_summary(summary, folder, Console(stream))


def _report(manifest: Manifest, folder: str) -> dict[str, Any]:
    shutil.rmtree(folder, ignore_errors=True)
    gcovr = _find_gcovr()
    if not any(_object_files(manifest, ".gcda")):
        raise RecipeError(
            "no coverage report: the tests left no counters",
            help="a program writes them when it exits normally, if gcc or clang compiled it",
        )
    os.makedirs(folder, exist_ok=True)
    gcovr += ["--root", manifest.source_dir, "--merge-mode-functions=merge-use-line-min"]
    if not is_within(manifest.source_dir, manifest.build_dir):
        gcovr += ["--exclude", re.escape(os.path.join(os.path.realpath(manifest.build_dir), ""))]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        merge = []
        for number, (reader, files) in enumerate(_files_by_reader(manifest).items()):
            trace = os.path.join(scratch, f"{number}.json")
            options = ["--gcov-executable", reader, "--object-directory", manifest.build_dir]
            # Threads race on the counters, and a source may be gone since it was compiled.
            options += ["--gcov-ignore-parse-errors=all", "--gcov-ignore-errors=source_not_found"]
            _run([*gcovr, *options, "--json", trace, *files], manifest.build_dir)
            merge += ["--add-tracefile", os.path.basename(trace)]
        merge += ["--html-details", os.path.join(folder, "index.html")]
        merge += ["--html-title", f"Coverage of {one_line(manifest.project)}"]
        merge += ["--cobertura", os.path.join(folder, "cobertura.xml")]
        _run([*gcovr, *merge, "--json-summary", os.path.join(folder, "summary.json")], scratch)
    with open(os.path.join(folder, "summary.json"), "rb") as file:
        summary: dict[str, Any] = json.load(file)
    return summary


def _object_files(manifest: Manifest, suffix: str) -> Iterator[str]:
    for folder, _, names in os.walk(os.path.join(manifest.build_dir, layout.OBJECTS)):
        yield from (os.path.join(folder, name) for name in names if name.endswith(suffix))


def _files_by_reader(manifest: Manifest) -> dict[str, list[str]]:
    """Each object's counters, or its notes if it never ran, under the gcov that can read them."""
    by_stamp: dict[bytes, list[str]] = {}
    for notes in _object_files(manifest, ".gcno"):
        stem = notes.removesuffix(".gcno")
        if os.path.exists(stem + ".o"):
            with open(notes, "rb") as file:
                stamp = file.read(8)[4:]
            data = stem + ".gcda" if os.path.exists(stem + ".gcda") else notes
            by_stamp.setdefault(stamp, []).append(os.path.relpath(data, manifest.build_dir))
    readers: dict[str, list[str]] = {}
    compilers = [c for c in manifest.compilers.values() if c.get("id") in ("gcc", *_LLVM)]
    for stamp, files in by_stamp.items():
        makers = [c for c in compilers if c["id"] == "gcc" and _is_stamp_of(c, stamp)]
        makers += [c for c in compilers if c["id"] in _LLVM]
        reader = shlex.join(_find_gcov(makers[0])) if makers else "gcov"
        readers.setdefault(reader, []).extend(files)
    return readers


def _is_stamp_of(gcc: _Compiler, stamp: bytes) -> bool:
    """GCC 12 marks its notes `B2…`, in the machine's byte order."""
    major = _major(gcc)
    mark = bytes([ord("A") + major // 10, ord("0") + major % 10])
    return (stamp[::-1] if sys.byteorder == "little" else stamp).startswith(mark)


def _major(compiler: _Compiler) -> int:
    major = (compiler.get("version") or "").partition(".")[0]
    return int(major) if major.isdecimal() else 0


def _find_gcov(compiler: _Compiler) -> list[str]:
    """The counters' format changes with the compiler's version, so its own reader comes first."""
    folder, name = os.path.split(os.path.realpath(compiler["path"]))
    if compiler["id"] == "gcc":
        tool, arguments = "gcov", []
        own = re.subn(r"(gcc|g\+\+|gfortran|cc|c\+\+)(?=(-[\d.]+)?$)", "gcov", name)
        beside = [own[0]] if own[1] else []
    else:
        tool, arguments = "llvm-cov", ["gcov"]
        beside = ["llvm-cov", "compiler/llvm-cov"]
    paths = [os.path.join(folder, candidate) for candidate in beside]
    for candidate in [*paths, f"{tool}-{_major(compiler)}", tool]:
        if found := shutil.which(candidate):
            return [found, *arguments]
    raise RecipeError(
        f"no coverage report: found no {tool} for {compiler['path']}",
        help=f"install the {tool} of version {_major(compiler)}",
    )


def _find_gcovr() -> list[str]:
    if importlib.util.find_spec("gcovr"):
        return [sys.executable, "-m", "gcovr"]
    if found := shutil.which("gcovr"):
        return [found]
    raise RecipeError(
        "no coverage report: gcovr is not installed",
        help="`pip install gcovr`, then run the tests again",
    )


def _run(command: Sequence[str], folder: str) -> None:
    done = run_program(command, cwd=folder)
    if not done.ok:
        said = harmless(done.stderr).strip().split("\n")
        # Its own traceback is indented, and ends in the line that matters.
        said = [line for line in said if not line.startswith((" ", "(INFO)", "Traceback"))]
        raise RecipeError("\n  ".join(["gcovr failed:", *filter(None, said[-8:])]))


def _print_summary(summary: Mapping[str, Any], folder: str, console: Console) -> None:
    def share(counts: Mapping[str, Any], of: str) -> str:
        return f"{100 * counts[f'{of}_covered'] / counts[f'{of}_total']:.1f}%"

    nouns = {"line": "lines", "function": "functions", "branch": "branches"}
    totals = [
        f"{share(summary, of)} of {noun} ({summary[f'{of}_covered']}/{summary[f'{of}_total']})"
        for of, noun in nouns.items()
        if summary.get(f"{of}_total")
    ]
    lines = ["", f"{console.paint('coverage:', 'bold')} {', '.join(totals) or 'no source lines'}"]
    missed = [(file["line_total"] - file["line_covered"], file) for file in summary["files"]]
    worst = sorted((pair for pair in missed if pair[0]), key=lambda pair: -pair[0])
    for count, file in worst[:_MOST_FILES]:
        note = console.paint(f"({counted(count, 'line')} not run)", "dim")
        lines.append(f"  {share(file, 'line'):>6}  {one_line(file['filename'])} {note}")
    if len(worst) > _MOST_FILES:
        lines.append(f"  and {counted(len(worst) - _MOST_FILES, 'more file')} with lines not run")
    for label, name in [("html:     ", "index.html"), ("cobertura:", "cobertura.xml")]:
        path = one_line(shown_path(os.path.join(folder, name)))
        lines.append(f"  {console.paint(label, 'dim')} {path}")
    console.print(*lines)
