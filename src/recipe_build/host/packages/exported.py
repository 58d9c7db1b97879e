"""Packages that recipe installed, read from their Common Package Specification file."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from attrs import define, evolve

from recipe_build.base.walks import users_first
from recipe_build.host.devices import find_device
from recipe_build.host.libraries import beyond_system, library_folders
from recipe_build.host.machine import Machine
from recipe_build.host.model import DeviceRequest, Missing, Package, PackageRequest, Usage
from recipe_build.host.packages.search import Search, Tier, read
from recipe_build.host.usage import merged, usage_from_flags
from recipe_build.state.manifest import Mpi

FORMAT = 1
# Not `cps`: CMake 4.3 would prefer the file there to the config file, which offers more.
FOLDER = "recipe"
_FindPackage = Callable[[PackageRequest, Sequence[str]], Package | Missing]


class _Unmet(Exception):
    """The export is there, but can't be used."""

    def __init__(self, fault: str, cause: Missing | None = None) -> None:
        self.fault = fault
        self.cause = cause or Missing(fault)


def find_export(
    search: Search, tier: Tier, find: _FindPackage, needed_by: Sequence[str]
) -> Package | Missing | None:
    name = search.request.name.lower()
    for prefix in tier.prefixes:
        for folder in library_folders(prefix):
            path = f"{folder}/{FOLDER}/{name}/{name}.cps"
            if not search.machine.inputs.kind(path):
                continue
            try:
                if package := _load(search, path, find, needed_by):
                    return package
            except _Unmet as unmet:
                reason = f"the package {search.request.name} in {prefix} {unmet.fault}"
                return evolve(unmet.cause, reason=reason)
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                search.note(path, "it is damaged; install the package again")
    search.note_absent(f"an export named {search.request.name}", tier.prefixes)
    return None


def _load(
    search: Search, path: str, find: _FindPackage, needed_by: Sequence[str]
) -> Package | None:
    text = read(search.machine, path)
    document = json.loads(text)
    if document["x_recipe_format"] != FORMAT:
        search.note(
            path, f"it has format {document['x_recipe_format']}; this recipe reads {FORMAT}"
        )
        return None
    if not search.accepts(path, document.get("version")):
        return None
    prefix = os.path.dirname(path).removesuffix(document["cps_path"].removeprefix("@prefix@"))
    document = json.loads(text.replace("@prefix@", json.dumps(prefix)[1:-1]))
    if path in needed_by:
        raise _Unmet("needs itself")
    parts = _Components(search.machine, document, prefix, lambda r: find(r, [*needed_by, path]))
    chosen = _chosen(document, search.request.components)
    usage = parts.usage(chosen)
    features = {key: tuple(values) for key, values in document["x_recipe_features"].items()}
    compilers = document["x_recipe_compilers"]
    version = document.get("version")
    found = Package(usage, f"export: {path}", version, prefix, features, compilers, parts.mpi)
    types = {name: document["components"][name]["type"] for name in chosen}
    libraries = [name for name in chosen if types[name] not in ("executable", "module")]
    namespace = document.get("x_recipe_namespace", f"{document['name']}::")
    return evolve(found, name=document["name"], namespace=namespace, components=tuple(libraries))


def _chosen(document: Any, wanted: Sequence[str]) -> list[str]:
    """The components to use. As in CMake, a feature's value counts as one that adds nothing."""
    own = {name.lower(): name for name in document["components"]}
    values = [value for values in document["x_recipe_features"].values() for value in values]
    names = [part.rpartition("::")[2].lower() for part in wanted]
    for part, name in zip(wanted, names, strict=True):
        if name not in own and name not in map(str.lower, values):
            has = ", ".join([*document["default_components"], *values])
            raise _Unmet(f"has no component `{part}`, only {has}")
    return [own[name] for name in names if name in own] or document["default_components"]


@define
class _Components:
    """Adds up components, and the packages and devices that they need."""

    machine: Machine
    document: Any
    prefix: str
    find: Callable[[PackageRequest], Package | Missing]
    mpi: Mpi | None = None

    def usage(self, names: Sequence[str]) -> Usage:
        roots = [f":{name}" for name in names]
        public = self._reached(roots, ["requires"])
        linked = self._reached(roots, ["requires", "link_requires"])
        usages = {reference: self._own(reference) for reference in linked}
        components = [self.document["components"][r[1:]] for r in linked if r[0] == ":"]
        if any("fortran" in component.get("x_recipe_languages", ()) for component in components):
            usages = {k: evolve(u, link=(*u.fortran_link, *u.link)) for k, u in usages.items()}
        parts = [usage if key in public else _link_only(usage) for key, usage in usages.items()]
        if any(component.get("x_recipe_separable") for component in components):
            devices = filter(None, (component.get("x_recipe_device") for component in components))
            gpus = [DeviceRequest(**device) for device in devices if device["arch"]]
            parts.append(Usage(relocatable_for=gpus))
        return merged(parts)

    def _reached(self, roots: Sequence[str], fields: Sequence[str]) -> list[str]:
        def needs(reference: str) -> list[str]:
            own = self.document["components"][reference[1:]] if reference[0] == ":" else {}
            return [item for field in fields for item in own.get(field, ())]

        return users_first(roots, needs)

    def _own(self, reference: str) -> Usage:
        package, _, name = reference.partition(":")
        if package:
            return self._package(package)
        component = self.document["components"][name]
        if "x_recipe_device" in component:
            return self._device(component["x_recipe_device"])
        library = [component["location"]] if component["type"] in ("archive", "dylib") else []
        if library and not self.machine.inputs.kind(library[0]):
            raise _Unmet(f"lacks its file {library[0]}")
        usage = usage_from_flags(self.machine, (), [*library, *component.get("x_recipe_link", ())])
        features = component.get("compile_features", ())
        standards = {f.rstrip("0123456789"): f[-2:] for f in features if f[-2:].isdigit()}
        definitions = component.get("definitions", {}).get("*", {})
        return evolve(
            usage,
            includes=tuple(beyond_system(component.get("includes", ()))),
            defines=tuple(k if v is None else f"{k}={v}" for k, v in definitions.items()),
            whole_libraries=tuple(library) if component.get("x_recipe_whole_archive") else (),
            flags=tuple(component.get("x_recipe_flags", ())),
            language_flags=component.get("x_recipe_language_flags", {}),
            c_std=int(standards["c"]) if "c" in standards else None,
            cxx_std=int(standards["c++"]) if "c++" in standards else None,
            extensions=True if "gnu" in features else None,
            link_language="cxx" if "cpp" in component.get("link_languages", ()) else None,
        )

    def _package(self, key: str) -> Usage:
        requirement = self.document["requires"][key]
        fields = requirement["x_recipe_request"]
        request = PackageRequest(**fields, hints=(self.prefix, *requirement.get("hints", ())))
        found = self.find(request)
        if isinstance(found, Missing):
            raise _Unmet(f"needs another, and {found.reason}", found)
        built_with = requirement.get("x_recipe_mpi")
        if (
            found.mpi
            and built_with
            and (found.mpi.flavor == "openmpi") != (built_with == "openmpi")
        ):
            fault = f"was built with {built_with}, and can't be used with {found.origin}"
            raise _Unmet(fault, Missing(fault, (), "set MPICC to that library's wrapper"))
        self.mpi = self.mpi or found.mpi
        return found.usage

    def _device(self, fields: Any) -> Usage:
        found = find_device(self.machine, DeviceRequest(**fields))
        if isinstance(found, Missing):
            raise _Unmet(f"was built for the device {fields['name']}, but {found.reason}", found)
        return found.usage


def _link_only(usage: Usage) -> Usage:
    return evolve(
        usage,
        includes=(),
        defines=(),
        flags=(),
        language_flags={},
        c_std=None,
        cxx_std=None,
        lacking={},
    )
