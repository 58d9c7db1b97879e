"""What is known of every `mpiexec`, and what a family of them must add.

On one machine they pin nothing, and use loopback only, or a network that is the test's own.
"""

import abc
import os
import re
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from recipe_build.run.launching.launcher import Launch

_LIBRARY_NAMES = {"mpich": "MPICH", "intel": "Intel MPI", "openmpi": "Open MPI", "pals": "PALS"}


@frozen
class MpiIdentity:
    """Whose launcher it is."""

    flavor: str  # As in `Mpi.flavor`, or `pals`, which serves several.
    version: str | None = None

    def __str__(self) -> str:
        name = _LIBRARY_NAMES.get(self.flavor, "an unknown MPI")
        return f"{name} {self.version}" if self.version else name


def identify(version_output: str) -> MpiIdentity:
    """Read what a launcher prints for `--version`."""
    for flavor, pattern in [
        ("intel", r"Intel\(R\) MPI.*?Version (\S+)"),
        ("mpich", r"HYDRA.*?Version:\s*(\S+)"),
        ("openmpi", r"\((?:OpenRTE|Open MPI|IBM Spectrum MPI)\) (\S+)"),
        ("pals", r"^mpi(?:exec|run) version (\d\S*)"),
    ]:
        if match := re.search(pattern, version_output, re.DOTALL):
            return MpiIdentity(flavor, match[1])
    return MpiIdentity("unknown")


class Mpiexec:
    """A launcher of which only the standard's `-n` is known."""

    def __init__(self, command: Sequence[str]) -> None:
        self._command = command

    def one_node(self, ranks: int, temporary: str) -> Launch:
        return Launch([*self._command, "-n", str(ranks)])

    def in_parts(self, launch: Launch, ranks: Sequence[int]) -> Launch:
        """One of its launches, which end in `-n RANKS`, with these for each of some programs."""
        further = [[":", *self._for_each_part(launch), "-n", str(count)] for count in ranks[1:]]
        return evolve(launch, prefix=[*launch.prefix[:-1], str(ranks[0])], further=further)

    def _for_each_part(self, launch: Launch) -> Sequence[str]:
        return ()


class PlacingMpiexec(Mpiexec, abc.ABC):
    """One that can be told how many ranks go on which node."""

    @abc.abstractmethod
    def simulated(self, layout: Sequence[int], temporary: str) -> Launch: ...

    @abc.abstractmethod
    def real(self, hosts: Mapping[str, int]) -> Launch: ...


def loopback_hosts(layout: Sequence[int], first: int) -> dict[str, int]:
    """The ranks of each node, by an address from 127.0.0.`first` on."""
    return {f"127.0.{n // 254}.{n % 254 + 1}": ranks for n, ranks in enumerate(layout, first - 1)}


def write_agent(temporary: str, script: str) -> str:
    """Write a program that stands in for ssh."""
    path = os.path.join(temporary, "agent")
    with open(path, "w") as file:
        file.write(f"#!/bin/sh\n{script}\n")
    os.chmod(path, 0o700)
    return path


def unless_set(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in settings.items() if name not in os.environ}
