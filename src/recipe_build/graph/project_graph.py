"""The graph whose nodes are a project's specs. An edge leads from a user to what it needs."""

from __future__ import annotations

import enum
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import networkx

from recipe_build.graph.ordering import first_circle, graph_of, needs_first
from recipe_build.model import specs
from recipe_build.model.project import Project
from recipe_build.model.specs import Spec
from recipe_build.model.values import Declared, TargetName


class Relation(enum.IntEnum):
    NEEDS = enum.auto()  # Any attribute names it, or it is the program to run.
    USES = enum.auto()  # In `uses`, and not passed on.
    PASSES_ON = enum.auto()  # In the `uses` of a `public` block or of a device.
    HOLDS = enum.auto()  # Among the `sources`.
    AFTER = enum.auto()  # A test that must end first.
    READS = enum.auto()  # A file, of a test or of the command that makes another file.


ALL_USES = (Relation.USES, Relation.PASSES_ON)

Node = Spec | str  # A string is the real path of a file.
# What adds settings to the compiles of its users.
Layer = specs.Public | specs.Device | specs.Package | specs.Command | specs.Configure


class ProjectGraph:
    def __init__(self, project: Project, roots: Iterable[Spec] = ()) -> None:
        self.project = project
        # Each edge has a `relation`, and a `position` among its user's edges of that relation.
        self.edges: networkx.MultiDiGraph[Node] = networkx.MultiDiGraph()
        self._added: set[Spec] = set()
        self._sorted_edges: dict[Spec, list[tuple[Relation, Spec]]] = {}
        self._projections: dict[object, networkx.DiGraph[Spec]] = {}
        self._interfaces: dict[Spec, Sequence[Layer]] = {}
        # For each static library in a circle, all of that circle, as they are declared.
        self.static_circles: dict[Spec, Sequence[Spec]] = {}
        self.add(roots)

    def add(self, roots: Iterable[Spec]) -> None:
        """Add specs and all that they reach. A name that stands for nothing gets no edge."""
        pending = list(roots)
        for user in pending:
            if user in self._added:
                continue
            self._added.add(user)
            self.edges.add_node(user)
            for relation, needs in self._written_edges(user):
                for position, need in enumerate(filter(None, needs)):
                    self.edges.add_edge(user, need, relation=relation, position=position)
                    pending.append(need)

    @functools.cached_property
    def _cleaned_up_by(self) -> dict[str, list[Spec]]:
        owners: dict[str, list[Spec]] = {}
        for test in self.project.tests.values():
            for name in test.block.cleanup:
                owners.setdefault(name, []).append(test)
        return owners

    def _written_edges(self, user: Spec) -> Iterator[tuple[Relation, Iterable[Spec | None]]]:
        def found(items: Iterable[object]) -> list[Spec | None]:
            return [self.project.find(i) for i in items if isinstance(i, Declared | TargetName)]

        if isinstance(user, specs.Test):
            owners = self._cleaned_up_by.get(user.name, ())
            yield Relation.AFTER, [*map(self.project.tests.get, user.block.after), *owners]
            return
        runs = [user.program] if isinstance(user, specs.Command) and not user.origin.unsure else []
        yield Relation.NEEDS, found([*(each.reference for each in user.mentions), *runs])
        if isinstance(user, specs.Compiled):
            yield Relation.USES, found(user.link.uses)
            yield Relation.HOLDS, found(user.sources)
        elif isinstance(user, specs.Profile):
            yield Relation.USES, found(user.link.uses)
        elif isinstance(user, specs.Probe):
            yield Relation.USES, found(user.uses)
        yield Relation.PASSES_ON, found(passed_on(user))

    def direct(self, user: Spec, *relations: Relation) -> list[Spec]:
        """Where its edges lead, by relation and then as written."""
        if user not in self._sorted_edges:
            if user not in self._added:
                self.add([user])
            found = {
                (edge["relation"], edge["position"]): need
                for need, edges in self.edges.succ[user].items()
                if isinstance(need, Spec)
                for edge in edges.values()
            }
            self._sorted_edges[user] = [(key[0], found[key]) for key in sorted(found)]
        return [need for relation, need in self._sorted_edges[user] if relation in relations]

    def is_used(self, spec: Spec) -> bool:
        return spec in self.edges and bool(self.edges.pred[spec])

    def _projection(self, relations: Sequence[Relation], backwards: bool) -> networkx.DiGraph[Spec]:
        """The edges of some relations, as a plain graph whose order a walk follows."""
        if (key := (*relations, backwards)) not in self._projections:
            users = [node for node in self.edges if isinstance(node, Spec)]
            step = -1 if backwards else 1
            needs = {user: self.direct(user, *relations)[::step] for user in users}
            self._projections[key] = graph_of(needs)
        return self._projections[key]

    def circle(self, roots: Sequence[Spec], relation: Relation) -> list[Spec]:
        return first_circle(self._projection([relation], False), roots) if roots else []

    def settle_circles(self) -> list[Spec]:
        """Note the circles of static libraries, and give the first circle of any other kind."""
        needs, targets = self._projection([Relation.NEEDS], False), self.project.targets.values()
        if not (circle := first_circle(needs, targets)):
            return []
        if not all(map(_only_links, circle, [*circle[1:], circle[0]])):
            return circle
        parts = list(networkx.strongly_connected_components(needs))
        part_of = {member: number for number, part in enumerate(parts) for member in part}
        for user, need in needs.edges:
            if part_of[user] == part_of[need] and not _only_links(user, need):
                return [user, *networkx.shortest_path(needs, need, user)[:-1]]
        members: dict[int, list[Spec]] = {}
        for target in targets:
            if target in part_of and len(parts[part_of[target]]) > 1:
                self.static_circles[target] = its = members.setdefault(part_of[target], [])
                its.append(target)
        return []

    def build_order(self) -> Iterator[Sequence[Spec]]:
        """Each target alone, or with the rest of its circle, after all else that it needs."""
        met: Counter[Spec] = Counter()
        for spec in self.needs_first(self.project.targets.values(), Relation.NEEDS):
            if circle := self.static_circles.get(spec):
                met[circle[0]] += 1
                if met[circle[0]] == len(circle):
                    yield circle
            elif isinstance(spec, specs.Target):
                yield (spec,)

    def needs_first(
        self,
        roots: Iterable[Spec],
        *relations: Relation,
        only: Callable[[Spec], bool] | None = None,
    ) -> list[Spec]:
        """The roots and all that they reach, each after what it needs, and otherwise as written."""
        return needs_first(self._projection(relations, False), roots, only)

    def users_first(
        self,
        roots: Sequence[Spec],
        *relations: Relation,
        only: Callable[[Spec], bool] | None = None,
    ) -> list[Spec]:
        """The same, each before what it needs."""
        return needs_first(self._projection(relations, True), reversed(roots), only)[::-1]

    def link_order(self, roots: Sequence[Spec]) -> list[Spec]:
        """All that a link of these needs, in an order in which their symbols resolve."""
        return self.users_first(roots, *ALL_USES)

    def mark_linked(self, target: Spec) -> None:
        """What a linked file uses privately is inside it, and so in no further link order."""
        order = self._projection(ALL_USES, True)
        if target in order:
            private = set(order.successors(target)) - set(self.direct(target, Relation.PASSES_ON))
            order.remove_edges_from((target, need) for need in private)

    def layers(self, used: Iterable[Spec]) -> list[Layer]:
        """What these give to a user, nearest first."""
        return list(dict.fromkeys(chain.from_iterable(map(self._interface, used))))

    def _interface(self, used: Spec) -> Sequence[Layer]:
        """Asked with needs first, this never recurses far."""
        if used not in self._interfaces:
            self._interfaces[used] = ()  # A probe may meet a circle before it is reported.
            if used in self.static_circles:
                reached = self.users_first([used], Relation.PASSES_ON)
                self._interfaces[used] = [layer for each in reached for layer in _own_layer(each)]
            else:
                passed = self.layers(self.direct(used, Relation.PASSES_ON))
                self._interfaces[used] = [*_own_layer(used), *passed]
        return self._interfaces[used]

    def add_reads(self, reader: Node, files: Iterable[str]) -> None:
        for file in files:
            self.edges.add_edge(reader, file, relation=Relation.READS)

    @property
    def files(self) -> list[str]:
        return [node for node in self.edges if isinstance(node, str)]

    def readers_of(self, files: Iterable[str]) -> set[Node]:
        """The files and tests that read these, directly or through other files."""
        read_by: networkx.DiGraph[Node] = networkx.DiGraph()
        read_by.add_nodes_from(files)
        changed = list(read_by)
        read_by.add_edges_from(
            (file, reader)
            for reader, file, edge in self.edges.edges(data=True)
            if edge["relation"] is Relation.READS
        )
        return set(chain.from_iterable(networkx.bfs_layers(read_by, changed)))

    def ways_from(self, start: Spec) -> dict[Spec, Spec]:
        """For all that it uses, the last step of a shortest way there. Public ways come first."""
        users = self.needs_first([start], *ALL_USES)
        public = {user: self.direct(user, Relation.PASSES_ON) for user in users}
        every = {user: [*public[user], *self.direct(user, Relation.USES)] for user in users}
        steps: dict[Spec, Spec] = {}
        for uses in (every, public | {start: every[start]}):
            steps.update(networkx.bfs_predecessors(graph_of(uses), start))
        return steps


def _own_layer(used: Spec) -> list[Layer]:
    own = used.public if isinstance(used, specs.Compiled) else used
    # Leaving out blocks that only pass things on keeps a long chain of them cheap.
    is_idle = isinstance(own, specs.Public) and own.only_passes_on
    return [own] if isinstance(own, Layer) and not is_idle else []


def _only_links(user: Spec, need: Spec) -> bool:
    """Whether both are archives, and the user can be made before the other exists."""
    are_archives = all(
        isinstance(each, specs.Library) and each.linkage == "static" and each.sources
        for each in (user, need)
    )
    places = {place.key for place, reference in user.mentions if reference.name == need.name}
    return are_archives and user is not need and places == {"uses"}


def passed_on(spec: Spec) -> Sequence[specs.Reference]:
    """The `uses` that reach its own users."""
    block = spec.public if isinstance(spec, specs.Compiled) else spec
    return block.link.uses if isinstance(block, specs.Public | specs.Device) else ()
