"""What reaches a target through `uses`.

A *layer* is a declaration that adds settings to its users: a `public` block, a device, a package,
or a command or configure.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain

from recipe_build.base.diagnostics import unknown_name
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.model.values import TargetName, Value

GENERATORS = ("command", "configure")


class Requirements:
    def __init__(self, project: Evaluation) -> None:
        self._targets = project.targets
        self._interfaces: dict[Declaration, tuple[Declaration, ...]] = {}
        self._uses: dict[Declaration | None, list[Declaration]] = {None: []}

    def resolve(self, reference: Value) -> Value:
        """The target that a name stands for. Any other value is itself."""
        if type(reference) is not TargetName:
            return reference
        if reference.name not in self._targets:  # Only a probe can ask before all is declared.
            message = f"no target named `{reference}` is declared yet"
            raise unknown_name(message, reference.name, self._targets)
        return self._targets[reference.name]

    def uses(self, block: Declaration | None) -> list[Declaration]:
        """The `uses` of one block, without those of its `public` block."""
        if block not in self._uses:
            assert block
            self._uses[block] = [self.resolve(each) for each in block.attributes.get("uses", ())]
        return self._uses[block]

    def layers(self, used: Iterable[Declaration]) -> list[Declaration]:
        """What these give to a user, nearest first."""
        return list(dict.fromkeys(chain.from_iterable(map(self.interface, used))))

    def interface(self, used: Declaration) -> Sequence[Declaration]:
        """Ask in the project's order, and this never recurses far."""
        if used not in self._interfaces:
            block = used.public if used.kind in ("executable", "library") else used
            self._interfaces[used] = ()  # A probe may meet a circle before it is reported.
            if block and block.kind != "program":
                # Leaving out blocks that only pass things on keeps a long chain of them cheap.
                is_idle = block.kind == "public" and block.attributes.keys() <= {"uses"}
                own = () if is_idle else (block,)
                self._interfaces[used] = (*own, *self.layers(self.uses(block)))
        return self._interfaces[used]
