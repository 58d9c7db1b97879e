"""What an archive holds: a gzipped tar file of `index.json`, and of files under three roots."""

import json
import os
import re
from collections.abc import Callable, Mapping
from typing import Any

from recipe_build.base.files import is_within
from recipe_build.state.manifest import Manifest, Mpi, Test

VERSION = 1
INDEX = "index.json"
BUILD, SOURCE, OUTSIDE = "build", "source", "outside"


def member_name(path: str, manifest: Manifest) -> str:
    """Where a file of the machine that packs is in the archive."""
    for root, folder in _roots(manifest).items():
        if is_within(path, root):
            return os.path.normpath(f"{folder}/{os.path.relpath(path, root)}")
    return OUTSIDE + path


def _roots(manifest: Manifest) -> dict[str, str]:
    """The build folder comes first, since it is usually inside the project."""
    return {manifest.build_dir: BUILD, manifest.source_dir: SOURCE}


def relocation(packed: Manifest, folder: str) -> Callable[[str], str]:
    """Rewrites the project's paths in a text, for an archive that is unpacked in `folder`."""
    roots = _roots(packed)
    # Whole paths only, also as in `-I/project` or `file:///project`: /src is not in /usr/src.
    start = r"((?<![\w.+/-])(?:-\w+|//)?)"
    pattern = re.compile(rf"{start}({'|'.join(map(re.escape, roots))})(?![\w.+-])")
    return lambda text: pattern.sub(lambda found: f"{found[1]}{folder}/{roots[found[2]]}", text)


def index_text(manifest: Manifest) -> str:
    fields = manifest._asdict()
    fields["mpis"] = {key: mpi._asdict() for key, mpi in manifest.mpis.items()}
    fields["tests"] = [_stated(test) for test in manifest.tests]
    return json.dumps({"version": VERSION, "machine": os.uname().machine, "manifest": fields})


def _stated(test: Test) -> dict[str, object]:
    """As in `tests.json`, so that a later release's new fields get their defaults."""
    usual: Mapping[str, object] = Test._field_defaults
    return {name: v for name, v in test._asdict().items() if name not in usual or v != usual[name]}


def read_index(text: bytes) -> Manifest:
    """Raises ValueError, whose text says what is wrong."""
    try:
        document: dict[str, Any] = json.loads(text)
        version, machine, fields = (document[key] for key in ("version", "machine", "manifest"))
        if version != VERSION:
            raise ValueError(f"it has format {version}, and this recipe reads format {VERSION}")
        if machine != os.uname().machine:
            raise ValueError(f"it was built for {machine}, and this is {os.uname().machine}")
        tests = [Test(**test) for test in fields["tests"]]
        mpis = {key: Mpi(**mpi) for key, mpi in fields["mpis"].items()}
        return Manifest(**fields | {"tests": tests, "mpis": mpis})
    except (json.JSONDecodeError, UnicodeError, TypeError, KeyError, AttributeError):
        raise ValueError(f"its {INDEX} is not one that recipe wrote") from None
