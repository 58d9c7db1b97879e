"""Describe an `export`'s targets, and all that their users need, with no path of the build."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from attrs import evolve

from recipe_build.graph.ordering import graph_of, needs_first
from recipe_build.graph.project_graph import ALL_USES, Relation
from recipe_build.host.model import (
    Compiler,
    Device,
    LinkSettings,
    Missing,
    Package,
    Usage,
    described,
)
from recipe_build.model import specs
from recipe_build.plan.install.circles import grouped
from recipe_build.plan.install.model import PREFIX, Component, Dependency, Export, InstallPlan
from recipe_build.plan.install.subbuilds import mpi_of, shipped_package
from recipe_build.plan.install.usage import InstalledUsage
from recipe_build.plan.linking.flags import carried_flags
from recipe_build.plan.model import Target
from recipe_build.plan.planning import Planning

_TYPES = {"static": "archive", "shared": "dylib", "module": "module", None: "executable"}


class ExportBuilder:
    def __init__(self, planning: Planning, install: InstallPlan, export: specs.Export) -> None:
        self._planning = planning
        self._install = install
        self._export = export
        self._graph = planning.graph
        self._components: dict[str, Component] = {}
        self._dependencies: dict[str, Dependency] = {}
        self._compilers: dict[str, Compiler] = {}
        self.targets: list[Target] = []  # Also those that only the listed ones need.
        self.usage = InstalledUsage(planning, install, export)

    def listed(self) -> list[Target]:
        export = self._export
        if not re.fullmatch(r"[A-Za-z][\w.+-]*", export.name, re.ASCII):
            advice = "start with a letter, and go on with letters, digits and _ . + -"
            raise export.error(f"CMake and pkg-config can't take the name `{export}`", help=advice)
        for other in self._install.exports:
            if other.name.lower() == export.name.lower():
                raise export.error(f"`{other.name}` and `{export}` would share their `.pc` file")
        if not export.targets:
            raise export.error("an export needs at least one target", "targets")
        targets = []
        for item in export.targets:
            used = self._planning.project.resolve(item)
            if not isinstance(used, specs.Compiled):
                message = (
                    f"`{used}` is a {used.keyword}; only libraries and executables are exported"
                )
                raise export.error(message, "targets", item, "what they use is exported with them")
            targets.append(self._planning.target(used))
            if self._has_loose_objects(used):
                message = f"the objects of `{used}` are in no library file that could be installed"
                raise export.error(message, "targets", item, 'give it `linkage = "static"`')
        return targets

    def _has_loose_objects(self, used: specs.Spec) -> bool:
        def has(linkage: str, spec: specs.Spec) -> bool:
            return (
                isinstance(spec, specs.Library) and self._planning.target(spec).linkage == linkage
            )

        headers = self._graph.needs_first([used], *ALL_USES, only=partial(has, "headers"))
        below = [need for each in headers for need in self._graph.direct(each, *ALL_USES)]
        return any(has("object", each) for each in [used, *below])

    def build(self, targets: Sequence[Target], cmake_files: Sequence[str]) -> Export:
        listed: list[specs.Spec] = [target.spec for target in targets]
        needs: dict[specs.Spec, list[specs.Spec]] = {}
        for used in (pending := list(listed)):
            if used not in needs:
                needs[used] = [*self._public(used), *self._private(used)]
                pending += needs[used]
        for used in needs_first(graph_of(needs), listed):
            if isinstance(used, specs.Package) and self._planning.lookups.package(used).subbuild:
                is_seen = any(used in self._public(user) for user in needs)
                self._components[self._name(used)] = shipped_package(
                    self._planning, self._install, used, self._name(used), is_seen
                )._replace(link_requires=[*map(self._name, self._private(used))])
            elif isinstance(used, specs.Package):
                self._add_package(used)
            elif isinstance(used, specs.Device):
                self._components[self._name(used)] = self._device(used)
            else:
                self._components[self._name(used)] = self._target(self._planning.target(used))
        for used in needs:
            if (circle := self._graph.static_circles.get(used)) and circle[0] is used:
                members = [self._components[self._name(each)] for each in circle]
                self._components |= {each.name: each for each in grouped(members, self._install)}
        self._refuse_two_mpis()
        if not self._compilers.keys() & {"c", "cxx", "fortran"}:
            self._note_compiler(self._planning.lookups.default_compiler("cxx"))
        return Export(
            self._export.name,
            self._planning.project.header.version,
            dict(reversed(self._components.items())),
            list(dict.fromkeys(map(self._name, listed))),
            self._dependencies,
            self._features(listed),
            described(self._compilers.values()),
            cmake_files,
            f"{self._export}::" if self._export.namespace is None else self._export.namespace,
            self.usage.variables(),
        )

    def _refuse_two_mpis(self) -> None:
        """A CMake project finds only one MPI, so it could never load this export."""
        flavors = {
            each.found.mpi.flavor: name
            for name, each in self._dependencies.items()
            if each.kind == "mpi" and isinstance(each.found, Package) and each.found.mpi
        }
        if len(flavors) > 1:
            names = " and ".join(f"`{name}`" for name in flavors.values())
            message = f"the export `{self._export}` needs two MPI libraries, {names}"
            raise self._export.error(message, "targets", help="make an export for each")

    def _name(self, used: specs.Spec) -> str:
        name = re.sub(r"[^\w.+-]", "_", used.name, flags=re.ASCII)
        is_taken = isinstance(used, specs.Package) and used.name in self._planning.project.targets
        return f"{used.keyword}.{name}" if isinstance(used, specs.Device) or is_taken else name

    def _public(self, used: specs.Spec) -> list[specs.Spec]:
        is_unlinkable = isinstance(used, specs.Executable) or _is_module(used)
        return [] if is_unlinkable else _linkable(self._graph.direct(used, Relation.PASSES_ON))

    def _private(self, used: specs.Spec) -> list[specs.Spec]:
        """What the users of a library that isn't linked yet must link for it."""
        graph, target = self._graph, self._planning.target
        if isinstance(used, specs.Package):
            return [*mpi_of(self._planning, used)]
        if not isinstance(used, specs.Library) or target(used).is_loaded:
            return []
        # Layers also hold what a profile and the sources' languages bring.
        inherited = graph.layers(graph.direct(used, *ALL_USES))
        implied = [layer for layer in target(used).layers if layer not in inherited]
        needs, public = (
            _linkable([*graph.direct(used, Relation.USES), *implied]),
            self._public(used),
        )
        return [each for each in needs if each not in public]

    def _device(self, device: specs.Device) -> Component:
        needs, lookups = [self._name(each) for each in self._public(device)], self._planning.lookups
        if device.kind != "cpu":
            needs.append(name := f"runtime.{self._name(device).removeprefix('device.')}")
            request, found = lookups.device_request(device), lookups.device(device)
            assert not isinstance(request, Missing)
            self._dependencies[name] = Dependency(name, request, found, self._moved_usage(found))
        usage = self.usage.of(device)
        return Component(
            self._name(device), "interface", usage=usage, requires=needs, is_helper=True
        )

    def _add_package(self, package: specs.Package) -> None:
        name, lookups = self._name(package), self._planning.lookups
        request, found = lookups.package_request(package), lookups.package(package)
        if found.prefix:
            found = evolve(found, prefix=self._movable([found.prefix])[0])
        self._dependencies[name] = Dependency(name, request, found, self._moved_usage(found))

    def _moved_usage(self, found: Device | Package) -> Usage:
        usage = found.usage
        if isinstance(found, Device):  # Its users' links need the flags of its directives too.
            own = (flag for flags in usage.language_flags.values() for flag in flags)
            usage = evolve(usage, link=[*usage.link, *dict.fromkeys(own)])
        return evolve(usage, includes=self._movable(usage.includes), link=self._movable(usage.link))

    def _movable(self, words: Sequence[str]) -> tuple[str, ...]:
        """What is installed in the same prefix moves with it, unless that is the system's."""
        prefix = self._install.layout.prefix
        if prefix in ("/", "/usr", "/usr/local"):
            return tuple(words)
        inside = (
            rf"^(-\w+|-Wl,(?:-rpath[,=])?)?{re.escape(prefix)}(?=$|/(lib|lib64|include|share)(/|$))"
        )
        return tuple(re.sub(inside, lambda m: (m[1] or "") + PREFIX, word) for word in words)

    def _target(self, target: Target) -> Component:
        spec = target.compiled
        self.targets.append(target)
        for compilation in target.compilations:
            self._note_compiler(compilation.compiler)
        kind = _TYPES.get(target.linkage, "interface")
        file = None if kind == "interface" else self._install.in_libdir(target.files[0])
        component = Component(self._name(spec), kind, file and f"{PREFIX}/{file}")
        if not component.is_linkable:
            return component
        usage = self.usage.of(spec.public) if spec.public else Usage()
        stated = spec.compile
        component = component._replace(
            # Headers are written in the library's own standard, wherever the recipe states that.
            usage=evolve(
                usage,
                includes=usage.includes or ((f"{PREFIX}/include",) if target.module_folder else ()),
                c_std=usage.c_std or stated.c_std,
                cxx_std=usage.cxx_std or stated.cxx_std,
                extensions=usage.extensions if stated.extensions is None else stated.extensions,
            ),
            requires=[self._name(each) for each in self._public(spec)],
            link_requires=[self._name(each) for each in self._private(spec)],
            is_whole=target.is_whole,
            modules=self._modules_read(target),
        )
        if kind == "dylib":
            soname = target.symlinks[0] if len(target.symlinks) == 2 else target.files[0]
            return component._replace(soname=os.path.basename(soname))
        return self._with_runtimes(component, target)

    def _modules_read(self, target: Target) -> list[str]:
        """Some compilers also read the modules that a module uses, even privately."""
        compilers = [c.compiler for c in target.compilations if c.settings.module_folder]
        if compilers and compilers[0].module_format.is_reread:
            reached = self._graph.users_first([target.spec], *ALL_USES)
            return [each.name for each in self._planning.libraries(reached)]
        return [target.name] if compilers else []

    def _with_runtimes(self, component: Component, target: Target) -> Component:
        """Add what any link of its objects needs, even one that a C compiler runs."""
        loose = self._planning.libraries(self._graph.direct(target.spec, Relation.HOLDS))
        compilations = [
            compilation for each in [target, *loose] for compilation in each.compilations
        ]
        link = [
            *component.usage.link,
            *self.usage.libs(target.compiled.link.libs),
            *carried_flags(compilations),
        ]
        link += [
            self.usage.shipped(self._planning.plan.absolute(f))
            for f in target.link_inputs
            if not f.endswith(".o")
        ]
        separable = any(compilation.settings.separable for compilation in compilations)
        plain = self._planning.lookups.default_compiler("c")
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
        for compiler in dict.fromkeys(c.compiler for c in compilations if c.settings.openmp):
            link += [] if isinstance(plain, Missing) else compiler.openmp_runtime(plain)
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

    def _features(self, listed: Sequence[specs.Spec]) -> dict[str, Sequence[str]]:
        layers = [layer for target in self.targets for layer in target.layers]
        used = [*self._graph.needs_first(listed, *ALL_USES), *layers]
        return features_of(self._planning, used, self._export.features)


def features_of(
    planning: Planning, used: Iterable[object], stated: Mapping[str, Sequence[str]]
) -> dict[str, Sequence[str]]:
    """The recipe's own, and for each usual key that it leaves out, what the build shows."""
    used = dict.fromkeys(used)
    devices = [each for each in used if isinstance(each, specs.Device)]
    found = [planning.lookups.device(device) for device in devices]
    options = planning.project.options
    usual = {
        "devices": [device.name for device in devices],
        "arch": list(dict.fromkeys(arch for device in found for arch in device.arch)),
        "options": [name for name, option in options.items() if option.value is True],
        "tpls": [each.name for each in used if isinstance(each, specs.Package)],
    }
    keys = {key.lower() for key in stated}
    return {**{key: each for key, each in usual.items() if key not in keys}, **stated}


def _linkable(used: Sequence[specs.Spec]) -> list[specs.Spec]:
    kinds = (specs.Library, specs.Package, specs.Device)
    return [u for u in dict.fromkeys(used) if isinstance(u, kinds) and not _is_module(u)]


def _is_module(spec: specs.Spec) -> bool:
    return isinstance(spec, specs.Library) and spec.linkage == "module"
