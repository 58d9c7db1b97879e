"""Put a plan's files in the prefix. Each is replaced in one step, and only if it differs."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from itertools import zip_longest
from typing import BinaryIO

from recipe_build.base.diagnostics import RecipeError, shown_path
from recipe_build.base.files import is_within
from recipe_build.emit.export import descriptions
from recipe_build.install.fortran_modules import place_modules
from recipe_build.install.run_paths import patch_for
from recipe_build.plan.install.model import Entry, InstallPlan, Tree
from recipe_build.state import layout

_BLOCK = 1 << 20


def install(plan: InstallPlan, root: str, build_dir: str) -> Iterator[tuple[str, bool]]:
    """Yields each destination, and whether it changed. `root` is the prefix below `DESTDIR`."""
    for tree in plan.trees:
        for destination, entry in tree_contents(tree, (build_dir, os.path.realpath(root))):
            if tree.only is None or destination not in plan.entries:
                plan.add(destination, entry)
    place_modules(plan)
    # Descriptions come last, so that a first install that is cut short isn't found by anyone.
    for export in plan.exports:
        for destination, text in descriptions(export, plan.layout).items():
            plan.add(destination, Entry(text=text))
    _check_destinations(plan, root)
    if plan.exports:
        os.makedirs(f"{root}/include", exist_ok=True)  # CMake refuses a missing include folder.
    for destination, entry in plan.entries.items():
        path = os.path.join(root, destination)
        try:
            yield destination, _place(plan, destination, entry, path)
        except OSError as error:
            advice = "choose another --prefix" if isinstance(error, PermissionError) else None
            at = "" if error.filename in (None, path, _temporary(path)) else f"{error.filename}: "
            raise RecipeError(f"cannot install {path}: {at}{error.strerror}", help=advice) from None


def tree_contents(tree: Tree, left_out: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
    """Links within the tree stay links. Others are followed, unless they lead back up."""

    def below(source: str, destination: str, above: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
        link = os.readlink(source) if above and os.path.islink(source) else "/"
        leads_to = os.path.normpath(os.path.join(os.path.dirname(source), link))
        real = os.path.realpath(source)
        if not os.path.isabs(link) and is_within(leads_to, tree.source) and tree.only is None:
            yield destination, Entry(link=link)
        elif os.path.isdir(source):
            is_other = above and (
                real in left_out or os.path.exists(f"{source}/{layout.NINJA_FILE}")
            )
            for name in [] if real in above or is_other else sorted(os.listdir(source)):
                if name != ".git":
                    inner = os.path.normpath(f"{destination}/{name}")
                    yield from below(f"{source}/{name}", inner, (*above, real))
        elif tree.takes(source) and os.path.isfile(source):
            yield destination, Entry(source)

    return below(tree.source, tree.destination, ())


def _check_destinations(plan: InstallPlan, root: str) -> None:
    """Refuse the whole install before anything is written."""
    real_root = os.path.realpath(root)
    for folder in sorted({os.path.dirname(destination) for destination in plan.entries}):
        real = os.path.realpath(os.path.join(root, folder))
        if not is_within(real, real_root):
            raise RecipeError(
                f"{os.path.join(root, folder)} leads out of the prefix, to {real}",
                help="remove the link, or name the real place with --prefix",
            )
        while folder:
            if folder in plan.entries:
                raise RecipeError(f"{folder} would be installed both as a file and as a folder")
            folder = os.path.dirname(folder)
    for destination, entry in plan.entries.items():
        path = os.path.join(root, destination)
        if os.path.isdir(path) and not os.path.islink(path):
            raise RecipeError(f"cannot install {path}: a folder is in its place")
        if entry.source and not os.path.isfile(entry.source):
            raise RecipeError(f"cannot install {shown_path(entry.source)}: it is not a file")


def _temporary(path: str) -> str:
    """The same name each time, so that the next install removes what a killed one left."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name[:60]}.installing")


def _place(plan: InstallPlan, destination: str, entry: Entry, path: str) -> bool:
    temporary = _temporary(path)
    if os.path.lexists(temporary):
        os.unlink(temporary)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    try:
        if entry.link:
            changed = not os.path.islink(path) or os.readlink(path) != entry.link
            if changed:
                os.symlink(entry.link, temporary)
        else:
            changed = _copy_if_different(plan, destination, entry, path)
        if changed:
            os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    return changed


def _copy_if_different(plan: InstallPlan, destination: str, entry: Entry, path: str) -> bool:
    is_file = os.path.isfile(path) and not os.path.islink(path)
    if entry.source and is_file and os.path.samefile(entry.source, path):
        return False
    mode = 0o755 if entry.source and os.stat(entry.source).st_mode & 0o100 else 0o644
    with (
        open(entry.source, "rb") if entry.source else io.BytesIO(os.fsencode(entry.text)) as source
    ):
        patch = _run_path_patch(plan, destination, entry, source)
        if is_file and stat.S_IMODE(os.stat(path).st_mode) == mode:
            with open(path, "rb") as old:
                pairs = zip_longest(_blocks(source, patch), _blocks(old, None))
                if all(new == present for new, present in pairs):
                    return False
        with open(_temporary(path), "xb") as copy:
            copy.writelines(_blocks(source, patch))
            os.fchmod(copy.fileno(), mode)
    return True


def _blocks(file: BinaryIO, patch: tuple[int, bytes] | None) -> Iterator[bytes]:
    file.seek(0)
    offset, replacement = patch or (0, b"")
    start = 0
    while block := file.read(_BLOCK):
        first, last = max(offset, start), min(offset + len(replacement), start + len(block))
        if first < last:
            part = replacement[first - offset : last - offset]
            block = block[: first - start] + part + block[last - start :]
        start += len(block)
        yield block


def _run_path_patch(
    plan: InstallPlan, destination: str, entry: Entry, file: BinaryIO
) -> tuple[int, bytes] | None:
    if entry.built_in is None:
        return None

    def moved(folder: str) -> str:
        if folder.partition("/")[0] == "$ORIGIN":
            place = os.path.normpath(folder.replace("$ORIGIN", entry.built_in or ".", 1))
            if place.partition("/")[0] != layout.LIBRARIES:
                return folder
            place = plan.in_libdir(place)
        elif folder == os.path.join(plan.layout.prefix, plan.layout.libdir):
            place = plan.layout.libdir
        else:
            return folder
        way = os.path.relpath(place, os.path.dirname(destination) or ".")
        relative = "$ORIGIN" if way == "." else f"$ORIGIN/{way}"
        # Only the link's own `$ORIGIN` entry has room to grow.
        return relative if folder[0] == "$" or len(relative) <= len(folder) else folder

    try:
        return patch_for(file, moved)
    except ValueError as error:
        message = f"the run path that {destination} needs is too long for it: {error}"
        raise RecipeError(message, help="choose a shorter --libdir") from None
