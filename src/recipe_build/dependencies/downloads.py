"""Bring a package's sources into the user's cache, under their hash. They appear there whole."""

import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import IO

from recipe_build.base.diagnostics import Note, RecipeError
from recipe_build.base.files import user_cache_folder
from recipe_build.dependencies.unpacking import unpack
from recipe_build.model import specs

# As a hook of git's has them, these would lead to the user's own repository.
_OF_A_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


def fetch(spec: specs.Package, environment: Mapping[str, str]) -> str:
    """The folder of its sources. Two commands may both download; the first to finish is kept."""
    cache = os.path.abspath(f"{user_cache_folder(environment)}/sources")
    folder = f"{cache}/{spec.sha256}" if spec.url else f"{cache}/git-{spec.commit}"
    if os.path.isdir(folder):
        return folder
    place = spec.url or spec.git or ""
    print(f"downloading {spec} from {re.sub('//[^/]*@', '//', place)}", file=sys.stderr, flush=True)
    try:
        os.makedirs(cache, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=cache) as scratch:
            os.mkdir(top := f"{scratch}/sources")
            if spec.url:
                with tempfile.TemporaryFile(dir=scratch) as archive:
                    _download(spec, archive, environment)
                    top = unpack(archive, top)
            else:
                _clone(spec, top, environment)
            try:
                os.rename(top, folder)
            except OSError:
                if not os.path.isdir(folder):
                    raise
    except OSError as error:
        message = f"cannot fetch `{spec}`: {error.filename or cache}: {error.strerror}"
        raise spec.error(message, "url" if spec.url else "git") from None
    except RecipeError as error:
        raise spec.origin.locate(error, "url" if spec.url else "git") from None
    return folder


def _download(
    spec: specs.Package, archive: io.BufferedRandom, environment: Mapping[str, str]
) -> None:
    assert spec.url
    if "://" in spec.url:
        progress = ["--progress-bar"] if sys.stderr.isatty() else ["--silent", "--show-error"]
        patience = ["--connect-timeout", "60", "--speed-limit", "1", "--speed-time", "120"]
        command = ["curl", "--fail", "--location", "--globoff", *progress, *patience]
        _run(spec, [*command, "--url", spec.url], environment, archive)
    else:
        with open(os.path.join(spec.origin.folder, spec.url), "rb") as file:
            shutil.copyfileobj(file, archive)
    archive.seek(0)
    digest = hashlib.file_digest(archive, "sha256").hexdigest()
    if digest != spec.sha256:
        raise RecipeError(
            f"the archive of `{spec}` has another hash",
            spec.origin.span_of("sha256"),
            notes=[Note(f"expected {spec.sha256}"), Note(f"received {digest}")],
            help="nothing was kept; change `sha256` only if you trust this file",
        )


def _clone(spec: specs.Package, folder: str, environment: Mapping[str, str]) -> None:
    assert spec.git and spec.commit
    is_remote = re.match(r"[^/]+:", spec.git)
    remote = spec.git if is_remote else os.path.join(spec.origin.folder, spec.git)
    environment = {n: v for n, v in environment.items() if not _OF_A_REPOSITORY.fullmatch(n)}
    git, quiet = ["git", "-C", folder], [] if sys.stderr.isatty() else ["--quiet"]
    long_hashes = ["--object-format=sha256"] if len(spec.commit) == 64 else []
    _run(spec, [*git, "init", "--quiet", *long_hashes], environment)
    _run(spec, [*git, "remote", "add", "--", "origin", remote], environment)
    try:
        _run(spec, [*git, "fetch", *quiet, "--depth=1", "origin", spec.commit], environment)
    except RecipeError:  # Not every server gives out a commit by its hash.
        _run(spec, [*git, "fetch", *quiet, "--tags", "origin"], environment)
    checkout = ["checkout", "--quiet", "--detach", f"{spec.commit}^{{commit}}", "--"]
    _run(spec, [*git, *checkout], environment)
    _run(spec, [*git, "submodule", *quiet, "update", "--init", "--recursive"], environment)


def _run(
    spec: specs.Package,
    command: Sequence[str],
    environment: Mapping[str, str],
    output: IO[bytes] | None = None,
) -> None:
    """Its progress and its complaints go straight to the user."""
    if not shutil.which(command[0], path=environment.get("PATH")):
        raise RecipeError(f"it takes {command[0]} to download `{spec}`, which is not installed")
    stdout = output or subprocess.DEVNULL
    if subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=stdout).returncode:
        advice = f"`-D {spec}=installed` or `-D {spec}=PATH` takes one that is installed"
        raise RecipeError(f"{command[0]} could not download `{spec}`", help=advice)
