"""The list of targets that `recipe targets` shows and `recipe build` picks from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from recipe_build.base.diagnostics import counted
from recipe_build.plan.model import BuildPlan
from recipe_build.state.manifest import Entry

VERSION = 1


def target_list(plan: BuildPlan, tests: Iterable[Entry]) -> dict[str, Any]:
    test_counts = Counter(test.get("target") for test in tests)
    targets = [
        {
            "name": name,
            "kind": target.spec.keyword,
            "linkage": target.linkage,
            "axes": target.spec.origin.axes,
            "enabled": not target.disabled,
            "reason": target.disabled,
            "by_default": target.by_default,
            "files": [*target.files, *target.symlinks],
            "tests": test_counts[name],
        }
        for name, target in plan.targets.items()
    ]
    return {"version": VERSION, "targets": targets}


def disabled_summary(plan: BuildPlan) -> list[str]:
    """One line for each cause."""
    by_reason: dict[str, list[str]] = {}
    for name, target in plan.targets.items():
        if target.disabled:
            by_reason.setdefault(target.disabled, []).append(name)
    lines = []
    for reason, names in by_reason.items():
        shown = ", ".join(names[:3]) + (", …" if len(names) > 3 else "")
        lines.append(f"{counted(len(names), 'target')} disabled ({shown}): {reason}")
    return lines
