"""Make the compile actions. Equal commands give one object, whichever targets ask for it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence

from attrs import evolve

from recipe_build.host.model import Compiler, CompileSettings, Device
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path
from recipe_build.plan.compiling.fortran import Modules
from recipe_build.plan.compiling.settings import (
    WITH_SETTINGS,
    compile_settings,
    gathered,
    nearest,
    usages,
)
from recipe_build.plan.context import Context, generated_folder
from recipe_build.plan.model import INPUTS, OUTPUT, Batch, Compilation, Rule, Sources, Target
from recipe_build.plan.requirements import GENERATORS

DEVICE_LANGUAGES = ("cuda", "hip", "sycl")
# With these an object holds absolute paths, so a moved or copied project must compile it again.
_NAMING_THE_FOLDER = ("-g", "--coverage", "-fprofile-")


class Compiles:
    def __init__(self, context: Context, ccache: Sequence[str]) -> None:
        self._context = context
        self._ccache = tuple(ccache)
        self._by_settings: dict[object, Compilation] = {}
        self._by_folder: dict[str, Compilation] = {}
        self._root = f"{context.project.root}/"
        self._last_named: tuple[list[str], list[str], list[str]] = [], [], []

    def add(self, target: Target, sources: Sequence[Sources]) -> None:
        has_fortran = "fortran" in [each.language for each in sources]
        target_modules = Modules(self._context, target) if has_fortran else None
        settings = _settings_of(target)
        compiled = []
        objects: list[str] = []
        for each in sources:
            modules = target_modules if each.language == "fortran" else None
            key = (settings, each.language, each.forced, each.blocks, modules)
            way = self._by_settings.get(key)
            if way is None:
                way = self._by_settings[key] = self._compilation(target, each, modules)
            if new := [path for path in each.paths if path not in way.objects]:
                self._add_objects(way, new, modules)
            compiled.append((each, way))
            objects += map(way.objects.__getitem__, each.paths)
        target.sources, target.objects = compiled, objects
        target.compilations = list({way.folder: way for _, way in compiled}.values())
        if target_modules:
            target_modules.collate()

    def _compilation(self, target: Target, source: Sources, modules: Modules | None) -> Compilation:
        context, language = self._context, source.language
        blocks = [*source.blocks, *setting_blocks(target)]
        compiler, arch = self._toolchain(target, language)
        generators = [layer for layer in target.layers if layer.kind in GENERATORS]
        for generator in generators:
            context.warn_if_untracked(generator.name, generator)
        outside = usages(context.lookups, target.layers)
        settings = compile_settings(language, blocks, outside, context.words)
        lists = (settings.defines, settings.includes, settings.flags, settings.language_flags)
        context.budget.spend((len(blocks) + sum(map(len, lists))) // 4)
        assert target.profile
        settings = evolve(
            settings,
            profile=target.profile.name if target.profile.name in schema.PROFILES else None,
            # Any library may end up inside a shared one, here or after it is installed.
            position_independent=target.declaration.kind == "library",
            arch=arch,
            includes=self._includes(target, source) if generators else settings.includes,
        )
        if modules:
            includes = (*modules.search_path, *settings.includes)
            settings = evolve(settings, includes=includes, module_folder=modules.folder)
        launcher_block = nearest(blocks, "compiler_launcher")[1]
        launchers = [launcher_block] if launcher_block else []
        words = gathered(launchers, "compiler_launcher", context.words)
        launcher = tuple(words) if launchers else None  # An empty one turns ccache off.
        implicit = context.prerequisites(launchers, "compiler_launcher")
        implicit += context.prerequisites(blocks, "flags", f"{language}_flags")
        order_only = [file for generator in generators for file in context.target(generator).files]
        for block in blocks:
            for folder in block.attributes.get("includes", ()):
                if type(folder) is not Path:
                    order_only += context.prerequisites_of(folder, block, "includes")
        return self._shared(
            compiler, settings, source.forced, launcher, tuple(implicit), tuple(order_only)
        )

    def _includes(self, target: Target, source: Sources) -> tuple[str, ...]:
        """With each generator's folder in its place among the layers."""
        folders: list[str] = []
        for block in (*source.blocks, target.declaration, *target.layers, target.profile):
            if block and block.kind in GENERATORS:
                folders.append(generated_folder(block))
            elif block and block.kind in WITH_SETTINGS:
                folders += gathered([block], "includes", self._context.words)
        return tuple(dict.fromkeys(folders))

    def _toolchain(self, target: Target, language: str) -> tuple[Compiler, tuple[str, ...]]:
        lookups, notices = self._context.lookups, self._context.graph.notices
        if language not in DEVICE_LANGUAGES:
            compiler: Compiler = lookups.default_compiler(language)  # type: ignore[assignment]
            return compiler, ()
        declared = device_for(language, target.layers)
        assert declared
        device: Device = lookups.find(declared)
        if device.notice and device.notice not in notices:
            notices.append(device.notice)
        assert device.compiler
        return device.compiler, tuple(device.arch)

    def _shared(
        self,
        compiler: Compiler,
        settings: CompileSettings,
        forced: bool,
        launcher: tuple[str, ...] | None,
        implicit: tuple[str, ...],
        order_only: tuple[str, ...],
    ) -> Compilation:
        command = compiler.compile_command(settings, forced)
        identity = [compiler.fingerprint, *command, "", *(launcher or ()), "", *order_only]
        if any(word.startswith(_NAMING_THE_FOLDER) for word in command):
            identity.append(self._context.graph.build_dir)
        digest = hashlib.blake2b(os.fsencode("\0".join(identity)), digest_size=6).hexdigest()
        folder = f"obj/{digest}"
        if folder not in self._by_folder:
            if launcher is None:
                launcher = self._ccache if compiler.cacheable else ()
            files = compiler.file_arguments(INPUTS, OUTPUT, f"{OUTPUT}.d")
            words = (*launcher, *command, *files)
            if settings.module_folder:  # A module that is unchanged is left untouched.
                rule = Rule("compile", words, restat=True)
            else:
                rule = Rule("compile", words, depfile=f"{OUTPUT}.d")
            self._by_folder[folder] = Compilation(
                compiler, settings, forced, rule, folder, implicit, order_only, {}
            )
        return self._by_folder[folder]

    def _add_objects(self, way: Compilation, paths: list[str], modules: Modules | None) -> None:
        graph = self._context.graph
        if self._last_named[0] != paths:  # The cells of a matrix often have the same sources.
            located = list(map(graph.located, paths))
            self._last_named = paths, located, list(map(self._object_name, paths, located))
        _, inputs, names = self._last_named
        outputs = [way.folder + name for name in names]
        way.objects.update(zip(paths, outputs, strict=True))
        batch = Batch(way.rule, outputs, inputs, way.implicit, way.order_only)
        if modules is None:
            graph.steps.append(batch)
            return
        for action in batch.actions():
            graph.steps.append(modules.ordered(action, way))

    def _object_name(self, source: str, located: str) -> str:
        if located[0] not in "./":
            return f"/_build/{located}.o"
        inside = source.removeprefix(self._root)
        if inside == source:
            return f"/_outside{source}.o"
        return f"/_{inside}.o" if inside[0] == "_" else f"/{inside}.o"  # It may be `_build` too.


def _settings_of(target: Target) -> tuple[object, ...]:
    """All that `_compilation` reads of a target."""
    own = [
        (key, *value) if type(value) is list else (key, value)
        for key, value in target.declaration.attributes.items()
        if key in schema.COMPILE
    ]
    return target.declaration.kind, target.profile, *target.layers, *own


def setting_blocks(target: Target) -> list[Declaration]:
    """The blocks whose settings apply to a target's own sources, nearest first."""
    assert target.profile
    layers = [layer for layer in target.layers if layer.kind in WITH_SETTINGS]
    return [target.declaration, *layers, target.profile]


def device_for(language: str, candidates: Sequence[Declaration]) -> Declaration | None:
    devices = (each for each in candidates if each.kind == "device")
    return next((device for device in devices if device.attributes["kind"] == language), None)
