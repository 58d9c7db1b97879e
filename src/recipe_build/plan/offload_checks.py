"""The programs that run before a test of offloaded code, and see whether it would reach a GPU."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence

from recipe_build.graph.project_graph import ALL_USES
from recipe_build.host.model import Offload
from recipe_build.plan.model import INPUTS, OUTPUT, Action, Rule, Target, with_variables
from recipe_build.plan.planning import Planning
from recipe_build.state import layout


def offloads_of(planning: Planning, targets: Sequence[Target]) -> list[Offload]:
    """Those of all the devices and packages that these reach."""
    reached = planning.graph.needs_first([each.spec for each in targets], *ALL_USES)
    layers = [layer for each in targets for layer in each.layers]
    planning.budget.spend(len(reached))
    usages = planning.lookups.usages([*reached, *layers])
    return list(dict.fromkeys(offload for usage in usages for offload in usage.offloads))


def add_offload_check(planning: Planning, offload: Offload) -> str:
    """Gives its output."""
    plan = planning.plan
    digest = hashlib.blake2b(os.fsencode(repr(offload)), digest_size=6).hexdigest()
    output = f"{layout.OFFLOAD_CHECK}_{digest}"
    source = f"{output}.{offload.suffix}"
    if source not in plan.written_files:
        plan.written_files[source] = offload.code
        words = (*with_variables(offload.build_variables), *offload.command, "-o", OUTPUT, INPUTS)
        plan.steps.append(Action(Rule("link", words), (output,), (source,)))
    return output
