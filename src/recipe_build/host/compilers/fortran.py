"""The Fortran compilers: gfortran, and others that differ in a few flags."""

import os
import shlex
from typing import ClassVar

from attrs import evolve

from recipe_build.host.compilers.gnu import Gcc
from recipe_build.host.compilers.identity import Identity
from recipe_build.host.libraries import library_flags
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, CompileSettings, LinkSettings, ModuleFormat

_EVERY_LINK_HAS = ("-lc", "-lgcc", "-lgcc_s", "-lgcc_eh")


class Gfortran(Gcc):
    module_flag = "-J"

    def __init__(self, machine: Machine, identity: Identity) -> None:
        super().__init__(machine, "fortran", identity)
        self.runtime = self._find_runtime(machine)
        self.module_format = ModuleFormat(self.id != "gcc", self.id in ("flang", "nvhpc"))

    def file_arguments(self, source: str, output: str, depfile: str) -> list[str]:
        """No depfile is written: the scanner finds what a source includes."""
        return [*self.colour_flags, "-o", output, "-c", source]

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        if linker.language == "fortran":
            return []
        return [*super().runtime_libraries(linker, settings), *self.runtime]

    def _find_runtime(self, machine: Machine) -> list[str]:
        """The libraries in its own link command, and the folders that hold them."""
        done = machine.run([*self.identity.command.words, "-###", os.devnull])
        try:
            words = shlex.split(max(done.stderr.splitlines(), key=lambda line: line.count("-l")))
        except ValueError:
            return []
        libraries = [w for w in words if w.startswith("-l") and w not in _EVERY_LINK_HAS]
        folders = [os.path.normpath(word[2:]) for word in words if word.startswith("-L")]
        needed = [
            folder
            for folder in folders
            for name in libraries
            if machine.inputs.kind(f"{folder}/lib{name[2:]}.so")
            or machine.inputs.kind(f"{folder}/lib{name[2:]}.a")
        ]
        flags = library_flags(needed, *dict.fromkeys(libraries))
        # gcc's private folder holds only links to its libraries, and no program loads from it.
        return [f for f in flags if not (f.startswith("-Wl,-rpath") and "/lib/gcc/" in f)]

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return ["-x", "f95-cpp-input", "-ffree-form"] if force_language else []

    def _preprocessing(self, settings: CompileSettings) -> list[str]:
        # Modules are not sought in the folders of -isystem.
        folders = [*settings.includes, *settings.system_includes]
        flags = super()._preprocessing(evolve(settings, includes=folders, system_includes=()))
        return (
            [*flags, self.module_flag, settings.module_folder] if settings.module_folder else flags
        )

    def _standard(self, settings: CompileSettings) -> list[str]:
        return []


class Flang(Gfortran):
    colour_flags = ()
    profiles: ClassVar = {
        **Gcc.profiles,
        "coverage": ["-O0", "-g"],
        **{name: ["-O1", "-g"] for name in ("asan", "ubsan", "tsan")},
    }


class Ifx(Flang):
    module_flag = "-module"
    openmp_flag = "-qopenmp"


class Nvfortran(Flang):
    module_flag = "-module"
    openmp_flag = "-mp"


def examine_fortran(machine: Machine, identity: Identity) -> Gfortran:
    classes = {"gcc": Gfortran, "intel-llvm": Ifx, "intel": Ifx, "nvhpc": Nvfortran}
    return classes.get(identity.id, Flang)(machine, identity)
