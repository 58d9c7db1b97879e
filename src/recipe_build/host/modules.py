"""Load environment modules, with Lmod or Environment Modules, into a copy of an environment."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence

from recipe_build.base.diagnostics import Cause, Note, RecipeError
from recipe_build.base.programs import Completed, run_program

# What a login shell reads to get `module`. A CI job's shell has often read none.
PROFILES = (
    "/etc/profile.d/lmod.sh",
    "/etc/profile.d/z00_lmod.sh",
    "/etc/profile.d/modules.sh",
    "/usr/share/lmod/lmod/init/profile",
    "/usr/share/modules/init/sh",
    "/usr/share/Modules/init/sh",
)
_SECONDS = 120
_LINES_SHOWN = 20
# Both systems answer with shell code, which ends in a failing command if they failed.
_MODULE = 'code=$("$1" bash "${@:2}") && eval "$code"'
_SOURCE = 'source "$1"; true'


def load_modules(names: Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    """The whole environment after loading them in turn, since one may bring the next in sight."""
    for name in names:
        if not re.fullmatch(r"[^\s\0-][^\s\0]*", name):
            advice = 'give one name an item, as in ["gcc/13", "openmpi"]'
            raise RecipeError(f"`{name}` is not the name of a module", help=advice)
    if not names:
        return dict(environment)
    program, loaded = _module_system(names[0], environment)
    inherited = loaded.get("LOADEDMODULES", "").split(":")
    for name in names:
        loaded = _load(program, name, loaded, inherited)
    return loaded


def _module_system(wanted: str, environment: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Its program, and the environment in which that is set up."""
    if program := _named_program(environment):
        return program, dict(environment)
    for profile in filter(os.path.isfile, PROFILES):
        set_up = _in_shell(_SOURCE, [profile], environment)[1]
        if program := _named_program(set_up):
            return program, set_up
    if program := shutil.which("modulecmd", path=environment.get("PATH")):
        return program, dict(environment)
    raise RecipeError(
        f"the module `{wanted}` needs Lmod or Environment Modules, and neither was found",
        help="use a shell that has `module`, or name its program in LMOD_CMD or MODULES_CMD",
        cause=Cause.NOT_INSTALLED,
    )


def _named_program(environment: Mapping[str, str]) -> str | None:
    named = (environment.get(variable, "") for variable in ("LMOD_CMD", "MODULES_CMD"))
    return next(filter(os.path.isfile, named), None)


def _load(
    program: str, name: str, environment: Mapping[str, str], inherited: Sequence[str]
) -> dict[str, str]:
    def module(*arguments: str) -> tuple[Completed, dict[str, str]]:
        return _in_shell(_MODULE, [program, *arguments], environment)

    done, loaded = module("load", name)
    if done.ok:
        return loaded
    if not done.timed_out and not module("is-avail", name)[0].ok and module("list")[0].ok:
        raise RecipeError(
            f"the module `{name}` was not found",
            help="`module avail` lists them; one that another brings must come after it",
            cause=Cause.NOT_INSTALLED,
        )
    # Lmod replaces the caller's version of a module by itself. Environment Modules refuses.
    for other in inherited:
        if other and os.path.dirname(other) == os.path.dirname(name) != "":
            switching, switched = module("switch", other, name)
            if switching.ok:
                return switched
    lines = [line for line in done.stderr.splitlines() if line.strip()][:_LINES_SHOWN]
    notes = [Note("it printed:\n    " + "\n    ".join(lines))] if lines else []
    raise RecipeError(f"the module `{name}` failed to load", notes=notes)


def _in_shell(
    code: str, arguments: Sequence[str], environment: Mapping[str, str]
) -> tuple[Completed, dict[str, str]]:
    """Also gives the environment with the code's changes, and with none of the shell's own."""
    listing = "command -p env -0"
    script = f"{listing}; printf '\\0'; {{ {code}; }} >&2 && {listing} && printf '\\0'"
    shell = shutil.which("bash", path=os.defpath) or "bash"
    done = run_program([shell, "-c", script, "bash", *arguments], env=environment, timeout=_SECONDS)
    listings = done.stdout.split("\0\0")[:-1]
    if not done.ok or len(listings) != 2:  # A module's own code may end the shell early.
        return done._replace(status=done.status or 1), dict(environment)
    before, after = map(_variables, listings)
    kept = {name: v for name, v in environment.items() if name in after or name not in before}
    return done, kept | {name: v for name, v in after.items() if before.get(name) != v}


def _variables(listing: str) -> dict[str, str]:
    """Without exported functions, whose names only bash can take."""
    pairs = (entry.partition("=")[::2] for entry in listing.split("\0"))
    return {name: value for name, value in pairs if name.isidentifier()}
