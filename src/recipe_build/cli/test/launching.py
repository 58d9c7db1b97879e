"""Where `recipe test` runs: flags come first, then site settings, then the batch job it is in."""

from __future__ import annotations

import argparse
import os
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError, warn
from recipe_build.cli.launcher_flags import ALLOCATION_FLAGS
from recipe_build.run.launching import flux, pals, site
from recipe_build.run.launching.hostfile import Host, read_hosts
from recipe_build.run.launching.launcher import Launcher
from recipe_build.run.launching.local import LocalLauncher
from recipe_build.run.launching.slurm import commands
from recipe_build.run.launching.slurm.launcher import SlurmLauncher
from recipe_build.run.launching.template import TemplateLauncher
from recipe_build.state.manifest import Manifest, Mpi

_FLAGS_OF = {"local": ["hostfile"], "slurm": ALLOCATION_FLAGS, "template": ["hostfile", "nodes"]}
_FLAGS_OF |= {"pals": ["hostfile", "nodes"], "flux": ["nodes"]}
_MOST_LAUNCHES = 256  # Each is a process on this node.


class Place(NamedTuple):
    launcher: Launcher
    at_once: int | None = None  # The most tests that may be running.
    tests_per_gpu: int = 1
    is_here: bool = False  # The tests run on the cores that build them.


def launcher_name(mpis: Mapping[str, Mpi], options: argparse.Namespace) -> str:
    settings = site.load(os.environ)
    if options.launcher:
        return str(options.launcher)
    # A CTest suite's commands start their own ranks, and so belong where they were typed.
    usual = "local" if options.ctest else settings.launcher or _around_us(mpis)
    given = set(_given(options))
    return next((n for n in (usual, "local", "slurm") if given.issubset(_FLAGS_OF[n])), usual)


def choose_place(manifest: Manifest, state_dir: str, options: argparse.Namespace) -> Place:
    """Starts nothing, so that a mistake is reported before the build and not after it."""
    settings = site.load(os.environ)
    place = _place(manifest, state_dir, options, settings)
    sharers = options.share_gpus or settings.share_gpus
    if sharers > site.MOST_ON_A_GPU:
        raise RecipeError(f"--share-gpus takes at most {site.MOST_ON_A_GPU}, not {sharers}")
    return place._replace(tests_per_gpu=sharers)


def _place(
    manifest: Manifest, state_dir: str, options: argparse.Namespace, settings: site.Site
) -> Place:
    name = launcher_name(manifest.mpis, options)
    given = _given(options)
    for flag in given:
        if flag not in _FLAGS_OF[name]:
            raise RecipeError(f"--{flag} doesn't go with the {name} launcher")
    if name == "slurm":
        return _slurm(manifest, settings.slurm, options)
    hosts: Sequence[Host] = read_hosts(options.hostfile) if "hostfile" in given else []
    if name == "flux":
        return Place(flux.FluxLauncher(manifest, settings.flux, options.nodes), _MOST_LAUNCHES)
    if name == "pals":
        launcher = pals.PalsLauncher(manifest, settings.pals, hosts, options.nodes)
        return Place(launcher, _MOST_LAUNCHES)
    if name == "template":
        template = evolve(settings.template, nodes=options.nodes or settings.template.nodes)
        return Place(TemplateLauncher(manifest, template, hosts[: options.nodes]))
    mpis = {
        key: mpi._replace(launcher=[*mpi.launcher, *settings.local.args]) if mpi.launcher else mpi
        for key, mpi in manifest.mpis.items()
    }
    local = LocalLauncher(manifest._replace(mpis=mpis), state_dir, options.jobs, hosts)
    return Place(local, is_here=not hosts)


def _given(options: argparse.Namespace) -> list[str]:
    flags = ("hostfile", *ALLOCATION_FLAGS)
    return [flag for flag in flags if getattr(options, flag) is not None]


def _around_us(mpis: Mapping[str, Mpi]) -> str:
    """Flux comes first, since it may itself run in a job of another batch system."""
    if flux.in_allocation():
        return "flux"
    if pals.in_pbs_job() and pals.starts_all_ranks(mpis):
        return "pals"
    # A container inside a job has its variables, but not its programs.
    return "slurm" if _job() and shutil.which("srun") else "local"


def _job() -> str | None:
    return os.environ.get("SLURM_JOB_ID") or None


def _slurm(manifest: Manifest, settings: site.Slurm, options: argparse.Namespace) -> Place:
    if options.time is not None and not site.TIME.fullmatch(options.time):
        raise RecipeError(f"--time takes {site.TIME_FORMS}, not `{options.time}`")
    commands.path_of("srun")
    flags = {flag: getattr(options, flag) for flag in _given(options)}
    if flags and _job():
        warn(f"--{', --'.join(flags)}: ignored, since the tests run in this job, {_job()}")
    launcher = SlurmLauncher(manifest, evolve(settings, **flags), _job(), options.jobs)
    return Place(launcher, settings.max_steps)
