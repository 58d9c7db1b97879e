"""The flags that say where tests run."""

from __future__ import annotations

import argparse

from recipe_build.cli.arguments import positive_integer

ALLOCATION_FLAGS = ("partition", "account", "time", "nodes")


def add_launcher_arguments(parser: argparse.ArgumentParser, group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--launcher",
        choices=["local", "slurm", "pals", "flux", "template"],
        help="where to run (default: as site.toml says, or the batch job's own, or local)",
    )
    group.add_argument("--hostfile", metavar="FILE", help="real nodes for MPI tests, one a line")
    add = parser.add_argument_group("the allocation that --launcher slurm asks for").add_argument
    add("--partition", metavar="PARTITION", help="default: the cluster's")
    add("--account", metavar="ACCOUNT", help="the account to charge")
    add("--time", metavar="LIMIT", help="MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS")
    add(
        "--nodes",
        metavar="N",
        type=positive_integer,
        help="default: as many as the widest test needs",
    )


def given_launcher_flags(options: argparse.Namespace) -> list[str]:
    """As they would be typed."""
    values = {name: getattr(options, name) for name in ("launcher", "hostfile", *ALLOCATION_FLAGS)}
    return [f"--{name}={value}" for name, value in values.items() if value is not None]
