"""After any edit, generating and building incrementally give what they give from nothing."""

from robustness.edits import KNOBS, Machine


def test_random_edits_leave_nothing_stale(project):
    machine, turned = Machine(project, seed=1), set()
    while not turned >= KNOBS.keys():
        turned.add(machine.edit())
    assert "revert" in turned
    assert any("by ninja" in edit for edit in machine.log)
    assert any("backdated" in edit for edit in machine.log)
