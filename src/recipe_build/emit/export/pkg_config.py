"""An export's `.pc` file."""

import os
import re
from collections.abc import Iterable, Sequence

from attrs import evolve

from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Usage
from recipe_build.host.usage import merged
from recipe_build.plan.install.model import PREFIX, Component, Export, Layout


def pc_file(export: Export, layout: Layout) -> str:
    """Other exports are named in `Requires`. All else is given as the flags that were found."""
    public, linked = export.reached(False), export.reached(True)
    exports = [n for n, dependency in export.dependencies.items() if dependency.kind == "export"]
    compiling = merged([_usage(export, name) for name in public if name not in exports])
    linking = merged([_usage(export, name) for name in linked if name not in exports])
    components = [export.components[name] for name in linked if name in export.components]
    # A distribution's own library folder needs no run path, and its policy forbids one.
    needs_run_path = any(c.type == "dylib" for c in components) and layout.prefix != "/usr"
    # pkgconf doesn't escape a space in the prefix where a path is a word of its own.
    in_libdir = re.escape(f"{PREFIX}/{layout.libdir}/")
    link = [re.sub(rf"^{in_libdir}(?=[^/]+$)", "-l:", word) for word in linking.link]
    has_libraries = any(c.type in ("archive", "dylib") for c in components)
    has_files = has_libraries or link != list(linking.link)
    libs = [
        # Right after the run path, pkgconf would join them to it, and not escape its spaces.
        *_escaped(_whole(component) for component in components if component.is_whole),
        *(["-L${libdir}"] if has_files else []),
        *(["-Wl,-rpath,${libdir}"] if needs_run_path else []),
        *_escaped(link),
        *_escaped(dict.fromkeys(flag for c in components for flag in c.cxx_runtime)),
        *(["-fopenmp"] if linking.openmp else []),
    ]
    cflags = [
        *(f"-I{folder}" for folder in compiling.includes),
        *(f"-D{define}" for define in compiling.defines),
        *_with_joined_headers(compiling.flags),
        *(["-fopenmp"] if compiling.openmp else []),
    ]
    variables = {
        "prefix": "${pcfiledir}/" + os.path.relpath(".", f"{layout.libdir}/pkgconfig"),
        "libdir": "${prefix}/" + " ".join(_escaped([layout.libdir])),
        "includedir": "${prefix}/include",
        "c_std": compiling.c_std or "",
        "cxx_std": compiling.cxx_std or "",
    }
    lists = {f"{key}_flags": flags for key, flags in compiling.language_flags.items()}
    for key, words in (lists | dict(export.features)).items():
        variables.setdefault(re.sub(r"\W", "_", key, flags=re.ASCII), " ".join(_escaped(words)))
    required = [export.dependencies[name].export_name.lower() for name in linked if name in exports]
    fields = {
        "Name": export.name,
        "Description": f"The {export.name} library",
        "Version": export.version or "0",
        "Requires": ", ".join(required),
        "Cflags": " ".join(_escaped(cflags)),
        "Libs": " ".join(libs),
    }
    stated = {key: _variable(value) for key, value in export.variables.items()}
    present = {key: value for key, value in variables.items() if value}
    lines = [f"{key}={value}" for key, value in (present | stated).items()]
    lines += ["", *(f"{key}: {value}" for key, value in fields.items() if value)]
    return "\n".join(lines) + "\n"


def _variable(value: bool | str | Sequence[str]) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return " ".join(_escaped(value))
    text = value.replace("#", r"\#").replace(PREFIX, "${prefix}")
    return f"{text} " if text.endswith("\\") else text  # Else it would join the next line.


def _usage(export: Export, name: str) -> Usage:
    if dependency := export.dependencies.get(name):
        usage = dependency.usage
        for_fortran = usage.fortran_link if export.has_fortran else ()
        return evolve(usage, link=(*for_fortran, *usage.link))
    component = export.components[name]
    if component.type not in ("archive", "dylib"):
        return component.usage
    return evolve(component.usage, link=(_library_flag(component), *component.usage.link))


def _library_flag(component: Component) -> str:
    file = os.path.basename(component.location or "")
    plain = re.fullmatch(r"lib(.+?)\.(a|dylib|so[.\w]*)", file)
    return f"-l{plain[1]}" if plain else f"-l:{file}"


def _whole(component: Component) -> str:
    """One word, since pkg-config and its users drop repeated flags, and sort them by kind."""
    before, _, after = whole_library_flags(component.location or "")
    return f"{before},{_library_flag(component)},{after.removeprefix('-Wl,')}"


def _with_joined_headers(flags: Iterable[str]) -> list[str]:
    """So that no path in the prefix is a word of its own."""
    words: list[str] = []
    for word in flags:
        is_header = words[-1:] == ["-include"] and word.startswith(PREFIX)
        words.append(words.pop() + word if is_header else word)
    return words


def _escaped(words: Iterable[str]) -> list[str]:
    quoted = (re.sub(r"""([\s\\"'#{])""", r"\\\1", word) for word in words)
    return [word.replace(PREFIX, "${prefix}") for word in quoted]
