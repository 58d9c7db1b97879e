"""Where CMake's build writes each library's Fortran modules."""

import os

from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.properties import Properties


def module_folders(model: CMakeModel) -> dict[str, str]:
    """By the library's name."""
    properties, folders = Properties(model), {}
    for name, target in model.targets.items():
        languages = [group["language"] for group in target.get("compileGroups", ())]
        if "Fortran" in languages and target["type"] != "EXECUTABLE":
            chosen = properties.of(name).get("Fortran_MODULE_DIRECTORY", "")
            folders[name] = model.in_build(os.path.join(target["paths"]["build"], chosen))
    return folders
