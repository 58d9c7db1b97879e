"""Describe an `export`'s targets, and all that their users need, with no path of the build."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from attrs import evolve

from recipe_build.host.model import Compiler, Device, LinkSettings, Missing, Usage
from recipe_build.language.cycles import dependencies_first
from recipe_build.language.declarations import Declaration
from recipe_build.plan.context import Context
from recipe_build.plan.install.model import PREFIX, Component, Dependency, Export, Plan
from recipe_build.plan.install.usage import InstalledUsage
from recipe_build.plan.linking.flags import carried_flags
from recipe_build.plan.model import Target

_TYPES = {"static": "archive", "shared": "dylib", None: "executable"}


class ExportBuilder:
    def __init__(self, context: Context, plan: Plan, export: Declaration) -> None:
        self._context = context
        self._plan = plan
        self._export = export
        self._uses = context.requirements.uses
        self._components: dict[str, Component] = {}
        self._dependencies: dict[str, Dependency] = {}
        self._compilers: dict[str, Compiler] = {}
        self.targets: list[Target] = []  # Also those that only the listed ones need.
        self.usage = InstalledUsage(context, plan, export)

    def listed(self) -> list[Target]:
        export = self._export
        if not re.fullmatch(r"[A-Za-z][\w.+-]*", export.name, re.ASCII):
            advice = "start with a letter, and go on with letters, digits and _ . + -"
            raise export.error(f"CMake and pkg-config can't take the name `{export}`", help=advice)
        for other in self._plan.exports:
            if other.name.lower() == export.name.lower():
                raise export.error(f"`{other.name}` and `{export}` would share their `.pc` file")
        if not export.attributes["targets"]:
            raise export.error("an export needs at least one target", "targets")
        targets = []
        for item in export.attributes["targets"]:
            used = self._context.requirements.resolve(item)
            if used.kind not in ("library", "executable"):
                message = f"`{used}` is a {used.kind}; only libraries and executables are exported"
                raise export.error(message, "targets", item, "what they use is exported with them")
            targets.append(self._context.target(used))
            if self._has_loose_objects(used):
                message = f"the objects of `{used}` are in no library file that could be installed"
                raise export.error(message, "targets", item, 'give it `linkage = "static"`')
        return targets

    def _has_loose_objects(self, used: Declaration) -> bool:
        def linkage(each: Declaration) -> str | None:
            return self._context.target(each).linkage if each.kind == "library" else None

        def below(each: Declaration) -> list[Declaration]:
            return self._uses(each) + self._uses(each.public) if linkage(each) == "headers" else []

        return "object" in map(linkage, dependencies_first([used], below)[0])

    def build(self, targets: Sequence[Target], cmake_files: Sequence[str]) -> Export:
        listed = [target.declaration for target in targets]
        for used in dependencies_first(listed, lambda d: [*self._public(d), *self._private(d)])[0]:
            if used.kind == "package":
                self._add_dependency(used, self._name(used))
            else:
                add = self._device if used.kind == "device" else self._target
                self._components[self._name(used)] = add(used)
        if not self._compilers.keys() & {"c", "cxx", "fortran"}:
            self._note_compiler(self._context.lookups.default_compiler("cxx"))
        return Export(
            self._export.name,
            self._context.project.header.attributes.get("version"),
            dict(reversed(self._components.items())),
            list(dict.fromkeys(map(self._name, listed))),
            self._dependencies,
            self._features(listed),
            {
                language: {"id": c.id, "version": c.version, "path": c.path}
                for language, c in self._compilers.items()
            },
            cmake_files,
        )

    def _name(self, used: Declaration) -> str:
        name = re.sub(r"[^\w.+-]", "_", used.name, flags=re.ASCII)
        is_taken = used.kind == "package" and used.name in self._context.project.targets
        return f"{used.kind}.{name}" if used.kind == "device" or is_taken else name

    def _public(self, used: Declaration) -> list[Declaration]:
        if used.kind in ("executable", "package"):
            return []
        return _linkable(self._uses(used if used.kind == "device" else used.public))

    def _private(self, used: Declaration) -> list[Declaration]:
        """What the users of a library that isn't linked yet must link for it."""
        if used.kind != "library" or (target := self._context.target(used)).linkage == "shared":
            return []
        # Layers also hold what a profile and the sources' languages bring.
        inherited = self._context.requirements.layers(self._uses(used) + self._uses(used.public))
        implied = [layer for layer in target.layers if layer not in inherited]
        return [
            each for each in _linkable(self._uses(used) + implied) if each not in self._public(used)
        ]

    def _device(self, device: Declaration) -> Component:
        needs = [self._name(each) for each in self._public(device)]
        if device.attributes["kind"] != "cpu":
            needs.append(f"runtime.{self._name(device).removeprefix('device.')}")
            self._add_dependency(device, needs[-1])
        return Component(
            self._name(device), "interface", usage=self.usage.of(device), requires=needs
        )

    def _add_dependency(self, used: Declaration, name: str) -> None:
        lookups = self._context.lookups
        found = lookups.find(used)
        request = (
            lookups.device_request(used) if used.kind == "device" else lookups.package_request(used)
        )
        assert not isinstance(request, Missing)
        usage: Usage = found.usage
        usage = evolve(
            usage, includes=self._movable(usage.includes), link=self._movable(usage.link)
        )
        if used.kind == "package" and found.prefix:
            found = evolve(found, prefix=self._movable([found.prefix])[0])
        self._dependencies[name] = Dependency(name, request, found, usage)

    def _movable(self, words: Sequence[str]) -> tuple[str, ...]:
        """What is installed in the same prefix moves with it, unless that is the system's."""
        prefix = self._plan.layout.prefix
        if prefix in ("/", "/usr", "/usr/local"):
            return tuple(words)
        inside = (
            rf"^(-\w+|-Wl,(?:-rpath[,=])?)?{re.escape(prefix)}(?=$|/(lib|lib64|include|share)(/|$))"
        )
        return tuple(re.sub(inside, lambda m: (m[1] or "") + PREFIX, word) for word in words)

    def _target(self, declaration: Declaration) -> Component:
        target = self._context.target(declaration)
        self.targets.append(target)
        for compilation in target.compilations:
            self._note_compiler(compilation.compiler)
        kind = _TYPES.get(target.linkage, "interface")
        file = None if kind == "interface" else self._plan.in_libdir(target.files[0])
        component = Component(self._name(declaration), kind, file and f"{PREFIX}/{file}")
        if kind == "executable":
            return component
        usage = self.usage.of(declaration.public) if declaration.public else Usage()
        get = declaration.attributes.get
        component = component._replace(
            # Headers are written in the library's own standard, wherever the recipe states that.
            usage=evolve(
                usage,
                includes=usage.includes or ((f"{PREFIX}/include",) if target.module_folder else ()),
                c_std=usage.c_std or get("c_std"),
                cxx_std=usage.cxx_std or get("cxx_std"),
                extensions=get("extensions", usage.extensions),
            ),
            requires=[self._name(each) for each in self._public(declaration)],
            link_requires=[self._name(each) for each in self._private(declaration)],
        )
        if kind == "dylib":
            soname = target.symlinks[0] if len(target.symlinks) == 2 else target.files[0]
            return component._replace(soname=os.path.basename(soname))
        return self._with_runtimes(component, target)

    def _with_runtimes(self, component: Component, target: Target) -> Component:
        """Add what any link of its objects needs, even one that a C compiler runs."""
        sources = map(
            self._context.requirements.resolve, target.declaration.attributes.get("sources", ())
        )
        loose = [self._context.target(each) for each in sources if type(each) is Declaration]
        compilations = [way for each in [target, *loose] for way in each.compilations]
        link = [
            *component.usage.link,
            *self.usage.libs(target.declaration),
            *carried_flags(compilations),
        ]
        link += [
            self.usage.shipped(self._context.graph.absolute(f))
            for f in target.link_inputs
            if not f.endswith(".o")
        ]
        separable = any(compilation.settings.separable for compilation in compilations)
        plain = self._context.lookups.default_compiler("c")
        for compiler, profile in dict.fromkeys(
            (c.compiler, c.settings.profile) for c in compilations
        ):
            usual = compiler.link_command(LinkSettings())
            for_profile = compiler.link_command(LinkSettings((profile,) if profile else ()))
            link += [
                flag for flag in for_profile if flag not in usual and flag[:2] not in ("-O", "-g")
            ]
            # The users of CUDA and HIP code get the runtime with the device.
            if compiler.language == "fortran" and not isinstance(plain, Missing):
                link += compiler.runtime_libraries(plain, LinkSettings())
        languages = sorted({compilation.compiler.language for compilation in compilations})
        runtime = "-lc++" if "-stdlib=libc++" in link else "-lstdc++"
        return component._replace(
            usage=evolve(component.usage, link=tuple(link)),
            languages=languages,
            cxx_runtime=(runtime, "-lm") if set(languages) - {"c", "fortran"} else (),
            separable=separable,
        )

    def _note_compiler(self, compiler: Compiler | Missing) -> None:
        if not isinstance(compiler, Missing):
            self._compilers.setdefault(compiler.language, compiler)

    def _features(self, listed: Sequence[Declaration]) -> dict[str, Sequence[str]]:
        """The recipe's own, and for each usual key that it leaves out, what the build shows."""
        lookups = self._context.lookups
        used = dependencies_first(listed, lambda d: self._uses(d) + self._uses(d.public))[0]
        used += [layer for target in self.targets for layer in target.layers]
        devices = [each for each in dict.fromkeys(used) if each.kind == "device"]
        found: list[Device] = [lookups.find(device) for device in devices]
        options = self._context.project.options
        usual = {
            "devices": [device.name for device in devices],
            "arch": list(dict.fromkeys(arch for device in found for arch in device.arch)),
            "options": [name for name, option in options.items() if option.value is True],
            "tpls": [each.name for each in dict.fromkeys(used) if each.kind == "package"],
        }
        stated = self._export.attributes.get("features", {})
        keys = {key.lower() for key in stated}
        return {**{key: each for key, each in usual.items() if key not in keys}, **stated}


def _linkable(used: Sequence[Declaration]) -> list[Declaration]:
    return [each for each in dict.fromkeys(used) if each.kind in ("library", "package", "device")]
