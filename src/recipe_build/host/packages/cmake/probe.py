"""Configuring a small project that uses a CMake package, and reading the flags that result."""

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

from attrs import evolve

from recipe_build.base.files import first_bytes
from recipe_build.base.variables import ALL_FLAGS
from recipe_build.host.compilers import find_compiler
from recipe_build.host.libraries import prefix_of
from recipe_build.host.machine import Machine
from recipe_build.host.model import Missing, Package, PackageRequest, Usage
from recipe_build.host.ninja_program import BUNDLED_FOLDER
from recipe_build.host.packages.mpi import find_mpi
from recipe_build.host.packages.mpi.programs import VARIABLES, named_program
from recipe_build.host.packages.search import Search
from recipe_build.host.usage import usage_from_flags

LANGUAGES = {"c": "C", "cxx": "CXX", "fortran": "Fortran", "cuda": "CUDA", "hip": "HIP"}
COMPILER_IDS = {
    "gcc": "GNU",
    "clang": "Clang",
    "intel-llvm": "IntelLLVM",
    "nvcc": "NVIDIA",
    "nvhpc": "NVHPC",
}
API = ".cmake/api/v1"
# These reach the real build anyway, and mustn't pass for the package's.
_NO_FLAGS = dict.fromkeys(ALL_FLAGS, "")
_NO_COLOUR = {"CLICOLOR_FORCE": "0"}


def ask_cmake(search: Search, cmake: str, name: str, config: str | None) -> Package | None:
    """What a config file gives, or with None the Find module. A failure is noted in the search."""
    machine = search.machine
    place = config or f"Find{name}.cmake"
    values = _settings(search, name, config)
    if not values.keys() & {"CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"}:
        search.note(place, "it takes a C or C++ compiler to read it, and none was found")
        return None
    with tempfile.TemporaryDirectory(prefix="recipe-cmake-") as folder:
        build = f"{folder}/build"
        shutil.copy(Path(__file__).with_name("probe.cmake"), f"{folder}/CMakeLists.txt")
        os.makedirs(f"{build}/{API}/query")
        for query in ("codemodel-v2", "cmakeFiles-v1"):
            Path(build, API, "query", query).touch()
        settings = [f"-D{key}={value}" for key, value in values.items()]
        command = [cmake, "-S", folder, "-B", build, "-GNinja", "-Wno-dev", *settings]
        done = machine.run(command, env=_NO_FLAGS | _NO_COLOUR, cwd=folder, timeout=600)
        if not done.ok:
            search.note(place, _complaint(done.stderr))
            _watch_after_failure(search, config)
            return None
        for file in replies(build, "cmakeFiles-v1-*")[0]["inputs"]:
            if file.get("isExternal") and not file.get("isCMake"):
                machine.inputs.watch(file["path"])
        answers = {f.name: os.fsdecode(f.read_bytes()) for f in Path(build, "answers").iterdir()}
        usage = usage_of_probes(machine, replies(build, "target-probe_*"))
    version = answers["VERSION"] or answers["VERSION_STRING"] or None
    if not search.accepts(place, version):
        return None
    files = [config] if config else [*usage.link_inputs, *(f"{f}/" for f in usage.includes)]
    prefix = prefix_of(files[0]) if files else None
    return Package(
        usage, f"CMake: {place}", version, prefix, features_in(answers), compilers_in(answers)
    )


def _settings(search: Search, name: str, config: str | None) -> dict[str, str]:
    machine, request = search.machine, search.request
    machine.getenv("CMAKE_TOOLCHAIN_FILE")
    parts = [part for part in request.components if "::" not in part]
    prefixes = [*search.named_prefixes(), *machine.path_list("CMAKE_PREFIX_PATH")]
    settings = {
        "RECIPE_NAME": name,
        "RECIPE_MODE": "CONFIG" if config else "MODULE",
        "RECIPE_COMPONENTS": ";".join(parts),
        "RECIPE_TARGETS": ";".join(part for part in request.components if "::" in part),
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_MAKE_PROGRAM": shutil.which("ninja", path=BUNDLED_FOLDER) or "ninja",
        "CMAKE_PREFIX_PATH": ";".join([*([prefix_of(config)] if config else []), *prefixes]),
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses older packages otherwise.
    }
    if config:
        settings[f"{name}_DIR"] = os.path.dirname(config)
    wanted = ["C", "CXX", *(["Fortran"] if "fortran" in " ".join(parts).lower() else [])]
    for language in ("c", "cxx", "fortran", "cuda"):
        compiler = find_compiler(machine, language)
        if not isinstance(compiler, Missing):
            settings[f"CMAKE_{LANGUAGES[language]}_COMPILER"] = compiler.path
    enabled = [language for language in wanted if f"CMAKE_{language}_COMPILER" in settings]
    return settings | {"RECIPE_LANGUAGES": ";".join(enabled)} | _mpi_settings(machine)


def _mpi_settings(machine: Machine) -> dict[str, str]:
    """Make a package's own `find_dependency(MPI)` follow the user's choice of wrapper."""
    values = list(map(machine.getenv, VARIABLES.values()))
    if machine.toolset.mpi_flavor or machine.toolset.mpi_location:
        found = find_mpi(Search(machine, PackageRequest("mpi")))
        values = [] if isinstance(found, Missing) else [c["path"] for c in found.compilers.values()]
    for value in filter(None, values):
        if wrapper := named_program(machine, value):
            home = os.path.dirname(os.path.dirname(wrapper))
            return {"MPI_HOME": home, "MPI_EXECUTABLE_SUFFIX": os.path.splitext(wrapper)[1]}
    return {}


def _complaint(stderr: str) -> str:
    error = re.search(r"^CMake Error[^\n]*?:\s(.*?)(^\S|\Z)", stderr, re.MULTILINE | re.DOTALL)
    text = " ".join((error[1] if error else stderr).split())
    text = text.rpartition("Reason given by package: ")[2]
    return text if len(text) < 600 else text[:600] + "…"


def _watch_after_failure(search: Search, config: str | None) -> None:
    """What is lacking may be a component or another package, which would appear nearby."""
    if config:
        folder = os.path.dirname(config)
        for entry in search.entries(folder):
            search.machine.inputs.watch(f"{folder}/{entry}")
        search.entries(os.path.dirname(folder))
        search.entries(os.path.dirname(os.path.dirname(folder)))


def replies(build: str, pattern: str) -> list[Any]:
    paths = Path(build, API, "reply").glob(f"{pattern}.json")
    return [json.loads(os.fsdecode(path.read_bytes())) for path in sorted(paths)]


def fragment_words(fragments: list[dict[str, str]]) -> list[str]:
    return [word for part in fragments for word in shlex.split(part["fragment"].replace("$$", "$"))]


def usage_of_probes(machine: Machine, targets: list[Any]) -> Usage:
    by_language: dict[str, list[str]] = {}
    standards: dict[str, int | None] = {}
    links = {}
    for target in targets:
        group = target["compileGroups"][0]
        language = group["language"].lower()
        links[language] = fragment_words(target["link"].get("commandFragments", []))
        flags = fragment_words(group.get("compileCommandFragments", []))
        by_language[language] = [
            *(f"-I{os.path.normpath(include['path'])}" for include in group.get("includes", ())),
            *(f"-D{define['define']}" for define in group.get("defines", ())),
            *(flag for flag in flags if not re.match(r"-+std=|-fPIE$", flag)),
        ]
        stated = [m[1] for flag in flags if (m := re.match(r"-std=(?:c|gnu)\+*(\d\d)$", flag))]
        least = stated[-1] if stated else group.get("languageStandard", {}).get("standard", "98")
        standards[language] = None if least in ("90", "98") else int(least)
    family = [by_language[language] for language in ("c", "cxx") if language in by_language]
    common = [flag for flag in family[-1] if all(flag in flags for flags in family)]
    link = [flag for flag in links.get("cxx") or links.get("c", []) if not flag.startswith("-D")]
    usage = usage_from_flags(machine, common, link)
    own = {
        language: tuple(flag for flag in flags if flag not in common)
        for language, flags in by_language.items()
    }
    return evolve(
        usage,
        language_flags={language: flags for language, flags in own.items() if flags},
        c_std=standards.get("c"),
        cxx_std=standards.get("cxx"),
        link_language="cxx" if _has_cxx_archive(usage) else None,
    )


def _has_cxx_archive(usage: Usage) -> bool:
    """Whether a static library's index has C++ names, so that a C program needs that runtime."""
    archives = (path for path in usage.link_inputs if path.endswith(".a"))
    return any(b"\0_Z" in first_bytes(path, 1 << 20) for path in archives)


def features_in(answers: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Kokkos and its like list theirs in `NAME_DEVICES` and so on."""
    keys = [key for key in ("DEVICES", "ARCH", "OPTIONS", "TPLS") if answers[key]]
    features = {key.lower(): tuple(answers[key].split(";")) for key in keys}
    if answers["IS_PARALLEL"].upper() in ("1", "ON", "TRUE", "YES"):
        features["options"] = (*features.get("options", ()), "parallel")
    return features


def compilers_in(answers: dict[str, str]) -> dict[str, dict[str, str]]:
    ids = {theirs: ours for ours, theirs in COMPILER_IDS.items()}
    return {
        language: {
            "id": ids.get(answers[f"{name}_COMPILER_ID"], answers[f"{name}_COMPILER_ID"].lower()),
            "version": answers[f"{name}_COMPILER_VERSION"],
            "path": answers[f"{name}_COMPILER"],
        }
        for language, name in LANGUAGES.items()
        if answers[f"{name}_COMPILER"]
    }
