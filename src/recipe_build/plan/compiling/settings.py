"""Merge blocks and layers into the settings of one compile."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from recipe_build.configure.lookups import Lookups
from recipe_build.host.model import CompileSettings, Usage
from recipe_build.host.usage import newest_standard
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Value

# Gives the words that an item of a list stands for: text, a path, a program, a target's files.
Words = Callable[[Value, Declaration, str], Sequence[str]]

# Packages have attributes of the same names with another meaning, and generators have none.
WITH_SETTINGS = ("executable", "library", "public", "source", "device", "profile", "probe")


def usages(lookups: Lookups, layers: Iterable[Declaration]) -> list[Usage]:
    return [lookups.find(layer).usage for layer in layers if layer.kind in ("device", "package")]


def nearest(blocks: Iterable[Declaration], key: str) -> tuple[Any, Declaration | None]:
    """A setting that doesn't add up, from the nearest block that has it."""
    for block in blocks:
        if key in block.attributes:
            return block.attributes[key], block
    return None, None


def gathered(blocks: Iterable[Declaration], key: str, words: Words) -> list[str]:
    gathered: list[str] = []
    for block in blocks:
        for item in block.attributes.get(key, ()):
            gathered += (item,) if type(item) is str else words(item, block, key)
    return gathered


def compile_settings(
    language: str, blocks: Sequence[Declaration], outside: Sequence[Usage], words: Words
) -> CompileSettings:
    """`blocks` come nearest first: their includes are sought first, and their flags come last."""
    last_word = blocks[::-1]
    defines = [define for usage in outside for define in usage.defines]
    flags = [flag for usage in outside for flag in usage.flags]
    own_flags = [flag for usage in outside for flag in usage.language_flags.get(language, ())]
    extensions = nearest(blocks, "extensions")[0]
    return CompileSettings(
        standard=_standard(language, blocks, outside),
        extensions=any(u.extensions for u in outside) if extensions is None else extensions,
        openmp=any(usage.openmp for usage in outside),
        separable=language in ("cuda", "hip") and bool(nearest(blocks, "separable")[0]),
        defines=_defines(defines + gathered(last_word, "defines", words)),
        includes=tuple(dict.fromkeys(gathered(blocks, "includes", words))),
        system_includes=tuple(dict.fromkeys(i for usage in outside for i in usage.includes)),
        flags=() if language == "fortran" else (*flags, *gathered(last_word, "flags", words)),
        language_flags=(*own_flags, *gathered(last_word, f"{language}_flags", words)),
    )


def _defines(defines: list[str]) -> tuple[str, ...]:
    """The last value of each macro: a second `-D` of one name makes compilers warn."""
    return tuple({define.partition("=")[0]: define for define in defines}.values())


def _standard(language: str, blocks: Sequence[Declaration], outside: Sequence[Usage]) -> int | None:
    """The newest that anything asks for, unless a `source` block names its own."""
    key = "c_std" if language == "c" else "cxx_std"
    standard, block = nearest(blocks, key)
    if language == "fortran":
        return None
    if block and block.kind == "source":
        return int(standard)
    least = [getattr(usage, key) for usage in outside]
    if block is None:  # A package's least standard mustn't lower the compiler's default.
        least = [year for year in least if year not in (89, 90, 98, 99, 11, 14)]
    asked = [block.attributes.get(key) for block in blocks] + least
    return newest_standard(asked)
