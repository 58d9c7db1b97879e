"""Read how CMake compiles a target's sources, in the terms of a recipe's attributes."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json
from recipe_build.adopt.importer.reading.properties import Properties
from recipe_build.base.files import is_within, text_or_empty

PAIR = "\0"  # Joins a flag and its value, which must stay together.
LANGUAGES = {"C": "c", "CXX": "cxx", "CUDA": "cuda", "HIP": "hip", "Fortran": "fortran", "ASM": "c"}

_TAKES_A_VALUE = re.compile(
    r"-(include|imacros|isystem|iquote|idirafter|X\w+|x|D|I|U|L|z|u|T|mllvm|framework|gencode|arch"
    r"|ccbin)|--(param|sysroot|compiler-options|expt-\w+-file)"
)
_OPTIMISATION = {"": "-O0", "debug": "-O0", "relwithdebinfo": "-O2"}  # Of the matching profile.
_AUTOMATIC = re.compile(
    r"-fPI[CE]|-Winvalid-pch|-x\0(cu|hip)|--?forward-unknown-to-host-\w+|-ccbin.*|-J.*|-fpreprocessed"
    r"|-Xcompiler[=\0]-fPI[CE]|--cuda-host-only|-D__HIP_ROCclr__=1"
)
_ARCHITECTURE = re.compile(r"(?:--generate-code|-gencode|-arch|--offload-arch)[=\0](.*)")
_STANDARD = re.compile(r"--?std=(c|gnu)(\+\+)?(\w\w)")
_DRAFTS = {"03": "98", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26"}
_DRAFTS |= {"9x": "99", "1x": "11", "18": "17", "2x": "23"}


class Group(NamedTuple):
    """Sources that are compiled alike. `lists` has `includes`, `defines` and `flags`."""

    language: str
    sources: list[str]
    lists: dict[str, list[str]]
    scalars: dict[str, str]
    architectures: list[str]


def flag_units(words: Iterable[str]) -> Iterator[str]:
    pending = iter(words)
    for word in pending:
        yield PAIR.join([word, next(pending, "")]) if _TAKES_A_VALUE.fullmatch(word) else word


def split_fragment(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def without_profile(model: CMakeModel, words: list[str], variable: str) -> list[str]:
    """Take out what the build type gave, as far as a recipe's profile gives it too."""
    given = model.folder.cache.get(f"CMAKE_{variable}_FLAGS_{model.folder.config.upper()}", "")
    level = _OPTIMISATION.get(model.folder.config.lower(), "-O3")
    for word in split_fragment(given):
        if word in (level, "-g", "-DNDEBUG") and word in words:
            words.remove(word)
    return words


def groups_of(model: CMakeModel, properties: Properties, name: str) -> list[Group]:
    """A language that recipes lack keeps CMake's name for it."""
    target, groups = model.targets.get(name, {}), []
    for group in target.get("compileGroups", ()):
        by_flags: dict[tuple[str, ...], list[str]] = {}
        for index in group["sourceIndexes"]:
            for source in _real_sources(model.in_source(target["sources"][index]["path"])):
                fortran = group["language"] == "Fortran"
                flags = properties.fortran_flags(name, source) if fortran else []
                by_flags.setdefault(tuple(flags), []).append(source)
        groups += [_group(model, group, sources, flags) for flags, sources in by_flags.items()]
    return groups


def _real_sources(path: str) -> list[str]:
    """CMake compiles files of its own for precompiled headers and unity builds."""
    if "/Unity/unity_" in path:
        return re.findall(r'(?m)^#include "(.*)"$', text_or_empty(path))
    return [] if "/cmake_pch." in path else [path]


def _group(model: CMakeModel, group: Json, sources: list[str], more_flags: Sequence[str]) -> Group:
    language, includes = str(group["language"]), group.get("includes", ())
    fragments = [each["fragment"] for each in group.get("compileCommandFragments", ())]
    words = [word for fragment in fragments for word in split_fragment(fragment)]
    lists = {
        "includes": [model.in_source(each["path"]) for each in includes],
        "defines": [each["define"] for each in group.get("defines", ())],
        "flags": [],
    }
    found = Group(LANGUAGES.get(language, language), sources, lists, {}, [])
    for flag in flag_units([*without_profile(model, words, language), *more_flags]):
        _sort_flag(flag, found)
    if language == "CXX":  # With no `-std`, the compiler allows GNU extensions.
        found.scalars.setdefault("extensions", "true")
    for header in group.get("precompileHeaders", ()):
        lists["flags"].append(PAIR.join(["-include", header["header"].strip('<>"')]))
    if language in ("C", "CXX") and any(word.startswith("-Werror") for word in words):
        # Only then does it matter that warnings in a SYSTEM folder are not shown.
        system = (model.in_source(each["path"]) for each in includes if each.get("isSystem"))
        own = (folder for folder in system if is_within(folder, model.source_dir))
        lists["flags"] += [f"-isystem{PAIR}{f}" for f in own if not is_within(f, model.build_dir)]
    return found


def _sort_flag(flag: str, group: Group) -> None:
    standard, architecture = _STANDARD.fullmatch(flag), _ARCHITECTURE.fullmatch(flag)
    is_precompiling = "/cmake_pch." in flag or flag.startswith(f"-Xclang{PAIR}-include")
    if is_precompiling or _AUTOMATIC.fullmatch(flag):
        return
    if standard:
        key = "cxx_std" if standard[2] else "c_std"
        group.scalars[key] = _DRAFTS.get(standard[3], standard[3])
        group.scalars["extensions"] = "true" if standard[1] == "gnu" else "false"
    elif architecture and group.language in ("cuda", "hip"):
        names = re.findall(r"(?:sm|compute)_\w+|gfx\w+", architecture[1])
        group.architectures.extend(name.replace("compute", "sm") for name in names)
    elif flag in ("-rdc=true", "-dc", "-fgpu-rdc"):
        group.scalars["separable"] = "true"
    elif re.match(r"-D\0?[^\W\d]", flag):
        group.lists["defines"].append(flag[2:].lstrip(PAIR))
    elif folder := re.fullmatch(r"(?:-I|-isystem=?)\0?(/.*)", flag):
        group.lists["includes"].append(folder[1])
    elif not re.fullmatch(r"-x\0c(\+\+)?", flag):
        group.lists["flags"].append(flag)
