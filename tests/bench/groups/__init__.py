"""A group is a function of the command's options. Its name selects it."""

from groups import (
    clean_builds,
    comparing,
    crowding,
    everyday,
    generating,
    halo,
    scaling,
    several_builds,
)

GROUPS = {
    group.__name__: group
    for group in [
        generating.generate,
        everyday.listing,
        everyday.running,
        everyday.idle,
        everyday.idle_wide,
        scaling.scale,
        clean_builds.examples,
        halo.halo,
        halo.halo_ccache,
        halo.halo_edit,
        several_builds.presets,
        crowding.crowded_ranks,
        crowding.shared_gpu,
        everyday.editor,
        comparing.numbers,
    ]
}
