"""What the calls of `add_custom_command` and `add_custom_target` run and make."""

import os
import re
from dataclasses import dataclass, field

from recipe_build.adopt.importer.reading.expressions import Expressions, UnknownExpressionError
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.trace import Call, list_items
from recipe_build.base.walks import reachable

_KEYWORDS = (
    *("OUTPUT", "COMMAND", "ARGS", "MAIN_DEPENDENCY", "DEPENDS", "BYPRODUCTS", "IMPLICIT_DEPENDS"),
    *("WORKING_DIRECTORY", "COMMENT", "DEPFILE", "JOB_POOL", "VERBATIM", "APPEND", "USES_TERMINAL"),
    *("COMMAND_EXPAND_LISTS", "CODEGEN", "DEPENDS_EXPLICIT_ONLY", "JOB_SERVER_AWARE"),
    *("SOURCES", "ALL", "TARGET", "PRE_BUILD", "PRE_LINK", "POST_BUILD"),
)
_DASHBOARD = re.compile(r"(Experimental|Nightly|Continuous)\w*")
# Even under VERBATIM, the shell reads these.
OPERATORS = frozenset(["<", ">", "<<", ">>", "|", "||", "&&", "&>", "1>", "2>", "2>&1", "1>&2"])
# What `cmake -E` does as these programs do.
_USUAL_PROGRAMS = {
    "copy": "cp",
    "copy_if_different": "cp",
    "create_symlink": "ln -sfn",
    "make_directory": "mkdir -p",
    "remove": "rm -f",
    "rename": "mv",
    **{name: name for name in ("cat", "echo", "env", "touch", "true")},
}


@dataclass(eq=False)
class CustomCommand:
    cwd: str
    target: str = ""  # The custom target that it is, or the target whose build it is part of.
    outputs: list[str] = field(default_factory=list)
    depends: list[str] = field(default_factory=list)  # Paths, and the names of custom targets.
    steps: list[list[str]] = field(default_factory=list)
    is_target: bool = False
    by_default: bool = False  # Whether a plain build runs it, for any reason.
    is_before_link: bool = False
    verbatim: bool = False  # Otherwise a shell reads its words, in which only spaces are escaped.
    depfile: str = ""
    obstacle: str = ""  # A generator expression whose value isn't known.


def custom_commands(model: CMakeModel) -> list[CustomCommand]:
    expressions, commands = Expressions(model), list[CustomCommand]()
    for call in model.calls_of("add_custom_command", "add_custom_target"):
        command = _command(call, model, expressions)
        if any(word.startswith("TEST_EXECUTABLE=") for word in call.words):
            continue  # It lists a test framework's cases for ctest.
        if "APPEND" in call.words:
            for earlier in (c for c in commands if c.outputs[:1] == command.outputs[:1]):
                earlier.steps += command.steps
                earlier.depends += command.depends
                earlier.obstacle = earlier.obstacle or command.obstacle
        elif not command.target or (
            command.target in model.targets and not _DASHBOARD.fullmatch(command.target)
        ):
            commands.append(command)
    _mark_needed(commands, model)
    return commands


def _mark_needed(commands: list[CustomCommand], model: CMakeModel) -> None:
    """Custom targets and commands also run if a target needs them."""
    makers = {name: c for c in commands for name in [*c.outputs, *[c.target] * c.is_target]}

    def needs(name: str) -> list[str]:
        found = model.dependencies_of(name) + model.sources_of(name)
        return found + (makers[name].depends if name in makers else [])

    roots = [name for name, target in model.targets.items() if target["type"] != "UTILITY"]
    for name in reachable([*roots, *(c.target for c in commands if c.by_default)], needs):
        if name in makers:
            makers[name].by_default = True


def without_cmake(step: list[str]) -> list[str]:
    """A step of `cmake -E` as the usual program that does the same, if there is one."""
    if [os.path.basename("".join(step[:1])), *step[1:2]] != ["cmake", "-E"] or not step[2:]:
        return step
    tool, *words = step[2:]
    differs = words[:1] not in ([], ["-f"]) and words[0].startswith("-")
    differs = differs or (tool == "echo" and any("\\" in word for word in words))
    return step if differs or tool not in _USUAL_PROGRAMS else _USUAL_PROGRAMS[tool].split() + words


def _command(call: Call, model: CMakeModel, expressions: Expressions) -> CustomCommand:
    command = CustomCommand(call.build_dir, is_target=call.command == "add_custom_target")
    sections = call.sections(_KEYWORDS)
    keywords = {key for key, _ in sections}
    command.verbatim, command.by_default = "VERBATIM" in keywords, "ALL" in keywords
    command.is_before_link = bool(keywords & {"PRE_BUILD", "PRE_LINK"})
    if command.is_target:
        command.target, *first_step = sections[0][1] or [""]
        sections[0] = ("COMMAND", first_step)
    for key, written in sections:
        try:
            words = _evaluated(written, key, expressions, "COMMAND_EXPAND_LISTS" in keywords)
        except UnknownExpressionError as error:
            command.obstacle = str(error)
            continue
        if not words:
            continue
        if key in ("COMMAND", "ALL"):
            command.steps.append([expressions.program(words[0]), *words[1:]])
        elif key == "ARGS" and command.steps:
            command.steps[-1] += words
        elif key in ("OUTPUT", "BYPRODUCTS"):
            command.outputs += map(call.in_build, words)
        elif key in ("DEPENDS", "MAIN_DEPENDENCY", "SOURCES"):
            command.depends += [_dependency(word, call, model, expressions) for word in words]
        elif key == "TARGET":
            command.target = words[0]
        elif key == "WORKING_DIRECTORY":
            command.cwd = call.in_build(words[0])
        elif key == "DEPFILE":
            command.depfile = call.in_build(words[0])
    return command


def _evaluated(words: list[str], key: str, expressions: Expressions, expands: bool) -> list[str]:
    if key == "COMMENT":
        return []
    values = []
    for word in words:
        value = expressions.evaluated(word)
        splits = value != word and (expands or key not in ("COMMAND", "ARGS"))
        values += list_items(value) if splits else [value] * bool(value)
    return values


def _dependency(word: str, call: Call, model: CMakeModel, expressions: Expressions) -> str:
    if file := expressions.file_of(word):
        return file
    if word in model.targets:
        return word
    return call.in_source(word) if os.path.exists(call.in_source(word)) else call.in_build(word)
