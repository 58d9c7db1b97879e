"""Code lenses: the commands that run or debug just the tests that a statement declares."""

import os
from bisect import bisect_left

from lsprotocol import types

from recipe_build.base.diagnostics import counted
from recipe_build.editor.lsp.document import Document
from recipe_build.editor.project.expansion import expansion
from recipe_build.language.schema import FILE_NAME
from recipe_build.model.values import UNKNOWN_NAME
from recipe_build.run.choosing.selection import exact_pattern

COMMAND, DEBUG_COMMAND = "recipe.runTests", "recipe.debugTest"
_MOST_TO_CHOOSE_FROM = 1000
_MOST_SPELLED_OUT = 64
_NAMES_IN_A_FILTER = 200  # The system limits the length of one argument.


def code_lenses(document: Document, params: types.CodeLensParams) -> list[types.CodeLens]:
    analysis, project = document.analysis, document.analysis.project
    if analysis.entry.fragment or os.path.basename(analysis.entry.path) != FILE_NAME:
        return []  # `recipe test` wouldn't read this file.
    everything = [] if project.lacks_names or project.partial else sorted(project.tests)
    preset = [f"--preset={analysis.preset.name}"] if analysis.preset else []
    lenses = []
    for node in document.statements():
        tests = [each for each in expansion(analysis, node) if each.kind == "test"]
        names = [test.name for test in tests if test.name != UNKNOWN_NAME]
        if names:
            filters = [word for p in _patterns(names, everything) for word in ("--filter", p)]
            argument = {"cwd": project.root, "arguments": ["test", *preset, *filters]}
            command = types.Command(f"Run {counted(len(names), 'test')}", COMMAND, None, [argument])
            place = document.lines.range(node.span.start, node.span.start)
            lenses.append(types.CodeLens(place, command))
            lenses.append(types.CodeLens(place, _debug_command(project.root, preset, names)))
    return lenses


def _debug_command(root: str, preset: list[str], names: list[str]) -> types.Command:
    """Of several tests, the client lets its user choose one, and adds that after `--`."""
    argument = {"cwd": root, "arguments": ["debug", *preset], "tests": names[:_MOST_TO_CHOOSE_FROM]}
    return types.Command("Debug…" if names[1:] else "Debug", DEBUG_COMMAND, None, [argument])


def _patterns(names: list[str], everything: list[str]) -> list[str]:
    """`everything` has all the project's tests in order, or is empty if they aren't all known."""
    if len(names) == 1:
        return [exact_pattern(names[0])]
    prefix = os.path.commonprefix(names)  # noqa: RUF071 (they are not paths)
    start = exact_pattern(prefix)[:-1]
    if len(names) > _MOST_SPELLED_OUT and everything:
        beyond = bisect_left(everything, prefix) + len(names)
        if beyond == len(everything) or not everything[beyond].startswith(prefix):
            return [start]
    endings = [exact_pattern(name[len(prefix) :])[1:-1] for name in names]
    groups = range(0, len(endings), _NAMES_IN_A_FILTER)
    return [f"{start}({'|'.join(endings[n : n + _NAMES_IN_A_FILTER])})$" for n in groups]
