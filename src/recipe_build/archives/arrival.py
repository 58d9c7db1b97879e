"""An archive's tests as they are on this machine: with its paths, its launcher, and its gaps."""

import filecmp
import os
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence

from recipe_build.archives import index
from recipe_build.base.files import is_within, is_within_any
from recipe_build.run.choosing.loaded_libraries import ask_loader
from recipe_build.run.launching import hardware
from recipe_build.run.launching.launcher import gpu_kinds
from recipe_build.state.manifest import SHARED_LIBRARY, Manifest, Mpi, Test


def manifest_in(folder: str, environment: Mapping[str, str]) -> Manifest:
    with open(f"{folder}/{index.INDEX}", "rb") as file:
        packed = index.read_index(file.read())
    relocated = index.relocation(packed, folder)

    def unpacked(path: str) -> str:
        return f"{folder}/{index.member_name(path, packed)}"

    def is_stranger(library: str) -> bool:
        """A program may name a library among the sources by its path, and that may exist here."""
        path = os.path.normpath(library)
        is_built_or_unpacked = is_within_any(path, {packed.build_dir, folder})
        if is_built_or_unpacked or not is_within(path, packed.source_dir):
            return False
        return not (os.path.isfile(unpacked(path)) and filecmp.cmp(path, unpacked(path), False))

    build_dir = f"{folder}/{index.BUILD}"
    tests = [_moved(test, relocated, unpacked) for test in packed.tests]
    tests = [_with_own_libraries(_counting_in(t, folder), folder, environment) for t in tests]
    return packed._replace(
        source_dir=f"{folder}/{index.SOURCE}",
        build_dir=build_dir,
        tests=_with_gaps_named(tests, build_dir, environment, is_stranger),
        mpis={
            key: mpi._replace(
                launcher=_launcher(mpi, environment), check=mpi.check and relocated(mpi.check)
            )
            for key, mpi in packed.mpis.items()
        },
    )


def _moved(test: Test, relocated: Callable[[str], str], unpacked: Callable[[str], str]) -> Test:
    return test._replace(
        command=[*map(relocated, test.command)],
        builds=[*map(relocated, test.builds)],
        offload_checks=[*map(relocated, test.offload_checks)],
        inputs=[*map(relocated, test.inputs)],
        mpi_args=[*map(relocated, test.mpi_args)],
        env={name: relocated(value) for name, value in test.env.items()},
        preset_env={name: relocated(value) for name, value in test.preset_env.items()},
        cwd=test.cwd and relocated(test.cwd),
        programs=[p | {"command": [*map(relocated, p["command"])]} for p in test.programs],
        prefix=test.prefix and relocated(test.prefix),
        stdin=test.stdin and unpacked(test.stdin),
        data={name: unpacked(path) for name, path in test.data.items()},
        expected_output=test.expected_output and unpacked(test.expected_output),
        other_outputs=[*map(unpacked, test.other_outputs)],
        expected_files={name: unpacked(path) for name, path in test.expected_files.items()},
    )


def _counting_in(test: Test, folder: str) -> Test:
    """A program built for coverage would write its counters where it was compiled."""
    own = {"GCOV_PREFIX": f"{folder}/counters"} if test.profile == "coverage" else {}
    return test._replace(env={**own, **test.env})


def _search_path(test: Test, environment: Mapping[str, str]) -> str:
    return {**environment, **test.preset_env, **test.env}.get("LD_LIBRARY_PATH", "")


def _with_own_libraries(test: Test, folder: str, environment: Mapping[str, str]) -> Test:
    """A run path to a library among the sources is absolute, and leads nowhere here."""
    sources = f"{folder}/{index.SOURCE}/"
    own = [f for f in test.inputs if f.startswith(sources) and SHARED_LIBRARY.search(f)]
    if not own:
        return test
    folders = [*dict.fromkeys(map(os.path.dirname, own)), _search_path(test, environment)]
    return test._replace(env={**test.env, "LD_LIBRARY_PATH": ":".join(filter(None, folders))})


def _launcher(mpi: Mpi, environment: Mapping[str, str]) -> Sequence[str]:
    """The runner checks that the one found belongs to the library."""
    if named := environment.get("MPIEXEC"):
        return shlex.split(named)
    program, *arguments = mpi.launcher or ["mpiexec"]
    names = [program, os.path.basename(program), f"mpiexec.{mpi.flavor}", "mpiexec", "mpirun"]
    found = (shutil.which(name, path=environment.get("PATH")) for name in names)
    return next(([path, *arguments] for path in found if path), ())


def _with_gaps_named(
    tests: Sequence[Test],
    build_dir: str,
    environment: Mapping[str, str],
    is_stranger: Callable[[str], bool],
) -> list[Test]:
    """A test whose GPU isn't here is left to be skipped, or to find its libraries on a node."""
    kinds = {kind for test in tests for kind in gpu_kinds(test)}
    absent = {kind for kind in kinds if not hardware.gpus(kind, environment)}
    checked = [test for test in tests if not test.disabled and absent.isdisjoint(gpu_kinds(test))]
    programs = {t.name: [os.path.join(build_dir, each) for each in t.builds] for t in checked}
    by_search_path: dict[str, list[Test]] = {}
    for test in checked:
        by_search_path.setdefault(_search_path(test, environment), []).append(test)
    gaps: dict[str, list[str]] = {}
    for search_path, alike in by_search_path.items():
        every = dict.fromkeys(path for test in alike for path in programs[test.name])
        loaded = {path: ask_loader(path, search_path) for path in every}
        for test in alike:
            missing = [name for path in programs[test.name] for name in loaded[path].missing]
            found = (library for path in programs[test.name] for library in loaded[path].found)
            missing += [f"{library} as it was packed" for library in found if is_stranger(library)]
            missing += [word for word in test.command[:1] if not os.path.exists(word)]
            gaps[test.name] = list(dict.fromkeys(missing))
    return [
        test._replace(disabled=f"this machine lacks {', '.join(gaps[test.name])}", broken=True)
        if gaps.get(test.name)
        else test
        for test in tests
    ]
