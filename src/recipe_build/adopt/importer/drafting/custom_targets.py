"""Carry over custom targets, and the commands that are part of a target's build."""

import os
import re

from recipe_build.adopt.importer.draft import RecipeDraft, file_of
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.reading.custom_commands import CustomCommand

_EDITS_IN_PLACE = re.compile(r"(.*-)?(strip|objcopy|ranlib|ar)|patchelf|chrpath|chmod|setcap|mv")
_UNDOES = re.compile(r"clean|uninstall", re.IGNORECASE)


def add_build_steps(recipe: RecipeDraft, generated: Generated) -> None:
    """Those that a plain build runs."""
    for command in generated.made.commands:
        if command.is_target and command.by_default:
            names = generated.commands_of(command)
        elif command.target and not command.is_target and command.steps:
            names = _after_build(command, recipe, generated)
        else:
            continue
        owner = recipe.targets.get("" if command.is_target else command.target)
        for name in names if not owner or "by_default" not in owner.settings else ():
            recipe.targets[name].set("by_default", "true")
        if command.is_target and command.steps and names:
            recipe.lose("running at every build: it runs when its inputs change", names[-1])


def add_tasks(recipe: RecipeDraft, generated: Generated) -> None:
    """The programs that only these need may be missing."""
    before = set(recipe.externals)
    for command in generated.made.commands:
        if command.is_target and not command.by_default and _UNDOES.search(command.target):
            recipe.lose("a command that works on CMake's own build", command.target)
        elif command.is_target and not command.by_default:
            if not generated.commands_of(command) and not command.steps:
                recipe.lose("a custom target that only names others", command.target)
            if command.steps or command.obstacle:
                generated.command(command)
    for name in recipe.externals.keys() - before:
        recipe.externals[name].set("required", "false")


def _after_build(command: CustomCommand, recipe: RecipeDraft, generated: Generated) -> list[str]:
    own = [step for step in command.steps if file_of(command.target) in map(recipe.files.get, step)]
    if command.is_before_link and own:  # Its file is then the last build's, and a link replaces it.
        if any(step[0] != "rm" or step not in own for step in command.steps):
            recipe.lose("a command that works on its file before the link", command.target)
        return []
    if any(step[0] == "rm" for step in own):
        recipe.lose("a command that deletes its file after the link", command.target)
        return []
    if any(_EDITS_IN_PLACE.fullmatch(os.path.basename(step[0])) for step in command.steps):
        recipe.lose("a command that changes its file after the link", command.target)
        return []
    name = generated.command(command)
    return [name] if name else []
