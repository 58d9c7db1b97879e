"""What goes into a link: objects, and libraries in an order that resolves."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from recipe_build.configure.settings import LinkBlock, library_word
from recipe_build.graph.project_graph import ALL_USES, Relation
from recipe_build.host.libraries import whole_library_flags
from recipe_build.host.model import Usage
from recipe_build.model import specs
from recipe_build.plan.linking.flags import for_linker
from recipe_build.plan.model import Compilation, Target
from recipe_build.plan.planning import Planning


def objects_of(planning: Planning, target: Target) -> list[str]:
    """Its own, and those of the object libraries that no other library has taken in."""

    def is_loose(used: specs.Spec) -> bool:
        is_library = isinstance(used, specs.Library)
        return is_library and planning.target(used).linkage in ("object", "headers")

    objects = [*target.objects, *target.link_inputs]
    if first := list(filter(is_loose, planning.graph.direct(target.spec, *ALL_USES))):
        for library in planning.graph.needs_first(first, *ALL_USES, only=is_loose):
            planning.budget.spend(2)
            objects += planning.target(library).files
    return list(dict.fromkeys(objects))


def link_order(planning: Planning, target: Target) -> list[specs.Spec]:
    """All that its link needs, each before what it needs itself, otherwise as written."""
    # Its layers also hold what its profile and its sources' languages bring.
    implied = [layer for layer in target.layers if isinstance(layer, specs.Outside)]
    first = dict.fromkeys([*planning.graph.direct(target.spec, *ALL_USES), *implied])
    return planning.graph.link_order(list(first))


def code_inside(planning: Planning, target: Target, libraries: Iterable[Target]) -> list[Target]:
    """The targets whose code ends up in its file."""
    held = planning.libraries(planning.graph.direct(target.spec, Relation.HOLDS))
    return [target, *[each for each in libraries if not each.is_loaded], *held]


def whole_archives(libraries: Iterable[Target]) -> list[Target]:
    """Their objects are linked in their place, which also serves the linkers of device code."""
    return [each for each in libraries if each.is_whole and each.linkage == "static"]


def whole_libraries(libraries: Iterable[Target], outside: Iterable[Usage]) -> list[str]:
    """The words for the other libraries that a link must take all of."""
    files = [each.goals[0] for each in libraries if each.is_whole and each.linkage == "shared"]
    files += [file for usage in outside for file in usage.whole_libraries]
    return [word for file in dict.fromkeys(files) for word in whole_library_flags(file)]


def providers_in(
    planning: Planning, order: Iterable[specs.Spec]
) -> Iterator[LinkBlock | specs.Package]:
    """The parts of what is used that add outside libraries to a link."""
    for used in order:
        if isinstance(used, specs.Compiled):
            if used.link.libs and planning.target(used).linkage not in ("shared", "module", None):
                yield used
            if used.public:
                yield used.public
        elif isinstance(used, specs.Device | specs.Package):
            yield used


def outside_libraries(
    planning: Planning,
    providers: Iterable[LinkBlock | specs.Package],
    compilations: Sequence[Compilation],
) -> list[str]:
    """The words for `libs`, packages and devices."""
    with_fortran = any(c.compiler.language == "fortran" for c in compilations)
    groups: list[tuple[str, ...]] = []
    for provider in providers:
        if not isinstance(provider, specs.Package) and provider.link.libs:
            groups.append(_library_words(planning, provider.link.libs))
        if isinstance(provider, specs.Device | specs.Package):
            usage = planning.lookups.usage(provider)
            groups.append((*(usage.fortran_link if with_fortran else ()), *usage.link))
    # Within a group, order and repeats are kept. Of equal groups, the last serves all.
    last_of_each = reversed(dict.fromkeys(reversed(groups)))
    return [word for group in last_of_each for word in group]


def _library_words(planning: Planning, libs: specs.Items[str | specs.File]) -> tuple[str, ...]:
    words = []
    for item in libs:
        if isinstance(item, str):
            words.append(library_word(item))
            continue
        planning.expect_file(item, libs.place)
        for file in planning.absolute_words(item, libs.place):
            words.append(file)
            if re.search(r"\.so(\.\d+)*$", file):
                words += for_linker("-rpath", os.path.dirname(file))
    return tuple(words)
