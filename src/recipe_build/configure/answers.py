"""Answer the language's questions from the real machine."""

from __future__ import annotations

import os
from collections.abc import Sequence

from recipe_build.base import limits
from recipe_build.base.calls import Call
from recipe_build.base.diagnostics import RecipeError
from recipe_build.configure import probes
from recipe_build.configure.lookups import Found, Lookups
from recipe_build.host.model import Device, Missing, Package, Probe, Program
from recipe_build.host.programs import program_version
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.language.freezing import frozen
from recipe_build.model import specs
from recipe_build.model.values import Path, TargetName, Value


class MachineHost:
    """The language's `Host`, for a generation."""

    def __init__(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self._project = lookups.project
        self._probed: dict[specs.Probe, Probe] = {}

    def _spec(self, declaration: Declaration) -> specs.Spec:
        """A block may ask about itself, with what it has set so far."""
        if not declaration.complete:
            self._project.spec_of[declaration] = frozen(declaration)
        return self._project.resolve(declaration)

    def field(self, declaration: Declaration, name: str) -> Value:
        spec = self._spec(declaration)
        if isinstance(spec, specs.Probe):
            if spec not in self._probed:
                self._probed[spec] = probes.declared_probe(self._lookups, spec)
            return _field(self._probed[spec], name)
        assert isinstance(spec, specs.Outside)
        if name in ("found", "enabled") and self._lookups.is_sure_to_be_built(spec):
            return True
        found = self._lookups.find(spec)
        if name in ("found", "enabled"):
            return not isinstance(found, Missing)
        if isinstance(found, Program) and name == "version":
            return found.version or program_version(self._lookups.machine, found.path)
        return None if isinstance(found, Missing) else _field(found, name)

    def compiler(self, language: str, name: str) -> Value:
        devices = self._project.named(specs.Device).values()
        own = next((d for d in devices if d.kind == language and not d.origin.unsure), None)
        if own is None:
            compiler = self._lookups.default_compiler(language)
        elif isinstance(device := self._lookups.find(own), Device) and device.compiler:
            compiler = device.compiler
        else:
            return None
        if isinstance(compiler, Missing):
            return None
        if name == "path":
            return Path(compiler.path)
        return {"id": compiler.id, "version": compiler.version}[name]

    def platform(self, name: str) -> Value:
        system = os.uname()
        return system.sysname.lower() if name == "os" else system.machine

    def has(
        self, what: str, name: str, language: str, uses: Sequence[Declaration | TargetName]
    ) -> Value:
        for used in uses:
            if isinstance(used, Declaration):
                self._spec(used)
        return probes.has(self._lookups, what, name, language, uses)

    def output(self, words: Sequence[str], folder: str) -> Value:
        call, known = Call(tuple(words), folder), self._lookups.outputs
        if call not in known:
            known[call] = _as_string(call.output(self._lookups.machine.inputs.environment))
        return known[call]


def _as_string(output: str | None) -> str | None:
    limits.check_string_length(len(output or ""))
    if output and "\0" in output:
        raise RecipeError("the program's output is not text: it holds a NUL byte")
    return output


def _field(found: Found | Probe, name: str) -> Value:
    """The language's fields have the names of those of the results."""
    if isinstance(found, Package) and name == "compiler":
        unset = dict.fromkeys(schema.COMPILER_FIELDS)
        return {k: unset | dict(found.compilers.get(k, {})) for k in specs.LANGUAGES}
    if isinstance(found, Package) and name == "features":
        return {key: list(values) for key, values in found.features.items()}
    if isinstance(found, Package) and name == "includes":
        return [Path(folder) for folder in found.usage.includes]
    if isinstance(found, Package) and name == "libs":
        if found.subbuild:  # As plain text, they would be linked without being built.
            raise RecipeError("a package that is built has no `libs` yet", help="put it in `uses`")
        return list(found.usage.link)
    if isinstance(found, Probe) and name == "output":
        return _as_string(found.output)
    value = getattr(found, name)
    if name in ("prefix", "path") and value:
        return Path(value)
    return list(value) if isinstance(value, tuple) else value
