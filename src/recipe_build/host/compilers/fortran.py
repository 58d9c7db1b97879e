"""The Fortran compilers."""

from attrs import evolve

from recipe_build.host.compilers.description import FortranDialect
from recipe_build.host.compilers.gnu import Gcc
from recipe_build.host.compilers.identity import Identity
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, CompileSettings, LinkSettings


class Fortran(Gcc):
    dialect: FortranDialect

    def __init__(self, machine: Machine, identity: Identity) -> None:
        super().__init__(machine, "fortran", identity)
        self.module_format = self.dialect.module_format

    def file_arguments(self, source: str, output: str, depfile: str) -> list[str]:
        """No depfile is written: the scanner finds what a source includes."""
        return [*self.dialect.colour_flags, "-o", output, "-c", source]

    def preprocess_arguments(self, source: str, file: str) -> list[str]:
        flag = self.dialect.preprocess_to_file_flag
        return [flag, "-o", file, source] if flag else ["-E", source]

    def runtime_libraries(self, linker: Compiler, settings: LinkSettings) -> list[str]:
        if linker.language == "fortran":
            return []
        if linker.id != self.id:
            return super().runtime_libraries(linker, settings)
        flag = self.dialect.runtime_flag if settings.is_final else None
        return [flag] if flag else list(self.runtimes.libraries)

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        no_main = self.dialect.no_main_flag if settings.without_main else None
        return [*super()._link_flags(settings), *filter(None, [no_main])]

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return list(self.dialect.any_suffix_flags) if force_language else []

    def _preprocessing(self, settings: CompileSettings) -> list[str]:
        # Modules are not sought in the folders of -isystem.
        folders = [*settings.includes, *settings.system_includes]
        flags = super()._preprocessing(evolve(settings, includes=folders, system_includes=()))
        if settings.module_folder:
            flags += [*self.dialect.module_flags, settings.module_folder]
        return flags

    def _standard(self, settings: CompileSettings) -> list[str]:
        return []
