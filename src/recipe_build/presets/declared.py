"""The presets that have names: the recipe's, and then those of the site file."""

import os
from collections.abc import Mapping

from recipe_build.base.inputs import Inputs
from recipe_build.generate.first_pass import read_presets
from recipe_build.model import specs
from recipe_build.model.configuration import Setting
from recipe_build.presets.preset import Preset
from recipe_build.run.launching import site
from recipe_build.state import layout
from recipe_build.state.location import is_marked
from recipe_build.state.preset_mark import PresetChoice
from recipe_build.syntax.loader import Loader
from recipe_build.workspace import Workspace


def declared_presets(workspace: Workspace) -> dict[str, Preset]:
    """A site's file serves many projects, so a recipe's preset hides one of the same name."""
    environment = workspace.invocation.environment
    found = {name: _of_recipe(spec) for name, spec in _specs(workspace).items()}
    for name, settings in site.load(environment).presets.items():
        found.setdefault(name, _of_site(name, settings))
    return found


def _specs(workspace: Workspace) -> Mapping[str, specs.Preset]:
    loader = Loader(workspace.path(layout.TREES) if is_marked(workspace.build_dir) else None)
    inputs = Inputs(workspace.invocation.environment)
    project = read_presets(workspace.source_dir, workspace.build_dir, inputs, loader)
    loader.save()
    project.log.raise_errors()
    return project.named(specs.Preset)


def _of_recipe(spec: specs.Preset) -> Preset:
    return Preset(
        name=spec.name,
        axes=spec.axes,
        choice=PresetChoice([spec.name]),
        profile=spec.profile,
        options={name: Setting(text, spec.origin.folder) for name, text in spec.options.items()},
        env=spec.env,
        modules=spec.modules,
        declared_at=str(spec.origin.span),
    )


def _of_site(name: str, settings: site.Preset) -> Preset:
    folder = os.path.dirname(settings.file)
    return Preset(
        name=name,
        axes={"preset": name},
        choice=PresetChoice([name]),
        profile=settings.profile,
        options={option: Setting(text, folder) for option, text in settings.options.items()},
        env=settings.env,
        modules=settings.modules,
        declared_at=settings.file,
    )
