"""Write `compile_commands.json`, with one entry for each file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from recipe_build.plan.model import Graph


def compile_database(graph: Graph, preferred: Sequence[str]) -> Iterator[str]:
    """A file that several targets compile appears as the first preferred one does, or the first."""
    quote = json.encoder.encode_basestring_ascii
    commands: dict[str, str] = {}
    seen: set[str] = set()
    folder, separator = quote(graph.build_dir), "\n"
    yield "["
    for name in (*preferred, *graph.targets):
        for sources, way in graph.targets[name].sources:
            if seen.issuperset(sources.paths):
                continue
            if way.folder not in commands:
                words = way.compiler.editor_command(way.settings, way.force_language)
                commands[way.folder] = ", ".join(map(quote, words))
            new = [path for path in sources.paths if path not in seen]
            seen.update(new)
            command, outputs = commands[way.folder], map(way.objects.__getitem__, new)
            entries = [
                f'{{"directory": {folder}, "file": {file}, "output": {output}, '
                f'"arguments": [{command}, "-o", {output}, "-c", {file}]}}'
                for file, output in zip(map(quote, new), map(quote, outputs), strict=True)
            ]
            yield separator + ",\n".join(entries)
            separator = ",\n"
    yield "\n]\n"
