"""The SYCL compilers: icpx, and the clang of DPC++ that it is built on."""

import os

from attrs import evolve

from recipe_build.host.compilers.gnu import OffloadClang
from recipe_build.host.compilers.identity import Identity, Toolkit, Unusable, complaint
from recipe_build.host.libraries import beyond_system, library_flags
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, LinkSettings


class Dpcpp(OffloadClang):
    def __init__(self, machine: Machine, identity: Identity, toolkit: Toolkit) -> None:
        super().__init__(machine, "sycl", identity, toolkit)

    def editor_command(self, settings: CompileSettings, force_language: bool) -> list[str]:
        # SYCL is plain C++ to a clangd that lacks -fsycl.
        includes = [*settings.system_includes, *self.toolkit.includes]
        flags = self._flags(evolve(settings, system_includes=includes, arch=()), True)
        dropped = ("-fsycl", "-qopenmp", "-Xs")
        return ["clang++", *(flag for flag in flags if not flag.startswith(dropped))]

    def must_link(self, separable: bool) -> bool:
        return True

    def _language(self, settings: CompileSettings, force_language: bool) -> list[str]:
        return [*_offload(settings), *super()._language(settings, force_language)]

    def _standard(self, settings: CompileSettings) -> list[str]:
        return super()._standard(evolve(settings, standard=max(settings.standard or 17, 17)))

    def _link_flags(self, settings: LinkSettings) -> list[str]:
        return [*_offload(settings), *super()._link_flags(settings)]


def _offload(settings: CompileSettings | LinkSettings) -> list[str]:
    return ["-fsycl", *([f"-fsycl-targets={','.join(settings.arch)}"] if settings.arch else ())]


def examine_sycl(machine: Machine, identity: Identity) -> Dpcpp:
    done = machine.run([*identity.command.words, "-fsycl", "-print-file-name=libsycl.so"])
    if not done.ok:
        raise Unusable(complaint(done))
    folder = os.path.dirname(os.path.realpath(identity.command.path))
    for library in (done.stdout.strip(), f"{folder}/../lib/libsycl.so"):
        if os.path.isabs(library) and machine.inputs.kind(library):
            libraries = os.path.dirname(os.path.normpath(library))
            root = os.path.dirname(libraries)
            includes = beyond_system([f"{root}/include", f"{root}/include/sycl"])
            link = library_flags([libraries], "-lsycl")
            return Dpcpp(machine, identity, Toolkit(root, identity.version, includes, link))
    raise Unusable("it has no SYCL runtime (libsycl.so)")
