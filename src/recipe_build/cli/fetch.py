"""`recipe fetch`."""

from __future__ import annotations

import argparse

from recipe_build.base.diagnostics import shown_path
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.generate.fetching import fetch_all
from recipe_build.generate.reading import configuration_of

EPILOG = "Other commands download what they need, so this is for a machine that will be offline."


def configure(parser: argparse.ArgumentParser) -> None:
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options, with_modules=False)
    fetched = dict.fromkeys(
        fetch_all(configuration_of(folder, folder.choices(), folder.invocation))
    )
    for name, place in fetched:
        print(f"{name} is in {shown_path(place)}")
    if not fetched:
        print("nothing to download")
    return ExitCode.OK
