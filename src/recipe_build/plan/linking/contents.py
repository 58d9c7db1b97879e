"""What goes into a link: objects, and libraries in an order that resolves."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from recipe_build.language.cycles import dependencies_first
from recipe_build.language.declarations import Declaration
from recipe_build.model.values import Path
from recipe_build.plan.context import Context
from recipe_build.plan.model import Compilation, Target


def library_word(word: str) -> str:
    """An item of `libs` as the linker takes it."""
    return word if word.startswith("-") or "/" in word else f"-l{word}"


class LinkNeeds:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._needs: dict[Declaration, list[Declaration]] = {}

    def direct(self, user: Declaration) -> list[Declaration]:
        """All that a declaration uses, privately or not."""
        uses = self._context.requirements.uses
        return uses(user) + uses(user.public) if user.public else uses(user)

    def library(self, declaration: Declaration) -> Target | None:
        return self._context.target(declaration) if declaration.kind == "library" else None

    def objects(self, target: Target) -> list[str]:
        """Its own, and those of the object libraries that no other library has taken in."""
        objects = [*target.objects, *target.link_inputs]
        if first := self._loose(target.declaration):
            for library in dependencies_first(first, self._loose)[0]:
                self._context.budget.spend(2)
                objects += self._context.target(library).files
        return list(dict.fromkeys(objects))

    def _loose(self, user: Declaration) -> list[Declaration]:
        libraries = filter(None, map(self.library, self.direct(user)))
        return [each.declaration for each in libraries if each.linkage in ("object", "headers")]

    def order(self, target: Target) -> list[Declaration]:
        """All that its link needs, each before what it needs itself, otherwise as written."""
        # Its layers also hold what its profile and its sources' languages bring.
        implied = [layer for layer in target.layers if layer.kind in ("device", "package")]
        first = dict.fromkeys([*self.direct(target.declaration), *implied])
        return dependencies_first(reversed(first), self._needs_backwards)[0][::-1]

    def inside(self, target: Target, libraries: Iterable[Target]) -> list[Target]:
        """The targets whose code ends up in its file."""
        inside = [target, *[each for each in libraries if each.linkage != "shared"]]
        for source in target.declaration.attributes.get("sources", ()):
            if type(source) is not Path:
                inside += filter(None, [self.library(self._context.requirements.resolve(source))])
        return inside

    def _needs_backwards(self, user: Declaration) -> list[Declaration]:
        if user not in self._needs:
            uses = self._context.requirements.uses
            direct = uses(user.public) if self._is_sealed(user) else self.direct(user)
            self._needs[user] = direct[::-1]
        return self._needs[user]

    def _is_sealed(self, used: Declaration) -> bool:
        """Whether it is linked already, so that its private needs are no concern of its users."""
        library = self.library(used)
        return library.linkage == "shared" if library else used.kind == "executable"

    def linked_parts(self, used: Declaration) -> list[Declaration]:
        public = [used.public] if used.public else []
        return public if self._is_sealed(used) else [used, *public]

    def outside_libraries(
        self, givers: Iterable[Declaration], compilations: Sequence[Compilation]
    ) -> list[str]:
        """The words for `libs`, packages and devices."""
        with_fortran = any(c.compiler.language == "fortran" for c in compilations)
        groups: list[tuple[str, ...]] = []
        for giver in givers:
            if "libs" in giver.attributes and giver.kind != "package":
                groups.append(self._libs(giver))
            if giver.kind in ("device", "package"):
                usage = self._context.lookups.find(giver).usage
                groups.append((*(usage.fortran_link if with_fortran else ()), *usage.link))
        # Within a group, order and repeats are kept. Of equal groups, the last serves all.
        last_of_each = reversed(dict.fromkeys(reversed(groups)))
        return [word for group in last_of_each for word in group]

    def _libs(self, block: Declaration) -> tuple[str, ...]:
        words = []
        for item in block.attributes["libs"]:
            if type(item) is str:
                words.append(library_word(item))
                continue
            if type(item) is Path:
                self._context.expect_file(item, block, "libs")
            for file in self._context.absolute_words(item, block, "libs"):
                words.append(file)
                if re.search(r"\.so(\.\d+)*$", file):
                    words += ["-Xlinker", f"-rpath={os.path.dirname(file)}"]
        return tuple(words)
