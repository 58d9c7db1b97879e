"""`recipe graph`."""

from __future__ import annotations

import argparse
import sys

from recipe_build.base.diagnostics import RecipeError
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import write_output
from recipe_build.base.programs import run_program
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.explain.dot import dot

EPILOG = "A solid arrow is a public use, a dashed one a private use. SVG needs Graphviz's `dot`."


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--expand", action="store_true", help="draw each cell of a matrix as its own node")
    add("--format", choices=["dot", "svg"], help="default: svg if FILE ends in .svg, else dot")
    add("-o", "--output", metavar="FILE", help="write to a file, not to standard output")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    stages = build_folder(options).generate()
    tested = [test.get("target") for test in stages.tests]
    text = "\n".join(dot(stages.planning, tested, options.expand)) + "\n"
    by_suffix = "svg" if (options.output or "").lower().endswith(".svg") else "dot"
    if (options.format or by_suffix) == "svg":
        text = _as_svg(text)
    if options.output and options.output != "-":
        write_output(options.output, text)
    else:
        sys.stdout.write(text)
    return ExitCode.OK


def _as_svg(text: str) -> str:
    done = run_program(["dot", "-Tsvg"], stdin=text)
    if done.status is None:
        advice = "install the package graphviz, or use --format dot"
        raise RecipeError("SVG needs Graphviz's `dot`, which was not found", help=advice)
    if not done.ok:
        raise RecipeError(f"`dot` failed: {done.stderr.strip()}")
    return done.stdout
