"""The two steps by which Ninja learns, during a build, the order of Fortran modules.

`scan SOURCE RESULT COMMAND...` reads one source as COMMAND would compile it.
`collate PLAN` joins the results of one target's sources into a dyndep file.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.base.files import write_atomically, write_if_changed
from recipe_build.tools.depfile import depfile_text, resolved
from recipe_build.tools.fortran_source import Contents, Dialect

_FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")
_SWITCHES = {
    "fixed": ["-ffixed-form", "-fixed", "-Mfixed"],
    "free": ["-ffree-form", "-free", "-Mfree"],
    "preprocess": ["-cpp", "-fpp", "-Mpreprocess", "f95-cpp-input", "f77-cpp-input"],
    "raw": ["-nocpp", "-nofpp"],
    "openmp": ["-fopenmp", "-qopenmp", "-mp"],
    "serial": ["-fno-openmp"],
}


def scan(source: str, result: str, command: Sequence[str]) -> None:
    suffix = os.path.splitext(source)[1]
    dialect = Dialect(
        _switched(command, "fixed", "free", suffix.lower() in _FIXED_SUFFIXES),
        _line_length(command),
        _switched(command, "openmp", "serial", False),
    )
    included: dict[str, None] = {}
    if _switched(command, "preprocess", "raw", suffix.isupper() or suffix == ".fpp"):
        text = _preprocessed(command, source)
        marked = re.findall(r'^#(?:line)? *\d+ "(.*)"', text, re.MULTILINE)
        paths = (re.sub(r"\\(.)", r"\1", path) for path in dict.fromkeys(marked))
        included = dict.fromkeys(p for p in paths if p != source and os.path.isfile(p))
    else:
        text = _read(source)
    folders = _include_folders(command)
    contents = Contents()

    def follow(text: str, folder: str) -> None:
        for name in contents.read(text, dialect):
            path = _first_file(name, [os.path.dirname(source), folder, *folders])
            if path and path not in included:
                included[path] = None
                follow(_read(path), os.path.dirname(path))

    follow(text, os.path.dirname(source))
    includes = list(map(resolved, included))
    found = {
        "source": source,
        "provides": sorted(set(contents.provides)),
        "requires": sorted(set(contents.requires) - set(contents.provides)),
        "includes": includes,
        "folders": folders,
    }
    _write_depfile(result, includes)
    write_if_changed(result, json.dumps(found))


def _switched(command: Sequence[str], on: str, off: str, default: bool) -> bool:
    given = [word for word in command if word in _SWITCHES[on] or word in _SWITCHES[off]]
    return given[-1] in _SWITCHES[on] if given else default


def _line_length(command: Sequence[str]) -> int | None:
    lengths = re.findall(r"-ffixed-line-length[-=](\d+|none)", " ".join(command)) or ["72"]
    return int(lengths[-1].replace("none", "0")) or None


def _include_folders(command: Sequence[str]) -> list[str]:
    pairs = zip(command, [*command[1:], ""], strict=True)
    return [word[2:] or following for word, following in pairs if word.startswith("-I")]


def _first_file(name: str, folders: Iterable[str]) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def _preprocessed(command: Sequence[str], source: str) -> str:
    done = subprocess.run([*command, "-E", source], capture_output=True)
    if done.returncode:  # Warnings are left for the compile to show.
        sys.stderr.buffer.write(done.stderr)
        raise SystemExit(1)
    return os.fsdecode(done.stdout)


def collate(plan_path: str) -> None:
    """The plan gives `folder`, `dyndep`, `index`, `imports` (other targets' indexes), `units`."""
    plan = _load(plan_path)
    folder = plan["folder"]
    scans = [_load(unit["scan"]) for unit in plan["units"]]
    own = _providers(scans, plan["target"])
    index = {name: f"{folder}/{name}" for name in own}
    known = dict(index)
    for path in plan["imports"]:
        known = _load(path) | known
    _remove_stale(folder, own)

    lines, outside = ["ninja_dyndep_version = 1"], []
    for unit, found in zip(plan["units"], scans, strict=True):
        inputs = [known[name] for name in found["requires"] if name in known]
        # Other modules are a package's. Those of the compiler are not found, and don't change.
        others = (_first_file(n, found["folders"]) for n in found["requires"] if n not in known)
        packaged = [resolved(path) for path in others if path]
        outside += [*packaged, *found["includes"]]
        _warn_of_strays(found["source"], [name for name in found["requires"] if name in known])
        inputs += [*packaged, *found["includes"]]
        outputs = [index[name] for name in found["provides"]]
        lines.append(
            f"build {_escaped([unit['object']])}{_implicit(outputs)}: dyndep{_implicit(inputs)}"
        )
        # Ninja misses an input that goes away or gets an older date, so the object depends on this.
        digests = [_digest(path) for path in (*packaged, *found["includes"])]
        write_if_changed(unit["stamp"], json.dumps([inputs, digests]))
    _write_depfile(plan["dyndep"], outside)
    write_if_changed(plan["index"], json.dumps(index))
    write_if_changed(plan["dyndep"], "\n".join(lines) + "\n")


@functools.cache
def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _providers(scans: Sequence[dict[str, Any]], target: str) -> dict[str, str]:
    sources: dict[str, str] = {}
    for found in scans:
        for name in found["provides"]:
            if sources.setdefault(name, found["source"]) != found["source"]:
                module = os.path.splitext(name)[0].replace("@", ":")
                raise RecipeError(
                    f"`{target}` has two Fortran modules named `{module}`: "
                    f"in {os.path.abspath(sources[name])} and {os.path.abspath(found['source'])}"
                )
    return sources


def _warn_of_strays(source: str, modules: Iterable[str]) -> None:
    """A compiler looks beside the source first, where a compile by hand may have left a module."""
    for name in modules:
        if stray := _first_file(name, [os.path.dirname(source)]):
            warn(f"{os.path.abspath(stray)} hides the module that this build makes; delete it")


def _remove_stale(folder: str, provided: Iterable[str]) -> None:
    """A module that is no longer defined must not go on being found."""
    os.makedirs(folder, exist_ok=True)
    current = {os.path.splitext(name)[0] for name in provided}
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(name)
        if suffix in (".mod", ".smod") and stem not in current:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{folder}/{name}")


def _load(path: str) -> Any:
    try:
        return json.loads(_read(path))
    except ValueError:
        os.unlink(path)
        raise RecipeError(f"{path} was damaged, and is now removed", help="build again") from None


def _implicit(paths: Sequence[str]) -> str:
    return f" | {_escaped(paths)}" if paths else ""


def _escaped(paths: Sequence[str]) -> str:
    # A dyndep file has no way to write `|`.
    return " ".join(re.sub(r"[$ :]", r"$\g<0>", path) for path in paths if "|" not in path)


def _write_depfile(output: str, inputs: Iterable[str]) -> None:
    write_atomically(f"{output}.d", depfile_text("output", list(inputs)))


def main(arguments: Sequence[str]) -> int:
    try:
        if arguments[0] == "scan":
            scan(arguments[1], arguments[2], arguments[3:])
        else:
            collate(arguments[1])
    except RecipeError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
