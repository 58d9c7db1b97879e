"""What Cray's drivers add for MPI, which hipcc, nvcc and any other compiler must be told."""

import os
import re

from attrs import evolve

from recipe_build.host.compilers.gnu import Gcc
from recipe_build.host.compilers.identity import split_variable
from recipe_build.host.compilers.runtimes import linker_words, with_folders
from recipe_build.host.libraries import beyond_system, library_flags
from recipe_build.host.machine import Machine
from recipe_build.host.model import Compiler, Usage
from recipe_build.host.packages.mpi.programs import Header

_LIBRARY = re.compile(r"-l(mpi(?!_gtl)\w*|xpmem)")


def usage_built_into(machine: Machine, compiler: Compiler, header: Header) -> Usage:
    """It has no `link_inputs`, as a link by that compiler needn't name the library at all."""
    assert isinstance(compiler, Gcc)
    words = linker_words(machine, compiler.identity)
    link = with_folders(machine, [*filter(_LIBRARY.fullmatch, words)], words)
    return Usage(includes=tuple(beyond_system([os.path.dirname(header.path)])), link=tuple(link))


def with_gpu_transport(machine: Machine, usage: Usage, header: Header) -> Usage:
    """Add GTL, which GPU-aware Cray MPICH needs, under a `craype-accel` module as `cc` does."""
    target = machine.getenv("CRAY_ACCEL_TARGET") if header.derivative == "cray" else None
    if not target or not (libraries := split_variable(machine, f"PE_MPICH_GTL_LIBS_{target}")):
        return usage
    folders = [flag[2:] for flag in split_variable(machine, f"PE_MPICH_GTL_DIR_{target}")]
    # No object refers to it: MPI looks for it when the program starts.
    kept = ["-Wl,--push-state,--no-as-needed", *libraries, "-Wl,--pop-state"]
    return evolve(usage, link=(*usage.link, *library_flags(folders, *kept)))
