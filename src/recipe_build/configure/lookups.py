"""Answer the language's questions from the real machine."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.host.compilers import find_compiler
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    Device,
    DeviceRequest,
    Missing,
    Package,
    PackageRequest,
    Probe,
    Program,
    ProgramRequest,
)
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.expressions.functions import unmet_features
from recipe_build.model.values import Path, TargetName, Value, anchored

LOOKED_UP = ("device", "package", "program")


class Lookups:
    """Each look-up is made when it is first needed."""

    def __init__(self, project: Evaluation, machine: Machine) -> None:
        self.project = project
        self.machine = machine
        self._found: dict[Declaration, Any] = {}
        self._compilers: dict[str, Compiler | Missing] = {}

    def default_compiler(self, language: str) -> Compiler | Missing:
        if language not in self._compilers:
            self._compilers[language] = find_compiler(self.machine, language)
        return self._compilers[language]

    def compilers_found(self) -> Iterator[Compiler]:
        return (found for found in self._compilers.values() if not isinstance(found, Missing))

    def switch(self, declaration: Declaration) -> str | Path:
        option = self.project.options.get(declaration.name)
        state: str | Path = option.value if option and option.declaration is declaration else "auto"
        return state

    def is_required(self, declaration: Declaration) -> bool:
        """Whether a miss is an error, and doesn't just disable what uses it."""
        if self.switch(declaration) not in ("auto", "off"):
            return True
        return declaration.kind != "device" and declaration.attributes.get("required", True)

    def seek(self, declaration: Declaration) -> Any:
        """The `Device`, `Package`, `Program` or `Probe`, or else `Missing`."""
        if declaration not in self._found:
            try:
                self._found[declaration] = self._look_up(declaration)
            except RecipeError as error:
                raise declaration.locate(error) from None
        return self._found[declaration]

    def find(self, declaration: Declaration) -> Any:
        """Like `seek`, but raises where a miss is an error."""
        found = self.seek(declaration)
        if isinstance(found, Missing) and self.is_required(declaration):
            switch = self.switch(declaration)
            state = "required" if switch == "auto" else "on"
            if isinstance(switch, Path):
                state = f"set to {switch}"
                found = evolve(found, help=f"correct the path, or forget it with -U {declaration}")
            subject = f"{declaration.kind} `{declaration}` is {state}"
            raise declaration.locate(missing_error(f"{subject}, but {found.reason}", found))
        return found

    def _look_up(self, declaration: Declaration) -> Device | Package | Program | Probe | Missing:
        if declaration.kind == "probe":
            from recipe_build.configure.probes import declared_probe

            return declared_probe(self, declaration)
        if self.switch(declaration) == "off":
            return Missing("it is switched off", help=f"pass -D {declaration}=auto")
        if declaration.kind == "package":
            return self._package(declaration)
        if declaration.kind == "device":
            from recipe_build.host.devices import find_device

            request = self.device_request(declaration)
            return request if isinstance(request, Missing) else find_device(self.machine, request)
        from recipe_build.host.programs import find_program

        get = declaration.attributes.get
        names = tuple(get("names") or [declaration.name])
        place = self._location(declaration)
        return find_program(
            self.machine, ProgramRequest(names, self._hints(declaration), get("version"), place)
        )

    def _location(self, declaration: Declaration) -> str | None:
        switch = self.switch(declaration)
        return switch.absolute if isinstance(switch, Path) else None

    def _hints(self, declaration: Declaration) -> tuple[str, ...]:
        hints = declaration.attributes.get("hints", ())
        for hint in hints:
            if type(hint) is not Path:
                raise declaration.error("a hint is a folder that exists already", "hints", hint)
        return tuple(hint.absolute for hint in hints)

    def package_request(self, package: Declaration) -> PackageRequest:
        get = package.attributes.get
        return PackageRequest(
            get("package_name", package.name),
            get("version"),
            tuple(get("components", ())),
            self._hints(package),
            self._location(package),
            tuple(get("headers", ())),
            tuple(get("libs", ())),
        )

    def _package(self, package: Declaration) -> Package | Missing:
        from recipe_build.host.packages import find_package

        found = find_package(self.machine, self.package_request(package))
        wanted = package.attributes.get("features", {})
        if isinstance(found, Missing) or not (lacking := unmet_features(found.features, wanted)):
            return found
        have = _features_text(found.features) or "no features"
        return Missing(f"it lacks {_features_text(lacking)}; it has {have}", [found.origin])

    def device_request(self, device: Declaration) -> DeviceRequest | Missing:
        get = device.attributes.get
        compiler = get("compiler")
        if type(compiler) is Declaration and compiler.kind == "program":
            program = self.find(compiler)
            if isinstance(program, Missing):
                return program
            compiler = program.path
        elif compiler is not None and type(compiler) not in (str, Path):
            raise device.error("`compiler` takes a name, a path or a program", "compiler")
        elif compiler is not None and "/" in str(compiler):
            compiler = anchored(str(compiler), device.folder).absolute
        arch = tuple(get("arch", ()))
        return DeviceRequest(device.name, get("kind", "cpu"), arch, get("backend"), compiler)

    # The rest is the language's `Host`.

    def field(self, declaration: Declaration, name: str) -> Value:
        found = self.find(declaration)
        if name in ("found", "enabled"):
            return not isinstance(found, Missing)
        if isinstance(found, Missing):
            return None
        if name == "compiler":
            unset = dict.fromkeys(schema.COMPILER_FIELDS)
            return {k: unset | dict(found.compilers.get(k, {})) for k in schema.LANGUAGES}
        if name == "features":
            return {key: list(values) for key, values in found.features.items()}
        value = getattr(found, name)
        if name in ("prefix", "path") and value:
            return Path(value)
        return list(value) if isinstance(value, tuple) else value

    def compiler(self, language: str, name: str) -> Value:
        devices = [d for d in self.project.named("device").values() if d.complete and not d.unsure]
        own = next((d for d in devices if d.attributes.get("kind") == language), None)
        found = self.find(own) if own else self.default_compiler(language)
        compiler = found.compiler if isinstance(found, Device) else found
        if compiler is None or isinstance(compiler, Missing):
            return None
        return Path(compiler.path) if name == "path" else getattr(compiler, name)

    def platform(self, name: str) -> Value:
        system = os.uname()
        return system.sysname.lower() if name == "os" else system.machine

    def has(
        self, what: str, name: str, language: str, uses: Sequence[Declaration | TargetName]
    ) -> Value:
        from recipe_build.configure.probes import has

        return has(self, what, name, language, uses)


def missing_error(message: str, missing: Missing) -> RecipeError:
    notes = [Note(f"tried {place}") for place in missing.tried]
    return RecipeError(message, help=missing.help, notes=notes)


def _features_text(features: Any) -> str:
    return "; ".join(f"{key}: {', '.join(values) or 'none'}" for key, values in features.items())
