"""Asking a compiler what it really runs, whatever stands before it."""

import hashlib
import os
import re
import shlex
import tempfile
import zlib
from collections.abc import Sequence

from attrs import frozen

from recipe_build.base.files import first_bytes
from recipe_build.base.inputs import stamp
from recipe_build.base.variables import SEARCH_PATHS
from recipe_build.host.compilers.identity import Identity
from recipe_build.host.compilers.wrappers import files_behind, is_ccache
from recipe_build.host.machine import Machine

# gcc and clang indent their commands and include folders. nvcc marks its commands and variables.
_STEP = re.compile(r"^(?: |#\$ (?!\w+=))(\S.*)", re.MULTILINE)
_DRIVER = re.compile(r'^COLLECT_GCC=(.+)|^ "(.+?)" -[cf]c?1 ', re.MULTILINE)
_COMPILER_PROPER = re.compile(r".*(/cc1(plus)? | -cc1$)")
_NVCC = re.compile(r"^#\$ _HERE_=(.+)", re.MULTILINE)
_SETTINGS_FILE = re.compile(r"^(?:Reading specs from|Configuration file:) (/.+)", re.MULTILINE)


@frozen
class Toolchain:
    fingerprint: str  # Of the programs that run, and of the flags and folders that they are given.
    is_wrapped: bool  # The named program is not the compiler itself.
    runs_ccache: bool
    implied_flags: tuple[str, ...]  # Those of gcc's or clang's compiler proper.
    has_nvptx: bool  # gcc's offload compiler for NVIDIA is installed.


def trace_toolchain(machine: Machine, identity: Identity) -> Toolchain:
    """The look-up then depends on all those programs, and on what a wrapper reads."""
    command = identity.command
    report = re.sub(r"\S*compilation-dir=.*?(?= -)", "", identity.report)
    report = report or _report(machine, identity)
    steps = [shown_words(line) for line in _STEP.findall(report)]
    named = [*map("".join, _DRIVER.findall(report)), *(f"{f}/nvcc" for f in _NVCC.findall(report))]
    drivers = _programs(machine, named)
    programs = [command.path, *drivers, *_programs(machine, [step[0] for step in steps if step])]
    has_nvptx = False
    if any(os.path.basename(program) == "collect2" for program in programs):
        folders = re.findall(r"[^:]+", "".join(re.findall(r"(?m)^COMPILER_PATH=(.*)", report)[-1:]))
        programs += filter(None, [machine.which("ld", [*folders, *machine.path_list("PATH")])])
        has_nvptx = any(
            machine.inputs.kind(f"{f}/accel/nvptx-none") for f in dict.fromkeys(folders)
        )
    for path in _SETTINGS_FILE.findall(report):
        machine.inputs.watch(path)

    compilers = [path for path in drivers if _is_binary(path) and not is_ccache(path)]
    is_itself = os.path.realpath(command.path) in map(os.path.realpath, compilers)
    is_wrapped = bool(command.launcher) or not is_itself
    behind = _watch_wrappers(machine, identity, compilers) if is_wrapped else []
    facts = [identity.version, *map(shlex.join, steps), *map(_file_identity, programs)]
    if not steps:  # It shows nothing, so all that it may read counts.
        facts += [*map(_file_identity, behind), repr(sorted(machine.inputs.digests.items()))]
    digest = hashlib.blake2b(os.fsencode("\n".join(facts)), digest_size=8).hexdigest()
    proper = [step for step in steps if _COMPILER_PROPER.match(" ".join(step[:2]))]
    flags = tuple(word for step in proper for word in step if word.startswith("-"))
    return Toolchain(digest, is_wrapped, any(map(is_ccache, behind)), flags, has_nvptx)


def _report(machine: Machine, identity: Identity) -> str:
    """What it says when it compiles and links an empty file, without the temporary names."""
    source = f"empty.{identity.suffix}"
    questions = [["-v", "-c", source], ["-###", "empty.o"]]
    if identity.id == "nvcc":
        questions = [["--dryrun", "-c", source]]
    with tempfile.TemporaryDirectory(prefix="recipe-") as folder:
        for name in (source, "empty.o"):
            open(f"{folder}/{name}", "wb").close()
        # The search paths count apart, so that a change to one for links compiles nothing.
        env = dict.fromkeys(SEARCH_PATHS, "") | {"TMPDIR": folder, "CCACHE_DISABLE": "1"}
        words = [*identity.command.words, *identity.needed_flags]
        report = "".join(machine.run([*words, *q], env=env, cwd=folder).stderr for q in questions)
    return re.sub(rf"(?<!\S)\S*({os.path.basename(folder)}|tmpxft_)\S*", "", report)


def shown_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # Only program names are sure to be quoted.
        return line.split()


def _programs(machine: Machine, names: Sequence[str]) -> list[str]:
    return [path for name in dict.fromkeys(names) if (path := machine.which(name))]


def _watch_wrappers(machine: Machine, identity: Identity, compilers: Sequence[str]) -> list[str]:
    wrappers = _programs(machine, [w.rpartition("=")[2] for w in identity.command.launcher])
    files = files_behind(machine, [*wrappers, identity.command.path], compilers)
    if data := {path: stamp(path) for path in files if machine.inputs.kind(path) == "file"}:
        _report(machine, identity)  # A file that this changes is the wrapper's log.
        files = [path for path in files if path not in data or stamp(path) == data[path]]
    for path in files:
        machine.inputs.watch(path)
    return files


def _is_binary(path: str) -> bool:
    return first_bytes(path, 4) == b"\x7fELF"


def _file_identity(path: str) -> str:
    """Leaves out what differs between two starts of one container image, such as the inode."""
    real = os.path.realpath(path)
    status = os.stat(real)
    # Some installers give all files one date. The start holds a build id, or a whole script.
    checksum = zlib.crc32(first_bytes(real, 1 << 16))
    return f"{real} {status.st_size} {int(status.st_mtime)} {checksum:x}"
