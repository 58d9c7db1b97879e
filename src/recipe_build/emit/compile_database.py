"""Write `compile_commands.json`, with one entry for each file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from recipe_build.graph.model import Graph

FILE_NAME = "compile_commands.json"


def compile_database(graph: Graph, preferred: Sequence[str]) -> Iterator[str]:
    """A file that several targets compile appears as the first preferred one does, or the first."""
    quote = json.encoder.encode_basestring_ascii
    commands: dict[str, str] = {}
    seen: set[str] = set()
    folder, separator = quote(graph.build_dir), "\n"
    yield "["
    for name in (*preferred, *graph.targets):
        for source, way in graph.targets[name].sources:
            if source in seen:
                continue
            seen.add(source)
            if way.folder not in commands:
                words = way.compiler.editor_command(way.settings, way.force_language)
                commands[way.folder] = ", ".join(map(quote, words))
            file, output = quote(source), quote(way.objects[source])
            arguments = f'[{commands[way.folder]}, "-o", {output}, "-c", {file}]'
            yield (
                f'{separator}{{"directory": {folder}, "file": {file}, "output": {output}, '
                f'"arguments": {arguments}}}'
            )
            separator = ",\n"
    yield "\n]\n"
