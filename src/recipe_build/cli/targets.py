"""`recipe targets`."""

from __future__ import annotations

import argparse
import json
from typing import Any

from recipe_build.base.diagnostics import counted
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.cli.table import print_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    folder = build_folder(options)
    with folder.locked():
        folder.update()
        targets = folder.targets()
    if options.json:
        for target in targets:
            target["files"] = [f"{folder.build_dir}/{file}" for file in target["files"]]
        print(json.dumps({"version": 1, "targets": targets}, indent=2))
    else:
        print_table([_row(target) for target in targets])
    return ExitCode.OK


def _row(target: dict[str, Any]) -> list[str]:
    linkage = {"headers": "header-only"}.get(target["linkage"], target["linkage"])
    state = "" if target["by_default"] else "on request"
    return [
        target["name"],
        f"{linkage} library" if linkage else target["kind"],
        " ".join(f"{axis}={value}" for axis, value in target["axes"].items()),
        counted(target["tests"], "test") if target["tests"] else "",
        f"disabled: {target['reason']}" if target["reason"] else state,
    ]
