"""What a test's command and variables need besides those that the recipe gives them."""

import functools
import os
import re
import shutil
import tempfile
from collections.abc import Mapping

from recipe_build.state.manifest import SHARED_LIBRARY, Manifest, Test

# MPI libraries keep memory until the process ends. Leaks in the test's own code still count.
_MPI_LEAKS = (
    *("libmpi.so", "libmpi_", "libmpich", "libopen-pal", "libopen-rte", "libpmix"),
    *("libucp.so", "libucs.so", "libuct.so", "libfabric.so", "libhwloc", "libevent"),
)
# ThreadSanitizer can't see how these synchronize. A pattern also matches functions and sources.
_MPI_MODULES = (
    *("libmpi", "libmpich", "libmpi_cray", "libmpi_gnu*", "libopen-pal", "libopen-rte", "libpmix"),
    *("libucp", "libucs", "libuct", "libuct_*", "libucm", "libfabric", "libhwloc"),
    *("libevent_core-*", "libevent_pthreads-*", "mca_*", "libmca_common_*"),
)
_LEAK_RULES = tuple(f"leak:{name}" for name in _MPI_LEAKS)
_THREAD_RULES = tuple(
    f"{kind}:{name}.so"
    for kind in ("race", "deadlock", "mutex", "signal", "thread")
    for name in _MPI_MODULES
)


def variables(test: Test, manifest: Manifest, temporary_root: str) -> dict[str, str]:
    """The variables of each of a test's processes, beyond those that it inherits."""
    env = dict(test.preset_env)
    env.update({"OMP_NUM_THREADS": str(test.threads)} if test.threads else {})
    env.update(test.env)
    _put_own_libraries_first(env, test, manifest, temporary_root)
    if test.prefix:
        _lead_to_install(env, test, _listable(test.prefix, temporary_root))
    if test.ranks and (test.profile or manifest.profile) == "asan" and _seeks_leaks(env):
        # The quick way stops short of the library's frames, which the suppressions must see.
        _add_options(env, "ASAN_OPTIONS", "fast_unwind_on_malloc=0:malloc_context_size=64")
        suppressions = _suppressions(f"{temporary_root}/mpi-leaks.supp", _LEAK_RULES)
        _add_options(env, "LSAN_OPTIONS", f'suppressions="{suppressions}":print_suppressions=0')
    if "ubsan" in test.sanitizers:
        _add_options(env, "UBSAN_OPTIONS", "print_stacktrace=1")
    if "tsan" in test.sanitizers:
        suppressions = _suppressions(f"{temporary_root}/mpi-threads.supp", _THREAD_RULES)
        _add_options(env, "TSAN_OPTIONS", f'suppressions="{suppressions}"')
        # UCX's hook on `madvise` runs in a thread that ThreadSanitizer has let go, and crashes.
        env.setdefault("UCX_MEM_EVENTS", os.environ.get("UCX_MEM_EVENTS", "no"))
    if test.ranks or test.lone_rank:
        env = allowing_preloads(env)
    return {n: v for n, v in env.items() if v or n in test.env or n not in test.preset_unset}


def allowing_preloads(env: Mapping[str, str]) -> dict[str, str]:
    """AddressSanitizer would refuse to start after another library."""
    changed = dict(env)
    _add_options(changed, "ASAN_OPTIONS", "verify_asan_link_order=0")
    return changed


def in_preset(test: Test, inherited: Mapping[str, str]) -> dict[str, str]:
    """What the test and its launcher would inherit from a shell that had loaded the preset."""
    return {n: v for n, v in {**inherited, **test.preset_env}.items() if n not in test.preset_unset}


def line_buffering(test: Test, manifest: Manifest) -> list[str]:
    """A prefix that keeps the last lines of a rank that is killed.

    Open MPI would give each rank a terminal to that end. MPICH turns buffering off by itself.
    """
    mpi = manifest.mpi_of(test)
    stdbuf = test.ranks and mpi and mpi.flavor == "openmpi" and shutil.which("stdbuf")
    return [stdbuf, "-oL"] if stdbuf else []


def for_launcher(env: Mapping[str, str]) -> dict[str, str]:
    """A test's variables may be meant for its launcher too, but not those that load code."""
    return {name: value for name, value in env.items() if name not in ("LD_PRELOAD", "PATH")}


def _put_own_libraries_first(
    env: dict[str, str], test: Test, manifest: Manifest, temporary_root: str
) -> None:
    """`LD_LIBRARY_PATH` comes before a program's run path, and may lead to an installed copy."""
    if others := env.get("LD_LIBRARY_PATH", os.environ.get("LD_LIBRARY_PATH")):
        built = [path for path in test.inputs if path.startswith(f"{manifest.build_dir}/")]
        folders = dict.fromkeys(
            os.path.dirname(path) for path in built if SHARED_LIBRARY.search(path)
        )
        own = [_listable(folder, temporary_root) for folder in folders]
        env |= {"LD_LIBRARY_PATH": ":".join([*own, others])} if own else {}


def _lead_to_install(env: dict[str, str], test: Test, prefix: str) -> None:
    """A program must find the installed libraries by itself, unless another copy might win."""
    libraries = f"{prefix}/{test.libdir}"
    firsts = {
        "PATH": f"{prefix}/bin",
        "CMAKE_PREFIX_PATH": prefix,
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig:{prefix}/share/pkgconfig",
        "LD_LIBRARY_PATH": libraries,
    }
    for name, first in firsts.items():
        others = env.get(name, os.environ.get(name))
        if others or name != "LD_LIBRARY_PATH":
            env[name] = f"{first}:{others}" if others else first
    env["RECIPE_PREFIX"] = prefix


@functools.cache
def _listable(folder: str, temporary_root: str) -> str:
    """The folder, or a link to it if the loader would split or expand its path."""
    if not re.search(r"[:;$]", folder):
        return folder
    link = os.path.join(tempfile.mkdtemp(prefix="lib-", dir=temporary_root), "lib")
    os.symlink(folder, link)
    return link


def with_hooks(env: Mapping[str, str], test: Test, hooks: str, events: str) -> dict[str, str]:
    """For processes that no monitor starts. `hooks` has no space or colon in it."""
    preload = ":".join(filter(None, [env.get("LD_PRELOAD"), hooks]))
    only_first = {"_RECIPE_MPI_PARENT": str(os.getpid())} if test.lone_rank else {}
    return {**env, "LD_PRELOAD": preload, "_RECIPE_MPI_EVENTS": events, **only_first}


def _seeks_leaks(env: Mapping[str, str]) -> bool:
    options = [env.get(name, os.environ.get(name, "")) for name in ("ASAN_OPTIONS", "LSAN_OPTIONS")]
    return not any(f"detect_leaks={off}" in text for text in options for off in ("0", "false"))


def _add_options(env: dict[str, str], name: str, options: str) -> None:
    """The user's own options come last, and so win."""
    env[name] = ":".join(filter(None, [options, env.get(name, os.environ.get(name))]))


@functools.cache
def _suppressions(path: str, rules: tuple[str, ...]) -> str:
    with open(path, "w") as file:
        file.writelines(f"{rule}\n" for rule in rules)
    return path
