"""A declaration while its block runs, and all declarations of one evaluation."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from recipe_build.base.diagnostics import Span
from recipe_build.model.attribute_types import Converted
from recipe_build.model.origin import Origin, Trace
from recipe_build.model.project import Project
from recipe_build.syntax import tree


class Declaration(Origin):
    """`attributes` holds checked values, and lacks what is unset or unknown.

    Later stages get a spec in its place (`freezing.py`), and see it only as that spec's origin.
    """

    __slots__ = ("attributes", "complete", "cost", "metrics", "parent", "public", "source_blocks")
    cost: int  # Of `defaults` only: the steps that starting from it takes.

    def __init__(
        self,
        kind: str,
        name: str,
        node: tree.Declare | None = None,
        folder: str = "",
        axes: Mapping[str, str] = {},
        trace: Trace = None,
        parent: Declaration | None = None,
    ) -> None:
        super().__init__(kind, name, node, folder, axes, trace)
        self.attributes: dict[str, Converted] = {}
        self.parent = parent
        self.public: Declaration | None = None
        self.source_blocks: tuple[Declaration, ...] = ()
        self.metrics: tuple[Declaration, ...] = ()
        self.complete = False

    @property
    def stated(self) -> Collection[str]:
        return self.attributes.keys()

    def start_from(self, defaults: Declaration) -> None:
        self.attributes = dict(defaults.attributes)
        self.history = defaults.history
        self.metrics = defaults.metrics
        self.unsure = self.unsure or defaults.unsure
        if defaults.public:
            self.public = Declaration("public", self.name, defaults.public.node, self.folder)
            self.public.parent = self
            self.public.start_from(defaults.public)


class Evaluation:
    """The declarations, which editors show. `project` has their specs, and the diagnostics."""

    def __init__(self, root: str) -> None:
        self.project = Project(root)
        self.header = Declaration("project", "")
        self.profile = Declaration("profile", "")
        self.declared: dict[str, dict[str, Declaration]] = {}
        self.targets = self.named("target")
        self.tests = self.named("test")
        self.profiles = self.named("profile")
        self.discarded_defaults: dict[Span, Declaration] = {}  # Each `=` that drops a default list.
        self.inherits_profile = False  # The chosen one may be that of the project that uses this.
        self.finished = False  # It reached the end of the recipe.

    def named(self, group: str) -> dict[str, Declaration]:
        """Declarations by name. The group is `target`, or any other kind."""
        return self.declared.setdefault(group, {})
