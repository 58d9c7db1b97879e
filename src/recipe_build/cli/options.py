"""`recipe options`."""

from __future__ import annotations

import argparse
import json
from typing import Any

from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.cli.table import print_table
from recipe_build.model import specs
from recipe_build.model.project import OptionValue
from recipe_build.model.specs.outside import INSTALLED
from recipe_build.model.toolsets import MPI_FLAVORS, is_mpi
from recipe_build.model.values import Value, is_number, text_of

EPILOG = "`-D name=value` sets an option, and `-U name` resets it or forgets a variable."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options)
    with folder.locked():
        generator = folder.generator()
        generator.evaluate()
        generator.remember()
    project = generator.stages.project
    found, variables = list(project.options.values()), generator.choices.environment
    if options.json:
        document = {
            "version": 1,
            "options": [_entry(option) for option in found],
            "profile": project.profile.name,
            "profiles": list(project.named(specs.Profile)),
            "environment": variables,
        }
        print(json.dumps(document, indent=2))
        return ExitCode.OK
    print_table([("OPTION", "VALUE", "TYPE", "HELP"), *map(_row, found)])
    others = ", ".join(
        name for name in project.named(specs.Profile) if name != project.profile.name
    )
    print(f"\nprofile: {project.profile} (--profile also takes {others})")
    for name, value in variables.items():
        print(f"remembered: {name}={value}")
    return ExitCode.OK


def _help(option: OptionValue) -> str:
    spec = option.spec
    if option.help is not None or isinstance(spec, specs.Option):
        return option.help or ""
    is_optional = not isinstance(spec, specs.Device) and not spec.required
    return f"optional {spec.keyword}" if is_optional else spec.keyword


def _choices(option: OptionValue) -> list[str] | None:
    spec = option.spec
    if isinstance(spec, specs.Option):
        return None if spec.choices is None else [text_of(choice) for choice in spec.choices]
    if isinstance(spec, specs.Device):
        return ["auto", "on", "off"]
    installed = [INSTALLED] if isinstance(spec, specs.Package) and spec.has_sources else []
    return ["auto", "on", *([] if spec.required else ["off"]), *installed, "PATH"]


def _row(option: OptionValue) -> tuple[str, ...]:
    value = _as_typed(option.value, option.type)
    if option.given:
        value += f" (default: {_as_typed(option.default, option.type)})"
    flavors = f"; also takes {', '.join(MPI_FLAVORS)}" if is_mpi(option.spec) else ""
    return (
        option.spec.name,
        value,
        "|".join(_choices(option) or [option.type]),
        _help(option) + flavors,
    )


def _as_typed(value: Value, kind: str) -> str:
    if type(value) is list:
        return (" " if kind == "proc_map" else ",").join(map(text_of, value)) or '""'
    return text_of(value) or '""'


def _entry(option: OptionValue) -> dict[str, Any]:
    return {
        "name": option.spec.name,
        "kind": option.spec.keyword,
        "type": option.type,
        "value": _plain(option.value),
        "default": _plain(option.default),
        "set": option.given,
        "choices": _choices(option),
        "flavors": list(MPI_FLAVORS) if is_mpi(option.spec) else None,
        "help": _help(option),
    }


def _plain(value: Value) -> Any:
    if type(value) is list:
        return [_plain(item) for item in value]
    return value if value is None or type(value) is bool or is_number(value) else text_of(value)
