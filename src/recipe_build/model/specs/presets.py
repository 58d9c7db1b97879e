"""Whole builds as axes."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import Attribute, Spec

A = Attribute


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Preset(Spec):
    keyword = "preset"

    profile: Annotated[str | None, A(t.TEXT, "As `--profile`", '"release"')] = None
    options: Annotated[
        Mapping[str, str], A(t.SETTINGS, "As `-D`, for options, switches and built-in settings")
    ] = MappingProxyType({})
    env: Annotated[
        Mapping[str, str | None],
        A(t.PLAIN_ENVIRONMENT, "Variables for its look-ups, build and tests, set after `modules`"),
    ] = MappingProxyType({})
    modules: Annotated[
        Sequence[str], A(t.TEXTS, "Modules to load for them, with Lmod or Environment Modules")
    ] = ()

    @property
    def axes(self) -> Mapping[str, str]:
        return self.origin.axes or {"preset": self.name}
