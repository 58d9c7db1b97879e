"""Turn a declaration into its spec. Past this point, no attribute is read by its name."""

from __future__ import annotations

import functools
import keyword
from collections.abc import Iterator
from typing import Any, TypeVar

import attrs

from recipe_build.language import schema
from recipe_build.language.declarations import Declaration
from recipe_build.model import specs
from recipe_build.model.attribute_types import JobPart
from recipe_build.model.origin import Place
from recipe_build.model.specs.base import attributes_of, groups_of
from recipe_build.model.values import UNKNOWN, Path, ProcMap, Spliced, TargetName

_Spec = TypeVar("_Spec", bound=specs.Spec)
_NO_REFERENCE = frozenset((str, int, bool, Path, ProcMap))


def frozen(declaration: Declaration) -> specs.Spec:
    return frozen_as(schema.KINDS[declaration.kind].spec, declaration)


def frozen_as(kind: type[_Spec], declaration: Declaration) -> _Spec:
    fields = _fields(kind, declaration)
    mentions = list(_mentions(declaration))
    if issubclass(kind, specs.Test):
        fields["parent"] = declaration.parent
        if declaration.metrics:
            metrics = tuple(frozen_as(specs.Metric, each) for each in declaration.metrics)
            fields["block"] = attrs.evolve(fields.get("block", specs.TestBlock()), metrics=metrics)
    elif declaration.public or declaration.source_blocks:
        public = declaration.public and frozen_as(specs.Public, declaration.public)
        sources = tuple(frozen_as(specs.Source, each) for each in declaration.source_blocks)
        fields |= {"public": public, "source_blocks": sources}
        mentions += [each for block in (public, *sources) if block for each in block.mentions]
    return kind(name=declaration.name, origin=declaration, mentions=tuple(mentions), **fields)


def _fields(kind: type, declaration: Declaration) -> dict[str, Any]:
    fields = dict(_placeholders(kind))
    grouped: dict[str, dict[str, Any]] = {}
    layout = _layout(kind)
    for key, value in declaration.attributes.items():
        if key not in layout:  # `defaults target` may set what only a library has.
            continue
        group, field, is_list = layout[key]
        if is_list and type(value) is list:
            value = specs.Items(value)
            value.place = Place(declaration, key)
        (grouped.setdefault(group, {}) if group else fields)[field] = value
    return fields | {name: groups_of(kind)[name](**its) for name, its in grouped.items()}


@functools.cache
def _layout(kind: type) -> dict[str, tuple[str | None, str, bool]]:
    """For each attribute: the group that holds it, its field, and whether it is a collection."""
    groups = {key: name for name, each in groups_of(kind).items() for key in attributes_of(each)}
    return {
        key: (groups.get(key), f"{key}_" if keyword.iskeyword(key) else key, attribute.type.extends)
        for key, attribute in attributes_of(kind).items()
    }


@functools.cache
def _placeholders(kind: type) -> dict[str, Any]:
    """A declaration that lacks a required attribute is unsure: it is checked, but never planned."""
    required = {key: each for key, each in attributes_of(kind).items() if each.required}
    return {key: specs.Items() if each.type.extends else UNKNOWN for key, each in required.items()}


def _mentions(declaration: Declaration) -> Iterator[specs.Mention]:
    for key, value in declaration.attributes.items():
        items = value if type(value) is list else value.values() if type(value) is dict else [value]
        if not _NO_REFERENCE.issuperset(map(type, items)):
            for item in items:
                for reference in _references(item):
                    yield specs.Mention(Place(declaration, key), reference)


def _references(item: object) -> Iterator[specs.Reference]:
    item = item.run if isinstance(item, JobPart) else item
    for each in item if isinstance(item, list | tuple) else [item]:
        if isinstance(each, Declaration | TargetName):
            yield each
        elif isinstance(each, Spliced):
            yield from (part for part in each.parts if isinstance(part, TargetName))
