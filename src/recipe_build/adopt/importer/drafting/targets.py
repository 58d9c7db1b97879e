"""Turn CMake's targets into declarations that say each thing once.

CMake reports what each target ends up with. A setting becomes `public` only if all that would
inherit it do have it, so a wrong guess costs a repeated line, and never changes a command.
"""

import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.adopt.cmake_folder import is_true
from recipe_build.adopt.importer.draft import Draft, RecipeDraft, file_of
from recipe_build.adopt.importer.drafting.dependencies import Dependencies
from recipe_build.adopt.importer.drafting.externals import Externals
from recipe_build.adopt.importer.drafting.generated import Generated
from recipe_build.adopt.importer.drafting.headers import Header, Headers, generator_of
from recipe_build.adopt.importer.drafting.links import Links
from recipe_build.adopt.importer.drafting.settings import Lists, SettingsWriter
from recipe_build.adopt.importer.drafting.sources import add_source_blocks, add_sources
from recipe_build.adopt.importer.reading.compile_groups import PAIR, Group, flag_units, groups_of
from recipe_build.adopt.importer.reading.file_api import CMakeModel, target_name
from recipe_build.adopt.importer.reading.interface_properties import interface_properties
from recipe_build.adopt.importer.reading.properties import Properties
from recipe_build.adopt.lists import common, unique, without
from recipe_build.adopt.quoting import quoted
from recipe_build.language import schema

_LINKAGES = {"SHARED_LIBRARY": "shared", "MODULE_LIBRARY": "module", "OBJECT_LIBRARY": "object"}
_INHERITED = ("includes", "defines", "flags", "generators")


def add_targets(
    model: CMakeModel, recipe: RecipeDraft, generated: Generated, dependencies: Dependencies
) -> None:
    _Targets(model, recipe, generated, dependencies).add()


class _Targets:
    def __init__(
        self, model: CMakeModel, recipe: RecipeDraft, generated: Generated, packages: Dependencies
    ) -> None:
        self._model = model
        self._recipe = recipe
        self._generated = generated
        self._headers = Headers(recipe, generated)
        self._packages = packages
        self._externals = Externals(model, recipe)
        self._links = Links(model, recipe, self._externals, packages)
        self._properties = Properties(model)
        self._groups: dict[str, list[Group]] = {}
        self._own: dict[str, Lists] = {}  # What all of a target's sources are compiled with.
        self._public: dict[str, Lists] = {}

    def add(self) -> None:
        model, names = self._model, self._links.names
        self._recipe.reserved.update(names)
        self._recipe.files |= {path: file_of(name) for path, name in model.artifacts().items()}
        for name in names:
            groups = groups_of(model, self._properties, name)
            for group in groups:
                if group.language not in schema.LANGUAGES:
                    self._recipe.lose(f"its {group.language} sources", name)
            self._groups[name] = [group for group in groups if group.language in schema.LANGUAGES]
            self._own[name] = self._shared_settings(name)
        declared = interface_properties(model)
        everywhere = common([own["includes"] for n, own in self._own.items() if self._groups[n]])
        for_defaults = without(
            everywhere, *(each.get("includes", ()) for each in declared.values())
        )
        for name in names:
            self._public[name] = self._public_settings(name, declared.get(name, {}), for_defaults)
        self._keep_uninstalled_headers_private()
        for name in names:
            self._recipe.targets[name] = self._draft(name)
        for language in ("cuda", "hip"):
            groups = [g for each in self._groups.values() for g in each if g.language == language]
            if architectures := unique(name for group in groups for name in group.architectures):
                device = self._recipe.externals[self._externals.known(language)]
                device.set("arch", [*map(quoted, architectures)])

    def _shared_settings(self, name: str) -> Lists:
        groups, externals = self._groups[name], self._externals
        packages = [p for g in groups if (p := externals.of_compiler(g.language))]
        for group in groups:
            if group.language in ("cuda", "hip"):
                packages.append(externals.known(group.language))
            packages += self._recognise(name, group.lists, packages, group.sources)
        own = {key: common([g.lists[key] for g in groups]) for key in ("includes", "defines")}
        own["generators"] = unique(each for g in groups for each in g.lists["generators"])
        host = [g.lists["flags"] for g in groups if g.language in ("c", "cxx")]
        own["flags"] = [] if any(g.language in ("cuda", "hip") for g in groups) else common(host)
        for language in unique(g.language for g in groups):
            flags = common([g.lists["flags"] for g in groups if g.language == language])
            own[f"{language}_flags"] = without(flags, own["flags"] if language != "fortran" else ())
        return own | {"packages": unique(packages)}

    def _recognise(
        self, name: str, lists: Lists, known: Iterable[str], sources: Sequence[str] = ()
    ) -> list[str]:
        """Take out of the lists what packages and generators stand for. Gives the packages."""
        recipe, externals = self._recipe, self._externals
        used = [*known, *self._links.all_packages(name)]
        folders = unique(map(self._headers.original_folder, lists.get("includes", ())))
        found, includes = [], list[str]()
        made = [path for folder in folders for path in self._headers.made_in(folder)]
        generators: list[str] = []

        def add(headers: Iterable[Header]) -> None:
            for generator, folder in headers:
                if not self._needs(generator, name):
                    (includes if folder else generators).append(folder or generator)

        add(self._headers.beside(sources, folders))
        for number, folder in enumerate(folders):
            add(self._headers.in_folder(folder, folders[number + 1 :]))
            is_outside = not recipe.holds(folder)
            package = self._packages.of_folder(folder)
            if package := package or (externals.of_include(folder, used) if is_outside else None):
                found.append(package)
            elif os.path.isdir(folder) and not recipe.is_built(folder):
                includes.append(folder)
        includes += self._headers.former_folders([*sources, *made])
        flags = {flag: externals.of_flag(flag) for flag in lists.get("flags", ())}
        found += filter(None, flags.values())
        with_mpi = filter(externals.comes_with_mpi, flags) if "mpi" in [*used, *found] else ()
        lists["flags"] = without([f for f in lists.get("flags", ()) if not flags[f]], with_mpi)
        lists["includes"] = unique(includes)
        lists["generators"] = unique(generators)
        lists["defines"] = [
            define
            for define in unique(lists.get("defines", ()))
            if not define.endswith("_EXPORTS") or define in self._generated.includes.names
        ]
        return found

    def _needs(self, generator: str, target: str) -> bool:
        """A generator's own tool can't use it, though the two may share an include folder."""
        return any(
            tool == target or target in self._links.reached(tool) or self._needs(tool, target)
            for tool in self._generated.tools.get(generator, ())
            if tool != generator
        )

    def _public_settings(self, name: str, declared: Lists, for_defaults: list[str]) -> Lists:
        own = self._own[name]
        consumers = [self._own[user] for user in self._links.consumers(name) if self._groups[user]]
        compiled = [own] if self._groups[name] else []
        declared["flags"] = list(flag_units(declared.get("flags", ())))
        packages = self._recognise(name, declared, ()) if self._links.is_library(name) else []
        # As with include_directories(), which gives a library and its users the same.
        if consumers:
            kept_back = [*for_defaults, *declared.get("private includes", ())]
            declared["includes"] += without(own["includes"], kept_back)
        public = {"packages": packages}
        for key in _INHERITED:
            # One more include folder does a library no harm, but one more macro may.
            witnesses = consumers + (compiled if key in ("defines", "flags") else [])
            wanted = unique(declared.get(key, ())) if self._links.is_library(name) else []
            if not witnesses and key in ("defines", "flags"):
                unsure = declared.get("unsure", ())
                wanted = [item for item in wanted if item.split(PAIR)[0] not in unsure]
            public[key] = [item for item in wanted if all(item in each[key] for each in witnesses)]
        return public

    def _keep_uninstalled_headers_private(self) -> None:
        """An export would install each generated header that is public."""
        rules = (rule for rule in self._model.installers if rule["type"] == "export")
        exported = [target_name(each["id"]) for rule in rules for each in rule["exportTargets"]]
        reached = {*exported, *(each for name in exported for each in self._links.reached(name))}
        private = self._generated.uninstalled()
        for public in (self._public[name] for name in reached if name in self._public):
            for key in ("generators", "includes"):
                public[key] = [item for item in public[key] if generator_of(item) not in private]

    def _draft(self, name: str) -> Draft:
        links, own, groups = self._links, self._own[name], self._groups[name]
        draft = Draft("library" if links.is_library(name) else "executable", name)
        draft.languages = {group.language for group in groups}
        linkage = _LINKAGES.get(self._model.type_of(name))
        if self._model.type_of(name) == "STATIC_LIBRARY" and not groups:
            linkage = "static"  # It holds other libraries' objects, and isn't header-only.
        draft.set("linkage", linkage and quoted(linkage))
        draft.set("output_name", self._output_name(name))
        self._add_properties(draft)
        draft.set("whole_archive", "true" if name in links.whole_archives else None)
        made = add_sources(draft, self._model, self._recipe, self._generated, groups)
        made = [each for each in made if not self._needs(each, name)]
        writer = SettingsWriter(self._model, self._recipe, self._generated, links, draft)

        def given(key: str, providers: Iterable[str]) -> list[str]:
            return [item for provider in providers for item in self._public[provider].get(key, ())]

        passed_on, seen = links.visible(name, public=True), links.visible(name)
        public = {
            key: without(items, given(key, passed_on)) for key, items in self._public[name].items()
        }
        private = {
            key: without(items, public.get(key, ()), given(key, seen)) for key, items in own.items()
        }
        private["generators"] = without(private["generators"], made)
        others = [*links.bare_objects.get(name, ()), *without(made, public["generators"])]
        draft.set("sources", unique([*draft.items("sources"), *map(file_of, others)]))
        needs = links.needs(name, False, private["packages"], public["packages"])
        writer.add(draft, "", private, needs)
        for group in groups:
            draft.settings |= {k: v for k, v in group.scalars.items() if k not in draft.settings}
        writer.add(draft, "public.", public, links.needs(name, True, public["packages"]))
        add_source_blocks(draft, self._recipe, self._generated, groups, own, writer)
        if draft.settings.get("extensions") == "false":
            del draft.settings["extensions"]
        draft.family_hint = os.path.dirname(groups[0].sources[0]) if groups else ""
        return draft

    def _add_properties(self, draft: Draft) -> None:
        given = self._properties.of(draft.name)
        version = given.get("VERSION") or given.get("SOVERSION", "")
        if draft.settings.get("linkage") == '"shared"' and version[:1].isdigit():
            draft.set("version", quoted(version))
            soversion = given.get("SOVERSION") or version
            if not soversion[0].isdigit():
                self._recipe.lose(
                    "its soname, whose version doesn't start with a digit", draft.name
                )
            elif soversion != version.partition(".")[0]:
                draft.set("soversion", quoted(soversion))
        if "cuda" in draft.languages and is_true(given.get("CUDA_SEPARABLE_COMPILATION", "")):
            draft.set("separable", "true")
        if is_true(given.get("EXCLUDE_FROM_ALL", "")):
            draft.set("by_default", "false")

    def _output_name(self, name: str) -> str | None:
        on_disk = self._model.targets.get(name, {}).get("nameOnDisk", name)
        if self._model.type_of(name) == "MODULE_LIBRARY":
            on_disk = re.sub(r"(\.cpython-[\w-]+)?\.so$", "", on_disk)
        elif self._links.is_library(name) and on_disk != name:
            on_disk = os.path.splitext(on_disk)[0]
            if not on_disk.startswith("lib"):
                self._recipe.lose("a library's file name always starts with `lib`", name)
            on_disk = on_disk.removeprefix("lib")
        return quoted(on_disk) if on_disk != name else None
