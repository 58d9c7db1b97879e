"""A target's sources, and the settings that only some of them have."""

import os
from collections.abc import Sequence

from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.importer.drafting.generated import Generated, Output
from recipe_build.adopt.importer.drafting.settings import Lists, SettingsWriter
from recipe_build.adopt.importer.reading.compile_groups import Group
from recipe_build.adopt.importer.reading.file_api import CMakeModel
from recipe_build.adopt.lists import unique, without
from recipe_build.adopt.quoting import quoted
from recipe_build.plan.compiling.sources import LANGUAGE_OF


def add_sources(
    draft: Draft,
    model: CMakeModel,
    recipe: RecipeDraft,
    generated: Generated,
    groups: Sequence[Group],
) -> list[str]:
    """Set those that are compiled or linked, and give the generators of the listed headers."""
    compiled = dict.fromkeys(source for group in groups for source in group.sources)
    files, headers = [], []
    for path in unique([*model.sources_of(draft.name), *compiled]):
        kind = LANGUAGE_OF.get(os.path.splitext(path)[1])
        if path in compiled or (kind == "link" and path not in recipe.files):
            found = _source(path, recipe, generated)
            if file := recipe.file(found) if isinstance(found, str) else generated.written(found):
                files.append(file)
            else:
                recipe.lose(f"its generated source {os.path.basename(path)}", draft.name)
        elif kind == "header" and path in generated.made.outputs:
            output = generated.output(path)
            if output and output.generator not in generated.compiled:
                headers.append(output.generator)
    draft.set("sources", files)
    return unique(headers)


def add_source_blocks(
    draft: Draft,
    recipe: RecipeDraft,
    generated: Generated,
    groups: Sequence[Group],
    own: Lists,
    writer: SettingsWriter,
) -> None:
    for group in groups:
        key = f"{group.language}_flags"
        flags = own[key] + (own["flags"] if group.language != "fortran" else [])
        extra = {key: without(group.lists[key], own[key]) for key in ("includes", "defines")}
        extra[key] = without(group.lists["flags"], flags)
        for path in group.sources:
            if (found := _source(path, recipe, generated)) is None:
                continue
            block = Draft(
                "source", recipe.relative(found) if isinstance(found, str) else found.name
            )
            natural = LANGUAGE_OF.get(os.path.splitext(path)[1])
            block.set("language", quoted(group.language) if natural != group.language else None)
            writer.add(block, "", extra, {})
            block.settings |= {k: v for k, v in group.scalars.items() if draft.settings[k] != v}
            draft.blocks += [block] if block.settings else []


def _source(path: str, recipe: RecipeDraft, generated: Generated) -> str | Output | None:
    """A file of the project or a generator's. A copy is its original, if that compiles the same."""
    original = generated.made.original(path)
    if original not in generated.made and not recipe.is_built(original):
        folders = {os.path.dirname(path), os.path.dirname(original)}
        near = [file for f in folders for _, file in generated.includes.neighbours(path, f)]
        is_alike = os.path.basename(path) == os.path.basename(original)
        if path == original or (is_alike and not any(map(os.path.exists, near))):
            return original
    return generated.output(path, os.path.basename(path))
