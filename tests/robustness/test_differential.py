"""After any edit, generating and building incrementally give what they give from nothing."""

from robustness.edits import KINDS, Machine
from robustness.side_edits import SIDE_EDITS


def test_random_edits_leave_nothing_stale(project):
    """The side edits need slow compilers, and are left to the long run."""
    kinds = [kind for kind in KINDS if kind not in SIDE_EDITS]
    machine, turned = Machine(project, seed=1, kinds=kinds), set()
    while not (turned >= set(kinds) and machine.between_episodes):
        turned.add(machine.edit())
    assert machine.cache_hits() > 0
    assert any("by ninja" in edit for edit in machine.log)
    assert any("backdated" in edit for edit in machine.log)
