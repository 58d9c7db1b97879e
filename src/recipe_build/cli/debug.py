"""`recipe debug`."""

from __future__ import annotations

import argparse

from recipe_build.cli import run as recipe_run
from recipe_build.cli.foreground import GDB

EPILOG = """\
examples:
  recipe debug ring_4 --rank 1           rank 1 in gdb, while the others run
  recipe debug ring_4 --debugger 'lldb --'

exit status: the debugger's; 1 if the build failed; 2 for a mistake in the command line."""


def configure(parser: argparse.ArgumentParser) -> None:
    recipe_run.configure(parser)
    add = parser.add_argument
    add("--rank", metavar="N", type=int, help="the rank to debug (default: 0)")
    add(
        "--debugger",
        metavar="CMD",
        default=GDB,
        help=f"what goes before the program (default: '{GDB}')",
    )


def run(options: argparse.Namespace) -> int:
    return recipe_run.run(options)
