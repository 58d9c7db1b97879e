"""gcc and clang, and the compilers that take their flags."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from recipe_build.base.variables import (
    LANGUAGE_FLAGS,
    LINKER_FLAGS,
    PREPROCESSOR_FLAGS,
    READ_BY_COMPILES,
    READ_BY_LINKS,
)
from recipe_build.host.compilers.identity import Identity, Toolkit, split_variable
from recipe_build.host.compilers.toolchain import trace_toolchain
from recipe_build.host.libraries import library_flags
from recipe_build.host.machine import Machine
from recipe_build.host.model import Caching, Compiler, CompileSettings, LinkSettings, ModuleFormat

_OFFLOADS = re.compile(r"--(offload|cuda-gpu)-arch=.*|-fopenmp-targets=.*|-fsycl|(-x)?(hip|cuda)")


def _given(machine: Machine, names: Sequence[str]) -> Sequence[str]:
    return tuple(f"{name}={value}" for name in names if (value := machine.getenv(name)))


class Gcc:
    """Each part of a command is a method or a table, for other compilers to replace."""

    profiles: ClassVar[Mapping[str, Sequence[str]]] = {
        "release": ["-O3", "-DNDEBUG"],
        "debug": ["-O0", "-g"],
        "relwithdebinfo": ["-O2", "-g", "-DNDEBUG"],
        "coverage": ["-O0", "-g", "--coverage"],
        "asan": ["-O1", "-g", "-fsanitize=address", "-fno-omit-frame-pointer"],
        "ubsan": ["-O1", "-g", "-fsanitize=undefined", "-fno-sanitize-recover=all"],
        "tsan": ["-O1", "-g", "-fsanitize=thread"],
    }
    link_profiles: ClassVar[Mapping[str, Sequence[str]]] = {
        "coverage": ["--coverage"],
        "asan": ["-fsanitize=address"],
        "ubsan": ["-fsanitize=undefined"],
        "tsan": ["-fsanitize=thread"],
    }
    # A standard's working name, and the first version that knows its final one.
    draft_standards: ClassVar[Mapping[str, tuple[str, int]]] = {
        "20": ("2a", 10),
        "23": ("2b", 11),
        "c23": ("2x", 14),
    }
    openmp_flag = "-fopenmp"
    colour_flags: Sequence[str] = ("-fdiagnostics-color=always",)  # Ninja strips it when piped.
    module_format = ModuleFormat()

    def __init__(self, machine: Machine, language: str, identity: Identity) -> None:
        self.language = language
        self.identity = identity
        self.id = identity.id
        self.version = identity.version
        self.path = identity.command.path
        toolchain = trace_toolchain(machine, identity)
        self.fingerprint = toolchain.fingerprint
        if language not in ("c", "cxx") or identity.id == "nvcc":
            self.caching = Caching.UNSAFE  # ccache sees one pass, and no Fortran module.
        elif toolchain.runs_ccache:
            self.caching = Caching.BUILT_IN
        else:
            self.caching = Caching.WRAPPED if toolchain.is_wrapped else Caching.SAFE
        self.implied_flags = toolchain.implied_flags
        is_known = identity.id in ("gcc", "clang") and toolchain.implied_flags
        self.passes = "one" if is_known and language in ("c", "cxx") else None
        self.compile_variables = _given(machine, READ_BY_COMPILES[language])
        self.link_variables = _given(machine, READ_BY_LINKS)
        self.preprocessor_flags = split_variable(machine, PREPROCESSOR_FLAGS)
        self.user_flags = split_variable(machine, *LANGUAGE_FLAGS[language])
        self.linker_flags = split_variable(machine, LINKER_FLAGS)

    def compile_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [*self.identity.command.words, *self._flags(settings, force_language)]

    def file_arguments(self, source: str, output: str, depfile: str) -> list[str]:
        return [*self.colour_flags, "-MD", "-MF", depfile, "-o", output, "-c", source]

    def header_list_flags(self, command: Sequence[str], file: str) -> list[str]:
        return []

    def assembler_flags(self, depfile: str) -> list[str]:
        # With LTO, inline assembly would wait for the link.
        flags = ["-fno-lto", "-w", "-Xassembler", "--MD", "-Xassembler", depfile]
        return flags if self.id in ("gcc", "clang", "intel-llvm") else []

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [self.path, *self.identity.command.arguments, *self._flags(settings, force_language)]

    def link_command(self, settings: LinkSettings) -> list[str]:
        # Flags such as -m32, -flto and -fsanitize must reach the link too, as they do with make.
        return [
            *self.identity.command.words,
            *self.user_flags,
            *self._link_flags(settings),
            *self.linker_flags,
            *settings.flags,
        ]

    def must_link(self, separable: bool) -> bool:
        return False

    def device_link_command(self, settings: LinkSettings) -> list[str] | None:
        return None

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        by_clang = linker.id in ("clang", "intel-llvm")  # Its --coverage brings another runtime.
        return (
            ["-lgcov"] if self.id == "gcc" and by_clang and "coverage" in settings.profiles else []
        )

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        flags = [f for name in settings.profiles for f in self.link_profiles.get(name, ())]
        return [*flags, self.openmp_flag] if settings.openmp else flags

    def _flags(self, settings: CompileSettings, force_language: bool) -> list[str]:
        """Later flags win: the profile's, then the environment's, then the recipe's."""
        return [
            *self._language(settings, force_language),
            *self._preprocessing(settings),
            *self.profiles.get(settings.profile or "", ()),
            *self.preprocessor_flags,
            *self.user_flags,
            *self._standard(settings),
            *(["-fPIC"] if settings.position_independent else ()),
            *([self.openmp_flag] if settings.openmp else ()),
            *settings.flags,
            *settings.language_flags,
        ]

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return ["-x", "c" if self.language == "c" else "c++"] if force_language else []

    def _preprocessing(self, settings: CompileSettings) -> list[str]:
        flags = [f"-D{define}" for define in settings.defines]
        flags += [f"-I{folder}" for folder in settings.includes]
        for folder in settings.system_includes:
            flags += ["-isystem", folder]
        return flags

    def _standard(self, settings: CompileSettings) -> list[str]:
        standard = settings.standard
        if standard is None:
            # Strict C would hide POSIX (strdup, M_PI), so C keeps its default dialect.
            chosen = (*self.identity.command.arguments, *self.user_flags)
            if self.language == "c" or any(f.startswith(("-std=", "--std")) for f in chosen):
                return []
            standard = self.identity.cxx_standard
            if standard is None:
                return []
        number = f"{standard:02}"
        draft, since = self.draft_standards.get(
            f"c{number}" if self.language == "c" else number, (number, 0)
        )
        dialect = "gnu" if settings.extensions else "c"
        plus = "" if self.language == "c" else "++"
        return [f"-std={dialect}{plus}{draft if self._major() < since else number}"]

    def _major(self) -> int:
        major = self.version.partition(".")[0]
        return int(major) if major.isdecimal() else 0


class Clang(Gcc):
    draft_standards: ClassVar = {"20": ("2a", 10), "23": ("2b", 17), "c23": ("2x", 18)}

    def __init__(self, machine: Machine, language: str, identity: Identity) -> None:
        super().__init__(machine, language, identity)
        self._coverage_runtime: list[str] = []
        self._openmp_runtime: list[str] = []
        if language in ("c", "cxx") and identity.id == "clang":
            self._find_runtimes(machine)

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        """Under gfortran, `--coverage` and `-fopenmp` bring only gcc's. libomp serves both."""
        if linker.id != "gcc":
            return []
        coverage = self._coverage_runtime if "coverage" in settings.profiles else []
        return [*coverage, *(self._openmp_runtime if settings.openmp else ())]

    def _find_runtimes(self, machine: Machine) -> None:
        command = [*self.identity.command.words, "-###", "--coverage", "-fopenmp", os.devnull]
        words = re.findall(r'"([^"]*)"', machine.run(command).stderr)
        self._coverage_runtime = [word for word in words if "/libclang_rt.profile" in word]
        if "-lomp" in words:
            folders = [os.path.normpath(word[2:]) for word in words if word.startswith("-L")]
            holders = [folder for folder in folders if machine.inputs.kind(f"{folder}/libomp.so")]
            self._openmp_runtime = library_flags(holders[:1], "-lomp")

    def header_list_flags(self, command: Sequence[str], file: str) -> list[str]:
        """Each pass overwrites the depfile, but appends to this list."""
        has_passes = self._is_hipcc() or any(map(_OFFLOADS.fullmatch, command))
        return ["-Xclang", "-header-include-file", "-Xclang", file] if has_passes else []

    def assembler_flags(self, depfile: str) -> list[str]:
        """Its own assembler lists nothing, so GNU's is asked."""
        host = ["--cuda-host-only"] if self.language in ("cuda", "hip") or self._is_hipcc() else []
        return [*host, "-fno-integrated-as", *super().assembler_flags(depfile)]

    def _is_hipcc(self) -> bool:
        return "hipcc" in os.path.basename(self.path)  # It takes any C++ for HIP.


class OffloadClang(Clang):
    """A clang for a device. Its coverage counters wouldn't link with those of the host's gcc."""

    profiles: ClassVar = {**Gcc.profiles, "coverage": Gcc.profiles["debug"]}

    def __init__(
        self, machine: Machine, language: str, identity: Identity, toolkit: Toolkit
    ) -> None:
        super().__init__(machine, language, identity)
        self.toolkit = toolkit

    def must_link(self, separable: bool) -> bool:
        return separable

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        return list(self.toolkit.link)


class IntelLlvm(Clang):
    openmp_flag = "-qopenmp"
    draft_standards: ClassVar = {"23": ("2b", 2024), "c23": ("2x", 2025)}


class Nvhpc(Gcc):
    draft_standards: ClassVar = {}
    openmp_flag = "-mp"
    colour_flags = ()


class GccLike(Gcc):
    """Any other compiler, which gets only the flags that nearly all of them take."""

    draft_standards: ClassVar = {}
    colour_flags = ()
