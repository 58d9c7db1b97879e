"""`recipe doctor --run`: a tiny program for each language, MPI library and device, really run."""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recipe_build.adopt.init.checkup import WITH_OWN_MEMORY, checkup_project
from recipe_build.base import files, release
from recipe_build.base.exit_codes import ExitCode
from recipe_build.cli.checkup.found import Found
from recipe_build.cli.checkup.privacy import Scrubber
from recipe_build.cli.checkup.trials import Finding, Trials
from recipe_build.cli.launcher_flags import given_launcher_flags
from recipe_build.cli.table import print_table
from recipe_build.cli.test.launching import launcher_name
from recipe_build.report.text import clipped, one_line
from recipe_build.run.launching import site


class Check(NamedTuple):
    name: str
    uses: str  # The compiler, library or toolkit, with its version.
    status: str
    detail: str


def check_up(found: Found, parent: str | None, options: argparse.Namespace) -> ExitCode:
    """It works in a folder of `parent`, which a cluster's nodes must see, and then deletes that."""
    mpis = {"mpi": found.mpi.mpi} if found.mpi and found.mpi.mpi else {}
    launcher = launcher_name(mpis, options)
    account = options.account or site.load(os.environ).slurm.account
    queue = ", which may have to wait in its queue" * (launcher == "slurm")
    print(f"trying small programs with the {launcher} launcher{queue}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix=".recipe-doctor-", dir=parent) as folder:
        for path, text in checkup_project(list(found.compilers), list(found.devices)).items():
            files.write_if_changed(os.path.join(folder, path), text)
        own: dict[str | None, str] = {folder: ".", os.path.basename(folder): "."}
        scrub = Scrubber(found.environment, own | {account: "<account>"})
        checks = [
            check._replace(detail=clipped(one_line(scrub(check.detail)), 200))
            for check in _checks(found, folder, given_launcher_flags(options))
        ]
    system = {"recipe": release.VERSION, "python": platform.python_version()}
    system |= {"system": _system(), "launcher": launcher}
    if options.json:
        rows = [check._asdict() for check in checks]
        print(json.dumps({"version": 1, **system, "checks": rows}, indent=2))
    else:
        print("recipe {recipe}, Python {python}, {system}, launcher {launcher}\n".format(**system))
        print_table([("Check", "With", "Result", ""), *checks])
    failed = not checks or any(check.status == "failed" for check in checks)
    return ExitCode.FAILED if failed else ExitCode.OK


def _checks(found: Found, folder: str, flags: Sequence[str]) -> Iterator[Check]:
    """The usual MPI library shares a run, and so an allocation, with all that needs none."""
    yield from (Check(name, "", "failed", why) for name, why in found.broken.items())
    labels = {name: (name, f"{c.id} {c.version}") for name, c in found.compilers.items()}
    for number, (request, device) in enumerate(found.devices.items()):
        to = request.offload and f"to {request.offload}"
        uses = filter(None, [request.kind, device.version, to, *device.arch])
        labels[f"device_{number}"] = (request.name, " ".join(uses))
    for flavor, package in [("", found.mpi), *found.other_mpis.items()]:
        if package and found.compilers:
            library = package.origin.partition(":")[0]
            labels |= {f"mpi_{n}": (f"2 ranks, {n}", library) for n in found.compilers}
            labels["mpi_nodes"] = ("2 nodes", library)
            for number, request in enumerate(found.devices):
                if request.kind in WITH_OWN_MEMORY:
                    labels[f"mpi_device_{number}"] = (f"GPU-aware, {request.name}", library)
        chosen = flavor if package else "off"
        settings = [*found.settings, *([f"-Dmpi={chosen}"] if chosen else [])]
        trials = Trials(folder, f"build-{flavor or 'usual'}", settings, found.environment)
        findings = trials.run(list(labels), flags) if labels else {}
        for name, label in labels.items():
            yield Check(*label, *findings.get(name, Finding("failed", "it was not run")))
        labels = {}


def _system() -> str:
    try:
        name = platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        name = platform.system()
    return f"{name} on {platform.machine()}"
