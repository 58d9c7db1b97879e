"""How a process map such as `5:2`, five ranks at two a node, falls on nodes."""


def node_count(ranks: int, ppn: int) -> int:
    return -(-ranks // ppn)
