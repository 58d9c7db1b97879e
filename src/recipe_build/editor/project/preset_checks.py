"""Mistakes in a preset's axes and `options`, which a build would show only when it is chosen."""

from collections.abc import Mapping

from recipe_build.base.diagnostics import RecipeError, unknown_name
from recipe_build.generate.builtin_options import add_builtin_options, check_setting
from recipe_build.lint.preset_axes import same_axis
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.model.project import Project
from recipe_build.syntax import tree


def check_presets(project: Project, environment: Mapping[str, str]) -> None:
    """`project` is that of the first pass, which has each option that any preset could have."""
    if project.partial or project.log.errors:
        return
    add_builtin_options(project, {}, environment)
    presets = project.named(specs.Preset).values()
    if clash := same_axis(project, dict.fromkeys(a for preset in presets for a in preset.axes)):
        project.log.report(clash)
    for preset in presets:
        for name in preset.options:
            try:
                _check_option(project, preset, name, environment)
            except RecipeError as error:
                project.log.report(preset.origin.locate(error, "options"))


def _check_option(
    project: Project, preset: specs.Preset, name: str, environment: Mapping[str, str]
) -> None:
    entry, text = _entry(preset, name), preset.options[name]
    if name not in project.options:
        advice = "`recipe options` lists them; `profile` and `env` are attributes of their own"
        span = entry.key.span if entry else None
        raise unknown_name(f"there is no option `{name}`", name, project.options, span, advice)
    try:
        check_setting(project.options[name], Setting(text, preset.origin.folder), environment)
    except RecipeError as error:
        found = error.diagnostics[0]
        raise RecipeError(found.message, entry and entry.value.span, help=found.help) from None


def _entry(preset: specs.Preset, name: str) -> tree.Entry | None:
    """Where the preset's own text sets an option, unless that is computed."""
    values = (node.value for node, _ in preset.origin.assignments("options"))
    entries = (e for value in values if isinstance(value, tree.Record) for e in value.entries)
    return next((entry for entry in entries if entry.key.span.text.strip("\"'") == name), None)
