"""The questions that evaluation asks about the machine. It runs no program itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from recipe_build.language.declarations import Declaration
from recipe_build.model.values import UNKNOWN, TargetName, Value


class Host(Protocol):
    def field(self, declaration: Declaration, name: str) -> Value:
        """A field of a device, package, program or probe that takes a look-up."""

    def compiler(self, language: str, name: str) -> Value:
        """A field of a language's compiler."""

    def platform(self, name: str) -> Value:
        """A field of `host`."""

    def has(
        self, what: str, name: str, language: str, uses: Sequence[Declaration | TargetName]
    ) -> Value:
        """Whether there is a `header`, `function` or `flag` of this name."""

    def output(self, words: Sequence[str], folder: str) -> Value:
        """A program's trimmed stdout, or None if it fails."""


class UnknownHost:
    """For `check`, `lsp` and `ci`, which must give the same answers on every machine."""

    def output(self, words: Sequence[str], folder: str) -> Value:
        return UNKNOWN

    def field(self, declaration: Declaration, name: str) -> Value:
        return UNKNOWN

    def compiler(self, language: str, name: str) -> Value:
        return UNKNOWN

    def platform(self, name: str) -> Value:
        return UNKNOWN

    def has(
        self, what: str, name: str, language: str, uses: Sequence[Declaration | TargetName]
    ) -> Value:
        return UNKNOWN
