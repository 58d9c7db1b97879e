"""The step that installs the project in its build folder, for tests with `needs_install`."""

from __future__ import annotations

import base64
import os
import pickle
import sys

from recipe_build.base.files import is_within
from recipe_build.plan.install import plan_install
from recipe_build.plan.install.destination import chosen_layout
from recipe_build.plan.install.model import InstallPlan
from recipe_build.plan.model import Action, Rule
from recipe_build.plan.planning import Planning
from recipe_build.state import layout


def add_scratch_install(planning: Planning) -> InstallPlan:
    plan, install = planning.plan, plan_install(planning, chosen_layout(planning.project))
    install.absent.clear()  # The step names them, and so only these tests go unbuilt.
    # Only this version of recipe reads it, since another one would generate again first.
    plan.written_files[layout.SCRATCH_PLAN] = base64.b64encode(pickle.dumps(install)).decode()
    sources = [entry.source for entry in install.entries.values() if entry.source]
    given = [s for s in sources if not is_within(s, plan.build_dir) and os.path.isfile(s)]
    inputs = dict.fromkeys([layout.SCRATCH_PLAN, *install.builds, *map(plan.located, given)])
    command = (sys.executable, "-P", "-Xutf8", "-m", "recipe_build.install.scratch")
    # Without `restat`, Ninja dates the step by its start, before the files that it watches.
    rule = Rule("install", command, depfile=f"{layout.SCRATCH_LIST}.d", restat=True)
    plan.steps.append(Action(rule, (layout.SCRATCH_LIST,), (), list(inputs)))
    plan.installed_trees = install.trees
    return install
