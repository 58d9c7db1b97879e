"""A package that has a CMakeLists.txt. CMake configures it as the top of a build of its own."""

import re

from recipe_build.base.diagnostics import unknown_name
from recipe_build.configure.lookups import Lookups
from recipe_build.dependencies.cmake import reply, settings, sharing
from recipe_build.dependencies.cmake.configuring import CMakeFolder
from recipe_build.dependencies.request import BuildRequest
from recipe_build.host.model import Missing, Package
from recipe_build.model import specs


def configure_with_cmake(request: BuildRequest) -> Package | Missing:
    spec, machine = request.spec, request.lookups.machine
    cmake = machine.which(machine.getenv("CMAKE") or "cmake")
    if cmake is None:
        return Missing("it takes cmake to build it", help="install it, or name it with CMAKE")
    compilers = settings.compilers_of(request)
    if not compilers.keys() & {"c", "cxx"}:
        return Missing("it takes a C or C++ compiler to read it, and none was found")
    fingerprints = [repr([c.fingerprint, c.compile_variables]) for c in compilers.values()]
    folder = CMakeFolder(request, cmake, fingerprints)
    entries = settings.cache_entries(request, compilers)
    entries["RECIPE_NAMES"] = f"{spec.package_name};{spec.name}"
    others = _other_built_packages(request)
    # Each further round follows from what the last has shown, which the folder remembers.
    while True:
        asked, exported = folder.record.asked, folder.record.exported
        found = {n: lookups.find(its) for n, (lookups, its) in others.items() if n in asked}
        used = {name: each for name, each in found.items() if isinstance(each, Package)}
        shared = {name: sharing.PLACEHOLDER for name in others if name not in found}
        shared |= {name: sharing.config_file(others[name][1], each) for name, each in used.items()}
        entries["RECIPE_COMPONENTS"] = ";".join(spec.components or exported)
        if failure := folder.configure(entries, shared):
            if others.keys() & set(folder.record.asked) - set(asked):
                folder.save(folder.record._replace(asked=sorted({*asked, *folder.record.asked})))
                continue
            raise failure
        if spec.components or not _learns_exports(request, folder):
            break
    folder.watch()
    _refuse_lacking(spec, folder)
    request.asked_if_built.update(folder.record.asked)
    request.asked.update({"mpi"} & request.asked_if_built)
    request.asked.update(map(str.lower, folder.answer("languages")))
    needs = [each.subbuild for each in used.values() if each.subbuild]
    return reply.read_package(request, folder, compilers.values(), needs)


def _other_built_packages(request: BuildRequest) -> dict[str, tuple[Lookups, specs.Package]]:
    """By the names, in lower case, that `find_package` may know them by."""
    found: dict[str, tuple[Lookups, specs.Package]] = {}
    for lookups in request.lookups.outermost_first:
        for each in lookups.project.named(specs.Package).values():
            if each is not request.spec and lookups.is_built(each):
                for name in (each.name, each.package_name):
                    if re.fullmatch(r"[\w.+-]+", name):
                        found.setdefault(name.lower(), (lookups, each))
    return found


def _learns_exports(request: BuildRequest, folder: CMakeFolder) -> bool:
    """With no library of the package's name, those that it exports are used."""
    known = list(folder.record.exported)
    if not known and folder.answer("used"):
        return False
    exported = reply.exported_libraries(request.build_dir, folder.answer("libraries"))
    folder.save(folder.record._replace(exported=exported))
    return exported != known


def _refuse_lacking(spec: specs.Package, folder: CMakeFolder) -> None:
    libraries = folder.answer("libraries")
    has = f"its libraries are {', '.join(libraries) or 'none'}"
    for name in folder.answer("lacking"):
        span = spec.components.place.span(name)
        raise unknown_name(f"`{spec}` has no library `{name}`", name, libraries, span, has)
    if not folder.answer("used"):
        message = f"`{spec}` has no export, and no library of that name"
        raise spec.error(message, help=f"name some in `components`: {has}")
