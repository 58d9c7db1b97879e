"""Offer a package that the outer project builds to the `find_package` of another."""

import re
from collections.abc import Iterable

from recipe_build.base.files import is_within
from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Package
from recipe_build.host.packages.cmake.probe import LANGUAGES
from recipe_build.model import specs

# It stops CMake, so that only the packages that are asked for get configured.
PLACEHOLDER = 'message(FATAL_ERROR "${recipe_name} is not configured yet")\n'


def config_file(spec: specs.Package, found: Package) -> str:
    """Its targets have the names that users commonly link, and all stand for the same."""
    usage, target = found.usage, f"recipe_shared::{re.sub(r'[^A-Za-z0-9_]', '_', spec.name)}"
    options = [*usage.flags, *["-fopenmp"] * usage.openmp]
    for language, flags in usage.language_flags.items():
        if language in LANGUAGES:
            options += [f"$<$<COMPILE_LANGUAGE:{LANGUAGES[language]}>:{flag}>" for flag in flags]
    whole = [word for file in usage.whole_libraries for word in whole_library_flags(file)]
    link = [*whole, *usage.link, *["-fopenmp"] * usage.openmp]
    properties = {
        "INCLUDE_DIRECTORIES": usage.includes,
        "COMPILE_DEFINITIONS": usage.defines,
        "COMPILE_OPTIONS": options,
        "COMPILE_FEATURES": [f"cxx_std_{usage.cxx_std}"] if usage.cxx_std else [],
        "LINK_LIBRARIES": [*link, *["stdc++"] * (usage.link_language == "cxx")],
    }
    parts = [
        part for part in (*spec.components, *found.components) if re.fullmatch(r"[\w:.+-]+", part)
    ]
    bare = ["${recipe_name}", "${recipe_lower}", *(part.rpartition("::")[2] for part in parts)]
    names = [*parts, *bare, *(f"${{recipe_name}}::{name}" for name in bare)]
    lines = [
        f"file(MAKE_DIRECTORY {_quoted([folder])})"
        for folder in usage.includes
        if _is_built(folder, found)
    ]
    lines += [f"if(NOT TARGET {target})", f"  add_library({target} INTERFACE IMPORTED GLOBAL)"]
    for name, values in properties.items():
        lines.append(f"  set_property(TARGET {target} PROPERTY INTERFACE_{name} {_quoted(values)})")
    lines += [
        "endif()",
        f"foreach(recipe_alias {' '.join(names)})",
        "  if(NOT TARGET ${recipe_alias})",
        f"    add_library(${{recipe_alias}} ALIAS {target})",
        "  endif()",
        "endforeach()",
        f"set(${{recipe_name}}_VERSION {_quoted([found.version or ''])})",
        f"set(${{recipe_name}}_LIBRARIES {target})",
        f"set(${{recipe_name}}_INCLUDE_DIRS {_quoted(usage.includes)})",
    ]
    return "\n".join([*lines, ""])


def _is_built(folder: str, found: Package) -> bool:
    """CMake refuses an include folder that isn't there yet."""
    subbuilds = found.subbuild.with_needs if found.subbuild else []
    return any(is_within(folder, each.build_dir) for each in subbuilds)


def _quoted(values: Iterable[str]) -> str:
    return '"' + ";".join(re.sub(r'[\\"$;]', r"\\\g<0>", value) for value in values) + '"'
