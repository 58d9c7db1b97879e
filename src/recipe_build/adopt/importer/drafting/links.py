"""Which targets, packages and libraries each CMake target links, and which it passes on."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from recipe_build.adopt.importer.draft import RecipeDraft, named
from recipe_build.adopt.importer.drafting.dependencies import Dependencies
from recipe_build.adopt.importer.drafting.externals import Externals, is_cuda_toolkit, library_name
from recipe_build.adopt.importer.reading.compile_groups import (
    PAIR,
    flag_units,
    split_fragment,
    without_profile,
)
from recipe_build.adopt.importer.reading.enclosed import enclosed_runs, is_positional, takes_whole
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.fortran_modules import module_contents
from recipe_build.adopt.importer.reading.trace import is_conditional, possible_values
from recipe_build.adopt.lists import unique, without
from recipe_build.adopt.quoting import quoted
from recipe_build.base.walks import reachable

_AUTOMATIC = re.compile(r"-Wl,-rpath.*|-shared|-fPI[CE]|-pie|-Wl,--enable-new-dtags|-L.*/stubs")
_FOR_COMPILING = re.compile(r"-(D|I|U|W|O|g|std=|pedantic|-generate-code|-offload-arch).*")
_FOR_LINKING = re.compile(r"-(Wl,|l|L|static|fuse-ld|no-pie|rdynamic|Xlinker|-sysroot).*")
_CUDA_RUNTIME = ("-lrt", "-lpthread", "-ldl")
_OF_THE_COMPILER = ("-lstdc++", "-lgfortran", "-lquadmath", "-lgcc", "-lgcc_s", "-lc")
_RUNTIMES = {"CXX": ("stdc++", "m"), "Fortran": ("m",)}


class _Need(NamedTuple):
    kind: Literal["target", "package", "libs", "link_flags"]
    name: str


class Links:
    def __init__(
        self, model: CMakeModel, recipe: RecipeDraft, externals: Externals, packages: Dependencies
    ) -> None:
        self._packages = packages
        self._model = model
        self._type = model.type_of
        self._recipe = recipe
        self._externals = externals
        self._aliases: dict[str, str] = {}
        self.names = self._target_names()
        self._needs: dict[str, dict[_Need, bool]] = {name: {} for name in self.names}  # Public?
        self._reach: dict[tuple[str, str], list[str]] = {}
        self._files = model.artifacts()
        self._lines = {name: self._link_line(name) for name in self.names}
        self._enclosed = {name: enclosed_runs(line) for name, line in self._lines.items()}
        self.whole_archives = self._whole_archives()
        self._read_calls()
        self.bare_objects: dict[str, list[str]] = {}  # Taken in without what they use.
        for name in self.names:
            self._add_unstated_targets(name)
        self._add_module_providers()
        for name in sorted(self.names, key=lambda name: len(self.reached(name))):
            self._add_link_line(name)
            self._add_runtime_of_linker(name)
        self._consumers: dict[str, list[str]] = {}
        for name in self.names:
            for provider in self.visible(name):
                self._consumers.setdefault(provider, []).append(name)

    def is_library(self, name: str) -> bool:
        return self._type(name) != "EXECUTABLE"

    def reached(self, name: str) -> list[str]:
        """All the targets that it builds on."""
        return self._closure(name, "all")

    def visible(self, name: str, public: bool = False) -> list[str]:
        """The targets whose public settings it gets; with `public`, those that it passes on."""
        direct = self._direct(name, "public" if public else "all")
        seen = unique(each for near in direct for each in [near, *self._closure(near, "public")])
        return without(seen, [name])

    def consumers(self, name: str) -> list[str]:
        return self._consumers.get(name, [])

    def all_packages(self, name: str) -> list[str]:
        users = [name, *self.reached(name)]
        return unique(n.name for user in users for n in self._needs[user] if n.kind == "package")

    def needs(
        self, name: str, public: bool, packages: Sequence[str], covered: Sequence[str] = ()
    ) -> dict[str, list[str]]:
        """The `uses`, `libs` and `link_flags` of one block. `packages` are needed to compile."""
        own = [need for need, passed_on in self._needs[name].items() if passed_on == public]
        providers = self.visible(name, public) + ([] if public else [name])
        given = [need for provider in providers for need, on in self._needs[provider].items() if on]

        def names(kind: str, needs: Iterable[_Need]) -> list[str]:
            return [need.name for need in needs if need.kind == kind]

        wanted = unique([*names("package", own), *packages])
        had = [*names("package", given), *covered]
        wanted = without(wanted, had, self._externals.brought_by([*wanted, *had]))
        targets = without(names("target", own), names("target", given))
        return {
            "uses": [*map(named, targets), *wanted],
            "libs": without(names("libs", own), names("libs", given)),
            "link_flags": names("link_flags", own) + ([] if public else self._enclosing(name)),
        }

    def _whole_archives(self) -> set[str]:
        """The libraries that each link takes whole, if it has them at all."""
        whole: set[str | None] = set()
        partly: set[str | None] = set()
        for name, line in self._lines.items():
            runs = [run for run in self._enclosed[name] if takes_whole(run)]
            here = {self._target_of(word, name) for run in runs for word in run}
            whole |= here
            partly |= {self._target_of(word, name) for word in line} - here
        return {name for name in whole - partly if name}

    def _enclosing(self, name: str) -> list[str]:
        """The flags that act on the libraries between them, with those, where nothing else will."""
        flags = []
        for run in self._enclosed[name]:
            libraries = [word for word in run if not is_positional(word)]
            targets = [self._target_of(word, name) for word in libraries]
            is_circle = "group" in run[0] and all(t and t in self.reached(t) for t in targets)
            if not is_circle and not (takes_whole(run) and self.whole_archives.issuperset(targets)):
                files = {t: path for path, t in self._files.items()}
                flags.append(PAIR.join(files.get(self._target_of(w, name) or "", w) for w in run))
        return flags

    def _target_names(self) -> list[str]:
        names = []
        for call in self._model.calls_of("add_library", "add_executable"):
            name, *words = call.words
            if words[:1] == ["ALIAS"]:
                self._aliases[name] = words[-1]
            elif name in self._model.targets or (call.in_project and words == ["INTERFACE"]):
                names.append(name)
        return [n for n in unique([*names, *self._model.targets]) if self._type(n) != "UTILITY"]

    def _direct(self, name: str, which: str) -> list[str]:
        sealed = which == "public" or (which == "linked" and self._type(name) == "SHARED_LIBRARY")
        needs = self._needs[name].items()
        return [need.name for need, on in needs if need.kind == "target" and (on or not sealed)]

    def _closure(self, name: str, which: str) -> list[str]:
        if (name, which) not in self._reach:
            direct = self._direct(name, which) if name in self._needs else []
            self._reach[name, which] = reachable(direct, lambda each: self._direct(each, which))
        return self._reach[name, which]

    def _add(self, name: str, need: _Need, public: bool = False) -> None:
        if need.kind == "target":
            if need.name == name or name in self.reached(need.name):
                if not self._closes_static_circle(name, need.name):
                    self._recipe.lose(f"its link to {need.name}, which would close a circle", name)
                    return
                public = False  # Else each member would leave its settings to the others.
            self._reach.clear()
        needs = self._needs[name]
        needs[need] = needs.get(need, False) or (public and self.is_library(name))

    def _closes_static_circle(self, user: str, used: str) -> bool:
        members = [each for each in [used, *self.reached(used)] if user in self.reached(each)]
        return user != used and all(self._type(n) == "STATIC_LIBRARY" for n in [user, *members])

    def _link_line(self, name: str) -> list[str]:
        link = self._model.targets.get(name, {}).get("link", {})
        fragments = [each["fragment"] for each in link.get("commandFragments", ())]
        words = [word for fragment in fragments for word in split_fragment(fragment)]
        words = list(flag_units(without_profile(self._model, words, link.get("language", ""))))
        if "-lcudadevrt" in words:
            words = without(words, _CUDA_RUNTIME)
        # CMake repeats the compiler's flags on the link, where a recipe carries over what matters.
        groups = self._model.compile_groups(name)
        repeated = [f["fragment"] for g in groups for f in g.get("compileCommandFragments", ())]
        compiling = set(flag_units(split_fragment(" ".join(repeated))))
        kept = [
            word
            for word in words
            if not (word in compiling or _FOR_COMPILING.fullmatch(word))
            or _FOR_LINKING.fullmatch(word)
            or self._externals.of_flag(word)
        ]
        return [w for w in without(kept, _OF_THE_COMPILER) if not _AUTOMATIC.fullmatch(w)]

    def _target_of(self, word: str, user: str) -> str | None:
        """Makefiles name a library from the user's folder, and Ninja from the top."""
        word = re.sub(r"(?<=\.so)\.[^/]+$", "", word)
        folders = (".", self._model.targets[user]["paths"]["build"])
        paths = (self._model.in_build(os.path.join(folder, word)) for folder in folders)
        return next((self._files[path] for path in paths if path in self._files), None)

    def _read_calls(self) -> None:
        on_a_line = {library_name(word) or word for line in self._lines.values() for word in line}
        for call in self._model.calls_of("target_link_libraries"):
            name = call.words[0]
            has_mpi = any((library_name(word) or "").startswith("mpi") for word in call.words)
            for scope, word in call.scoped() if name in self._needs else ():
                public = scope != "PRIVATE" and "$<LINK_ONLY:" not in word
                for item in possible_values(word):
                    item = self._aliases.get(item, item)
                    sure = not is_conditional(word)
                    if item in self._needs:
                        if sure or item in self._model.dependencies_of(name):
                            self._add(name, _Need("target", item), public)
                    elif package := self._packages.of_library(item):
                        self._add(name, _Need("package", package), public)
                    elif "::" in item:
                        if sure and (package := self._externals.of_imported(item)):
                            self._add(name, _Need("package", package), public)
                    elif (library_name(item) or item) in on_a_line:
                        item = item if item[0] in "-/" else f"-l{item}"
                        if need := self._recognised(item, name, is_own=not has_mpi):
                            self._add(name, need, public)

    def _add_unstated_targets(self, name: str) -> None:
        """Those in $<TARGET_OBJECTS>, or linked in ways that the trace doesn't show."""
        objects = map(self._files.get, self._model.sources_of(name))
        for library in unique(filter(None, objects)):
            if _Need("target", library) in self._needs[name]:
                continue
            if self._would_link_more(name, library):
                self.bare_objects.setdefault(name, []).append(library)
            else:
                self._add(name, _Need("target", library))
        for library in filter(None, (self._target_of(word, name) for word in self._lines[name])):
            if library not in self.reached(name):
                self._add(name, _Need("target", library))

    def _add_module_providers(self) -> None:
        """With CMake, a Fortran module can be read from a library that isn't used, or privately."""
        contents = {name: module_contents(self._model, name) for name in self.names}
        providers: dict[str, list[str]] = {}
        for name in filter(self.is_library, self.names):
            for module in contents[name].provides:
                providers.setdefault(module, []).append(name)
        for name in self.names:
            earlier = self._model.dependencies_of(name)
            for module in without(unique(contents[name].requires), contents[name].provides):
                having = providers.get(module, [])
                if having and set(having).isdisjoint(self.visible(name)):
                    candidates = [n for n in [*self.reached(name), *earlier] if n in having]
                    for provider in candidates[:1]:
                        self._show(provider, name)

    def _show(self, provider: str, user: str) -> None:
        """Objects that a library below has taken in mustn't be linked a second time."""
        if self._type(provider) != "OBJECT_LIBRARY" or provider not in self.reached(user):
            self.bare_objects[user] = without(self.bare_objects.get(user, ()), [provider])
            self._add(user, _Need("target", provider))
            return
        for holder in self.reached(user):
            if _Need("target", provider) in self._needs[holder]:
                self._add(holder, _Need("target", provider), public=True)
                if holder not in self.visible(user):
                    self._show(holder, user)
                return

    def _would_link_more(self, name: str, objects: str) -> bool:
        """`uses` also brings a language's runtime, so it stays where that may be needed."""
        language = self._model.targets[name].get("link", {}).get("language")
        languages = self._model.languages_of(objects)
        linked = {self._target_of(word, name) for word in self._lines[name]}
        more = [n for n in self.reached(objects) if self._type(n) == "SHARED_LIBRARY"]
        return bool(language and languages <= {"C", language} and set(more) - linked)

    def _add_link_line(self, name: str) -> None:
        """What is on its link, and comes with none of the targets there."""
        direct = self._direct(name, "all")
        linked = unique(each for near in direct for each in [near, *self._closure(near, "linked")])
        given = {
            need
            for provider in linked
            for need, public in self._needs[provider].items()
            if public or (self._type(provider) != "SHARED_LIBRARY" and need.kind != "link_flags")
        }
        brought = self._externals.brought_by([need.name for need in given])
        words = [word for word in self._lines[name] if not self._target_of(word, name)]
        for word in sorted(words, key=self._externals.comes_with_mpi):
            library = _Need("libs", quoted(library_name(word) or ""))
            is_known = library in given or library in self._needs[name]
            need = None if is_known else self._recognised(word, name)
            if need and need not in given and need.name not in brought:
                self._add(name, need)

    def _add_runtime_of_linker(self, name: str) -> None:
        """`LINKER_LANGUAGE` may choose a compiler that none of its code needs."""
        language = self._model.targets.get(name, {}).get("link", {}).get("language")
        linked = [name, *(n for n in self.reached(name) if self._type(n) != "SHARED_LIBRARY")]
        if all(self._model.languages_of(each) <= {"C", "ASM"} for each in linked):
            for library in _RUNTIMES.get(language, ()):
                self._add(name, _Need("libs", quoted(library)))

    def _recognised(self, word: str, user: str, is_own: bool = False) -> _Need | None:
        """A library `is_own` if the project links it for itself, though MPI may bring it too."""
        externals, recipe = self._externals, self._recipe
        if is_positional(word) or any(word in run for run in self._enclosed[user]):
            return None
        file = self._model.in_build(re.sub(r"(?<=\.so)\.[^/]+$", "", word))
        if package := self._packages.of_library(file):
            return _Need("package", package)
        if word.startswith("-") and not word.startswith("-l"):
            if package := externals.of_flag(word):
                return _Need("package", package)
            of_toolkit = word.startswith("-L") and is_cuda_toolkit(word[2:])
            with_mpi = all(map(externals.comes_with_mpi, word.split(PAIR)))
            is_idle = word.startswith("-L") and os.path.isfile(word[2:])
            return None if with_mpi or of_toolkit or is_idle else _Need("link_flags", word)
        if recipe.is_source(word):
            return _Need("libs", f"path({recipe.file(word)})")
        if not word.startswith(("/", "-l")) or recipe.is_built(word):
            recipe.lose(f"the library {os.path.basename(word)}, which no target makes", user)
            return None
        if package := externals.of_library(word, self.all_packages(user)):
            return _Need("package", package)
        if externals.comes_with_mpi(word) and not is_own:
            return _Need("package", externals.known("mpi"))
        return _Need("libs", quoted(library_name(word) or word))
