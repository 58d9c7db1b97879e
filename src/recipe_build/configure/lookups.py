"""Find what a project asks of the machine. Each look-up is made when it is first needed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve

from recipe_build.base.calls import Call
from recipe_build.base.diagnostics import Cause, Note, RecipeError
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


class Lookups:
    def __init__(self, project: Project, machine: Machine) -> None:
        self.project = project
        self.machine = machine
        self.outputs: dict[Call, str | None] = {}  # Of each `output(…)`. They are not cached.
        self._found: dict[specs.Outside, Found | Missing] = {}
        self._compilers: dict[str, Compiler | Missing] = {}
        self._mpi_setting: str | Path = "auto"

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
        if isinstance(spec, specs.Package):
            return self._find_package(spec)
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

    def _find_package(self, spec: specs.Package) -> Package | Missing:
        found = find_package(self.machine, self.package_request(spec))
        if isinstance(found, Missing):
            return found
        if lacking := unmet_features(found.features, spec.features):
            have = _features_text(found.features) or "no features"
            return Missing(f"it lacks {_features_text(lacking)}; it has {have}", [found.origin])
        return found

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
        return DeviceRequest(spec.name, spec.kind, spec.arch, spec.backend, compiler)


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
