"""Merge blocks and layers into the settings of one compile, for a target or a probe."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from recipe_build.host.model import CompileSettings, Usage
from recipe_build.host.usage import newest_standard
from recipe_build.model import specs
from recipe_build.model.origin import Place
from recipe_build.model.values import Spliced

# What has the link attributes, and what has the compile attributes.
LinkBlock = specs.Compiled | specs.Public | specs.Device | specs.Profile
CompileBlock = LinkBlock | specs.Source
# Gives the words that an item of a list stands for: a path, a program, a target's files.
Words = Callable[[specs.File | Spliced, Place], Sequence[str]]

_Value = TypeVar("_Value")


def nearest(values: Iterable[_Value | None]) -> _Value | None:
    """A setting that doesn't add up, from the nearest block that has it."""
    return next((value for value in values if value is not None), None)


def gathered(lists: Iterable[specs.Items[specs.Argument] | None], words: Words) -> list[str]:
    found: list[str] = []
    for items in filter(None, lists):
        for item in items:
            found += (item,) if isinstance(item, str) else words(item, items.place)
    return found


def library_word(word: str) -> str:
    """An item of `libs` as the linker takes it."""
    return word if word.startswith("-") or "/" in word else f"-l{word}"


def compile_settings(
    language: str, blocks: Sequence[CompileBlock], outside: Sequence[Usage], words: Words
) -> CompileSettings:
    """`blocks` come nearest first: their includes are sought first, and their flags come last."""
    stated = [block.compile for block in blocks]
    last_word = stated[::-1]
    defines = [define for usage in outside for define in usage.defines]
    defines += [define for each in last_word for define in each.defines]
    flags = [flag for usage in outside for flag in usage.flags]
    own_flags = [flag for usage in outside for flag in usage.language_flags.get(language, ())]
    extensions = nearest(each.extensions for each in stated)
    return CompileSettings(
        standard=_standard(language, blocks, outside),
        extensions=any(u.extensions for u in outside) if extensions is None else extensions,
        openmp=any(usage.openmp for usage in outside),
        separable=language in ("cuda", "hip") and bool(nearest(e.separable for e in stated)),
        defines=_defines(defines),
        includes=tuple(dict.fromkeys(gathered((each.includes for each in stated), words))),
        system_includes=tuple(dict.fromkeys(i for usage in outside for i in usage.includes)),
        flags=(
            ()
            if language == "fortran"
            else (*flags, *gathered((e.flags for e in last_word), words))
        ),
        language_flags=(*own_flags, *gathered((e.flags_for(language) for e in last_word), words)),
    )


def _defines(defines: list[str]) -> tuple[str, ...]:
    """The last value of each macro: a second `-D` of one name makes compilers warn."""
    return tuple({define.partition("=")[0]: define for define in defines}.values())


def _standard(
    language: str, blocks: Sequence[CompileBlock], outside: Sequence[Usage]
) -> int | None:
    """The newest that anything asks for, unless a `source` block names its own."""
    if language == "fortran":
        return None
    asking = [block for block in blocks if block.compile.standard_for(language)]
    asked = [block.compile.standard_for(language) for block in asking]
    if asking and isinstance(asking[0], specs.Source):
        return asked[0]
    least = [usage.c_std if language == "c" else usage.cxx_std for usage in outside]
    if not asked:  # A package's least standard mustn't lower the compiler's default.
        least = [year for year in least if year not in (89, 90, 98, 99, 11, 14)]
    return newest_standard(asked + least)
