"""Write `compile_commands.json`, with one entry for each file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from recipe_build.plan.model import BuildPlan


def compile_database(plan: BuildPlan, preferred: Sequence[str]) -> Iterator[str]:
    """A file that several targets compile appears as the first preferred one does, or the first."""
    quote = json.encoder.encode_basestring_ascii
    commands: dict[str, str] = {}
    seen: set[str] = set()
    folder, separator = quote(plan.build_dir), "\n"
    yield "["
    for name in (*preferred, *plan.targets):
        for sources, compilation in plan.targets[name].sources:
            if seen.issuperset(sources.paths):
                continue
            if compilation.folder not in commands:
                words = compilation.compiler.editor_command(
                    compilation.settings, compilation.force_language
                )
                commands[compilation.folder] = ", ".join(map(quote, words))
            new = [path for path in sources.paths if path not in seen]
            seen.update(new)
            command, outputs = (
                commands[compilation.folder],
                map(compilation.objects.__getitem__, new),
            )
            entries = [
                f'{{"directory": {folder}, "file": {file}, "output": {output}, '
                f'"arguments": [{command}, "-o", {output}, "-c", {file}]}}'
                for file, output in zip(map(quote, new), map(quote, outputs), strict=True)
            ]
            yield separator + ",\n".join(entries)
            separator = ",\n"
    yield "\n]\n"
