"""What a custom command comes to, without the plumbing in which two builds must differ."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence

from recipe_build.adopt.comparison.model import Binary, Build, Command, real_file
from recipe_build.adopt.comparison.reading.shell import is_idle, only_copies, tool_of, unwrapped

_PLUMBING = frozenset(("exec", "env", "--", "cmake", "-E", "chdir", ".", "$PWD", "top"))
_SAME_TOOL = {"rename": "mv", "remove": "rm"}
_PART = re.compile(r"""[^\s"'\\;&|<>=,()]+""")


def gist(
    build: Build,
    commands: Sequence[Command],
    outputs: Sequence[str] = (),
    partners: Mapping[Binary, Binary] = {},
) -> list[str]:
    """Its programs, options and inputs, in order. CMake's binaries get their partners' names."""
    return [part for each in gists(build, commands, outputs, partners) for part in each]


def gists(
    build: Build,
    commands: Sequence[Command],
    outputs: Sequence[str],
    partners: Mapping[Binary, Binary],
) -> Iterator[list[str]]:
    """The same for each command by itself."""
    ignored = _PLUMBING.union(map(os.path.basename, outputs))
    for command in commands:
        working = filter(_does_work, unwrapped(command))
        parts = (part for each in working for part in _parts(build, each, partners))
        yield [_SAME_TOOL.get(part, part) for part in parts if part not in ignored]


def is_stretch(wanted: list[str], steps: Sequence[list[str]]) -> bool:
    """Whether it is the gist of some steps that follow each other, and do something."""
    whole = [*itertools.chain.from_iterable(steps)]
    ends = {0, *itertools.accumulate(map(len, steps))}
    size = len(wanted)
    return size > 0 and any(n + size in ends and whole[n : n + size] == wanted for n in ends)


def _does_work(command: Command) -> bool:
    return not (is_idle(command) or only_copies(command) or tool_of(command)[0] == "touch")


def _parts(build: Build, command: Command, partners: Mapping[Binary, Binary]) -> Iterator[str]:
    # A folder's own path may hold spaces and quotes.
    roots = sorted(set(build.spellings), key=len, reverse=True)
    text = " ".join(command.words).replace("$top/", "./")
    for number, root in enumerate(roots):
        text = text.replace(root, f"\0{number}\0")
    for part in _PART.findall(text):
        option, path = "", part
        if found := re.search(r"\0(\d+)\0", part):
            option, path = part[: found.start()], roots[int(found[1])] + part[found.end() :]
        yield from filter(None, [option, _named(build, command.folder, path, partners)])


def _named(build: Build, folder: str, word: str, partners: Mapping[Binary, Binary]) -> str:
    path = real_file(folder, word.replace("\0", ""))
    if binary := build.binary_at.get(path):
        return partners.get(binary, binary).name
    if build.is_built(path) and (os.path.isdir(path) or path == folder) and "/" in word:
        return ""
    if "/" in word and (word[0] in "./" or build.has(path)):
        path = build.original(path)
        if build.is_source(path) and os.path.isdir(path):
            return f"{os.path.relpath(path, build.source_dir)}/"
        return re.sub(r"^(python3)\.\d+$", r"\1", os.path.basename(path))
    return word
