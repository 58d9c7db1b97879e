"""`recipe test --affected-by`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from recipe_build.base.diagnostics import warn
from recipe_build.base.files import is_within_any
from recipe_build.explain.affected import affected_tests, recorded_headers
from recipe_build.state import layout, ledger, recovery
from recipe_build.state.manifest import Test
from recipe_build.workspace import Workspace


def affected_names(folder: Workspace, files: Sequence[str]) -> set[str]:
    changed = {os.path.realpath(file) for file in files}
    for file in files:
        if not os.path.lexists(file):
            warn(f"--affected-by: there is no file {file}; taking it as deleted")
    with folder.locked():
        stages = folder.generate()
        generated = [
            o for o in stages.planning.plan.outputs if o.startswith(f"{layout.GENERATED}/")
        ]
        unbuilt = folder.unbuilt(generated) if generated else set()
        recovery.reconcile(folder.build_dir)
        current = ledger.load(folder.build_dir).runs
        recorded = recorded_headers(folder.ninja().output_of(None, "-t", "deps")[1])
    # Once one of its inputs has changed, a command may read files that it didn't then.
    read = {output: files for output, files in recorded.items() if output in current}
    tests = [Test(**entry) for entry in stages.tests]
    # A file that evaluation reads may change anything, and so may a file that a glob has lost.
    watched = {os.path.realpath(path) for path in stages.inputs.stamps}
    lost = any(os.path.dirname(p) in watched and not os.path.lexists(p) for p in changed)
    if lost or any(is_within_any(each, changed) and os.path.isfile(each) for each in watched):
        return {test.name for test in tests}
    return affected_tests(stages.planning, tests, changed, read, unbuilt)
