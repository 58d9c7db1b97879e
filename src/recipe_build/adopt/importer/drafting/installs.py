"""Turn CMake's install rules into `install` and `export`."""

import os
import re
from collections.abc import Sequence

from recipe_build.adopt.importer.draft import Draft, RecipeDraft, file_of, named
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.includes import is_code
from recipe_build.adopt.importer.ordered_sets import unique
from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json, target_name
from recipe_build.adopt.quoting import free_name, quoted
from recipe_build.base.files import is_within

_USUAL_PLACE = re.compile(r"bin|lib(32|64)?(/[\w.]+-linux-\w+)?")
_FROM_AN_EXPORT = re.compile(r".*([Cc]onfig|[Vv]ersion)\.cmake|.*\.pc")
_KEYWORDS = ("DIRECTORY", "DESTINATION", "TYPE", "FILES_MATCHING", "PATTERN", "REGEX", "EXCLUDE")


def add_installs(model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
    installs = _Installs(model, recipe, generated)
    for rule in sorted(model.installers, key=lambda rule: rule["type"] != "export"):
        if not rule.get("isExcludeFromAll"):
            installs.add(rule)


class _Installs:
    def __init__(self, model: CMakeModel, recipe: RecipeDraft, generated: Generated) -> None:
        self._model = model
        self._recipe = recipe
        self._generated = generated
        self._exported: set[str] = set()
        programs = (call for call in model.calls_of("install") if call.words[0] == "PROGRAMS")
        self._programs = {call.in_source(word) for call in programs for word in call.words}
        self._drafts: dict[tuple[str, str], Draft] = {}

    def add(self, rule: Json) -> None:
        prefix = self._model.folder.cache.get("CMAKE_INSTALL_PREFIX", "/usr/local")
        to = os.path.normpath(rule.get("destination", ".")).removeprefix(f"{prefix}/")
        if rule["type"] == "export":
            self._export(rule, to)
        elif os.path.isabs(to) or to.startswith(".."):
            self._recipe.lose(f"installing to {to}, which is outside the prefix")
        elif rule["type"] == "target":
            self._target(target_name(rule["targetId"]), to)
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
        else:
            self._recipe.lose(f"an install rule of the kind `{rule['type']}`")

    def _export(self, rule: Json, to: str) -> None:
        names = [target_name(each["id"]) for each in rule["exportTargets"]]
        names = [name for name in names if name in self._recipe.targets]
        # find_package() goes by the folder's name, or else by the project's.
        folders = [
            part
            for part in to.split("/")
            if not re.fullmatch(r"cmake|lib\d*|share|.*-linux-.*|\.?", part)
        ]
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

    def _target(self, name: str, to: str) -> None:
        if name not in self._recipe.targets:
            return
        if not _USUAL_PLACE.fullmatch(to):
            self._extend(to, file_of(name))
        elif name not in self._exported:
            self._recipe.targets[name].set("install", "true")

    def _file(self, path: str, installed: str) -> None:
        recipe, (to, name) = self._recipe, os.path.split(installed)
        if self._exported and _FROM_AN_EXPORT.fullmatch(name):
            return
        for target in recipe.targets.values():
            if target.kind in ("executable", "library") and recipe.files.get(path) == file_of(
                target.name
            ):
                self._target(target.name, to)
                return
        file = self._installed_file(path)
        if not file:
            recipe.lose(f"installing {name}, which CMake makes")
            return
        if name != os.path.basename(path):
            recipe.lose(f"installing {os.path.basename(path)} under the name {name}")
        if path in self._programs and os.path.isfile(path) and not os.access(path, os.X_OK):
            recipe.lose(f"making {name} executable: an installed file has the mode of its source")
        self._extend(to or ".", file)

    def _installed_file(self, path: str) -> str | None:
        recipe, generated, name = self._recipe, self._generated, os.path.basename(path)
        if not recipe.is_built(path) and path not in generated.made:
            return recipe.file(path)
        if _FROM_AN_EXPORT.fullmatch(name) or name.endswith(".mod"):
            return None
        keeps_name = os.path.basename(generated.made.original(path)) == name
        return (keeps_name and generated.find(path)) or generated.written(
            generated.output(path, name)
        )

    def _folder(self, path: str, to: str) -> None:
        recipe, path = self._recipe, self._generated.made.original(path)
        for file in filter(is_code, self._generated.files):
            if is_within(file, path):
                self._file(file, to + file.removeprefix(path))
        if recipe.is_built(path):
            made = os.path.relpath(path, recipe.build_dir)
            recipe.lose(f"installing the folder {made}, which CMake makes, but for its headers")
            return
        relative = recipe.relative(path)
        draft = self._draft("install", f"{to} {path}", relative)
        patterns = [
            quoted(os.path.normpath(f"{relative}/**/{each}")) for each in self._patterns(path)
        ]
        draft.settings["files"] = f"glob({', '.join(patterns)})" if patterns else [quoted(relative)]
        draft.settings |= {"from": quoted(relative), "to": quoted(to)}

    def _patterns(self, path: str) -> Sequence[str]:
        """The reply leaves out which of a folder's files are meant."""
        for call in self._model.calls_of("install"):
            sections = call.sections(_KEYWORDS)
            given = dict(sections)
            folders = [call.in_source(w) for w in given.get("DIRECTORY", ())]
            if path in folders:
                if "EXCLUDE" in given or "REGEX" in given:
                    self._recipe.lose(f"which files of {self._recipe.relative(path)} are installed")
                elif "FILES_MATCHING" in given:
                    return [words[0] for key, words in sections if key == "PATTERN" and words]
        return ()

    def _extend(self, to: str, file: str) -> None:
        draft = self._draft("install", to, to)
        draft.settings |= {"files": unique([*draft.items("files"), file]), "to": quoted(to)}

    def _draft(self, kind: str, key: str, wish: str) -> Draft:
        if (kind, key) not in self._drafts:
            if kind == "install":
                wish = "headers" if wish.startswith("include") else wish
                wish = free_name(
                    wish, [draft.name for draft in self._drafts.values() if draft.kind == kind]
                )
            self._drafts[kind, key] = Draft(kind, wish)
            self._recipe.installs.append(self._drafts[kind, key])
        return self._drafts[kind, key]
