"""`recipe presets`."""

from __future__ import annotations

import argparse
import json

from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, plain_folder
from recipe_build.cli.table import print_table
from recipe_build.presets.choosing import chosen_presets
from recipe_build.presets.declared import declared_presets
from recipe_build.presets.folder import folder_name
from recipe_build.presets.preset import Preset
from recipe_build.state import layout

EPILOG = "It runs no program, so it lists those too that this machine can't build."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    add_project_arguments(parser, several_presets=True)


def run(options: argparse.Namespace) -> ExitCode:
    folder, choice = plain_folder(options)
    presets = chosen_presets(folder, choice) if choice else [*declared_presets(folder).values()]
    if options.json:
        listed = [_entry(preset, folder.path(layout.PRESETS)) for preset in presets]
        print(json.dumps({"version": 1, "presets": listed}, indent=2))
    elif presets:
        print_table([("PRESET", "AXES", "SETS"), *map(_row, presets)])
    return ExitCode.OK


def _entry(preset: Preset, parent: str) -> dict[str, object]:
    return {
        "name": preset.name,
        "axes": dict(preset.axes),
        "profile": preset.profile,
        "options": {name: setting.text for name, setting in preset.options.items()},
        "env": dict(preset.env),
        "modules": list(preset.modules),
        "build_dir": f"{parent}/{folder_name(preset.name)}",
        "declared_at": preset.declared_at,
    }


def _row(preset: Preset) -> tuple[str, str, str]:
    settings = [f"--profile {preset.profile}"] if preset.profile else []
    settings += [f"-D {name}={setting.text}" for name, setting in preset.options.items()]
    settings += [f"module {name}" for name in preset.modules]
    settings += [f"unset {n}" if text is None else f"{n}={text}" for n, text in preset.env.items()]
    axes = " ".join(f"{axis}={value}" for axis, value in preset.axes.items())
    return preset.name, axes, ", ".join(settings)
