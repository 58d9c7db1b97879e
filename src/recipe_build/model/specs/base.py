"""What all specs have in common, and how a field declares an attribute of the language."""

import functools
import json
from collections.abc import Mapping
from typing import Annotated, ClassVar, NamedTuple, Never, TypeVar, get_args, get_origin

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.model import attribute_types as t
from recipe_build.model.origin import Origin, Place
from recipe_build.model.values import Declared, Path, Spliced, TargetName

Reference = Declared | TargetName  # `Project.resolve` gives its spec.
File = Path | Reference
Argument = str | Spliced | File

_Item = TypeVar("_Item", covariant=True)


class Items(tuple[_Item, ...]):
    """The value of a list attribute. It knows where it was written."""

    place = Place(Origin("", ""))


NO_ITEMS: Items[Never] = Items()


class Attribute(NamedTuple):
    """Makes a field an attribute of the language, as in `Annotated[int, Attribute(…)] = 0`."""

    type: t.Type
    help: str
    default: str | None = None  # For readers, where the field's own default doesn't say it.
    required: bool = False  # Follows from a field with no default.


class AttributeGroup:
    """A field of such a class adds all of that class's attributes."""

    __slots__ = ()


class Mention(NamedTuple):
    """A target, device, package or program that an attribute names."""

    place: Place
    reference: Reference


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Spec:
    """One declaration, with checked values. Two specs are equal only if they are the same."""

    keyword: ClassVar[str]

    name: str
    origin: Origin
    mentions: tuple[Mention, ...] = ()  # As written, then those of the blocks inside it.

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<{self.keyword} {self.name}>"

    def at(self, key: str = "") -> Place:
        return Place(self.origin, key)

    def error(
        self, message: str, key: str = "", item: object = None, help: str | None = None
    ) -> RecipeError:
        return self.origin.error(message, key, item, help)


Environment = Annotated[
    Mapping[str, Argument | None], Attribute(t.ENVIRONMENT, "Environment variables")
]
Skip = Annotated[str | None, Attribute(t.REASON, "Disable it, and say why")]
Uses = Annotated[
    Items[Reference],
    Attribute(t.USES, "Targets, packages and devices that it builds on; a string names a target"),
]
ITS_NAME: str = attrs.Factory(lambda spec: spec.name, takes_self=True)


@functools.cache
def groups_of(spec: type) -> Mapping[str, type]:
    """The fields that are groups of attributes."""
    return {
        field.name: field.type
        for field in attrs.fields(spec)
        if isinstance(field.type, type) and issubclass(field.type, AttributeGroup)
    }


@functools.cache
def attributes_of(spec: type) -> Mapping[str, Attribute]:
    """The attributes that a class declares, by the names that recipes use."""
    found: dict[str, Attribute] = {}
    for field in attrs.fields(spec):
        if group := groups_of(spec).get(field.name):
            found |= attributes_of(group)
        elif get_origin(field.type) is Annotated:
            attribute: Attribute = get_args(field.type)[1]
            found[field.name.removesuffix("_")] = attribute._replace(
                default=attribute.default or _as_written(field.default),
                required=field.default is attrs.NOTHING,
            )
    return found


def _as_written(default: object) -> str | None:
    if default is ITS_NAME:
        return "its name"
    is_plain = isinstance(default, str | int | tuple) and default != ()
    return json.dumps(default) if is_plain else None
