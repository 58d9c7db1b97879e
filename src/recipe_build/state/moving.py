"""Let remembered paths follow a project that was moved or copied."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from recipe_build.base.files import is_within
from recipe_build.state.choices import Choices


def moved(choices: Choices, new_root: str) -> Choices:
    """Paths into the old project lead into the new one, and all others where they did."""
    old_root = choices.source_dir
    # Also in a flag or a list, as in `-I/old/include` or `/old/a:/old/b`.
    mention = re.compile(rf"""((?:^|[\s=:;,'"])(?:-\w+)?){re.escape(old_root)}(?![^\s/:;,'"])""")

    def in_text(text: str) -> str:
        return mention.sub(lambda found: found[1] + new_root, text)

    def in_option(option: Mapping[str, str]) -> dict[str, str]:
        text, folder = option["text"], option["folder"]
        place = os.path.normpath(os.path.join(folder, text))
        if not os.path.isabs(text) and is_within(place, old_root):
            if is_within(folder, old_root):
                folder = in_text(folder)
            elif "/" in text and os.path.exists(in_text(place)):  # Else it may be no path at all.
                text = place
        return {"text": in_text(text), "folder": folder}

    return choices._replace(
        options={name: in_option(option) for name, option in choices.options.items()},
        environment={name: in_text(value) for name, value in choices.environment.items()},
        ninja=choices.ninja and in_text(choices.ninja),
    )
