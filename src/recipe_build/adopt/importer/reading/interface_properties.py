"""What the `target_…` commands gave each target's users, which the reply shows only merged."""

from collections.abc import Iterator

from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.trace import Call, is_conditional, possible_values

_COMMANDS = {
    "target_include_directories": "includes",
    "target_compile_definitions": "defines",
    "target_compile_options": "flags",
}
_SCOPES = ("PUBLIC", "PRIVATE", "INTERFACE")


def interface_properties(model: CMakeModel) -> dict[str, dict[str, list[str]]]:
    """By target, what it passes on, or may; and under `private includes` what it keeps back.

    What it passes on only under some condition is also under `unsure`.
    """
    declared: dict[str, dict[str, list[str]]] = {}
    for call in model.calls_of(*_COMMANDS, "target_sources"):
        lists = declared.setdefault(call.words[0], {})
        for key, scope, word in _settings(call):
            for value in possible_values(word) if scope else ():
                value = call.in_source(value) if key == "includes" else value
                value = value.removeprefix("-D") if key == "defines" else value
                lists.setdefault(f"private {key}" if scope == "PRIVATE" else key, []).append(value)
                lists.setdefault("unsure", []).extend([value] * is_conditional(word))
    return declared


def _settings(call: Call) -> Iterator[tuple[str, str, str]]:
    if call.command in _COMMANDS:
        yield from ((_COMMANDS[call.command], scope, word) for scope, word in call.scoped())
        return
    scope, file_sets = "", list[tuple[str, dict[str, list[str]]]]()
    for key, words in call.sections((*_SCOPES, "FILE_SET", "TYPE", "BASE_DIRS", "FILES")):
        if key in _SCOPES:
            scope = key
        elif key == "FILE_SET":
            file_sets.append((scope, {"TYPE": words, "BASE_DIRS": ["."]}))
        elif file_sets:
            file_sets[-1][1][key] = words
    for scope, given in file_sets:  # The base folders of a set of headers are include folders.
        if given["TYPE"] == ["HEADERS"]:
            yield from (("includes", scope, folder) for folder in given["BASE_DIRS"])
