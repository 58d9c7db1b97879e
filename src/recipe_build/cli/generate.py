"""`recipe generate`."""

from __future__ import annotations

import argparse
import sys

from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder

EPILOG = "No other command needs this one first: each generates when it has to."


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options)
    folder.messages = sys.stdout
    generation = folder.update()
    if not folder.generated:
        for line in generation.printed:
            print(line)
        for warning in generation.warnings:
            print(warning, file=sys.stderr)
    folder.refuse_unbuildable()
    for line in generation.disabled:
        print(line)
    return ExitCode.OK
