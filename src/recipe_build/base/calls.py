"""A recipe's calls of `output`, which each command makes again to see if a result has changed."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recipe_build.base import limits
from recipe_build.base.programs import run_program


class Call(NamedTuple):
    words: Sequence[str]
    folder: str

    def output(self, environment: Mapping[str, str]) -> str | None:
        env = {**environment, "PWD": self.folder}
        done = run_program(self.words, env=env, cwd=self.folder, timeout=limits.PROBE_SECONDS)
        return done.stdout.strip() if done.ok else None


def digest(output: str | None) -> str:
    """What is stored in its place."""
    return hashlib.sha256(ascii(output).encode()).hexdigest()[:24]
