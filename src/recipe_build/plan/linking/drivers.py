"""Choose the compiler that runs a link, and add what the others' objects then need."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from recipe_build.configure.lookups import Lookups, missing_error
from recipe_build.host.model import INSTRUMENTING_PROFILES, Compiler, Missing, Usage
from recipe_build.plan.linking.device_code import DeviceCode
from recipe_build.plan.model import Compilation, Target

_PRECEDENCE = ("fortran", "cxx", "c")


def usual_language(compilations: Sequence[Compilation], outside: Sequence[Usage]) -> str:
    languages = {c.compiler.language for c in compilations}
    languages.update(usage.link_language for usage in outside if usage.link_language)
    only_c_or_fortran = languages <= {"c", "fortran"} and languages
    return "cxx" if not only_c_or_fortran else "fortran" if "fortran" in languages else "c"


def host_linker(
    lookups: Lookups, target: Target, compilations: Sequence[Compilation], outside: Sequence[Usage]
) -> Compiler:
    """That of the usual language, unless only another takes the flags that the objects need."""
    linker = lookups.default_compiler(usual_language(compilations, outside))
    if isinstance(linker, Missing):
        raise target.spec.origin.locate(missing_error(linker.reason, linker))
    if parallel := _with_parallel_code(compilations):
        return linker if linker.id == parallel[0].id else parallel[0]
    # With no Fortran objects of its own, a package's Fortran has only this driver's libraries.
    if linker.language == "fortran" and any(c.compiler is linker for c in compilations):
        profiles = INSTRUMENTING_PROFILES.intersection(c.settings.profile for c in compilations)
        if not all(map(linker.instruments, profiles)):
            plain = lookups.default_compiler("c")
            return linker if isinstance(plain, Missing) else plain
    return linker


def _with_parallel_code(compilations: Sequence[Compilation]) -> list[Compiler]:
    compilers = [each.compiler for each in compilations if each.parallel_flags]
    return sorted(compilers, key=lambda compiler: _PRECEDENCE.index(compiler.language))


def refuse_two_offload_runtimes(
    target: Target, linker: Compiler, compilations: Sequence[Compilation], outside: Sequence[Usage]
) -> None:
    """The link might even succeed, and leave one compiler's kernels out."""
    if not any(usage.offloads for usage in outside):
        return
    for compiler in _with_parallel_code(compilations):
        if compiler.openmp_library != linker.openmp_library:
            raise target.spec.error(
                f"`{target.name}` holds offloaded code of {compiler.path}, "
                f"but must be linked by {linker.path}, which has another runtime",
                help="choose compilers of one family, as `-D compiler=gcc` does",
            )


def openmp_runtime(
    linker: Compiler, code: Sequence[DeviceCode], outside: Sequence[Usage]
) -> list[str]:
    """The library to link in place of the linker's own, so that there is one for all objects."""
    if any(usage.offloads for usage in outside):  # Only the linker's own knows its kernels.
        return []
    compilers = [*(compiler for compiler, its in code if its.openmp), linker]
    runtimes = (compiler.openmp_runtime(linker) for compiler in compilers)
    return next(filter(None, runtimes), [])


def add_runtimes(
    tail: list[str], target: Target, linker: Compiler, code: Sequence[DeviceCode]
) -> None:
    fixed = {
        c.compiler.language for c in target.compilations if not c.settings.position_independent
    }
    for compiler, its in code:
        its = evolve(its, has_fixed_addresses=compiler.language in fixed, is_final=True)
        runtime = compiler.runtime_libraries(linker, its)
        tail += runtime if tail[-len(runtime) :] != runtime else ()


def movable_main(
    target: Target, linker: Compiler, inside: Sequence[Target], code: Sequence[DeviceCode]
) -> str | None:
    """The object that gives a Fortran program its `main`, if this one's may also be in C.

    Out of an archive, the linker takes it only if no other object has a `main`.
    """
    is_all_fortran = [each.compiler for each in code] == [linker]
    if target.is_loaded or (is_all_fortran and not any(each.link_inputs for each in inside)):
        return None
    compilers = [linker, *(each.compiler for each in code)]
    return next(filter(None, (each.main_object for each in compilers)), None)
