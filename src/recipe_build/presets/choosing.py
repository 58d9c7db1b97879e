"""From `--preset` and `--across` to the presets that they choose."""

import fnmatch
import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence

from recipe_build.base import limits
from recipe_build.base.diagnostics import RecipeError, unknown_name, warn
from recipe_build.model.configuration import Setting
from recipe_build.presets.declared import declared_presets
from recipe_build.presets.preset import Preset
from recipe_build.state.choices import Invocation
from recipe_build.state.preset_mark import PresetChoice
from recipe_build.workspace import Workspace


def chosen_presets(workspace: Workspace, choice: PresetChoice) -> list[Preset]:
    """Each flag is a factor, but for the repeats of `--preset`, which are alternatives."""
    factors = [_matching(declared_presets(workspace), choice.patterns)] if choice.patterns else []
    factors += [_across(text, choice.folder, workspace.invocation) for text in choice.across]
    if math.prod(map(len, factors)) > limits.PRESETS:
        raise limits.LimitError("too many presets are chosen", limits.PRESETS)
    return [functools.reduce(Preset.joined, parts) for parts in itertools.product(*factors)]


def _matching(known: Mapping[str, Preset], patterns: Sequence[str]) -> list[Preset]:
    if not known:
        advice = "declare one, as in `preset asan { profile = asan }`, or use --across"
        raise RecipeError("the recipe and the site file have no presets", help=advice)
    names: set[str] = set()
    for pattern in patterns:
        wild = "*" if pattern == "all" else pattern
        found = [pattern] if pattern in known else fnmatch.filter(known, wild)
        if not found:
            advice = "`recipe presets` lists them"
            raise unknown_name(f"no preset matches `{pattern}`", pattern, known, None, advice)
        names.update(found)
    return [preset for name, preset in known.items() if name in names]


def _across(text: str, folder: str, invocation: Invocation) -> list[Preset]:
    axis, equals, listed = text.partition("=")
    if not axis or not equals:
        raise RecipeError(f"--across takes NAME=VALUE,VALUE, not `{text}`")
    values = dict.fromkeys(each.replace("\\,", ",") for each in re.split(r"(?<!\\),", listed))
    if "" in values:
        raise RecipeError(f"--across {text}: a value is empty")
    is_profile = axis == "profile"
    if invocation.profile if is_profile else axis in invocation.define:
        flag = "--profile" if is_profile else f"-D {axis}"
        warn(f"{flag} wins over --across {axis}, so these builds differ only in their names")
    return [
        Preset(
            name=f"{axis}={value}",
            axes={axis: value},
            choice=PresetChoice((), [f"{axis}=" + value.replace(",", "\\,")], folder),
            profile=value if is_profile else None,
            options={} if is_profile else {axis: Setting(value, folder)},
        )
        for value in values
    ]
