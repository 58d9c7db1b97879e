"""Write built tests, and all of the project that they name or load, into an archive."""

import io
import os
import tarfile
import tempfile
from collections.abc import Sequence

from recipe_build.archives import index
from recipe_build.base.files import is_within
from recipe_build.run.choosing.loaded_libraries import ask_loader
from recipe_build.run.choosing.named_files import named_files
from recipe_build.run.executing.monitor import build_all
from recipe_build.state import layout
from recipe_build.state.location import is_marked
from recipe_build.state.manifest import Manifest, Test


def pack(manifest: Manifest, tests: Sequence[Test], path: str) -> None:
    """The file appears whole, or not at all."""
    used = {test.mpi for test in tests}
    manifest = manifest._replace(
        profile="",  # Each test has its own. Coverage can't be reported without the sources.
        tests=[_as_packed(test, manifest) for test in _with_libraries(tests, manifest)],
        mpis={key: mpi for key, mpi in manifest.mpis.items() if key in used},
    )
    path = os.path.abspath(path)
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".recipe-") as scratch:
        with tarfile.open(f"{scratch}/archive", "w:gz", compresslevel=3, dereference=True) as tar:
            text = index.index_text(manifest).encode()
            entry = tarfile.TarInfo(index.INDEX)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text))
            packer = _Packer(tar, manifest, skipped=[scratch, path])
            for file in _files(manifest):
                packer.add(file)
            # The other machine may have no compiler to make it with.
            if made := build_all(manifest, scratch):
                tar.add(made, f"{index.BUILD}/{layout.PACKED_MONITOR}/{os.path.basename(made)}")
        os.replace(f"{scratch}/archive", path)


def _as_packed(test: Test, manifest: Manifest) -> Test:
    return test._replace(by_default=True, profile=test.profile or manifest.profile)


def _is_own(path: str, manifest: Manifest) -> bool:
    return is_within(path, manifest.source_dir) or is_within(path, manifest.build_dir)


def _with_libraries(tests: Sequence[Test], manifest: Manifest) -> list[Test]:
    """A program may also load a library that lies in the project, and that no target makes."""
    programs = {
        test.name: [os.path.join(manifest.build_dir, output) for output in test.builds]
        for test in tests
    }
    every = dict.fromkeys(path for paths in programs.values() for path in paths)
    loaded = {path: ask_loader(path, os.environ.get("LD_LIBRARY_PATH", "")) for path in every}

    def inputs(test: Test) -> list[str]:
        found = (os.path.normpath(f) for path in programs[test.name] for f in loaded[path].found)
        return list(dict.fromkeys([*test.inputs, *(f for f in found if _is_own(f, manifest))]))

    return [test._replace(inputs=inputs(test)) for test in tests]


def _files(manifest: Manifest) -> list[str]:
    """Of what is outside the project, only data and references go along."""
    built = [mpi.check for mpi in manifest.mpis.values() if mpi.check]
    files = []
    for test in (test for test in manifest.tests if not test.disabled):
        built += test.builds
        named = [*named_files(test, manifest.source_dir), *filter(None, [test.cwd, test.prefix])]
        files += [path for path in named if _is_own(path, manifest) or path == test.stdin]
        files += [*test.data.values(), *test.references]
    return [*(os.path.join(manifest.build_dir, output) for output in built), *files]


class _Packer:
    def __init__(self, tar: tarfile.TarFile, manifest: Manifest, skipped: Sequence[str]) -> None:
        self._tar = tar
        self._manifest = manifest
        self._seen = set(skipped)

    def add(self, path: str, above: Sequence[str] = ()) -> None:
        """`above` has the real folders that hold it, to which a link may lead back."""
        path = os.path.normpath(path)
        if path in self._seen or not (os.path.isfile(path) or os.path.isdir(path)):
            return
        self._seen.add(path)
        name, real = index.member_name(path, self._manifest), os.path.realpath(path)
        if os.path.isfile(path) and os.path.islink(path) and "/" not in os.readlink(path):
            link = tarfile.TarInfo(name)  # As between a shared library's names.
            link.type, link.linkname = tarfile.SYMTYPE, os.readlink(path)
            self._tar.addfile(link)
            self.add(os.path.join(os.path.dirname(path), link.linkname))
        elif real not in above:
            self._tar.add(path, name, recursive=False)
            for entry in sorted(os.listdir(path)) if os.path.isdir(path) else ():
                if entry not in (".git", layout.PRIVATE) and not is_marked(f"{path}/{entry}"):
                    self.add(f"{path}/{entry}", [*above, real])
