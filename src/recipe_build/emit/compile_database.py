"""Write `compile_commands.json`, with one entry for each file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from recipe_build.plan.model import BuildPlan


def compile_database(plan: BuildPlan, preferred: Sequence[str]) -> Iterator[str]:
    """A file that several targets compile appears as the first preferred one does, or the first."""
    yield "["
    for number, entry in enumerate(_entries(plan, preferred)):
        yield f"{',' if number else ''}\n{json.dumps(entry)}"
    yield "\n]\n"


def _entries(plan: BuildPlan, preferred: Sequence[str]) -> Iterator[dict[str, object]]:
    seen: set[str] = set()
    for name in (*preferred, *plan.targets):
        for sources, compilation in plan.targets[name].sources:
            if files := [path for path in sources.paths if path not in seen]:
                seen.update(files)
                settings, forced = compilation.settings, compilation.force_language
                command = compilation.compiler.editor_command(settings, forced)
                for file in files:
                    output = compilation.objects[file]
                    entry = {"directory": plan.build_dir, "file": file, "output": output}
                    yield {**entry, "arguments": [*command, "-o", output, "-c", file]}
