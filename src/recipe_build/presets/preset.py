"""A preset, wherever it comes from: the recipe, the site file or `--across`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.model.configuration import Setting
from recipe_build.state.preset_mark import PresetChoice


@attrs.frozen(kw_only=True)
class Preset:
    name: str
    axes: Mapping[str, str]
    choice: PresetChoice  # What chooses just this one again.
    profile: str | None = None
    options: Mapping[str, Setting] = attrs.Factory(dict)
    env: Mapping[str, str | None] = attrs.Factory(dict)  # None unsets a variable.
    modules: Sequence[str] = ()
    declared_at: str | None = None

    def without_modules(self) -> Preset:
        """For commands that look nothing up, and so also work where the modules are missing."""
        return attrs.evolve(self, modules=())

    def joined(self, other: Preset) -> Preset:
        """Both together. `other` is from `--across`, and its settings win."""
        for axis in self.axes.keys() & other.axes.keys():
            raise RecipeError(
                f"--across {axis}: `{self.name}` has an axis of that name already",
                help=f"give all its values at once, or narrow them with --where {axis}=…",
            )
        across = [*self.choice.across, *other.choice.across]
        return attrs.evolve(
            self,
            name=f"{self.name}+{other.name}",
            axes={**self.axes, **other.axes},
            choice=other.choice._replace(patterns=self.choice.patterns, across=across),
            profile=other.profile or self.profile,
            options={**self.options, **other.options},
        )
