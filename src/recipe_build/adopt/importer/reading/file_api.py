"""What CMake tells of a project: the File API's reply, and a trace of the commands that it ran.

The reply has each target's settings as they come out. Only the trace has what they came from:
`PUBLIC` and `PRIVATE`, interface libraries, custom commands and configured files.
"""

import glob
import json
import os
import tempfile
from typing import Any, NamedTuple

from recipe_build.adopt.cmake_folder import CMakeFolder
from recipe_build.adopt.importer.reading.trace import Call, read_calls
from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import write_if_changed

Json = dict[str, Any]


class CMakeModel(NamedTuple):
    folder: CMakeFolder
    source_dir: str
    build_dir: str
    targets: dict[str, Json]  # By name, in the order of their declaration.
    installers: list[Json]
    calls: list[Call]
    failure: str | None  # Why CMake couldn't run again. The reply is then an old one.
    build_dirs: dict[str, str]  # The source folder of each.

    @property
    def version(self) -> str:
        """Where the project states none, the cache has that of a subproject."""
        is_stated = all("VERSION" in call.words for call in self.calls_of("project")[:1])
        return self.folder.cache.get("CMAKE_PROJECT_VERSION", "") if is_stated else ""

    def calls_of(self, *commands: str) -> list[Call]:
        return [call for call in self.calls if call.command in commands]

    def artifacts(self) -> dict[str, str]:
        """The name of the target that builds each file."""
        return {
            self.in_build(artifact["path"]): name
            for name, target in self.targets.items()
            for artifact in target.get("artifacts", ())
        }

    def type_of(self, name: str) -> str:
        """Older replies leave out the interface libraries."""
        return str(self.targets.get(name, {}).get("type", "INTERFACE_LIBRARY"))

    def compile_groups(self, name: str) -> list[Json]:
        return list(self.targets.get(name, {}).get("compileGroups", ()))

    def languages_of(self, name: str) -> set[str]:
        return {group["language"] for group in self.compile_groups(name)}

    def dependencies_of(self, name: str) -> list[str]:
        listed = self.targets.get(name, {}).get("dependencies", ())
        return [target_name(each["id"]) for each in listed]

    def sources_of(self, name: str) -> list[str]:
        """All that a target lists, also headers and objects."""
        listed = self.targets.get(name, {}).get("sources", ())
        return [self.in_source(source["path"]) for source in listed]

    def installed_paths(self, *types: str) -> list[str]:
        """What the install rules of those types copy."""
        rules = (rule for rule in self.installers if rule["type"] in types)
        entries = (entry for rule in rules for entry in rule.get("paths", ()))
        return [self.in_source(e if isinstance(e, str) else e["from"]) for e in entries]

    def in_source(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.source_dir, path))

    def in_build(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.build_dir, path))


def read_model(folder: CMakeFolder) -> CMakeModel:
    made_in = folder.as_configured()
    api = f"{folder.top}/.cmake/api/v1"
    with tempfile.TemporaryDirectory(prefix="recipe-") as scratch:
        trace, failure = f"{scratch}/trace", None
        try:
            write_if_changed(f"{api}/query/client-recipe/codemodel-v2", "")
            tracing = ["--trace-expand", "--trace-format=json-v1", f"--trace-redirect={trace}"]
            folder.run("cmake", [*tracing, made_in], made_in)
        except RecipeError as error:
            if not glob.glob(f"{glob.escape(api)}/reply/codemodel-v2-*.json"):
                raise
            failure = error.diagnostics[0].message.splitlines()[0].rstrip(":")
        try:
            return _model(folder, f"{api}/reply", trace, failure)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise RecipeError(
                f"cannot read CMake's reply in {shown_path(api)}: {error}",
                help="it takes CMake 3.21 or later; delete that folder and try again",
            ) from None


def _model(folder: CMakeFolder, reply: str, trace: str, failure: str | None) -> CMakeModel:
    def load(name: str) -> Json:
        with open(os.path.join(reply, name), encoding="utf-8", errors="surrogateescape") as file:
            document: Json = json.load(file)
        return document

    index = load(max(glob.glob(f"{glob.escape(reply)}/index-*.json")))
    codemodel = load({each["kind"]: each["jsonFile"] for each in index["objects"]}["codemodel"])
    configurations = codemodel["configurations"]
    chosen = next((c for c in configurations if c["name"] == folder.config), configurations[0])
    paths = codemodel["paths"]
    model = CMakeModel(folder, paths["source"], paths["build"], {}, [], [], failure, {})
    folders = chosen["directories"]
    model.build_dirs.update(
        (model.in_build(d["build"]), model.in_source(d["source"])) for d in folders
    )
    if not failure:
        build_dirs = {source: build for build, source in model.build_dirs.items()}
        model.calls.extend(read_calls(trace, model.source_dir, build_dirs))
    declarations = model.calls_of("add_library", "add_executable", "add_custom_target")
    order = {call.words[0]: number for number, call in enumerate(declarations)}
    for entry in sorted(chosen["targets"], key=lambda entry: order.get(entry["name"], 0)):
        model.targets[entry["name"]] = load(entry["jsonFile"])
    for entry in folders:
        rules = load(entry["jsonFile"])["installers"] if "jsonFile" in entry else ()
        model.installers.extend(
            rule | {"folder": model.in_source(entry["source"])} for rule in rules
        )
    return model


def target_name(identifier: str) -> str:
    """The form of an id is not promised, but in older replies nothing else names an interface."""
    return identifier.rpartition("::@")[0]
