"""Make the compile actions. Equal commands give one object, whichever targets ask for it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence

from recipe_build.graph.context import Context, generated_folder
from recipe_build.graph.fortran import Modules
from recipe_build.graph.model import INPUTS, OUTPUT, Action, Compilation, Rule, Target
from recipe_build.graph.requirements import GENERATORS
from recipe_build.graph.settings import WITH_SETTINGS, compile_settings, gathered, nearest, usages
from recipe_build.graph.sources import SourceFile
from recipe_build.host.model import Compiler, CompileSettings, Device
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.values import Path

DEVICE_LANGUAGES = ("cuda", "hip", "sycl")
# With these an object holds absolute paths, so a moved or copied project must compile it again.
_NAMING_THE_FOLDER = ("-g", "--coverage", "-fprofile-")


class Compiles:
    def __init__(self, context: Context, ccache: Sequence[str]) -> None:
        self._context = context
        self._ccache = tuple(ccache)
        self._by_request: dict[object, Compilation] = {}
        self._by_folder: dict[str, Compilation] = {}

    def add(self, target: Target, sources: Sequence[SourceFile]) -> None:
        ways: dict[object, Compilation] = {}
        compiled, objects = [], []
        has_fortran = any(source.language == "fortran" for source in sources)
        target_modules = Modules(self._context, target) if has_fortran else None
        for source in sources:
            way = source[1:]
            modules = target_modules if source.language == "fortran" else None
            if way not in ways:
                ways[way] = self._compilation(target, source, modules)
            compilation = ways[way]
            compiled.append((source.path, compilation))
            known = compilation.objects.get(source.path)
            objects.append(known or self._add_object(compilation, source.path, modules))
        target.sources, target.objects = compiled, objects
        target.compilations = list(ways.values())
        if target_modules:
            target_modules.collate()

    def _compilation(
        self, target: Target, source: SourceFile, modules: Modules | None
    ) -> Compilation:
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
        settings = settings._replace(
            profile=target.profile.name if target.profile.name in schema.PROFILES else None,
            # Any library may end up inside a shared one, here or after it is installed.
            position_independent=target.declaration.kind == "library",
            arch=arch,
            includes=(*settings.includes, *map(generated_folder, generators)),
        )
        if modules:
            includes = (*modules.search_path, *settings.includes)
            settings = settings._replace(includes=includes, module_folder=modules.folder)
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
        request = (settings, source.forced, launcher, tuple(implicit), tuple(order_only))
        key = (id(compiler), request)
        if key not in self._by_request:
            self._by_request[key] = self._shared(compiler, *request)
        return self._by_request[key]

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

    def _add_object(self, compilation: Compilation, source: str, modules: Modules | None) -> str:
        graph = self._context.graph
        located = graph.located(source)
        output = f"{compilation.folder}/{self._object_name(source, located)}.o"
        compilation.objects[source] = output
        action = Action(
            compilation.rule, (output,), (located,), compilation.implicit, compilation.order_only
        )
        graph.actions.append(modules.ordered(action, compilation) if modules else action)
        return output

    def _object_name(self, source: str, located: str) -> str:
        root = self._context.project.root
        if located[0] not in "./":
            return f"_build/{located}"
        return source[len(root) + 1 :] if source.startswith(f"{root}/") else f"_outside{source}"


def setting_blocks(target: Target) -> list[Declaration]:
    """The blocks whose settings apply to a target's own sources, nearest first."""
    assert target.profile
    layers = [layer for layer in target.layers if layer.kind in WITH_SETTINGS]
    return [target.declaration, *layers, target.profile]


def device_for(language: str, candidates: Sequence[Declaration]) -> Declaration | None:
    devices = (each for each in candidates if each.kind == "device")
    return next((device for device in devices if device.attributes["kind"] == language), None)
