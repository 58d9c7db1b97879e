"""`recipe run`."""

from __future__ import annotations

import argparse

from recipe_build.base.diagnostics import RecipeError
from recipe_build.cli import test
from recipe_build.cli.arguments import add_project_arguments, positive_integer
from recipe_build.model.values import parse_proc_maps

EPILOG = """\
examples:
  recipe run ring_4                      a test, as `recipe test` would start it
  recipe run solver --procs 4:2 -- -n 9  an executable on two nodes, with arguments

exit status: the program's; 1 if it failed to build; 2 for a mistake in the command line."""


def configure(parser: argparse.ArgumentParser) -> None:
    test_parser = argparse.ArgumentParser()
    test.configure(test_parser)
    # It finds its test and its launcher as `recipe test` does.
    parser.set_defaults(**vars(test_parser.parse_args([])), debugger=None, rank=0)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="a test, or else an executable")
    add("--procs", metavar="MAP", type=_process_map, help="ranks, or RANKS:PER_NODE")
    add("-j", "--jobs", type=positive_integer, metavar="N", help="run N build commands at once")
    add("--across", metavar="NAME=VALUE", action="append", help="a build of `recipe test --across`")
    test.add_variation_arguments(parser.add_argument_group("as for `recipe test`"))
    group = parser.add_argument_group("with no recipe")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    either("--ctest", metavar="BUILD_DIR", nargs=1, help="a test of a CMake build folder")
    add("--ctest-config", metavar="NAME", help="its configuration, as for `ctest -C`")
    either("--archive", metavar="FILE", help="a test that `recipe archive` packed")
    add("--where", metavar="AXIS=VALUE", action="append", help="which of an archive's presets")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from recipe_build.cli.foreground.running import build_and_run

    return build_and_run(options)


def _process_map(text: str) -> tuple[int, int]:
    try:
        first, *others = parse_proc_maps(text)
    except RecipeError as error:
        raise argparse.ArgumentTypeError(error.diagnostics[0].message) from None
    if others:
        raise argparse.ArgumentTypeError(f"expected one map, such as 4 or 4:2, not `{text}`")
    return first.ranks, first.ppn
