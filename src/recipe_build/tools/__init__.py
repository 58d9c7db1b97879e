"""Small programs that Ninja runs during a build."""

from __future__ import annotations

import sys


def tool_command(name: str) -> list[str]:
    # -P keeps a generated file in the working folder from standing in for a module.
    return [sys.executable, "-P", "-Xutf8", "-m", f"recipe_build.tools.{name}"]
