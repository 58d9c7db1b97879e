"""A preset's axes go to all targets and tests, so none of those may have one of the same name."""

from __future__ import annotations

from collections.abc import Collection
from itertools import product

from recipe_build.base.diagnostics import RecipeError
from recipe_build.model import specs
from recipe_build.model.project import Project


def same_axis(project: Project, axes: Collection[str]) -> RecipeError | None:
    """The mistake at the first declaration that has one."""
    declared: list[specs.Spec] = [*project.targets.values(), *project.tests.values()]
    for spec, axis in product(declared, axes):
        if axis in spec.origin.axes:
            message = f"a preset and `{spec.name}` both have an axis `{axis}`"
            return spec.origin.error(message, help="rename one of the two loop variables")
    return None
