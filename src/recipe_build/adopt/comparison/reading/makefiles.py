"""The steps in the files that CMake writes for Make."""

import os
import re
from collections.abc import Iterator, Mapping

from recipe_build.adopt.comparison.model import Command, Step, real_file
from recipe_build.adopt.comparison.reading.shell import commands_of, tool_of, words_of
from recipe_build.base.files import text_or_empty

_RULE = re.compile(r"(?m)^((?:\\.|[^\s\\#:])+):(?!=)(.*)((?:\n\t.*)*)")
_SETTING = re.compile(r"(?m)^(\w+) = *(.*)")
_REFERENCE = re.compile(r"\$(?:(\$)|\((\w+)\))")
_LANGUAGE = re.compile(r"\$\((\w+)_FLAGS\)")


def make_steps(build_dir: str) -> Iterator[Step]:
    """Like Ninja's, they include `all`, and one that runs CMake again."""
    listed = text_or_empty(f"{build_dir}/CMakeFiles/Makefile.cmake")
    inputs = re.search(r"set\(CMAKE_MAKEFILE_DEPENDS\n(.*?)\n  \)", listed, re.DOTALL)
    read = [real_file(build_dir, path) for path in words_of(inputs[1] if inputs else "")]
    yield Step([f"{build_dir}/Makefile"], read)
    for goal, needs in _rules(build_dir, "CMakeFiles/Makefile2", {}).items():
        folder, name = os.path.split(goal)
        if name == "all" and folder.endswith(".dir"):
            yield Step([goal], [*needs.inputs, f"{folder}/depend", f"{folder}/build"])
            yield from _target_steps(build_dir, folder)
        elif name == "all":
            yield Step([goal], needs.inputs)


def _target_steps(build_dir: str, folder: str) -> Iterator[Step]:
    flags = text_or_empty(f"{folder}/flags.make").replace("\\#", "#")
    steps = _rules(build_dir, f"{folder}/build.make", dict(_SETTING.findall(flags)))
    name, own_dir = os.path.basename(folder).removesuffix(".dir"), real_file(folder, "../..")
    # A command's byproducts are listed only for `make clean`.
    cleaned = re.findall(r'(?m)^  "(.*)"$', text_or_empty(f"{folder}/cmake_clean.cmake"))
    byproducts = [path for each in cleaned if (path := real_file(own_dir, each)) not in steps]
    byproducts = [path for path in byproducts if "/CMakeFiles/" not in path]
    for output, step in steps.items():
        commands = [each for command in step.commands for each in _with_script_read(command)]
        if output.startswith(f"{folder}/") and not output.endswith(".o"):
            yield Step([output], step.inputs)
        elif step.language or f"{folder}/link.txt" in step.inputs:
            yield step._replace(commands=commands, target=name)
        elif [tool_of(command)[0] for command in commands] == ["touch_nocreate"]:
            first = steps[step.inputs[0]]  # This is one more output of that.
            is_link = f"{folder}/link.txt" in first.inputs
            yield Step([output], step.inputs, () if is_link else first.commands)
        else:
            text = " ".join(word for command in commands for word in command.words)
            more = [path for path in byproducts if os.path.basename(path) in text]
            yield step._replace(outputs=[output, *more])


def _rules(build_dir: str, file: str, flags: Mapping[str, str]) -> dict[str, Step]:
    text = text_or_empty(real_file(build_dir, file))
    variables = {**dict(_SETTING.findall(text)), **flags}

    def expanded(line: str) -> str:
        return _REFERENCE.sub(lambda found: found[1] or expanded(variables.get(found[2], "")), line)

    def files(line: str) -> list[str]:
        paths = re.findall(r"(?:\\.|\S)+", expanded(line))
        return [real_file(build_dir, re.sub(r"\\(.)", r"\1", path)) for path in paths]

    inputs: dict[str, list[str]] = {}
    bodies: dict[str, str] = {}
    for head, needs, body in _RULE.findall(text):
        for output in files(head):
            inputs.setdefault(output, []).extend(files(needs))
            bodies[output] = body or bodies.get(output, "")
    steps = {}
    for output, body in bodies.items():
        lines = (expanded(line.removeprefix("@")) for line in body.split("\n\t"))
        commands = [command for line in lines for command in commands_of(line, build_dir)]
        language = _LANGUAGE.search(body)
        steps[output] = Step(
            [output], inputs[output], commands, "", language[1] if language else ""
        )
    return steps


def _with_script_read(command: Command) -> Iterator[Command]:
    tool, arguments = tool_of(command)
    if tool == "cmake_link_script":
        for line in text_or_empty(real_file(command.folder, arguments[0])).splitlines():
            yield from commands_of(line, command.folder)
    elif not any("/cmake_clean_target.cmake" in word for word in arguments):
        yield command
