"""Link device code: once for each executable or shared library, by the compiler that made it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.host.libraries import joined, linked_files
from recipe_build.host.model import Compiler, LinkSettings
from recipe_build.plan.context import Context
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Compilation, Rule, Target

# nvcc adds the first itself. The others are empty since glibc 2.34, which nvlink complains of.
_NOT_FOR_NVLINK = re.compile(r"/lib(cudadevrt|pthread|dl|rt|util|anl)\.a$")


class DeviceCode(NamedTuple):
    """What one compiler has put into a link."""

    compiler: Compiler
    settings: LinkSettings  # Its flags are those that relocatable code was compiled with.


def device_code(compilations: Sequence[Compilation]) -> list[DeviceCode]:
    by_compiler: dict[tuple[str, str], list[Compilation]] = {}
    for way in compilations:
        by_compiler.setdefault((way.compiler.language, way.compiler.fingerprint), []).append(way)
    code = []
    for ways in by_compiler.values():
        relocatable = [way for way in ways if way.settings.separable]
        arch = dict.fromkeys(each for way in relocatable or ways for each in way.settings.arch)
        profiles = dict.fromkeys(way.settings.profile for way in ways if way.settings.profile)
        flags = tuple(flag for way in relocatable for flag in way.settings.language_flags)
        settings = LinkSettings(tuple(profiles), False, tuple(arch), flags, bool(relocatable))
        code.append(DeviceCode(ways[0].compiler, settings))
    return code


def required_linker(target: Target, code: Sequence[DeviceCode]) -> DeviceCode | None:
    """The code whose compiler has to run the whole link, if there is any."""
    required = [c for c in code if c.compiler.must_link(c.settings.separable)]
    if len(required) > 1:
        names = " and ".join(c.compiler.path for c in required)
        raise target.declaration.error(
            f"`{target.name}` holds device code of both {names}, and each must do the link",
            help='put one kind in a library with `linkage = "shared"`',
        )
    return required[0] if required else None


def holds_relocatable_code(objects: Sequence[str], compilations: Sequence[Compilation]) -> bool:
    folders = tuple(f"{way.folder}/" for way in compilations if way.settings.separable)
    return any(file.startswith(folders) for file in objects)


def add_device_links(
    context: Context,
    output: str,
    code: Sequence[DeviceCode],
    inputs: Sequence[str],
    flags: Sequence[str],
) -> list[str]:
    """Add the links that come before the host's, and give their objects. `flags` are the host's."""
    commands = {}
    for compiler, settings in code:
        if settings.separable and (command := compiler.device_link_command(settings)):
            commands[tuple(command)] = compiler.language
    if not commands:
        return []
    files = [*inputs, *_archives(context, flags)]
    relocatable = list(dict.fromkeys(file for file in files if file.endswith((".o", ".a"))))
    objects: list[str] = []
    for words, language in commands.items():
        objects.append(f"obj/device/{output}.{language}{len(objects) or ''}.o")
        rule = Rule("link device code", (*words, "-o", OUTPUT, INPUTS))
        context.graph.steps.append(Action(rule, objects[-1:], relocatable))
    return objects


def _archives(context: Context, flags: Sequence[str]) -> list[str]:
    """Those that the host takes. Given `-l`, nvlink would take an archive beside a `.so` too."""
    words = joined(flags)
    search = [f"-L{context.graph.absolute(w[2:])}" if w[:2] == "-L" else w for w in words]
    found = linked_files(context.lookups.machine, [word for word in search if word[:1] == "-"])
    named = [word for word in words if word.endswith(".a") and not word.startswith("-")]
    return [file for file in [*named, *found] if not _NOT_FOR_NVLINK.search(file)]
