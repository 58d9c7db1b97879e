"""The files that describe an installed export to CMake, pkg-config and recipe."""

from recipe_build.emit.export import cmake, cps, pkg_config
from recipe_build.host.packages.exported import FOLDER
from recipe_build.plan.install.model import Export, Layout


def descriptions(export: Export, layout: Layout) -> dict[str, str]:
    """Each file's text, by its path relative to the prefix."""
    name, lower = export.name, export.name.lower()
    cmake_folder = f"{layout.libdir}/cmake/{name}"
    cps_folder = f"{layout.libdir}/{FOLDER}/{lower}"
    files = {f"{cmake_folder}/{name}Config.cmake": cmake.config(export, cmake_folder)}
    if export.version:
        files[f"{cmake_folder}/{name}ConfigVersion.cmake"] = cmake.version_file(export)
    files[f"{layout.libdir}/pkgconfig/{lower}.pc"] = pkg_config.pc_file(export, layout)
    files[f"{cps_folder}/{lower}.cps"] = cps.document(export, cps_folder)
    return files
