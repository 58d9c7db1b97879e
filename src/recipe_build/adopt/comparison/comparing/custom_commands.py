"""What a custom command comes to, without the plumbing in which two builds must differ."""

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
    names = {os.path.basename(path) for path in outputs}
    plain = (each for command in commands for each in unwrapped(command))
    working = (c for c in plain if not (is_idle(c) or only_copies(c) or tool_of(c)[0] == "touch"))
    parts = (part for command in working for part in _parts(build, command, partners))
    return [_SAME_TOOL.get(part, part) for part in parts if part not in _PLUMBING | names]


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
