"""Make the actions of `command` and `configure`."""

from __future__ import annotations

import json
import os

from recipe_build.language.declarations import Declaration
from recipe_build.lint import suspicious_settings
from recipe_build.lint.checks import executed, references
from recipe_build.model.values import Path, Value
from recipe_build.plan.compiling.settings import gathered
from recipe_build.plan.context import Context, checked_name, generated_folder
from recipe_build.plan.model import OUTPUT, Action, Rule, Shell, Target
from recipe_build.tools import tool_command

_AND = Shell("&&")


def add_command(context: Context, target: Target) -> None:
    command = target.declaration
    get = command.attributes.get
    folder = _folder(command)
    if not get("outputs"):
        raise command.error("a command needs at least one output", "outputs")
    names = [checked_name(os.path.normpath(n), command, "outputs", n) for n in get("outputs", ())]
    target.files = [f"{folder}/{name}" for name in dict.fromkeys(names)]
    for output in target.files:
        context.graph.claim(output, command, "outputs")

    suspicious_settings.check_command(context.project, command)
    start = executed(command)
    for file in filter(lambda item: type(item) is Path, [start, *get("inputs", ())]):
        context.expect_file(file, command, "run" if file is start else "inputs")
    arguments = [start, *command.attributes["run"][1:]]
    words = [w for item in arguments for w in context.absolute_words(item, command, "run")]
    inputs = [f for item in arguments for f in context.prerequisites_of(item, command, "run")]
    inputs += gathered([command], "inputs", context.words) + context.prerequisites([command], "env")

    variables = [
        f"{name}={' '.join(context.absolute_words(value, command, 'env'))}"
        for name, value in get("env", {}).items()
        if value is not None
    ]
    if variables:
        # `env` would take a program with `=` in its path for one more variable.
        words = ["env", "--", *variables, *["nice", "-n", "0"] * ("=" in words[0]), *words]
    words += [Shell(">"), f"./{names[0]}"] if get("capture") else []
    # Ninja would take a missing output for success, and run the command again on every build.
    for name in names:
        missing = f"command `{command}` did not write {name}"
        words += [_AND, Shell("{"), "test", "-e", f"./{name}", Shell("||"), Shell("!")]
        words += ["printf", "%s\\n", missing, Shell("; }")]
    depfile = None
    if get("depfile"):
        written = checked_name(os.path.normpath(get("depfile", "")), command, "depfile")
        depfile = f"{target.files[0]}.recipe.d"
        words += [_AND, *tool_command("depfile"), written, context.graph.build_dir, depfile]
    # Ninja's log may still vouch for an output that a failed run has half rewritten.
    words += [Shell("|| {"), "rm", "-f", *(f"./{name}" for name in names), Shell("; false; }")]
    if any(context.project.root in word or context.graph.build_dir in word for word in words):
        # A plain `ninja` can't tell that it runs in a copy, and would use the original's files.
        moved = "error: this build folder was moved or copied; run `recipe build` once"
        here = ["test", ".", "-ef", context.graph.absolute(folder), Shell("|| {"), "echo", moved]
        words = [Shell("{"), *here, Shell("; exit 1; }; }"), _AND, *words]
    # With `./`, a CDPATH can't lead elsewhere.
    rule = Rule("run", ("cd", f"./{folder}", _AND, *words), depfile, restat=True)
    first, *others = target.files
    unique_inputs = list(dict.fromkeys(inputs))
    context.graph.steps.append(Action(rule, (first,), (), unique_inputs, implicit_outputs=others))


def add_configure(context: Context, target: Target) -> None:
    configure = target.declaration
    template = configure.attributes["input"]
    if type(template) is Path:
        context.expect_file(template, configure, "input")
    inputs = context.words(template, configure, "input")
    if len(inputs) != 1:
        raise configure.error(f"`input` is one file, but `{template}` has {len(inputs)}", "input")
    name = configure.attributes.get("output") or os.path.basename(inputs[0]).removesuffix(".in")
    output = f"{_folder(configure)}/{checked_name(os.path.normpath(name), configure, 'output')}"
    context.graph.claim(output, configure, "output")
    target.files = (output,)

    def plain(value: Value) -> Value:
        if value is None or type(value) is bool:
            return value
        items = value if type(value) is list else [value]
        return ";".join(w for i in items for w in context.absolute_words(i, configure, "values"))

    values = {key: plain(value) for key, value in configure.attributes.get("values", {}).items()}
    values_file = f".recipe/values/{configure.name}.json"
    context.graph.written_files[values_file] = json.dumps(values)
    rule = Rule(
        "configure", (*tool_command("configure"), inputs[0], values_file, OUTPUT), restat=True
    )
    # Whatever runs a configured script also runs the programs that it names.
    target.named_files = [
        file
        for key, reference in references(configure)
        if key == "values"
        for file in context.prerequisites_of(reference, configure, key)
    ]
    implicit = (inputs[0], values_file)
    context.graph.steps.append(Action(rule, (output,), (), implicit, target.named_files))


def _folder(generator: Declaration) -> str:
    checked_name(generator.name, generator)
    return generated_folder(generator)
