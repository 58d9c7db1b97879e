"""Read a host file, in the form of either MPICH (`name:4`) or Open MPI (`name slots=4`)."""

import os
import re
from collections.abc import Mapping, Sequence

from attrs import evolve, frozen

from recipe_build.base import files
from recipe_build.base.diagnostics import RecipeError, Source, Span, shown_path
from recipe_build.run.packing.pool import Node

_FORM = "a line is `NAME`, `NAME:CORES` or `NAME slots=CORES`, and may end in `gpus=COUNT`"


@frozen
class Host:
    name: str
    cores: int | None = None
    gpus: int | None = None

    def as_node(self, cores: int, gpus: Mapping[str, Sequence[str]]) -> Node:
        """With these cores and GPUs, where its line leaves them out."""
        stated = {kind: [str(n) for n in range(self.gpus or 0)] for kind in gpus}
        its_gpus = gpus if self.gpus is None else stated
        return Node(self.name, self.cores or cores, its_gpus, remote=True)


def read_hosts(path: str) -> list[Host]:
    """A name that is repeated, as in the files that batch systems write, counts a core a line."""
    source = Source(os.path.abspath(path), files.read_text(path, limit=16 << 20))
    hosts: dict[str, Host] = {}
    for line in re.finditer(r"^[^#\n]+", source.text, re.MULTILINE):
        words = [
            Span(source, line.start() + word.start(), line.start() + word.end())
            for word in re.finditer(r"\S+", line[0])
        ]
        if words:
            host = _host(words)
            if earlier := hosts.get(host.name):
                cores = (earlier.cores or 1) + (host.cores or 1)
                host = Host(host.name, cores, earlier.gpus if host.gpus is None else host.gpus)
            hosts[host.name] = host
    if not hosts:
        raise RecipeError(f"the host file {shown_path(source.path)} names no host", help=_FORM)
    return list(hosts.values())


def _host(words: list[Span]) -> Host:
    first = re.fullmatch(r"(\w[\w.@-]*)(?::([1-9][0-9]{0,5}))?", words[0].text)
    if not first:
        raise RecipeError(f"`{words[0].text}` is not a host", words[0], help=_FORM)
    host = Host(first[1], int(first[2]) if first[2] else None)
    for word in words[1:]:
        if setting := re.fullmatch(r"(?:slots|cpu)=([1-9][0-9]{0,5})", word.text):
            host = evolve(host, cores=int(setting[1]))
        elif setting := re.fullmatch(r"gpus=([0-9]{1,3})", word.text):
            host = evolve(host, gpus=int(setting[1]))
        elif not re.fullmatch(r"max[-_]slots=[0-9]+", word.text):
            raise RecipeError(f"`{word.text}` is not a setting of a host", word, help=_FORM)
    return host
