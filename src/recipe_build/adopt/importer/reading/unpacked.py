"""The dependencies whose sources CMake put into its build folder, and where they came from."""

import glob
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.importer.reading.trace import Call
from recipe_build.base.files import is_within
from recipe_build.base.programs import run_program


class Unpacked(NamedTuple):
    name: str
    source_dir: str
    build_dir: str  # Empty unless it was added as a subdirectory.
    origin: dict[str, str]  # As a `package` says it. Empty if it isn't known, or was patched.
    options: dict[str, str]
    results: Sequence[str] = ()  # The other folders and files that an external project fills.

    def holds(self, path: str) -> bool:
        own = (self.source_dir, self.build_dir, *self.results)
        return any(is_within(path, folder) for folder in own if folder)


def unpacked_dependencies(model: CMakeModel) -> Iterator[Unpacked]:
    if is_within(model.source_dir, model.build_dir):
        return
    declared = {
        call.words[0].lower(): call for call in model.calls_of("fetchcontent_declare")[::-1]
    }
    base = model.folder.cache.get("FETCHCONTENT_BASE_DIR", f"{model.build_dir}/_deps")
    folders = {f"{base}/{name}-src": "" for name in declared}
    folders |= {
        source: build
        for build, source in model.build_dirs.items()
        if is_within(source, model.build_dir)
    }
    for folder, build_dir in folders.items():
        is_inner = any(is_within(folder, other) for other in folders if other != folder)
        if os.path.isdir(folder) and not is_inner:
            name = os.path.basename(folder).removesuffix("-src")
            origin = _origin(declared.get(name), folder)
            yield Unpacked(name, folder, build_dir, origin, _options(model, folder))


def external_projects(model: CMakeModel) -> Iterator[Unpacked]:
    """Those of `ExternalProject_Add`, which aren't there until the build."""
    for call in model.calls_of("externalproject_add"):
        name, given = call.words[0], _given(call)
        entries = (re.fullmatch(r"-D(\w+)(?::\w+)?=(.*)", word) for word in call.words)
        options = {entry[1]: entry[2] for entry in entries if entry}
        prefix = call.in_build(given.get("PREFIX", f"{name}-prefix"))
        source = call.in_build(given.get("SOURCE_DIR", f"{prefix}/src/{name}"))
        places = [prefix, given.get("BINARY_DIR", ""), given.get("INSTALL_DIR", "")]
        places += [options.get("CMAKE_INSTALL_PREFIX", "")]
        places += [word for word in call.words if re.fullmatch(r"/.*\.(a|so)", word)]
        results = [p for p in places if is_within(p, model.build_dir) and p not in model.build_dirs]
        if "CONFIGURE_COMMAND" in given:
            origin = {}
        elif given.keys() & {"URL", "GIT_REPOSITORY"}:
            origin = _origin(call, source)
        else:
            origin = {"folder": source} if os.path.isfile(f"{source}/CMakeLists.txt") else {}
        own = {key: value for key, value in options.items() if not key.startswith("CMAKE_")}
        yield Unpacked(
            name, source if is_within(source, model.build_dir) else "", "", origin, own, results
        )


def _given(call: Call | None) -> dict[str, str]:
    """The word after each keyword."""
    words = call.words[::-1] if call else []
    return dict(zip(words[1:], words, strict=False))


def _origin(declaration: Call | None, folder: str) -> dict[str, str]:
    given = _given(declaration)
    if given.keys() & {"PATCH_COMMAND", "SOURCE_SUBDIR"}:
        return {}
    if re.fullmatch(r"[0-9a-f]{40}", given.get("GIT_TAG", "")) and "GIT_REPOSITORY" in given:
        return {"git": given["GIT_REPOSITORY"], "commit": given["GIT_TAG"]}
    if "URL" not in given:
        return _clone(folder)
    url = given["URL"].removeprefix("file://")
    if os.path.isdir(url):
        return {"folder": os.path.normpath(url)}
    if stated := re.fullmatch(r"SHA256=(\w{64})", given.get("URL_HASH", ""), re.IGNORECASE):
        return {"url": url, "sha256": stated[1].lower()}
    downloads = glob.escape(folder.removesuffix("-src"))
    patterns = (f"{downloads}-subbuild/*-prefix/src/*.*", f"{downloads}-tmp/download/*.*")
    archives = [url, *(path for pattern in patterns for path in glob.glob(pattern))]
    for archive in filter(os.path.isfile, archives):
        with open(archive, "rb") as file:
            return {"url": url, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
    return {}


def _clone(folder: str) -> dict[str, str]:
    def git(*words: str) -> str:
        return run_program(["git", "-C", folder, *words]).stdout.strip()

    if not os.path.exists(f"{folder}/.git") or git("status", "--porcelain", "--untracked-files=no"):
        return {}
    origin = {"git": git("config", "remote.origin.url"), "commit": git("rev-parse", "HEAD")}
    return origin if all(origin.values()) else {}


def _options(model: CMakeModel, folder: str) -> dict[str, str]:
    """The values that its options had, which at the top of a build of its own they might not."""
    outer: dict[str, str] = {}
    options = {}
    for call in model.calls_of("set", "option"):
        name, *words = call.words
        if not is_within(call.source_dir, folder):
            if call.command == "set" and "CACHE" not in words:
                outer[name] = ";".join(words)
        elif call.command == "option":
            options[name] = outer.get(name, model.folder.cache.get(name, "OFF"))
    if shared := outer.get("BUILD_SHARED_LIBS", model.folder.cache.get("BUILD_SHARED_LIBS")):
        options["BUILD_SHARED_LIBS"] = shared
    return options
