"""`recipe doctor`: what this machine has, and how to get what it lacks."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from recipe_build.base.diagnostics import RecipeError, counted
from recipe_build.base.exit_codes import ExitCode
from recipe_build.base.files import working_folder
from recipe_build.base.inputs import Inputs
from recipe_build.cli.arguments import add_project_arguments, build_folder
from recipe_build.cli.checkup import check_up
from recipe_build.cli.checkup.found import survey
from recipe_build.cli.launcher_flags import add_launcher_arguments, given_launcher_flags
from recipe_build.configure.lookups import Lookups
from recipe_build.host.compilers import find_archiver, find_compiler, find_in_family
from recipe_build.host.devices import KINDS, find_device
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    Device,
    DeviceRequest,
    Missing,
    Package,
    PackageRequest,
    Program,
    ProgramRequest,
)
from recipe_build.host.ninja_program import find_ninja
from recipe_build.host.packages import find_package
from recipe_build.host.programs import find_program, stated_version
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.model.toolsets import COMPILER_FAMILIES, MPI_FLAVORS, CompilerChoice, is_mpi
from recipe_build.run.launching import hardware
from recipe_build.workspace import Workspace

EPILOG = """\
Works outside a project too. Inside one, it also seeks what the recipe declares, with the build
folder's options and variables. What is missing doesn't change the exit status.
With --run, it is 1 if a program could not be built or run."""

_TITLES = {"mpi": "MPI", "settings": "Choices for -D and --across"}


class Row(NamedTuple):
    name: str
    found: bool = True
    id: str | None = None  # Which compiler, or which MPI.
    version: str | None = None
    path: str | None = None
    details: Sequence[str] = ()
    hardware: bool | None = None  # Whether a device that needs hardware has it here.
    declared: bool = False
    required: bool = False
    switched_off: bool = False  # Then it was not sought.
    reason: str | None = None
    tried: Sequence[str] = ()
    help: str | None = None


Report = dict[str, list[Row]]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")
    group = parser.add_argument_group("trying it out")
    group.add_argument(
        "--run",
        dest="check_up",
        action="store_true",
        help="build and run a tiny program with each; prints a table for a bug report",
    )
    add_launcher_arguments(parser, group)
    parser.set_defaults(ctest=None)
    add_project_arguments(parser)


def run(options: argparse.Namespace) -> ExitCode:
    if (flags := given_launcher_flags(options)) and not options.check_up:
        raise RecipeError(f"{flags[0].partition('=')[0]} needs --run")
    folder = _folder(options)
    if options.check_up:
        return _check_up(folder, options)
    if folder is None:
        _print(_examine(_without_project(), None), None, options.json)
        return ExitCode.OK
    mistake = None
    with folder.locked():
        generator = folder.generator()
        try:
            generator.evaluate()
            if options.define or options.reset or options.profile:
                generator.remember()
        except RecipeError as error:  # The report may be what explains it.
            mistake = error
        report = _examine(generator.stages.lookups, generator.choices.ninja)
        generator.stages.lookups.machine.save()
    _print(report, generator.stages.project.header.name or None, options.json)
    if mistake:
        raise mistake
    return ExitCode.OK


def _check_up(folder: Workspace | None, options: argparse.Namespace) -> ExitCode:
    if folder is None:
        here = working_folder()
        parent = here if os.access(here, os.W_OK) else None
        return check_up(survey(_without_project()), parent, options)
    with folder.locked():
        generator = folder.generator()
        with contextlib.suppress(RecipeError):  # The machine may be what is wrong.
            generator.evaluate()
        found = survey(generator.stages.lookups)
    return check_up(found, folder.private_dir, options)


def _without_project() -> Lookups:
    return Lookups(Project(""), Machine(Inputs(os.environ), None, working_folder()))


def _folder(options: argparse.Namespace) -> Workspace | None:
    try:
        return build_folder(options)
    except RecipeError:
        given = (options.project, options.build_dir, options.define, options.reset, options.preset)
        if any(given):
            raise
        return None


def _examine(lookups: Lookups, ninja: str | None) -> Report:
    machine = lookups.machine

    def declared(each: specs.Outside) -> Row:
        row = _row(machine, each.name, partial(lookups.seek, each))
        is_off = lookups.switch(each) == "off"
        return row._replace(declared=True, required=lookups.is_required(each), switched_off=is_off)

    def usual(name: str, finder: Callable[..., Any], *arguments: object) -> Row:
        return _row(machine, name, partial(finder, machine, *arguments))

    named = lookups.project.named
    devices, packages = named(specs.Device).values(), named(specs.Package).values()
    mpis = [p for p in packages if is_mpi(p)]
    kinds = {"cpu", *(device.kind for device in devices)}
    others = [DeviceRequest(kind, kind) for kind in KINDS if kind not in kinds]
    return {
        "compilers": [usual(name, find_compiler, name) for name in ("c", "cxx", "fortran")],
        "tools": [
            _row(machine, "ninja", partial(find_ninja, ninja, machine)),
            usual("ar", find_archiver),
            usual("ccache", _find_ccache),
        ],
        "mpi": [*map(declared, mpis)] or [usual("mpi", find_package, PackageRequest("mpi"))],
        "devices": [*map(declared, devices), *(usual(r.name, find_device, r) for r in others)],
        "packages": [declared(package) for package in packages if package not in mpis],
        "programs": [*map(declared, named(specs.Program).values())],
        "settings": [row._replace(details=()) for row in _settings(machine) if row.found],
    }


def _settings(machine: Machine) -> Iterator[Row]:
    """What each value of `compiler` and `mpi` would choose."""
    for family in COMPILER_FAMILIES:
        search = partial(find_in_family, machine, CompilerChoice(family), "c")
        yield _row(machine, f"compiler={family}", search)
    for flavor in MPI_FLAVORS:
        request = PackageRequest("mpi", flavor=flavor)
        yield _row(machine, f"mpi={flavor}", partial(find_package, machine, request))


def _find_ccache(machine: Machine) -> Program | Missing:
    found = find_program(machine, ProgramRequest(("ccache",)))
    if isinstance(found, Missing):
        return Missing("it is not on the PATH", help="install it, and rebuilds become faster")
    return found


def _row(machine: Machine, name: str, look_up: Callable[[], Any]) -> Row:
    try:
        found = look_up()
    except RecipeError as error:
        found = Missing(error.diagnostics[0].message, help=error.diagnostics[0].help)
    if isinstance(found, Missing):
        return Row(name, False, reason=found.reason, tried=found.tried, help=found.help)
    if isinstance(found, Device):
        return _device_row(name, found)
    if isinstance(found, Package):
        return _package_row(name, found)
    if isinstance(found, str | Program):
        program = Program(found) if isinstance(found, str) else found
        version = program.version or stated_version(machine, program.path, ["--version"])
        return Row(name, version=version, path=program.path)
    return Row(name, version=found.version, path=found.path, id=found.id)


def _described(compiler: Compiler) -> str:
    host = getattr(compiler, "host", None)
    return f"{compiler.id} {compiler.version}" + (f" with {host.path}" if host else "")


def _package_row(name: str, package: Package) -> Row:
    if not package.mpi:
        return Row(name, version=package.version, path=package.prefix, details=[package.origin])
    launcher = shlex.join(package.mpi.launcher) or "none was found; set MPIEXEC"
    details = [f"{package.origin}, for MPI {package.version}", f"launcher: {launcher}"]
    return Row(name, True, package.mpi.flavor, package.mpi.version, package.prefix, details)


def _device_row(name: str, device: Device) -> Row:
    path = device.compiler.path if device.compiler else None
    details = []
    if device.compiler:
        arch = f", for {' '.join(device.arch)}" if device.arch else ""
        details.append(f"{_described(device.compiler)}{arch}{' by default' * bool(device.notice)}")
    details += [f"for {' '.join(device.arch)}"] if device.offload else []
    for missing in device.usage.lacking.values():
        details += [missing.reason, *(f"tried {place}" for place in missing.tried)]
    present = None
    for need in device.usage.devices:
        present, text = _hardware(need, path)
        details.append(f"{text} here" if present else f"no {text} here, so its tests are skipped")
    return Row(name, version=device.version, path=path, details=details, hardware=present)


def _hardware(need: str, compiler: str | None) -> tuple[bool, str]:
    """Whether a test's need is met here, and by what."""
    if need in ("opencl", "sycl"):
        noun = "OpenCL device" if need == "opencl" else "SYCL device"
        has = (
            hardware.has_opencl_device() if need == "opencl" else hardware.has_sycl_device(compiler)
        )
        return has, f"at least one {noun}" if has else noun
    noun = "AMD GPU" if need == "hip" else "NVIDIA GPU"
    gpus = hardware.gpus("hip" if need == "hip" else "cuda", os.environ)
    return bool(gpus), counted(len(gpus), noun) if gpus else noun


def _print(report: Report, project: str | None, as_json: bool) -> None:
    if as_json:
        sections = {title: [row._asdict() for row in rows] for title, rows in report.items()}
        print(json.dumps({"version": 1, "project": project, **sections}, indent=2))
    else:
        print("\n".join(_lines(report, project)))


def _lines(report: Report, project: str | None) -> Iterator[str]:
    rows = [row for section in report.values() for row in section]
    width = max(len(row.name) for row in rows)
    status_width = max(len(_status(row)) for row in rows)
    for title, section in report.items():
        if section:
            yield _TITLES.get(title, title.capitalize())
        for row in section:
            if row.found:
                notes = [*filter(None, [row.path]), *row.details] or [""]
            else:
                notes = [str(row.reason), *(f"tried {place}" for place in row.tried)]
                notes += [f"help: {row.help}"] if row.help else []
            head = f"  {row.name:{width}}  {_status(row):{status_width}}  "
            yield f"{head}{notes[0]}".rstrip()
            yield from (" " * len(head) + note for note in notes[1:])
    if project:
        yield from ("", _summary(project, [row for row in rows if row.declared and not row.found]))


def _summary(project: str, absent: Sequence[Row]) -> str:
    def listed(off: bool) -> str:
        rows = [row for row in absent if row.switched_off == off]
        return ", ".join(f"{row.name} (required)" if row.required else row.name for row in rows)

    lacking, off = listed(False), listed(True)
    if not absent:
        return f"All that {project} declares is here."
    return f"{project} lacks {lacking or 'nothing'}." + (f" Switched off: {off}." if off else "")


def _status(row: Row) -> str:
    if row.switched_off:
        return "off"
    return " ".join(filter(None, [row.id, row.version])) or ("found" if row.found else "missing")
