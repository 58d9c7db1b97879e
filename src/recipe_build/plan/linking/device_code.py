"""Link device code: once for each executable or shared library, by the compiler that made it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from recipe_build.host.libraries import joined, linked_files
from recipe_build.host.model import Compiler, LinkSettings
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Compilation, Rule, Target
from recipe_build.plan.planning import Planning
from recipe_build.state import layout

# nvcc adds the first itself. The others are empty since glibc 2.34, which nvlink complains of.
_NOT_FOR_NVLINK = re.compile(r"/lib(cudadevrt|pthread|dl|rt|util|anl)\.a$")


class DeviceCode(NamedTuple):
    """What one compiler has put into a link."""

    compiler: Compiler
    settings: LinkSettings  # Its flags are those that relocatable code was compiled with.


def device_code(compilations: Sequence[Compilation]) -> list[DeviceCode]:
    by_compiler: dict[tuple[str, str], list[Compilation]] = {}
    for each in compilations:
        by_compiler.setdefault((each.compiler.language, each.compiler.fingerprint), []).append(each)
    code = []
    for own in by_compiler.values():
        relocatable = [each for each in own if each.settings.separable]
        arch = dict.fromkeys(arch for each in relocatable or own for arch in each.settings.arch)
        profiles = dict.fromkeys(each.settings.profile for each in own if each.settings.profile)
        flags = tuple(flag for each in relocatable for flag in each.settings.language_flags)
        openmp = any(each.settings.openmp for each in own)
        settings = LinkSettings(tuple(profiles), openmp, tuple(arch), flags, bool(relocatable))
        code.append(DeviceCode(own[0].compiler, settings))
    return code


def required_linker(target: Target, code: Sequence[DeviceCode]) -> DeviceCode | None:
    """The code whose compiler has to run the whole link, if there is any."""
    required = [c for c in code if c.compiler.must_link(c.settings.separable)]
    if len(required) > 1:
        names = " and ".join(c.compiler.path for c in required)
        raise target.spec.error(
            f"`{target.name}` holds device code of both {names}, and each must do the link",
            help='put one kind in a library with `linkage = "shared"`',
        )
    return required[0] if required else None


def holds_relocatable_code(objects: Sequence[str], compilations: Sequence[Compilation]) -> bool:
    folders = tuple(f"{each.folder}/" for each in compilations if each.settings.separable)
    return any(file.startswith(folders) for file in objects)


def add_device_links(
    planning: Planning,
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
    files = [*inputs, *_archives(planning, flags)]
    relocatable = list(dict.fromkeys(file for file in files if file.endswith((".o", ".a"))))
    objects: list[str] = []
    for words, language in commands.items():
        objects.append(f"{layout.DEVICE_OBJECTS}/{output}.{language}{len(objects) or ''}.o")
        rule = Rule("link device code", (*words, "-o", OUTPUT, INPUTS))
        planning.plan.steps.append(Action(rule, objects[-1:], relocatable))
    return objects


def _archives(planning: Planning, flags: Sequence[str]) -> list[str]:
    """Those that the host takes. Given `-l`, nvlink would take an archive beside a `.so` too."""
    words = joined(flags)
    search = [f"-L{planning.plan.absolute(w[2:])}" if w[:2] == "-L" else w for w in words]
    found = linked_files(planning.lookups.machine, [word for word in search if word[:1] == "-"])
    named = [word for word in words if word.endswith(".a") and not word.startswith("-")]
    return [file for file in [*named, *found] if not _NOT_FOR_NVLINK.search(file)]
