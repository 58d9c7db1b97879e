"""The build folder of one preset, inside the project's own."""

import hashlib
import os
import re
from collections.abc import Mapping
from typing import Any

from recipe_build.host.modules import load_modules
from recipe_build.presets.preset import Preset
from recipe_build.state import layout, location, preset_mark
from recipe_build.state.choices import Choices
from recipe_build.workspace import Workspace


class PresetFolder(Workspace):
    def __init__(self, plain: Workspace, preset: Preset) -> None:
        """`plain` is the command's workspace without presets."""
        options = {n: {"text": o.text, "folder": o.folder} for n, o in preset.options.items()}
        invocation = plain.invocation._replace(
            environment=_environment(preset, plain.invocation.environment),
            preset=Choices(options=options, profile=preset.profile),
            preset_axes=dict(preset.axes),
            preset_env=dict(preset.env),
        )
        build_dir = plain.path(f"{layout.PRESETS}/{folder_name(preset.name)}")
        super().__init__(plain.source_dir, build_dir, invocation)
        self.preset = preset
        self.shown_warnings = plain.shown_warnings
        self._plain = plain

    def adopt(self) -> None:
        location.adopt(self._plain.build_dir, self.source_dir)  # So that globs pass all presets by.
        super().adopt()

    def remember(self, chosen: Choices) -> None:
        preset_mark.save(self.preset.choice, self.build_dir)
        super().remember(chosen)

    @property
    def changed_variables(self) -> dict[str, str | None]:
        """None for each that it unsets. Those that it states count even if the shell agrees."""
        before, after = self._plain.invocation.environment, self.invocation.environment
        changed = {name for name in (*before, *after) if before.get(name) != after.get(name)}
        return {name: after.get(name) for name in sorted(changed.union(self.preset.env))}

    @property
    def arguments(self) -> list[str]:
        return flags_for(self._plain, self.preset)

    def targets(self) -> list[dict[str, Any]]:
        targets = super().targets()
        return [target | {"axes": {**self.preset.axes, **target["axes"]}} for target in targets]


def flags_for(plain: Workspace, preset: Preset) -> list[str]:
    """Those that name it again. It remembers nothing, so the command's settings are among them."""
    given = plain.invocation
    words = [*plain.arguments, *preset.choice.flags]
    words += [word for name, text in given.define.items() for word in ("-D", f"{name}={text}")]
    words += [word for name in given.reset for word in ("-U", name)]
    return [*words, "--profile", given.profile] if given.profile else words


def folder_name(preset: str) -> str:
    if re.fullmatch(r"\w[\w.=+-]{0,79}", preset, re.ASCII):
        return preset
    start = re.sub(r"[^\w=+-]+", "_", preset, flags=re.ASCII)[:40].lstrip("=+-")
    return f"{start}_{hashlib.blake2b(os.fsencode(preset), digest_size=5).hexdigest()}"


def _environment(preset: Preset, inherited: Mapping[str, str]) -> dict[str, str]:
    loaded = load_modules(preset.modules, inherited)
    return {name: v for name, v in {**loaded, **preset.env}.items() if v is not None}
