"""The folder through which equal compiles share one object. `cached_compile.sh` fills it."""

import contextlib
import os

from recipe_build.base.files import locked
from recipe_build.state import layout


def store_of(build_dir: str) -> str:
    """From that folder. Presets have one store, which is in the build folder that holds them."""
    parent, name = os.path.split(os.path.dirname(build_dir))
    is_preset = name == layout.PRESETS and os.path.isdir(f"{parent}/{layout.PRIVATE}")
    return f"../../{layout.PRESETS_STORE}" if is_preset else layout.STORE


def prune(build_dir: str) -> None:
    """An entry is a second link to an object, and goes once that object has been replaced."""
    store = os.path.join(build_dir, store_of(build_dir))
    with contextlib.suppress(OSError):
        for name in os.listdir(store):
            entry = f"{store}/{name.removesuffix('.log')}"
            if name.endswith(".log") and _links(f"{entry}.object") < 2:
                _remove_unless_in_use(entry)


def _links(path: str) -> int:
    try:
        return os.stat(path).st_nlink
    except FileNotFoundError:
        return 0


def _remove_unless_in_use(entry: str) -> None:
    with locked(f"{entry}.log", wait=False) as is_unused:
        for suffix in (".object", ".d", ".log") if is_unused else ():
            with contextlib.suppress(FileNotFoundError):
                os.unlink(entry + suffix)
