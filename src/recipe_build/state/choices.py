"""What a build folder remembers: `-D` values, the profile, and the variables that pick tools."""

import functools
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from recipe_build.base.diagnostics import RecipeError, shown_path, warn
from recipe_build.base.files import write_if_changed
from recipe_build.base.variables import ALL_FLAGS
from recipe_build.state import layout

VERSION = 1
_PROGRAMS = "CC CXX FC CUDACXX CUDAHOSTCXX HIPCXX SYCLCXX MPICC MPICXX MPIFC MPIEXEC AR NINJA"
_PROGRAMS += " PKG_CONFIG CMAKE OMPI_CC OMPI_CXX OMPI_FC MPICH_CC MPICH_CXX MPICH_FC"
_PROGRAMS += " I_MPI_CC I_MPI_CXX I_MPI_FC I_MPI_F90"
_FOLDERS = "PKG_CONFIG_PATH PKG_CONFIG_LIBDIR CMAKE_PREFIX_PATH"
_FOLDERS += " CUDA_PATH CUDA_HOME ROCM_PATH HIP_PATH MPI_HOME"
VARIABLES = ALL_FLAGS.union(f"{_PROGRAMS} {_FOLDERS} CUDAARCHS HIP_PLATFORM".split())


class Choices(NamedTuple):
    source_dir: str = ""
    options: Mapping[str, Mapping[str, str]] = {}  # Each one's `text`, and its paths' `folder`.
    profile: str | None = None
    environment: Mapping[str, str] = {}
    ninja: str | None = None  # Two versions in one folder would rebuild everything in turn.

    def updated(self, invocation: "Invocation") -> "Choices":
        """With a command's arguments and variables. An empty variable forgets its value."""
        given, here, reset = invocation.environment, invocation.working_dir, invocation.reset
        if preset := invocation.preset:
            still_set = {name: text for name, text in self.environment.items() if name in given}
            start = preset._replace(environment=still_set, ninja=self.ninja)
            return start.updated(invocation._replace(preset=None))
        options = {name: kept for name, kept in self.options.items() if name not in reset}
        for name, text in invocation.define.items():
            options[name] = {"text": text, "folder": here}
        environment = {name: kept for name, kept in self.environment.items() if name not in reset}
        for name in (VARIABLES | environment.keys()) & given.keys():
            environment[name] = _from_any_folder(name, given[name], here)
        return self._replace(
            options=options,
            profile=invocation.profile or self.profile,
            environment={name: value for name, value in sorted(environment.items()) if value},
        )

    def with_roots(self, read: Mapping[str, str | None], working_dir: str) -> Self:
        """Also remember each `<Name>_ROOT` and `<Name>_DIR` that a look-up read."""
        roots = {
            n: _from_any_folder(n, v, working_dir) for n, v in read.items() if v and _is_root(n)
        }
        return self._replace(environment=dict(sorted({**self.environment, **roots}.items())))

    def applied_to(self, environment: Mapping[str, str]) -> dict[str, str]:
        """A command's environment, with the remembered variables."""
        return {**environment, **self.environment}


class Invocation(NamedTuple):
    """What one command was given. Nothing below the command line reads the process's own."""

    environment: Mapping[str, str]
    working_dir: str  # Relative paths in the other fields start here.
    define: Mapping[str, str] = {}
    reset: Sequence[str] = ()
    profile: str | None = None
    preset: Choices | None = None  # What to start from, in place of what is remembered.
    preset_axes: Mapping[str, str] = {}
    preset_env: Mapping[str, str | None] = {}  # Those of `environment` that the preset states.


def _is_root(name: str) -> bool:
    return name.upper().endswith(("_ROOT", "_DIR"))


def _from_any_folder(name: str, value: str, working_dir: str) -> str:
    """Later commands may run elsewhere, so relative paths become absolute."""

    def absolute(path: str) -> str:
        return os.path.normpath(os.path.join(working_dir, path))

    if name in _PROGRAMS.split():
        relative = re.match(r"[\w.][^\s'\"=]*/", value)
        return absolute(relative[0]) + "/" + value[relative.end() :] if relative else value
    if name in _FOLDERS.split() or _is_root(name):
        return os.pathsep.join(
            p and (p if p[0] == "/" else absolute(p)) for p in value.split(os.pathsep)
        )
    return value


def load(path: str) -> Choices:
    """A damaged file is replaced by its copy, and is an error only if that is damaged too."""
    problem = None
    for candidate in (path, layout.backup_of(path)):
        try:
            with open(candidate, "rb") as file:
                found = _from_json(json.load(file), path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            problem = error
        else:
            if problem:
                _say_damaged(path)
            return found
    if problem:
        raise RecipeError(
            f"the remembered options in {shown_path(path)} are damaged: {problem}",
            help="repair the file, or delete it and its copy and give the -D options again",
        )
    return Choices()


@functools.cache  # Once for a command.
def _say_damaged(path: str) -> None:
    warn(f"{shown_path(path)} is damaged, so its copy is used")


def _from_json(fields: dict[str, Any], path: str) -> Choices:
    version = fields.pop("version")
    if version != VERSION:
        raise RecipeError(
            f"{shown_path(path)} has format {version}, and this recipe reads format {VERSION}",
            help="use the newer recipe that wrote it, or another build folder",
        )
    choices = Choices(**fields)
    texts = [option[key] for option in choices.options.values() for key in ("text", "folder")]
    texts += [choices.source_dir, choices.profile or "", choices.ninja or ""]
    texts += choices.environment.values()
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("a value is not a string")
    return choices


def save(choices: Choices, path: str) -> None:
    text = json.dumps({"version": VERSION, **choices._asdict()}, indent=2) + "\n"
    for each in (path, layout.backup_of(path)):
        write_if_changed(each, text, sync=True)
