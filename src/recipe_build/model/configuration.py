"""One way to build a project. It is passed in, so one process can hold several."""

from __future__ import annotations

from collections.abc import Mapping

import attrs


@attrs.frozen
class Setting:
    """The text of a `-D`, and the folder that a relative path in it starts from."""

    text: str
    folder: str


@attrs.frozen(kw_only=True)
class Configuration:
    """No stage reads the process's own variables or working folder in place of these."""

    source_dir: str
    build_dir: str
    options: Mapping[str, Setting] = attrs.Factory(dict)
    profile: str | None = None
    environment: Mapping[str, str]
    preset_env: Mapping[str, str | None] = attrs.Factory(dict)  # What it states. None unsets.
    working_dir: str  # Where relative paths in the environment start.
