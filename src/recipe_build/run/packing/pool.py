"""Nodes with cores and GPUs, and which of them are free. Starts no process."""

import bisect
import functools
import itertools
from collections.abc import Mapping, Sequence

from attrs import Factory, evolve, frozen

from recipe_build.base.diagnostics import counted

WHOLE_GPU = 1_000_000  # Shares are whole numbers, so that they add up exactly.
_VENDORS = {"cuda": "CUDA", "hip": "AMD", "intel": "Intel"}


@frozen
class Node:
    name: str
    cores: int
    gpus: Mapping[str, Sequence[str]] = Factory(dict)  # Their kind -> each one's name.
    remote: bool = False  # Reached through a launcher.
    cpus: int | None = None  # What it really has, if `cores` is only how many to fill.
    network_places: int | None = None  # How many tests may use its network at once.


@frozen(cache_hash=True)
class GpuDemand:
    kind: str
    devices: int
    share: int  # Of each device.
    divisible: bool = True  # Not if the launcher hands the devices out.


@frozen(cache_hash=True)
class Demand:
    """What a test needs on each of its nodes."""

    nodes: int = 1
    cores: int = 1
    gpus: tuple[GpuDemand, ...] = ()
    remote: bool = False
    exclusive: bool = False
    pinned: bool = False  # It must know which of the cores are its own.
    shares_gpus: bool = False  # It asked for whole ones, and gets a share of each.
    network: bool = False  # It takes one of each node's `network_places`.


@frozen
class Seat:
    """A test's part of one node."""

    node: Node
    gpus: Mapping[str, Sequence[str]]
    cores: int = 1
    slots: Sequence[int] = ()  # For a pinned test, which ones, counted from 0.
    alone: bool = False  # No other test runs on the node meanwhile.
    shares_gpus: bool = False


class _NodeState:
    """Nodes with the same state, and as many free cores, are interchangeable."""

    def __init__(
        self, remote: bool, network: bool, shares: tuple[tuple[str, tuple[int, ...]], ...]
    ) -> None:
        self.remote = remote
        self._network = network  # Whether it has a place left.
        self._shares = dict(shares)  # For each kind of GPU, what is left of each, most first.

    def has_room(self, needs: Sequence[GpuDemand], network: bool) -> bool:
        if network and not self._network:
            return False
        for need in needs:
            left = self._shares.get(need.kind, ())
            if len(left) < need.devices or left[need.devices - 1] < need.share:
                return False
        return True


_node_state = functools.cache(_NodeState)  # One object for each, which makes it a cheap key.


class _FreeNode:
    """What is left of a node."""

    def __init__(self, node: Node, order: int) -> None:
        self.node = node
        self.order = order
        self.pinned: set[int] = set()  # The slots that are taken.
        self.on_network = 0
        self.cores = node.cores
        self.shares = {kind: dict.fromkeys(names, WHOLE_GPU) for kind, names in node.gpus.items()}
        self.note_state()

    def note_state(self) -> None:
        shares = [
            (k, tuple(sorted(left.values(), reverse=True))) for k, left in self.shares.items()
        ]
        network = self.on_network != self.node.network_places
        self.state = _node_state(self.node.remote, network, tuple(shares))


class Pool:
    """Hands out seats, best fit first. Its cost depends on the kinds of node, not their number."""

    def __init__(self, nodes: Sequence[Node], budget: int | None = None) -> None:
        self._nodes = nodes
        self._free = {(n.name, n.remote): _FreeNode(n, order) for order, n in enumerate(nodes)}
        cores = sum(node.cores for node in nodes)
        self.budget = self.idle = min(budget or cores, cores)
        self._by_cores: dict[int, dict[_NodeState, dict[_FreeNode, None]]] = {}
        self.lent = 0  # Of the budget, to a build or to comparisons.
        self._levels: list[int] = []  # Its keys, sorted.
        # For what was sought in vain, at most how many nodes have that much free.
        self._shortages: dict[tuple[int, tuple[GpuDemand, ...], bool, bool], int] = {}
        self._fitted: dict[Demand, Demand | str] = {}
        for free in self._free.values():
            self._file(free)

    def fit(self, demand: Demand) -> Demand | str:
        """The demand, cut down to the cores that nodes have; or why it can never be met."""
        if demand not in self._fitted:
            self._fitted[demand] = self._fit(demand)
        return self._fitted[demand]

    def cost(self, demand: Demand) -> int:
        """Cores of the budget. One that is over the budget takes it all, and so runs alone."""
        return self.budget if demand.exclusive else min(self.budget, demand.nodes * demand.cores)

    def find(self, demand: Demand) -> list[Node] | None:
        """Nodes that have room for a fitted demand now."""
        nodes, cores, gpus, remote = demand.nodes, demand.cores, demand.gpus, demand.remote
        sought = (cores, gpus, demand.network, remote)
        if self._shortages.get(sought, nodes) < nodes or self.cost(demand) > self.idle:
            return None
        found: list[Node] = []
        for free_cores in self._levels[bisect.bisect_left(self._levels, cores) :]:
            for state, alike in self._by_cores[free_cores].items():
                if state.remote == remote and state.has_room(gpus, demand.network):
                    found += [free.node for free in itertools.islice(alike, nodes - len(found))]
                    if len(found) == nodes:
                        return found
        self._shortages[sought] = len(found)
        return None

    def unused(self) -> "Pool":
        """The same nodes, with nothing taken or lent."""
        return Pool(self._nodes, self.budget)

    def lend(self, cores: int) -> None:
        """Let work other than tests have this many in all."""
        self.idle -= cores - self.lent
        self.lent = cores

    def take(self, demand: Demand, nodes: Sequence[Node]) -> list[Seat]:
        """The seats are in the order of the pool's nodes, as launchers number their ranks."""
        seats, takes_all = [], self.cost(demand) == self.budget
        chosen = [self._free[node.name, node.remote] for node in nodes]
        for free in sorted(chosen, key=lambda free: free.order):
            node, gpus = free.node, {}
            for need in demand.gpus:
                left = free.shares[need.kind]
                # The fullest that has room, which keeps whole devices for tests that need them.
                roomy = sorted((n for n in left if left[n] >= need.share), key=left.__getitem__)
                gpus[need.kind] = roomy[: need.devices]
            slots = [n for n in range(node.cores * demand.pinned) if n not in free.pinned]
            alone = takes_all or demand.cores == node.cores
            seats.append(
                Seat(node, gpus, demand.cores, slots[: demand.cores], alone, demand.shares_gpus)
            )
        self._change(demand, seats, -1)
        return seats

    def give_back(self, demand: Demand, seats: Sequence[Seat]) -> None:
        self._change(demand, seats, +1)
        freed = [self._free[seat.node.name, seat.node.remote] for seat in seats]
        for key in self._shortages:
            cores, gpus, network, _ = key
            for free in freed:
                if free.cores >= cores and free.state.has_room(gpus, network):
                    self._shortages[key] += 1

    def _change(self, demand: Demand, seats: Sequence[Seat], sign: int) -> None:
        self.idle += sign * self.cost(demand)
        for seat in seats:
            free = self._free[seat.node.name, seat.node.remote]
            self._unfile(free)
            free.cores += sign * demand.cores
            free.pinned.symmetric_difference_update(seat.slots)
            for need in demand.gpus:
                for name in seat.gpus[need.kind]:
                    free.shares[need.kind][name] += sign * need.share
            free.on_network -= sign * demand.network
            if demand.gpus or demand.network:
                free.note_state()
            self._file(free)

    def _file(self, free: _FreeNode) -> None:
        if free.cores not in self._by_cores:
            bisect.insort(self._levels, free.cores)
        self._by_cores.setdefault(free.cores, {}).setdefault(free.state, {})[free] = None

    def _unfile(self, free: _FreeNode) -> None:
        groups, state = self._by_cores[free.cores], free.state
        del groups[state][free]
        if not groups[state]:
            del groups[state]
            if not groups:
                del self._by_cores[free.cores]
                self._levels.remove(free.cores)

    def _fit(self, demand: Demand) -> Demand | str:
        nodes = [node for node in self._nodes if node.remote == demand.remote]
        if len(nodes) < demand.nodes:
            return f"needs {counted(demand.nodes, 'node')}; only {len(nodes)} to be had"
        for need in demand.gpus:
            most = max(len(node.gpus.get(need.kind, ())) for node in nodes)
            nodes = [node for node in nodes if len(node.gpus.get(need.kind, ())) >= need.devices]
            if len(nodes) < demand.nodes:
                vendor = _VENDORS[need.kind]
                article = "an" if vendor[0] in "AI" else "a"
                gpus = f"{need.devices} {vendor} GPUs"
                wanted = gpus if need.devices > 1 else f"{article} {vendor} GPU"
                if nodes:
                    return f"needs {wanted} on each of {demand.nodes} nodes; {len(nodes)} have that"
                return f"needs {wanted}; {f'only {most}' if most else 'none'} found"
        cores = sorted((node.cores for node in nodes), reverse=True)[demand.nodes - 1]
        return evolve(demand, cores=min(demand.cores, cores))
