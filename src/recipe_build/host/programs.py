"""Finding the program that a `program` declaration names."""

import os
import re
import tempfile
from collections.abc import Sequence

from recipe_build.base.versions import satisfies
from recipe_build.host.machine import Machine
from recipe_build.host.model import Missing, Program, ProgramRequest


def find_program(machine: Machine, request: ProgramRequest) -> Program | Missing:
    return machine.cached(("program", request), lambda: _search(machine, request))


def _search(machine: Machine, request: ProgramRequest) -> Program | Missing:
    tried: list[str] = []
    for place, candidates in _places(machine, request):
        paths = list(dict.fromkeys(filter(None, map(machine.which, candidates))))
        if not paths:
            unusable = [path for path in candidates if machine.inputs.kind(path) == "file"]
            tried.append(f"{unusable[0]}: not executable" if unusable else f"{place}: not there")
        for path in paths:
            if request.version is None:
                return Program(path)
            version = program_version(machine, path)
            if version and satisfies(version, request.version):
                return Program(path, version)
            tried.append(f"{path}: " + (f"version {version}" if version else "states no version"))
    wanted = " or ".join(request.names) + (f" {request.version}" if request.version else "")
    return Missing(
        f"the program {wanted} was not found",
        tuple(tried),
        "install it, or add its folder to PATH or to `hints`",
    )


def _places(machine: Machine, request: ProgramRequest) -> list[tuple[str, list[str]]]:
    """Each place to look in, with the files there that would do."""

    def inside(*folders: str) -> list[str]:
        return [os.path.join(folder, name) for name in request.names for folder in folders]

    def below(root: str) -> tuple[str, list[str]]:
        if machine.inputs.kind(root) in ("program", "file"):
            return root, [root]
        return root, inside(root, os.path.join(root, "bin"))

    if request.location is None:
        hinted = [below(machine.absolute(hint)) for hint in request.hints]
        return [*hinted, ("PATH", inside(*machine.path_list("PATH")))]
    if os.sep not in request.location and (on_path := machine.which(request.location)):
        return [below(on_path)]
    return [below(machine.absolute(request.location))]


def program_version(machine: Machine, path: str) -> str | None:
    def ask() -> str | None:
        machine.inputs.watch(path)
        return stated_version(machine, path, ["--version", "-version", "-V"])

    return machine.cached(("version", path), ask)


def stated_version(machine: Machine, path: str, flags: Sequence[str]) -> str | None:
    for flag in flags:
        # In an empty folder, in case the program takes no flags and sets to work.
        with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
            done = machine.run([path, flag], cwd=folder, timeout=30)
        text = (done.stdout + done.stderr).replace(path, "")
        # A dotted number is preferred, since names such as `python3` and `x86_64` hold digits too.
        match = re.search(r"\d+(\.\d+)+", text) or re.search(r"(?<![\w-])\d+\b", text)
        if done.ok and match:
            return match[0]
    return None
