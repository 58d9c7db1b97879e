"""Make the actions of `command` and `configure`."""

from __future__ import annotations

import json
import os

from recipe_build.configure.settings import gathered
from recipe_build.model import specs
from recipe_build.model.specs.targets import Substitute
from recipe_build.plan.file_names import checked_name
from recipe_build.plan.model import OUTPUT, Action, Rule, Shell, Target
from recipe_build.plan.planning import Planning
from recipe_build.plan.run_inputs import project_paths_in
from recipe_build.state import layout
from recipe_build.state.manifest import SHARED_LIBRARY
from recipe_build.tools import tool_command
from recipe_build.tools.depfile import SUFFIX as DEPFILE_SUFFIX

_AND = Shell("&&")
_LIBRARY_PATH = "LD_LIBRARY_PATH"


def add_command(planning: Planning, target: Target, command: specs.Command) -> None:
    plan, folder = planning.plan, _folder(command)
    if not command.outputs and not command.is_task:
        advice = "for a task, leave `outputs` out"
        raise command.error("a command needs at least one output", "outputs", help=advice)
    place = command.outputs.place
    names = [checked_name(os.path.normpath(name), place, name) for name in command.outputs]
    target.files = [f"{folder}/{name}" for name in dict.fromkeys(names)]
    for output in target.goals:
        plan.claim(output, command, "outputs")
    planning.lint.check_command(command)
    words, inputs = _run(planning, command)
    # With `./` or quotes, no name is taken for a flag.
    options = [f"--name=`{command}`", *(f"--output=./{name}" for name in dict.fromkeys(names))]
    options += ["--capture"] if command.capture else []
    depfile = None
    if command.depfile:
        written = checked_name(os.path.normpath(command.depfile), command.at("depfile"))
        depfile = target.files[0] + DEPFILE_SUFFIX
        options += [f"--depfile=./{written}", f"--build-dir={plan.build_dir}"]
    words = [*tool_command("command"), *options, "--", *words]
    if any(planning.project.root in word or plan.build_dir in word for word in words):
        # A plain `ninja` can't tell that it runs in a copy, and would use the original's files.
        moved = "error: this build folder was moved or copied; run `recipe build` once"
        here = ["test", ".", "-ef", plan.absolute(folder), Shell("|| {"), "echo", moved]
        words = [Shell("{"), *here, Shell("; exit 1; }; }"), _AND, *words]
    # With `./`, a CDPATH can't lead elsewhere.
    line = ("cd", f"./{folder}", _AND, *words)
    if command.is_task:
        # It runs in any case, and may well change its own inputs.
        plan.steps.append(
            Action(Rule("run", line, has_terminal=True), target.goals, (), (), inputs)
        )
        return
    rule = Rule("run", line, depfile, restat=True)
    first, *others = target.files
    plan.steps.append(Action(rule, (first,), (), inputs, implicit_outputs=others))


def _run(planning: Planning, command: specs.Command) -> tuple[list[str], list[str]]:
    """The words that start its program, and the files that it reads."""
    assert command.program
    run, env = command.run.place, command.at("env")
    planning.expect_file(command.program, run)
    for file in command.inputs:
        planning.expect_file(file, command.inputs.place)
    arguments = [command.program, *command.run[1:]]
    words = [word for item in arguments for word in planning.absolute_words(item, run)]
    inputs = [file for item in arguments for file in planning.prerequisites_of(item, run)]
    inputs += gathered([command.inputs], planning.words)
    # A preset's variables are spelled out, so that an edit runs it again, and `ninja` has them.
    values = {name: text for name, text in planning.preset_env.items() if text is not None}
    unset = [word for name in planning.preset_env if name not in values for word in ("-u", name)]
    for name, value in command.env.items():
        if value is not None:
            inputs += planning.prerequisites_of(value, env)
            values[name] = " ".join(planning.absolute_words(value, env))
    # LD_LIBRARY_PATH comes before a program's run path, and may lead to an installed copy.
    own = os.path.relpath(layout.LIBRARIES, _folder(command))
    loads = any(layout.is_built(file) and SHARED_LIBRARY.search(file) for file in inputs)
    if loads and _LIBRARY_PATH in values:
        values[_LIBRARY_PATH] = f"{own}:{values[_LIBRARY_PATH]}"
    variables = [f"{name}={text}" for name, text in values.items()]
    if loads and _LIBRARY_PATH not in (*values, *unset):
        variables.append(Shell(f'{_LIBRARY_PATH}="${{{_LIBRARY_PATH}:+{own}:${_LIBRARY_PATH}}}"'))
    if variables or unset:
        # `env` would take a program with `=` in its path for one more variable.
        words = ["env", *unset, "--", *variables, *["nice", "-n", "0"] * ("=" in words[0]), *words]
    return words, list(dict.fromkeys(inputs))


def add_configure(planning: Planning, target: Target, configure: specs.Configure) -> None:
    plan, template, of_values = planning.plan, configure.input, configure.at("values")
    planning.expect_file(template, configure.at("input"))
    inputs = planning.words(template, configure.at("input"))
    if len(inputs) != 1:
        raise configure.error(f"`input` is one file, but `{template}` has {len(inputs)}", "input")
    name = os.path.normpath(configure.output or os.path.basename(inputs[0]).removesuffix(".in"))
    output = f"{_folder(configure)}/{checked_name(name, configure.at('output'))}"
    plan.claim(output, configure, "output")
    target.files = (output,)

    def plain(value: Substitute) -> str | bool | None:
        if value is None or isinstance(value, bool):
            return value
        items = value if isinstance(value, list) else [value]
        return ";".join(word for item in items for word in planning.absolute_words(item, of_values))

    values = {key: plain(value) for key, value in configure.values.items()}
    values_file = f"{layout.TEMPLATE_VALUES}/{configure.name}.json"
    plan.written_files[values_file] = json.dumps(values)
    rule = Rule(
        "configure", (*tool_command("configure"), inputs[0], values_file, OUTPUT), restat=True
    )
    # Whatever runs a configured script also runs the programs that it names.
    target.named_files = [
        file
        for place, reference in configure.mentions
        if place == of_values
        for file in planning.prerequisites_of(reference, place)
    ]
    texts = [value for value in values.values() if isinstance(value, str)]
    named = [planning.project.resolve(each.reference) for each in configure.mentions]
    target.run_inputs = project_paths_in(texts, planning.project.root).union(
        *(planning.target(each).run_inputs for each in named if isinstance(each, specs.Target))
    )
    plan.steps.append(Action(rule, (output,), (), (inputs[0], values_file), target.named_files))


def _folder(generator: specs.Generator) -> str:
    return layout.generated_folder(checked_name(generator.name, generator.at()))
