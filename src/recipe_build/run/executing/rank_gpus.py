"""`gpus_per_rank`: of the GPUs that its test has on a node, each rank keeps only its own."""

import shlex
from collections.abc import Sequence

from recipe_build.run.launching.hardware import VISIBLE_DEVICES
from recipe_build.run.launching.launcher import gpu_variables
from recipe_build.run.packing.pool import Seat
from recipe_build.state.manifest import Test


def narrowing(test: Test, seats: Sequence[Seat]) -> list[str]:
    """Lines for the rank's script. It cuts the list on its node, as a launcher may have made it."""
    if not test.gpus_per_rank:
        return []
    each, sharers = max(1, round(test.gpus_per_rank)), max(1, round(1 / test.gpus_per_rank))
    on_node = test.ppn if len(seats) > 1 else test.ranks
    lines = [f"before=$((rank % {on_node} / {sharers} * {each}))"]
    for kind, names in seats[0].gpus.items():
        variable = VISIBLE_DEVICES[kind]
        settings = gpu_variables(Seat(seats[0].node, {kind: names[:each]}), test.env)
        if settings.pop(variable, None) is not None:
            lines += [
                f"all=${{{variable}:-{','.join(names)}}}",
                f'own=$(echo "$all" | cut -d, -f$((before + 1))-$((before + {each})))',
                f'export {variable}="${{own:-$all}}"',  # Some launchers have done this already.
                *(f"export {name}={shlex.quote(value)}" for name, value in settings.items()),
            ]
    return lines
