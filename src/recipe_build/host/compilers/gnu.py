"""gcc and clang, and the compilers that take their flags."""

import os
import re
from collections.abc import Sequence

from attrs import evolve

from recipe_build.base.variables import (
    LANGUAGE_FLAGS,
    LINKER_FLAGS,
    PREPROCESSOR_FLAGS,
    READ_BY_COMPILES,
    READ_BY_LINKS,
)
from recipe_build.host.compilers.description import PROFILES
from recipe_build.host.compilers.families.gcc import UNCHECKED_PTX, offload_options
from recipe_build.host.compilers.identity import Identity, Toolkit, split_variable
from recipe_build.host.compilers.runtimes import find_runtimes
from recipe_build.host.compilers.toolchain import trace_toolchain
from recipe_build.host.machine import Machine
from recipe_build.host.model import Caching, Compiler, CompileSettings, LinkSettings, ModuleFormat

_OFFLOADS = re.compile(r"--(offload|cuda-gpu)-arch=.*|-fopenmp-targets=.*|-fsycl|(-x)?(hip|cuda)")


def _given(machine: Machine, names: Sequence[str]) -> Sequence[str]:
    return tuple(f"{name}={value}" for name in names if (value := machine.getenv(name)))


class Gcc:
    """Each part of a command is a method, or comes from the compiler's `Dialect`."""

    module_format = ModuleFormat()

    def __init__(self, machine: Machine, language: str, identity: Identity) -> None:
        self.language = language
        self.identity = identity
        self.dialect = identity.dialect
        self.profiles = identity.dialect.profiles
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
        self._has_nvptx = toolchain.has_nvptx
        self.compile_variables = _given(machine, READ_BY_COMPILES[language])
        self.link_variables = _given(machine, READ_BY_LINKS)
        self.preprocessor_flags = split_variable(machine, PREPROCESSOR_FLAGS)
        self.user_flags = split_variable(machine, *LANGUAGE_FLAGS[language])
        self.linker_flags = split_variable(machine, LINKER_FLAGS)
        self.runtimes = find_runtimes(machine, identity)
        self.openmp_library = identity.dialect.openmp_library
        self.main_object = self.runtimes.main_object

    def compile_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [*self.identity.command.words, *self._flags(settings, force_language)]

    def file_arguments(self, source: str, output: str, depfile: str) -> list[str]:
        return [*self.dialect.colour_flags, "-MD", "-MF", depfile, "-o", output, "-c", source]

    def preprocess_arguments(self, source: str, file: str) -> list[str]:
        return ["-E", source]

    def header_list_flags(self, command: Sequence[str], file: str) -> list[str]:
        return []

    def assembler_flags(self, depfile: str) -> list[str]:
        # With LTO, inline assembly would wait for the link.
        flags = ["-fno-lto", "-w", "-Xassembler", "--MD", "-Xassembler", depfile]
        return flags if self.id == "gcc" or self.dialect.is_clang else []

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [self.path, *self.identity.command.arguments, *self._flags(settings, force_language)]

    def link_command(self, settings: LinkSettings) -> list[str]:
        # Flags such as -m32, -flto and -fsanitize must reach the link too, as they do with make.
        return [
            *self.identity.command.words,
            *self.user_flags,
            *self._link_flags(settings),
            *self.linker_flags,
            *self.link_words(settings.flags),
        ]

    def link_words(self, words: Sequence[str]) -> list[str]:
        if self.id != "nvcc":
            # Kokkos and its like pass this on, for the nvcc_wrapper that they expect.
            words = [word for word in words if not word.startswith("-arch=sm_")]
        return [own for word in words for own in self.dialect.link_spellings.get(word, (word,))]

    def parallel_flags(self, flags: Sequence[str]) -> list[tuple[str, ...]]:
        found: list[tuple[str, ...]] = []
        for word, following in zip(flags, [*flags[1:], ""], strict=False):
            if re.fullmatch(self.dialect.linked_flags, word):
                found.append((word,))
            elif re.fullmatch(self.dialect.linked_flags, f"{word} {following}"):
                found.append((word, following))
        return found

    def instruments(self, profile: str) -> bool:
        return profile in self.dialect.link_profiles

    def must_link(self, separable: bool) -> bool:
        return False

    def device_link_command(self, settings: LinkSettings) -> list[str] | None:
        return None

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        is_stranger = linker.openmp_library != self.openmp_library
        words = [*self.runtimes.libraries] if is_stranger or self.language == "fortran" else []
        words += self._coverage_runtime(linker) if "coverage" in settings.profiles else ()
        is_pie_link = isinstance(linker, Gcc) and linker.dialect.makes_pie
        if settings.has_fixed_addresses and is_pie_link and not self.dialect.makes_pie:
            words.append("-no-pie")
        return words

    def openmp_runtime(self, linker: Compiler) -> list[str]:
        # hipcc's own flag may lead to no library, and at a link it also asks for OpenMP offload.
        is_needed = linker.openmp_library == "gomp" or linker.language == "hip"
        return list(self.runtimes.openmp) if is_needed else []

    def _coverage_runtime(self, linker: Compiler) -> Sequence[str]:
        """A linker's `--coverage` brings only the runtime of its own kind."""
        if isinstance(linker, Gcc) and linker.dialect.is_clang:
            return ["-lgcov"] if self.id == "gcc" else []
        return self.runtimes.coverage

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        flags = [f for name in settings.profiles for f in self.dialect.link_profiles.get(name, ())]
        flags += [self.dialect.openmp_flag] if settings.openmp else []
        if self._has_nvptx and {"-fopenmp", "-fopenacc"}.intersection([*flags, *settings.flags]):
            # It then offloads even if no device asks for that.
            flags.append(offload_options(self.major_version, "nvptx-none", [UNCHECKED_PTX]))
        return flags

    def _flags(self, settings: CompileSettings, force_language: bool) -> list[str]:
        """Later flags win: the profile's, then the environment's, then the recipe's."""
        return [
            *self._language(settings, force_language),
            *self._preprocessing(settings),
            *self.profiles.get(settings.profile or "", ()),
            *self.preprocessor_flags,
            *self.user_flags,
            *self._standard(settings),
            *([self.dialect.pic_flag] if settings.position_independent else ()),
            *([self.dialect.openmp_flag] if settings.openmp else ()),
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
        draft, since = self.dialect.draft_standards.get(
            f"c{number}" if self.language == "c" else number, (number, 0)
        )
        dialect = "gnu" if settings.extensions else "c"
        plus = "" if self.language == "c" else "++"
        return [f"-std={dialect}{plus}{draft if self.major_version < since else number}"]

    @property
    def major_version(self) -> int:
        major = self.version.partition(".")[0]
        return int(major) if major.isdecimal() else 0


class Clang(Gcc):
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

    def __init__(
        self, machine: Machine, language: str, identity: Identity, toolkit: Toolkit
    ) -> None:
        super().__init__(machine, language, identity)
        self.toolkit = toolkit
        self.profiles = {**PROFILES, "coverage": PROFILES["debug"]}

    def must_link(self, separable: bool) -> bool:
        return separable

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        return list(self.toolkit.link)

    def _flags(self, settings: CompileSettings, force_language: bool) -> list[str]:
        # Vendors' builds don't make such code unasked, and the host's gcc may link a PIE.
        return super()._flags(evolve(settings, position_independent=True), force_language)
