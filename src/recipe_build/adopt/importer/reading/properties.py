"""The properties of targets and sources that the reply doesn't show."""

from recipe_build.adopt.cmake_folder import is_true
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.trace import Call
from recipe_build.base.files import is_within

_FROM_VARIABLES = (
    "CUDA_SEPARABLE_COMPILATION",
    "Fortran_FORMAT",
    "Fortran_MODULE_DIRECTORY",
    "Fortran_PREPROCESS",
)


class Properties:
    def __init__(self, model: CMakeModel) -> None:
        self._cache: dict[str, str] = model.folder.cache
        self._settings: list[Call] = []
        self._excluded: list[str] = []
        self._given: dict[str, dict[str, str]] = {}  # By a target's name, or a source's path.
        for call in model.calls:
            self._note(call)

    def of(self, target: str) -> dict[str, str]:
        return self._given.get(target, {})

    def is_excluded(self, folder: str) -> bool:
        """Whether it was added with EXCLUDE_FROM_ALL, or is below one that was."""
        return any(is_within(folder, each) for each in self._excluded)

    def fortran_flags(self, target: str, source: str) -> list[str]:
        """For its source form and preprocessing, as CMake spells them for the compiler in use."""
        given = self.of(target) | self._given.get(source, {})
        variables = [f"FORMAT_{given.get('Fortran_FORMAT')}_FLAG"]
        if preprocess := given.get("Fortran_PREPROCESS"):
            variables.append(f"COMPILE_OPTIONS_PREPROCESS_{'ON' if is_true(preprocess) else 'OFF'}")
        known = {call.words[0]: call.words[1:] for call in self._settings}
        return [flag for name in variables for flag in known.get(f"CMAKE_Fortran_{name}", ())]

    def _note(self, call: Call) -> None:
        first, *rest = call.words or [""]
        if call.command == "set":
            self._settings += [call] if first.startswith(("CMAKE_CUDA", "CMAKE_Fortran")) else []
        elif call.command == "add_subdirectory" and "EXCLUDE_FROM_ALL" in rest:
            self._excluded.append(call.in_source(first))
        elif call.command in ("add_library", "add_executable"):
            given = {key: self._variable(f"CMAKE_{key}", call) for key in _FROM_VARIABLES}
            if self.is_excluded(call.source_dir) or "EXCLUDE_FROM_ALL" in rest:
                given["EXCLUDE_FROM_ALL"] = "ON"
            self._given[first] = given
        elif call.command.endswith("_properties") and "PROPERTIES" in call.arguments:
            pairs = call.arguments[call.arguments.index("PROPERTIES") + 1 :]
            owners = call.sections(["DIRECTORY", "TARGET_DIRECTORY", "PROPERTIES"])[0][1]
            for owner in owners if "target" in call.command else map(call.in_source, owners):
                self._given.setdefault(owner, {}).update(zip(pairs[::2], pairs[1::2], strict=False))
        elif call.command == "set_property":
            named = dict(call.sections(["TARGET", "SOURCE", "DIRECTORY", "APPEND", "PROPERTY"]))
            key, *values = named.get("PROPERTY") or [""]
            for owner in [*named.get("TARGET", ()), *map(call.in_source, named.get("SOURCE", ()))]:
                self._given.setdefault(owner, {})[key] = ";".join(values)

    def _variable(self, name: str, reader: Call) -> str:
        for call in reversed(self._settings):
            if call.words[0] == name and is_within(reader.source_dir, call.source_dir):
                return "".join(call.words[1:2])
        return self._cache.get(name, "")
