"""An export in the Common Package Specification, which `host.packages.exported` reads.

What the specification has no attribute for goes in its extensions, named `x_recipe_…`.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import asdict

from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Device, Package, Usage
from recipe_build.host.packages.exported import FORMAT
from recipe_build.plan.install.model import PREFIX, Component, Dependency, Export

_LANGUAGES = {"c": "c", "cxx": "cpp", "fortran": "fortran"}
_LIBRARY = re.compile(rf"-l|[/{PREFIX}].*\.(a|so[.\d]*)$")


def document(export: Export, folder: str) -> str:
    components = {name: _component(export, own) for name, own in export.components.items()}
    requires = {}
    for name, dependency in export.dependencies.items():
        if isinstance(dependency.found, Device):
            device = asdict(dependency.request)
            device.update(compiler=None, arch=dependency.found.arch)
            if not device["offload"]:  # Earlier releases know no such field.
                del device["offload"]
            components[name] = {"type": "interface", "x_recipe_device": device}
            components[name] |= _present(_attributes(dependency.usage))
        else:
            requires[name] = _requirement(dependency)
    major = re.match(r"\d+(?=\.)", export.version or "")
    fields = {
        "cps_version": "0.14.0",
        "name": export.name,
        "version": export.version,
        "compat_version": major and f"{major[0]}.0",
        "cps_path": f"{PREFIX}/{folder}",
        "requires": requires,
        "default_components": export.default_components,
        "components": components,
    }
    extensions = {
        "x_recipe_format": FORMAT,
        "x_recipe_namespace": export.namespace,
        "x_recipe_features": export.features,
        "x_recipe_compilers": export.compilers,
    }
    return json.dumps(_with_prefix(_present(fields) | extensions), indent=2) + "\n"


def _component(export: Export, component: Component) -> dict[str, Any]:
    def references(names: Sequence[str]) -> list[str]:
        found = {name: export.dependencies[name].found for name in export.dependencies}
        return [f"{n}:{n}" if isinstance(found.get(n), Package) else f":{n}" for n in names]

    has_cxx = bool(component.cxx_runtime)
    fields: dict[str, Any] = {
        "type": component.type,
        "location": component.location,
        **_attributes(component.usage),
        "link_languages": ["cpp"] if has_cxx else [],
        "requires": references(component.requires),
        "link_requires": references(component.link_requires),
        "x_recipe_languages": component.languages,
        "x_recipe_separable": component.separable,
        "x_recipe_whole_archive": component.is_whole,
    }
    if component.is_whole and component.location:
        fields["link_flags"] = [*whole_library_flags(component.location), *fields["link_flags"]]
    return _present(fields)


def _attributes(usage: Usage) -> dict[str, Any]:
    openmp = ["-fopenmp"] if usage.openmp else []
    libraries = [word for word in usage.link if _LIBRARY.match(word)]
    flags = {
        theirs: [
            *(() if ours == "fortran" else usage.flags),
            *usage.language_flags.get(ours, ()),
            *openmp,
        ]
        for ours, theirs in _LANGUAGES.items()
    }
    pairs = (define.partition("=") for define in usage.defines)
    definitions = {name: value if sign else None for name, sign, value in pairs}
    return {
        "includes": usage.includes,
        "definitions": definitions and {"*": definitions},
        "compile_flags": _present(flags),
        "compile_features": [
            *([f"c{usage.c_std}"] if usage.c_std else []),
            *([f"c++{usage.cxx_std}"] if usage.cxx_std else []),
            *(["gnu"] if usage.extensions else []),
        ],
        # Other tools put these flags before the objects, where a library would be passed over.
        "link_flags": [*(word for word in usage.link if word not in libraries), *openmp],
        "link_libraries": libraries,
        "x_recipe_link": usage.link,  # Both, in their order.
        # The specification has no word for all of the C family, nor for the GPU languages.
        "x_recipe_flags": usage.flags,
        "x_recipe_language_flags": usage.language_flags,
    }


def _requirement(dependency: Dependency) -> dict[str, Any]:
    found = dependency.found
    assert isinstance(found, Package)
    request = asdict(dependency.request)
    del request["hints"], request["location"], request["flavor"]
    wrappers = [found.compilers["c"]["path"]] if found.mpi and "c" in found.compilers else []
    hints = wrappers or ([found.prefix] if found.prefix not in (None, "/usr") else [])
    flavor = found.mpi.flavor if found.mpi and dependency.kind == "mpi" else None
    return _present({"hints": hints, "x_recipe_request": _present(request), "x_recipe_mpi": flavor})


def _present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _with_prefix(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _with_prefix(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_prefix(item) for item in value]
    return value.replace(PREFIX, "@prefix@") if isinstance(value, str) else value
