"""Find what a project asks of the machine. Each look-up is made when it is first needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Protocol

from attrs import evolve

from recipe_build.base.calls import Call
from recipe_build.base.diagnostics import Cause, Note, RecipeError
from recipe_build.base.versions import satisfies
from recipe_build.host.compilers import find_compiler, find_in_family
from recipe_build.host.devices import find_device
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    Device,
    DeviceRequest,
    Missing,
    Package,
    PackageRequest,
    Program,
    ProgramRequest,
    Usage,
)
from recipe_build.host.packages import find_package
from recipe_build.host.programs import find_program
from recipe_build.language.expressions.functions import unmet_features
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.model.toolsets import MPI_FLAVORS, UNDECLARED_MPI, CompilerChoice, Toolset, is_mpi
from recipe_build.model.values import Declared, Path, anchored

Found = Device | Package | Program


GPU_KINDS = ("cuda", "hip", "sycl")


class Builder(Protocol):
    """Prepares the packages that are built with the project."""

    def sources(self, spec: specs.Package) -> str | Missing: ...
    def package(self, spec: specs.Package) -> Package | Missing: ...


class Lookups:
    builder: Builder  # Needed only for a package that has sources.

    def __init__(self, project: Project, machine: Machine) -> None:
        self.project = project
        self.machine = machine
        self.outputs: dict[Call, str | None] = {}  # Of each `output(…)`. They are not cached.
        self._found: dict[specs.Outside, Found | Missing] = {}
        self._compilers: dict[str, Compiler | Missing] = {}
        self._mpi_setting: str | Path = "auto"
        self.outer: Lookups | None = None  # Those of the project that builds this one.

    def stand_within(self, outer: Lookups) -> None:
        self.outer, self._mpi_setting = outer, outer._mpi_setting
        self.machine.toolset = outer.machine.toolset
        self.outputs = outer.outputs  # It is the outermost that runs them again.

    @property
    def outermost_first(self) -> list[Lookups]:
        return [*(self.outer.outermost_first if self.outer else ()), self]

    def counterpart(self, spec: specs.Outside) -> tuple[Lookups, specs.Outside] | None:
        """What stands for it in the outermost project that has its like, which may be this one."""
        for lookups in self.outermost_first:
            project = lookups.project
            alike: list[specs.Outside] = []
            if isinstance(spec, specs.Package):
                packages = project.named(specs.Package)
                alike += [packages[spec.name]] if spec.name in packages else []
                alike += (
                    filter(is_mpi, packages.values()) if is_mpi(spec) and not spec.flavor else ()
                )
            elif isinstance(spec, specs.Device) and spec.kind in GPU_KINDS:
                alike += (d for d in project.named(specs.Device).values() if d.kind == spec.kind)
            if alike:
                return lookups, alike[0]
        return None

    def is_built(self, spec: specs.Outside) -> bool:
        """Whether it is a package that is to come from its sources."""
        if not isinstance(spec, specs.Package):
            return False
        if (theirs := self.counterpart(spec)) and theirs[0] is not self:
            return theirs[0].is_built(theirs[1])
        if not spec.has_sources or self.switch(spec) not in ("auto", "on"):
            return False
        return not spec.prefer_installed or isinstance(self._installed(spec), Missing)

    def is_sure_to_be_built(self, spec: specs.Outside) -> bool:
        """Known without configuring it, which would settle what later lines may still change."""
        if not isinstance(spec, specs.Package) or spec.version or spec.features:
            return False
        lookups, own = self.counterpart(spec) or (self, spec)
        if lookups is not self:
            return lookups.is_sure_to_be_built(own)
        is_meant = self.is_required(spec) and self.is_built(spec)
        return is_meant and not isinstance(self.builder.sources(spec), Missing)

    def choose(self, compiler: CompilerChoice | None, mpi: str | Path) -> None:
        """Apply the built-in settings."""
        self._mpi_setting = mpi
        self.machine.toolset = Toolset(compiler, _flavor(mpi), _location(mpi))

    def find_family(self) -> None:
        """A chosen family that has no compiler at all here is an error."""
        if compiler := self.machine.toolset.compiler:
            found = partial(find_in_family, self.machine, compiler)
            missing = found("c")
            if isinstance(missing, Missing) and all(
                isinstance(found(language), Missing) for language in ("cxx", "fortran")
            ):
                raise missing_error(missing.reason, missing)

    def default_compiler(self, language: str) -> Compiler | Missing:
        if language not in self._compilers:
            self._compilers[language] = find_compiler(self.machine, language)
        return self._compilers[language]

    def compilers_found(self) -> Iterator[Compiler]:
        return (found for found in self._compilers.values() if not isinstance(found, Missing))

    def switch(self, spec: specs.Outside) -> str | Path:
        option = self.project.options.get(spec.name)
        state = option.value if option and option.spec is spec else "auto"
        assert isinstance(state, str | Path)
        if isinstance(spec, specs.Package) and spec.flavor:
            return "auto" if state in MPI_FLAVORS and state != spec.flavor else state
        if state in ("auto", "on") and self._mpi_setting != "auto" and is_mpi(spec):
            return self._mpi_setting
        return state

    def find_switched_on(self) -> None:
        """What a switch insists on must be here, even if nothing uses it."""
        self.find_family()
        declares_mpi = any(map(is_mpi, self.project.named(specs.Package).values()))
        for spec in [option.spec for option in self.project.options.values()]:
            if isinstance(spec, specs.Option) or (spec is UNDECLARED_MPI and declares_mpi):
                continue
            if self.switch(spec) not in ("auto", "off"):
                self.find(spec)

    def prepare(self, used: Iterable[specs.Outside]) -> None:
        """GPU compilers and MPI's wrappers are slow to answer, so they are asked side by side."""
        look_ups: list[Callable[[Machine], object]] = []
        for spec in used:
            if spec in self._found or self.switch(spec) == "off":
                continue
            if isinstance(spec, specs.Package):
                if is_mpi(spec) and not (spec.has_sources or spec.hints):
                    look_ups.append(partial(find_package, request=self.package_request(spec)))
            elif isinstance(spec, specs.Device) and spec.kind != "cpu" and not spec.compiler:
                look_ups.append(partial(find_device, request=_device_request(spec, None)))
        if len(look_ups) > 1 and not self.outer:
            self.machine.prepare(look_ups)

    def is_required(self, spec: specs.Outside) -> bool:
        """Whether a miss is an error, and doesn't just disable what uses it."""
        return spec.required or self.switch(spec) not in ("auto", "off")

    def seek(self, spec: specs.Outside) -> Found | Missing:
        if spec not in self._found:
            try:
                self._found[spec] = self._look_up(spec)
            except RecipeError as error:
                raise spec.origin.locate(error) from None
        return self._found[spec]

    def find(self, spec: specs.Outside) -> Found | Missing:
        """Like `seek`, but raises where a miss is an error."""
        found = self.seek(spec)
        if isinstance(found, Missing) and self.is_required(spec):
            switch = self.switch(spec)
            state = {"auto": "required", "off": "required", "on": "on"}.get(
                str(switch), f"set to {switch}"
            )
            if isinstance(switch, Path):
                found = evolve(found, help=f"correct the path, or forget it with -U {spec}")
            subject = f"{spec.keyword} `{spec}` is {state}"
            raise spec.origin.locate(missing_error(f"{subject}, but {found.reason}", found))
        return found

    # These are for what an enabled target needs, and what is therefore here.

    def device(self, spec: specs.Device) -> Device:
        found = self.find(spec)
        assert isinstance(found, Device)
        return found

    def package(self, spec: specs.Package) -> Package:
        found = self.find(spec)
        assert isinstance(found, Package)
        return found

    def program(self, spec: specs.Program) -> Program:
        found = self.find(spec)
        assert isinstance(found, Program)
        return found

    def usage(self, spec: specs.Device | specs.Package) -> Usage:
        return (self.device(spec) if isinstance(spec, specs.Device) else self.package(spec)).usage

    def usages(self, used: Iterable[specs.Spec]) -> list[Usage]:
        """Those of the devices and packages among these."""
        return [self.usage(each) for each in used if isinstance(each, specs.Device | specs.Package)]

    def _look_up(self, spec: specs.Outside) -> Found | Missing:
        if self.switch(spec) == "off":
            return Missing("it is switched off", help=f"pass -D {spec}=auto")
        if self.outer and (theirs := self.outer.counterpart(spec)):
            found = theirs[0].seek(theirs[1])
            return _if_fit(spec, found) if isinstance(spec, specs.Package) else found
        if isinstance(spec, specs.Package):
            if self.is_built(spec):
                return _if_fit(spec, self.builder.package(spec))
            return self._installed(spec)
        if isinstance(spec, specs.Device):
            request = self.device_request(spec)
            return request if isinstance(request, Missing) else find_device(self.machine, request)
        names, hints = tuple(spec.names or [spec.name]), _folders(spec.hints)
        location = _location(self.switch(spec))
        return find_program(self.machine, ProgramRequest(names, hints, spec.version, location))

    def package_request(self, spec: specs.Package) -> PackageRequest:
        return PackageRequest(
            spec.kind or spec.package_name,
            spec.version,
            spec.components,
            _folders(spec.hints),
            _location(self.switch(spec)),
            spec.headers,
            spec.libs,
            spec.flavor or _flavor(self.switch(spec)),
            is_interpreter=spec.is_interpreter,
        )

    def _installed(self, spec: specs.Package) -> Found | Missing:
        return _if_featured(spec, find_package(self.machine, self.package_request(spec)))

    def device_request(self, spec: specs.Device) -> DeviceRequest | Missing:
        stated, compiler = spec.compiler, None
        named = self.project.find(stated) if isinstance(stated, Declared) else None
        if isinstance(named, specs.Program):
            if isinstance(missing := self.find(named), Missing):
                return missing
            compiler = self.program(named).path
        elif isinstance(stated, str | Path):
            compiler = str(stated)
            if "/" in compiler:
                compiler = anchored(compiler, spec.origin.folder).absolute
        elif stated is not None:
            raise spec.error("`compiler` takes a name, a path or a program", "compiler")
        return _device_request(spec, compiler)


def _device_request(spec: specs.Device, compiler: str | None) -> DeviceRequest:
    return DeviceRequest(spec.name, spec.kind, spec.arch, spec.backend, compiler, spec.offload)


def _if_fit(spec: specs.Package, found: Found | Missing) -> Found | Missing:
    """For one that wasn't sought by this version. Sources that state none are taken on trust."""
    stated = isinstance(found, Package) and found.version
    if spec.version and stated and not satisfies(stated, spec.version):
        return Missing(f"its version is {stated}, not {spec.version}")
    return _if_featured(spec, found)


def _if_featured(spec: specs.Package, found: Found | Missing) -> Found | Missing:
    if isinstance(found, Package) and (lacking := unmet_features(found.features, spec.features)):
        have = _features_text(found.features) or "no features"
        return Missing(f"it lacks {_features_text(lacking)}; it has {have}", [found.origin])
    return found


def missing_error(message: str, missing: Missing) -> RecipeError:
    notes = [Note(f"tried {place}") for place in missing.tried]
    cause = Cause.NOT_INSTALLED if missing.not_installed else None
    return RecipeError(message, help=missing.help, notes=notes, cause=cause)


def _location(switch: str | Path) -> str | None:
    return switch.absolute if isinstance(switch, Path) else None


def _flavor(switch: str | Path) -> str | None:
    return switch if isinstance(switch, str) and switch in MPI_FLAVORS else None


def _folders(hints: specs.Items[specs.File]) -> tuple[str, ...]:
    for hint in hints:
        if not isinstance(hint, Path):
            raise hints.place.error("a hint is a folder that exists already", hint)
    return tuple(map(str, hints))


def _features_text(features: Mapping[str, Sequence[str]]) -> str:
    return "; ".join(f"{key}: {', '.join(values) or 'none'}" for key, values in features.items())
