"""`recipe check`: every mistake that can be found without running a program."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable

from recipe_build.base.diagnostics import Diagnostic, RecipeError, Span, counted
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.editor.file.store import Store
from recipe_build.editor.project.analysis import Analysis, Entry
from recipe_build.generate.builtin_options import add_builtin_options, unknown_option

JSON_VERSION = 1
EPILOG = "It exits with 2 if there are errors, and with 0 if there are only warnings.\n"
EPILOG += "It writes nothing, so -D, -U and --profile are not remembered."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document on stdout")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options, with_modules=False)
    entry = Entry.of(folder.source_dir, folder.build_dir, folder.choices())
    analysis = Analysis(entry._replace(environment=folder.invocation.environment), Store())
    found = analysis.diagnostics + _wrong_options(folder.define, analysis)
    errors = sum(each.severity == "error" for each in found)
    if options.json:
        print(json.dumps({"version": JSON_VERSION, "diagnostics": [*map(_as_json, found)]}))
    else:
        for each in found:
            print(each, end="\n\n", file=sys.stderr)
        totals = f"{counted(errors, 'error')}, {counted(len(found) - errors, 'warning')}"
        print(f"checked {counted(len(analysis.files), 'file')}: {totals}")
    return ExitCode.MISTAKE if errors else ExitCode.OK


def _wrong_options(names: Iterable[str], analysis: Analysis) -> list[Diagnostic]:
    project = analysis.project
    if not names or project.log.errors or project.partial or project.lacks_names:
        return []
    try:
        add_builtin_options(project, analysis.entry.settings, analysis.inputs.environment)
    except RecipeError as error:
        return error.diagnostics
    unknown = (name for name in names if name not in project.options)
    return [unknown_option("-D", name, project).diagnostics[0] for name in unknown]


def _as_json(found: Diagnostic) -> dict[str, object]:
    return {
        **_place(found.span),
        "severity": found.severity,
        "message": found.message,
        "help": found.help,
        "replacement": found.replacement,
        "notes": [{**_place(note.span), "message": note.message} for note in found.notes],
    }


def _place(span: Span | None) -> dict[str, object]:
    if span is None:
        return dict.fromkeys(("file", "line", "column", "end"))
    end = span._replace(start=span.end)
    return {
        "file": span.source.path,
        "line": span.line,
        "column": span.column,
        "end": {"line": end.line, "column": end.column},
    }
