"""`$<TARGET_OBJECTS>` of a static or shared library, or of a program.

A recipe has no name for those objects, so the borrower gets their sources and settings. Equal
compiles still run once.
"""

import re

from recipe_build.adopt.importer.reading.file_api import CMakeModel, Json

_OBJECT = re.compile(r"CMakeFiles/([^/]+)\.dir/.*\.o$")


def replace_borrowed_objects(model: CMakeModel) -> None:
    as_declared = dict(model.targets)
    lenders = {name for name, each in as_declared.items() if each["type"] != "OBJECT_LIBRARY"}
    for name, target in as_declared.items():
        owners = [_owner(source) for source in target.get("sources", ())]
        if borrowed := [owner for owner in dict.fromkeys(owners) if owner in lenders]:
            own = [number for number, owner in enumerate(owners) if owner not in lenders]
            merged = model.targets[name] = target | {"sources": [], "compileGroups": []}
            _add_sources(merged, target, own)
            for lender in map(as_declared.__getitem__, borrowed):
                groups = lender.get("compileGroups", ())
                _add_sources(merged, lender, [n for each in groups for n in each["sourceIndexes"]])


def _owner(source: Json) -> str:
    found = _OBJECT.search(source["path"]) if source.get("isGenerated") else None
    return found[1] if found else ""


def _add_sources(merged: Json, origin: Json, numbers: list[int]) -> None:
    """`numbers` include all that `origin` compiles."""
    places = {old: new for new, old in enumerate(numbers, len(merged["sources"]))}
    merged["sources"] += [origin["sources"][number] for number in numbers]
    merged["compileGroups"] += [
        group | {"sourceIndexes": [places[number] for number in group["sourceIndexes"]]}
        for group in origin.get("compileGroups", ())
    ]
