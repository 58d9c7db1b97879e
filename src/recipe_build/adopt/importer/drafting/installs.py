"""Turn CMake's install rules into `install` and `export`."""

import os
import re

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, Setting, file_of, named
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.includes import is_code
from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json, target_name
from recipe_build.adopt.importer.reading.folder_rules import folder_rules
from recipe_build.adopt.importer.reading.fortran_modules import module_folders
from recipe_build.adopt.importer.reading.properties import Properties
from recipe_build.adopt.lists import unique
from recipe_build.adopt.quoting import free_name, quoted
from recipe_build.base.files import is_within

_USUAL_PLACE = re.compile(r"bin|lib(32|64)?(/[\w.]+-linux-\w+)?")
_OF_A_PACKAGE = re.compile(r".*([Cc]onfig|[Vv]ersion)\.cmake")
_USUAL_FOLDER = re.compile(r"cmake|lib\d*|share|.*-linux-.*|\.?")


def add_installs(model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
    properties = Properties(model)
    installs = _Installs(model, recipe, generated, properties)
    for rule in sorted(model.installers, key=lambda rule: rule["type"] != "export"):
        if not (rule.get("isExcludeFromAll") or properties.is_excluded(rule["folder"])):
            installs.add(rule)


class _Installs:
    def __init__(
        self, model: CMakeModel, recipe: RecipeDraft, generated: Generated, properties: Properties
    ) -> None:
        self._model = model
        self._recipe = recipe
        self._generated = generated
        self._prefix = model.folder.install_prefix
        self._exported: set[str] = set()
        programs = (call for call in model.calls_of("install") if call.words[0] == "PROGRAMS")
        self._programs = {call.in_source(word) for call in programs for word in call.words}
        self._drafts: dict[tuple[str, str], Draft] = {}
        self._module_folders = module_folders(model, properties)

    def add(self, rule: Json) -> None:
        to = os.path.normpath(rule.get("destination", "."))
        to = os.path.relpath(to, self._prefix) if is_within(to, self._prefix) else to
        if rule["type"] == "export":
            self._export(rule, to)
        elif os.path.isabs(to) or to.startswith(".."):
            self._recipe.lose("installing there, which is outside the prefix", to)
        elif rule["type"] == "target":
            name = target_name(rule["targetId"])
            if not (rule.get("isOptional") and self._is_built_on_request(name)):
                self._target(name, to)
        elif rule["type"] in ("file", "directory", "fileSet"):
            for entry in rule.get("paths", ()):
                if isinstance(entry, str):
                    entry = {"from": entry, "to": os.path.basename(entry)}
                path = self._model.in_source(entry["from"])
                absent = not os.path.exists(path) and not self._recipe.is_built(path)
                if not entry["from"]:
                    self._recipe.lose(f"installing the empty folder {to}")
                elif not (absent and rule.get("isOptional")):
                    add = self._folder if rule["type"] == "directory" else self._file
                    add(path, os.path.normpath(f"{to}/{entry['to']}"))
        elif rule["type"] != "cxxModuleBmi":  # CMake lists one even where there are no modules.
            self._recipe.lose(f"an install rule of the kind `{rule['type']}`")

    def _export(self, rule: Json, to: str) -> None:
        names = [target_name(each["id"]) for each in rule["exportTargets"]]
        # CMake makes a project export the object libraries that its libraries are made of.
        names = [n for n in names if n in self._recipe.targets and not self._is_objects(n)]
        if not names:
            self._recipe.lose("an export of nothing but objects", rule["exportName"])
            return
        # find_package() goes by the folder's name, or else by the project's.
        folders = [part for part in to.split("/") if not _USUAL_FOLDER.fullmatch(part)]
        name = re.sub(r"-[\d.]+$", "", folders[-1]) if folders else self._model.folder.project
        draft = self._draft("export", name, name)
        draft.set("targets", unique([*draft.items("targets"), *map(named, names)]))
        self._exported.update(names)
        for call in self._model.calls_of("install"):
            space = "".join(dict(call.sections(["NAMESPACE"])).get("NAMESPACE", ())[:1])
            if call.words[:2] == ["EXPORT", rule["exportName"]] and space != f"{name}::":
                if space[-1:].isalnum():
                    self._recipe.lose(f"its users' names: {space}TARGET is now {space}::TARGET")
                draft.set("namespace", quoted(space))

    def _is_objects(self, name: str) -> bool:
        return self._recipe.targets[name].settings.get("linkage") == '"object"'

    def _is_built_on_request(self, name: str) -> bool:
        draft = self._recipe.targets.get(name)
        return bool(draft and draft.settings.get("by_default") == "false")

    def _target(self, name: str, to: str) -> None:
        if name not in self._recipe.targets:
            return
        if self._is_objects(name):
            self._recipe.lose("installing its objects", name)
        elif not _USUAL_PLACE.fullmatch(to):
            self._extend(to, file_of(name))
        elif name not in self._exported:
            self._recipe.targets[name].set("install", "true")

    def _file(self, path: str, installed: str) -> None:
        recipe, (to, name) = self._recipe, os.path.split(installed)
        if self._comes_with_export(path, name):
            return
        if name.endswith(".pc"):  # So that it is right for any prefix.
            top = os.path.join("${pcfiledir}", os.path.relpath(".", to))
            self._generated.edits[path] = self._prefix, top
        compiled = (t for t in recipe.targets.values() if t.kind in ("executable", "library"))
        for target in compiled:
            if recipe.files.get(path) == file_of(target.name):
                self._target(target.name, to)
                return
        file = self._installed_file(path, name)
        if not file and name.endswith(".mod"):
            self._install_modules(os.path.dirname(path), to)
            return
        if not file:
            recipe.lose(f"installing {name}, which CMake makes")
            return
        if path in self._programs and os.path.isfile(path) and not os.access(path, os.X_OK):
            recipe.lose(f"making {name} executable: an installed file has the mode of its source")
        self._extend(to or ".", file)

    def _comes_with_export(self, path: str, name: str) -> bool:
        exports = [key.lower() for kind, key in self._drafts if kind == "export"]
        if name.endswith(".pc"):
            return name.removesuffix(".pc").lower() in exports
        is_theirs = self._recipe.is_built(path) or name.lower().startswith(tuple(exports))
        return bool(exports and _OF_A_PACKAGE.fullmatch(name) and is_theirs)

    def _installed_file(self, path: str, name: str) -> str | None:
        """What stands for it, under that name."""
        recipe, generated = self._recipe, self._generated
        is_made = recipe.is_built(path) or path in generated.made
        if is_made and (_OF_A_PACKAGE.fullmatch(name) or name.endswith(".mod")):
            return None
        keeps_name = os.path.basename(generated.made.original(path)) == name
        found = keeps_name and (generated.find(path) if is_made else recipe.file(path))
        return found or generated.written(generated.output(path, name))

    def _folder(self, path: str, to: str) -> None:
        recipe, path = self._recipe, self._generated.made.original(path)
        calls = folder_rules(self._model, path, to)

        def is_taken(file: str) -> bool:
            return any(rules.allow(file, path) for rules in calls)

        for file in filter(is_code, self._generated.files):
            if is_within(file, path) and is_taken(file):
                self._file(file, to + file.removeprefix(path))
        if recipe.is_built(path):
            inside = (each for each in self._module_folders.values() if is_within(each, path))
            with_modules = [each for each in unique(inside) if is_taken(f"{each}/any.mod")]
            for folder in with_modules:
                self._install_modules(folder, to + folder.removeprefix(path))
            if not with_modules:
                made = os.path.relpath(path, recipe.build_dir)
                recipe.lose(f"installing the folder {made}, which CMake makes, but for its headers")
            return
        relative = recipe.relative(path)
        present = sorted(f"{d}/{name}" for d, _, names in os.walk(path) for name in names)
        chosen = [f for f in present if is_taken(f) and f not in self._generated.made]
        files: Setting = [quoted(recipe.relative(file)) for file in chosen]
        has_made = any(file in self._generated.made for file in present)
        if all(rules.patterns for rules in calls) and not has_made:
            written = unique(each for rules in calls for each in rules.patterns)
            patterns = (os.path.normpath(f"{relative}/**/{each}") for each in written)
            files = f"glob({', '.join(map(quoted, patterns))})"
        elif chosen == present:
            files = [quoted(relative)]
        if files:
            draft = self._draft("install", f"{to} {path}", relative)
            draft.settings |= {"files": files, "from": quoted(relative), "to": quoted(to)}

    def _install_modules(self, folder: str, to: str) -> None:
        """They are installed with their library, which only has to say where."""
        for name, own in self._module_folders.items():
            if own == folder and name in self._recipe.targets and to != "include":
                self._recipe.targets[name].settings.setdefault("module_dir", quoted(to or "."))

    def _extend(self, to: str, file: str) -> None:
        draft = self._draft("install", to, to)
        draft.settings |= {"files": unique([*draft.items("files"), file]), "to": quoted(to)}

    def _draft(self, kind: str, key: str, wish: str) -> Draft:
        if (kind, key) not in self._drafts:
            if kind == "install":
                wish = "headers" if wish.startswith("include") else wish
                taken = [draft.name for draft in self._drafts.values() if draft.kind == kind]
                wish = free_name(wish, taken)
            self._drafts[kind, key] = Draft(kind, wish)
            self._recipe.installs.append(self._drafts[kind, key])
        return self._drafts[kind, key]
