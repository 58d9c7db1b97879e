"""A launcher whose command line is a site's template: jsrun, aprun and their like."""

import contextlib
import functools
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching import hardware, mpi_check, site
from recipe_build.run.launching.hostfile import Host
from recipe_build.run.launching.launcher import (
    Launch,
    Trial,
    demand_of,
    gpu_variables,
    ranks_by_node,
    usual_kind,
)
from recipe_build.run.packing.pool import WHOLE_GPU, Demand, Node, Seat
from recipe_build.state.manifest import Manifest, Test


class TemplateLauncher:
    """If the template names hosts, the runner picks nodes and GPUs. Otherwise it only counts."""

    def __init__(
        self,
        manifest: Manifest,
        template: site.Template,
        hosts: Sequence[Host],
        table: str = "template",
    ) -> None:
        """`table` is the part of the site's settings that the words come from."""
        where = site.where_to_set(os.environ)
        if not template.command:
            raise RecipeError(f"the template launcher needs `command` under [template], in {where}")
        program = shutil.which(template.command[0])
        if not program:
            raise RecipeError(
                f"the launcher template starts with `{template.command[0]}`, which was not found",
                help=f"it is set in {where}; `--launcher local` runs the tests on this machine",
            )
        self._manifest = manifest
        self._template = template
        self._program = os.path.abspath(program)
        self._named = site.placeholders([*template.command, *template.gpu_args])
        self._places = not self._named.isdisjoint(["hosts", "hostfile"])
        if self._places and not hosts:
            raise RecipeError("the launcher template names hosts, so it needs --hostfile FILE")
        self._hosts = hosts or [Host(f"node{n}") for n in range(template.nodes or 1)]
        self._nodes: Sequence[Node] = ()
        key = "command" if table == "template" else "args"
        self._hint = f"correct `{key}` under [{table}], in {where}"

    @contextlib.contextmanager
    def open(self, tests: Sequence[Test]) -> Iterator[Sequence[Node]]:
        template = self._template
        cores = template.cores_per_node or hardware.usable_cores()
        gpus = {template.gpu_kind: [str(n) for n in range(template.gpus_per_node)]}
        self._nodes = [host.as_node(cores, gpus) for host in self._hosts]
        yield self._nodes

    def check(self, tests: Sequence[Test], trial: Trial) -> None:
        command, hint = shlex.join(self._template.command), self._hint
        parallel = [test for test in tests if (test.ranks or 0) > 1]
        for key, several_nodes in mpi_check.libraries(parallel).items():
            if not (program := mpi_check.program_of(self._manifest, key)):
                continue
            seen = mpi_check.start_two_ranks(trial, key, program, apart=several_nodes)
            if seen.separate_jobs:
                raise RecipeError(f"`{command}` starts jobs of one rank, not one of two", help=hint)
            if not seen.one_job:
                error = mpi_check.refusal(self._manifest.mpis[key], command, None, seen)
                raise RecipeError.of([error.diagnostics[0]._replace(help=hint)])
            if several_nodes and not seen.two_nodes:
                raise RecipeError(f"`{command}` put ranks meant for two nodes on one", help=hint)

    def demand(self, test: Test) -> Demand | str:
        demand = demand_of(test, True, usual_kind(test, self._gpus))
        if demand.cores > self._most_cores:
            return f"needs {demand.cores} cores on a node; the nodes have {self._most_cores}"
        if self._places:
            return demand
        # The launcher hands out the GPUs, and only whole ones.
        return evolve(
            demand,
            gpus=tuple(evolve(need, share=WHOLE_GPU, divisible=False) for need in demand.gpus),
        )

    def launch(self, test: Test, seats: Sequence[Seat], temporary: str) -> Launch:
        layout, threads = ranks_by_node(test), test.threads or 1
        names = [seat.node.name for seat in seats]
        values = {
            "ranks": sum(layout),
            "ppn": layout[0],
            "nodes": len(layout),
            "threads": threads,
            "cores": layout[0] * threads,
            "gpus": sum(map(len, seats[0].gpus.values())),
            "hosts": ",".join(names),
            "hostfile": os.path.join(temporary, "hosts"),
        }
        if "hostfile" in self._named:
            with open(str(values["hostfile"]), "w") as file:
                file.writelines(f"{name}\n" * n for name, n in zip(names, layout, strict=True))
        words = [*self._template.command[1:], *(self._template.gpu_args if test.gpus else ())]
        return Launch(
            [
                self._program,
                *(site.fill(word, values) for word in words),
                *self._more_words(test),
                *test.mpi_args,
            ],
            rank_env=[gpu_variables(seat, test.env) for seat in seats] if self._places else (),
            nodes="real" if len(seats) > 1 else None,
            picks_cpus=not self._places,
        )

    def _more_words(self, test: Test) -> list[str]:
        return []

    @functools.cached_property
    def _most_cores(self) -> int:
        return max(node.cores for node in self._nodes)

    @functools.cached_property
    def _gpus(self) -> Mapping[str, Sequence[str]]:
        """Those of some node, for each kind that any has."""
        return {kind: names for node in self._nodes for kind, names in node.gpus.items() if names}
