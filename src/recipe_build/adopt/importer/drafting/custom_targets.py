"""Carry over what `add_custom_target` declared."""

import re

from recipe_build.adopt.importer.draft import RecipeDraft
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.reading.file_api import CMakeModel

_DASHBOARD = re.compile(r"(Experimental|Nightly|Continuous)\w*")


def add_custom_targets(model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
    """One that only asks for files is those files' commands. Any other has no outputs to go by."""
    calls = {call.words[0]: call for call in model.calls_of("add_custom_target")}
    for name, target in model.targets.items():
        if target["type"] != "UTILITY" or _DASHBOARD.fullmatch(name):
            continue
        call = calls.get(name)
        words = call.words if call else []
        paths = [call.in_build(w) for w in words] if call else []
        before = set(recipe.externals)
        made = [generated.maker(path) for path in paths if generated.is_output(path)]
        for program in () if "ALL" in words else recipe.externals.keys() - before:
            recipe.externals[program].set("required", "false")
        for maker in filter(None, made):
            if "ALL" in words and recipe.targets[maker].kind == "command":
                recipe.targets[maker].set("by_default", "true")
        if not made or ("COMMAND" in words and "BYPRODUCTS" not in words):
            recipe.lose("a custom target that names no output; a `command` needs one", name)
