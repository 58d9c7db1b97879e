"""Write `build.ninja`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from recipe_build.plan.model import INPUTS, OUTPUT, Action, Batch, BuildPlan, Rule, Shell
from recipe_build.state import layout, turns
from recipe_build.state import ninja_text as text

_LONGEST_COMMAND = 30_000  # A shell's command line ends at 128 kB.


def ninja_file(plan: BuildPlan, regenerate: Sequence[str]) -> Iterator[str]:
    """The file's text, in pieces. `regenerate` is the command that writes it again."""
    gone = text.word("error: the recipe that wrote this file has moved; run `recipe build` once")
    check = f"test -x {text.word(regenerate[0])} || ! echo {gone}"
    yield f"""\
# Written by recipe from build.recipe. Edits here are lost.
ninja_required_version = 1.11
{text.PRELUDE}
rule regenerate
  command = {check} && {text.command(map(text.word, regenerate))}
  description = regenerate
  depfile = {layout.REGENERATION_DEPFILE}
  generator = 1
  restat = 1
  pool = console
build {layout.NINJA_FILE}: regenerate

"""
    rules = _Rules()
    lines: list[str] = []
    for step in plan.steps:
        others = _other_inputs(step) if step.implicit or step.order_only else ""
        if isinstance(step, Batch):
            name = rules.name(step.rule, False, lines)
            pairs = zip(text.each(step.outputs), text.each(step.inputs), strict=True)
            lines += [f"build {output}: {name} {source}{others}\n" for output, source in pairs]
        else:
            inputs = text.paths(step.inputs)
            name = rules.name(step.rule, len(inputs) > _LONGEST_COMMAND, lines)
            lines.append(f"build {_outputs(step)}: {name} {inputs}{others}\n")
            if step.dyndep:
                lines.append(f"  dyndep = {text.path(step.dyndep)}\n")
        if len(lines) > 1000:
            yield "".join(lines)
            lines.clear()
    yield "".join(lines)
    yield from _aliases(plan)


def _outputs(action: Action) -> str:
    outputs = text.paths(action.outputs)
    return (
        f"{outputs} | {text.paths(action.implicit_outputs)}" if action.implicit_outputs else outputs
    )


def _other_inputs(step: Action | Batch) -> str:
    line = f" | {text.paths(step.implicit)}" if step.implicit else ""
    return f"{line} || {text.paths(step.order_only)}" if step.order_only else line


class _Rules:
    """Names each rule, and writes it before its first use."""

    def __init__(self) -> None:
        self._names: dict[tuple[int, bool], str] = {}

    def name(self, rule: Rule, many_inputs: bool, lines: list[str]) -> str:
        key = (id(rule), many_inputs)
        name = self._names.get(key)
        if name is None:
            name = self._names[key] = f"{rule.verb.replace(' ', '_')}{len(self._names)}"
            lines.append(_rule(name, rule, many_inputs))
        return name


def _rule(name: str, rule: Rule, many_inputs: bool) -> str:
    command = text.command(map(_word, rule.words))
    if rule.verb == "compile" and rule.depfile:
        command += f" && sh {layout.HIDDEN_READS} $out $in"
    settings = ""
    if many_inputs and rule.takes_response_file and len(command) <= _LONGEST_COMMAND:
        command = text.command("@$out.rsp" if w == INPUTS else _word(w) for w in rule.words)
        settings = "  rspfile = $out.rsp\n  rspfile_content = $in\n"
    elif many_inputs or len(command) > _LONGEST_COMMAND:
        settings = f"  rspfile = $out.sh\n  rspfile_content = {command}\n"
        command = "sh $out.sh"
    if not (rule.alone or rule.has_terminal):
        command = turns.PREFIX.replace("$", "$$") + command
    if rule.depfile:
        depfile = rule.depfile.replace("$", "$$").replace(OUTPUT, "$out")
        settings += f"  depfile = {depfile}\n  deps = gcc\n"
    if rule.alone:
        settings += "  pool = console\n"
    if rule.restat:
        settings += "  restat = 1\n"
    if rule.has_terminal:
        settings += "  pool = console\n"
    subject = "$in" if rule.verb == "compile" else "$out"
    return f"rule {name}\n  command = {command}\n  description = {rule.verb} {subject}\n{settings}"


def _word(word: str) -> str:
    if type(word) is Shell:
        return word.replace("$", "$$")
    if "\0" not in word:
        return text.word(word)
    # Ninja quotes $in and $out itself, and the shell joins them to what is quoted beside them.
    marker, variable = (INPUTS, "${in}") if INPUTS in word else (OUTPUT, "${out}")
    return variable.join(text.word(part) if part else "" for part in word.split(marker))


def _aliases(plan: BuildPlan) -> Iterator[str]:
    """Let plain `ninja NAME` build a target, unless its name is that of a file."""
    goals = dict.fromkeys(mpi.check for mpi in plan.mpis.values() if mpi.check)
    lines = ["\n"]
    for name, target in plan.targets.items():
        if target.disabled:
            continue
        if target.by_default:
            goals.update(dict.fromkeys(target.goals))
        if "/" not in name and name not in ("all", layout.NINJA_FILE, ".", ".."):
            lines.append(f"build {text.path(name)}: phony {text.paths(target.goals)}\n")
    yield "".join(lines)
    yield f"build all: phony {text.paths(goals)}\ndefault all\n"
