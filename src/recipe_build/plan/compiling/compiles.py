"""Make the compile actions. Equal commands give one object, whichever targets ask for it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence

from attrs import evolve

from recipe_build.configure.settings import (
    CompileBlock,
    LinkBlock,
    compile_settings,
    gathered,
    nearest,
)
from recipe_build.host.ccache import without_caches
from recipe_build.host.model import INSTRUMENTING_PROFILES, Compiler, CompileSettings, Missing
from recipe_build.language import schema
from recipe_build.model import specs
from recipe_build.model.values import Path
from recipe_build.plan.compiling.fortran import WITH_CHOSEN_MODULES, Modules
from recipe_build.plan.compiling.reuse import CompileCommand, Reuse, names_the_folder
from recipe_build.plan.model import (
    INPUTS,
    OUTPUT,
    Batch,
    Compilation,
    Rule,
    Sources,
    Target,
    with_variables,
)
from recipe_build.plan.planning import Planning
from recipe_build.plan.subbuilds import stamps_of
from recipe_build.state import layout
from recipe_build.tools.hidden_reads import ASSEMBLER_DEPFILE, HEADER_LIST, Recompile

DEVICE_LANGUAGES = ("cuda", "hip", "sycl")


class Compiles:
    def __init__(self, planning: Planning, ccache: Sequence[str]) -> None:
        self._planning = planning
        self.reuse = Reuse(planning.plan, ccache)
        self._by_settings: dict[object, Compilation] = {}
        self._by_folder: dict[str, Compilation] = {}
        self._modules: dict[specs.Spec, Modules] = {}
        self._root = f"{planning.project.root}/"

    def add(self, target: Target, sources: Sequence[Sources]) -> None:
        has_fortran = "fortran" in [each.language for each in sources]
        target_modules = Modules(self._planning, target, self._modules) if has_fortran else None
        # All that `_compilation` reads of a target.
        settings = (target.spec.keyword, target.compiled.compile, target.profile, *target.layers)
        compiled = []
        objects: list[str] = []
        for each in sources:
            modules = target_modules if each.language == "fortran" else None
            key = (settings, each.language, each.forced, each.blocks, modules)
            compilation = self._by_settings.get(key)
            if compilation is None:
                compilation = self._by_settings[key] = self._compilation(target, each, modules)
            if new := [path for path in each.paths if path not in compilation.objects]:
                self._add_objects(compilation, new, modules)
            compiled.append((each, compilation))
            objects += map(compilation.objects.__getitem__, each.paths)
        target.sources, target.objects = compiled, objects
        target.compilations = list(dict.fromkeys(compilation for _, compilation in compiled))
        if target_modules:
            target_modules.collate()
            self._modules[target.spec] = target_modules

    def _compilation(self, target: Target, source: Sources, modules: Modules | None) -> Compilation:
        planning, language = self._planning, source.language
        blocks: list[CompileBlock] = [*source.blocks, *setting_blocks(target)]
        compiler, arch = self._toolchain(target, language)
        generators = [layer for layer in target.layers if isinstance(layer, specs.Generator)]
        for generator in generators:
            planning.warn_if_untracked(generator.name, generator.at())
        outside = planning.lookups.usages(target.layers)
        settings = compile_settings(language, blocks, outside, planning.words)
        lists = (settings.defines, settings.includes, settings.flags, settings.language_flags)
        planning.budget.spend((len(blocks) + sum(map(len, lists))) // 4)
        settings = evolve(
            settings,
            profile=schema.built_in_name(target.profile),
            # Any library may end up inside a shared one, here or after it is installed.
            position_independent=isinstance(target.spec, specs.Library),
            arch=arch,
            includes=self._includes(target, source) if generators else settings.includes,
        )
        if modules:
            includes = (*modules.search_path, *settings.includes)
            settings = evolve(settings, includes=includes, module_folder=modules.folder)
        stated = [block.compile for block in blocks]
        launcher = nearest(each.compiler_launcher for each in stated)
        # An empty one turns ccache off.
        head = None if launcher is None else tuple(gathered([launcher], planning.words))
        flags = [items for each in stated for items in (each.flags, each.flags_for(language))]
        implicit = planning.prerequisites([launcher, *flags])
        order_only = [file for generator in generators for file in planning.target(generator).files]
        order_only += stamps_of(planning, target.layers)
        for folders in (each.includes for each in stated):
            for folder in folders:
                if not isinstance(folder, Path):
                    order_only += planning.prerequisites_of(folder, folders.place)
        inputs = self._inputs([each.inputs for each in stated if each.inputs])
        return self._shared(
            compiler, settings, source.forced, head, tuple(implicit), inputs, tuple(order_only)
        )

    def _inputs(self, lists: Sequence[specs.Items[specs.File]]) -> tuple[str, ...]:
        planning = self._planning
        files: list[str] = []
        for items in lists:
            for item in items:
                if isinstance(item, Path):
                    if os.path.isdir(item.absolute):
                        folder = os.path.relpath(item.absolute, items.place.origin.folder)
                        advice = f'list its files: glob("{folder}/**")'
                        raise items.place.error(
                            "an input is a file, but this is a folder", item, advice
                        )
                    planning.expect_file(item, items.place)
                files += planning.words(item, items.place)
        planning.budget.spend(len(files))
        return tuple(dict.fromkeys(files))

    def _includes(self, target: Target, source: Sources) -> tuple[str, ...]:
        """With each generator's folder in its place among the layers."""
        folders: list[str] = []
        for block in (*source.blocks, target.spec, *target.layers, target.profile):
            if isinstance(block, specs.Generator):
                folders.append(layout.generated_folder(block.name))
            elif not isinstance(block, specs.Package):
                folders += gathered([block.compile.includes], self._planning.words)
        return tuple(dict.fromkeys(folders))

    def _toolchain(self, target: Target, language: str) -> tuple[Compiler, tuple[str, ...]]:
        lookups, notices = self._planning.lookups, self._planning.plan.notices
        if language not in DEVICE_LANGUAGES:
            compiler = lookups.default_compiler(language)
            assert not isinstance(compiler, Missing)
            devices = [each for each in target.layers if isinstance(each, specs.Device)]
            said = [lookups.device(each).notice for each in devices if each.offload]
            profile = schema.built_in_name(target.profile) or ""
            if profile in INSTRUMENTING_PROFILES and not compiler.instruments(profile):
                said.append(f"{compiler.path} has no `{profile}`, so its code is built without")
            notices += [each for each in dict.fromkeys(said) if each and each not in notices]
            return compiler, ()
        declared = device_for(language, target.layers)
        assert declared
        device = lookups.device(declared)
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
        inputs: tuple[str, ...],
        order_only: tuple[str, ...],
    ) -> Compilation:
        command = compiler.compile_command(settings, forced)
        passes = compiler.header_list_flags(command, OUTPUT + HEADER_LIST)
        # No ccache, not even the user's own, would know of these inputs or of the other passes.
        uncached = without_caches([*(launcher or ()), *command]) if inputs or passes else []
        variables = with_variables([*compiler.compile_variables, *uncached])
        identity = [compiler.fingerprint, *variables, *command]
        identity += ["", *(launcher or ()), "", *order_only, "", *inputs]
        if names_the_folder(command):
            identity.append(self._planning.plan.build_dir)
        digest = hashlib.blake2b(os.fsencode("\0".join(identity)), digest_size=6).hexdigest()
        folder = f"{layout.OBJECTS}/{digest}"
        if folder not in self._by_folder:
            plan, plain = self._planning.plan, (*variables, *(launcher or ()), *command)
            files = compiler.file_arguments(INPUTS, OUTPUT, f"{OUTPUT}.d")
            words = (*(launcher or ()), *command, *passes, *files)
            if settings.module_folder:  # A module that is unchanged is left untouched.
                rule = Rule("compile", (*variables, *WITH_CHOSEN_MODULES, *words), restat=True)
            else:
                plan.recompiles[folder] = Recompile(
                    plain, compiler.assembler_flags(ASSEMBLER_DEPFILE)
                )
                rule = Rule("compile", (*variables, *words), depfile=f"{OUTPUT}.d")
                if not uncached:
                    own = CompileCommand(compiler, variables, launcher, command, plan.build_dir)
                    rule = self.reuse.rule(own, names_files=bool(implicit))
            self._by_folder[folder] = Compilation(
                compiler, settings, forced, rule, folder, (*implicit, *inputs), order_only, {}
            )
        return self._by_folder[folder]

    def _add_objects(
        self, compilation: Compilation, paths: list[str], modules: Modules | None
    ) -> None:
        plan = self._planning.plan
        inputs = list(map(plan.located, paths))
        names = map(self._object_name, paths, inputs)
        outputs = [compilation.folder + name for name in names]
        compilation.objects.update(zip(paths, outputs, strict=True))
        batch = Batch(
            compilation.rule, outputs, inputs, compilation.implicit, compilation.order_only
        )
        if modules is None:
            plan.steps.append(batch)
            return
        for action in batch.actions():
            plan.steps.append(modules.ordered(action, compilation))

    def _object_name(self, source: str, located: str) -> str:
        if located[0] not in "./":
            return f"/_build/{located}.o"
        inside = source.removeprefix(self._root)
        if inside == source:
            return f"/_outside{source}.o"
        return f"/_{inside}.o" if inside[0] == "_" else f"/{inside}.o"  # It may be `_build` too.


def setting_blocks(target: Target) -> list[LinkBlock]:
    """The blocks whose settings apply to a target's own sources, nearest first."""
    layers = [layer for layer in target.layers if isinstance(layer, LinkBlock)]
    return [target.compiled, *layers, target.profile]


def device_for(language: str, candidates: Iterable[specs.Spec]) -> specs.Device | None:
    devices = (each for each in candidates if isinstance(each, specs.Device))
    return next((device for device in devices if device.kind == language), None)
