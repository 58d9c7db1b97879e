"""`recipe options`."""

from __future__ import annotations

import argparse
import json
from typing import Any

from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.cli.table import print_table
from recipe_build.language.declarations import Option
from recipe_build.model.values import Value, is_number, text_of

EPILOG = "`-D name=value` sets an option, and `-U name` resets it or forgets a variable."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options)
    with folder.locked():
        generator = folder.generator()
        project = generator.evaluate()
        generator.remember()
    found, variables = list(project.options.values()), generator.choices.environment
    if options.json:
        document = {
            "version": 1,
            "options": [_entry(option) for option in found],
            "profile": project.profile.name,
            "profiles": list(project.profiles),
            "environment": variables,
        }
        print(json.dumps(document, indent=2))
        return ExitCode.OK
    print_table([("OPTION", "VALUE", "TYPE", "HELP"), *map(_row, found)])
    others = ", ".join(name for name in project.profiles if name != project.profile.name)
    print(f"\nprofile: {project.profile} (--profile also takes {others})")
    for name, value in variables.items():
        print(f"remembered: {name}={value}")
    return ExitCode.OK


def _help(option: Option) -> str:
    declaration = option.declaration
    optional = declaration.kind != "device" and not declaration.attributes.get("required", True)
    about = (
        f"{'optional ' if optional else ''}{declaration.kind}" if option.type == "switch" else ""
    )
    return str(declaration.attributes.get("help", about))


def _choices(option: Option) -> list[str] | None:
    declaration = option.declaration
    if option.type != "switch":
        choices = declaration.attributes.get("choices")
        return choices and [text_of(choice) for choice in choices]
    if declaration.kind == "device":
        return ["auto", "on", "off"]
    return [
        "auto",
        "on",
        *([] if declaration.attributes.get("required", True) else ["off"]),
        "PATH",
    ]


def _row(option: Option) -> tuple[str, ...]:
    value = _as_typed(option.value, option.type)
    if option.given:
        value += f" (default: {_as_typed(option.default, option.type)})"
    return (
        option.declaration.name,
        value,
        "|".join(_choices(option) or [option.type]),
        _help(option),
    )


def _as_typed(value: Value, kind: str) -> str:
    if type(value) is list:
        return (" " if kind == "proc_map" else ",").join(map(text_of, value)) or '""'
    return text_of(value) or '""'


def _entry(option: Option) -> dict[str, Any]:
    return {
        "name": option.declaration.name,
        "kind": option.declaration.kind,
        "type": option.type,
        "value": _plain(option.value),
        "default": _plain(option.default),
        "set": option.given,
        "choices": _choices(option),
        "help": _help(option),
    }


def _plain(value: Value) -> Any:
    if type(value) is list:
        return [_plain(item) for item in value]
    return value if value is None or type(value) is bool or is_number(value) else text_of(value)
