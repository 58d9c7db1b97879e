"""Read the stacks that processes wrote of themselves, and find their functions and lines.

executing/monitor/stack_hooks.c describes the file.
"""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from recipe_build.base.files import holds_bytes
from recipe_build.base.programs import run_program
from recipe_build.run.diagnosing.frames import UNNAMED, Frame, bare, is_system_module
from recipe_build.run.judging import output

# In place of a signal.
ON_REQUEST, AT_ABORT = 0, -1
_SYMBOLIZERS = ("addr2line", "llvm-addr2line", "eu-addr2line")
_SECONDS = 20
_RECORD = re.compile(r"^stack (-?\d+)\n((?:frame .*\n)*)end\n", re.MULTILINE)
_Key = TypeVar("_Key")


class Address(NamedTuple):
    offset: int
    symbol: str  # Known only if the module exports it.
    module: str


def recorded(path: str, causes: Collection[int], cwd: str) -> list[Address] | None:
    """The last stack that was written for one of these signals. Its module may lie in `cwd`."""
    records = _RECORD.findall(os.fsdecode(output.last_bytes(path, 1 << 20)))
    lines = next((text for cause, text in reversed(records) if int(cause) in causes), None)
    if lines is None:
        return None
    handlers: list[list[Address]] = [[]]  # A signal splits a stack.
    frames = re.findall(r"frame (\d) (\w+) (\S+) (.*)", lines)
    for interrupted, offset, symbol, module in frames:
        handlers += [[]] * int(interrupted)
        module = os.path.join(cwd, module) if "/" in module else module
        handlers[-1].append(Address(int(offset, 16), symbol, module))
    # The first is recipe's. Any that raised the signal again is not what crashed either.
    del handlers[: len(handlers) > 1]
    while handlers[1:] and is_system_module(handlers[0][0].module):
        del handlers[0]
    return [address for handler in handlers for address in handler]


def symbolized(stacks: Mapping[_Key, Sequence[Address]]) -> dict[_Key, list[Frame]]:
    offsets: dict[str, set[int]] = {}
    for stack in stacks.values():
        for address in stack:
            if not is_system_module(address.module):
                offsets.setdefault(address.module, set()).add(address.offset)
    known = {module: _look_up(module, sorted(wanted)) for module, wanted in offsets.items()}

    def frames_of(address: Address) -> list[Frame]:
        found = known.get(address.module, {}).get(address.offset)
        return found or [Frame(address.symbol, "", address.module)]

    return {
        key: [frame for address in stack for frame in frames_of(address)]
        for key, stack in stacks.items()
    }


def _look_up(module: str, offsets: Sequence[int]) -> dict[int, list[Frame]]:
    """An address has several frames where calls were inlined."""
    program = next(filter(None, map(shutil.which, _SYMBOLIZERS)), None)
    if not program:
        return {}
    command = [program, "-a", "-f", "-i", "-C", "-e", module, *map(hex, offsets)]
    env = os.environ | {"DEBUGINFOD_URLS": "", "LC_ALL": "C"}  # No downloads of symbols.
    text = run_program(command, env=env, timeout=_SECONDS).stdout
    # In a stripped file, it would name whichever exported function comes before the address.
    has_symbols, found = holds_bytes(module, b".symtab\0"), {}
    for offset, lines in re.findall(r"(?m)^0x(\w+)\n((?:(?!0x).*\n)*)", text):
        frames = [
            Frame(bare(function), _source(place), module)
            for function, place in re.findall(r"(.*)\n(.*)\n", lines)
        ]
        found[int(offset, 16)] = [
            f for f in frames if f.source or (has_symbols and f.function != UNNAMED)
        ]
    return found


def _source(place: str) -> str:
    found = re.match(r"(.+?):([1-9]\d*)(:\d+)?( \(.*\))?$", place)
    return f"{os.path.normpath(found[1])}:{found[2]}" if found else ""
