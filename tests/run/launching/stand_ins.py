"""PALS's `mpiexec` and `flux`, which no package provides: `stand_ins.py NAME ARGUMENT...`.

Each takes only options that the real one has, notes them in $CALLS, and has Hydra start the ranks.
"""

import argparse
import json
import os
import sys

R_LITE = [{"rank": "0-1", "children": {"core": "0-3", "gpu": "2-3"}}]


def start(hosts, layout, command):
    places = ",".join(f"{host}:{ranks}" for host, ranks in zip(hosts, layout, strict=True))
    hydra = ["mpiexec.mpich", "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", places]
    os.execvp(hydra[0], [*hydra, "-n", str(sum(layout)), *command])


def parsed(arguments, valued, switches=()):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in valued:
        parser.add_argument(flag, action="append" if flag == "-o" else "store")
    for flag in switches:
        parser.add_argument(flag, action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)
    with open(os.environ["CALLS"], "a") as file:
        print(json.dumps(vars(options)), file=file)
    return options


def pals(arguments):
    if arguments == ["--version"]:
        print("mpiexec version 1.8.0 revision 0123456789ab built Jan 01 2026")
        return
    if "PBS_JOBID" not in os.environ:
        sys.exit("No host list provided")
    valued = ["-n", "--ppn", "--hosts", "--depth", "--cpu-bind", "--env"]
    options = parsed(arguments, valued, ["--no-transfer", "--no-vni", "--single-node-vni"])
    ranks, ppn = int(options.n), int(options.ppn)
    layout = [min(ppn, ranks - first) for first in range(0, ranks, ppn)]
    start((options.hosts or "127.0.0.1").split(","), layout, options.command)


def flux(arguments):
    if arguments[:2] == ["resource", "R"]:
        print(json.dumps({"version": 1, "execution": {"R_lite": R_LITE}}))
    if arguments[0] != "run":
        return
    options = parsed(arguments[1:], ["-N", "-n", "-o", "--requires", "--job-name", "--taskmap"])
    ranks, nodes = int(options.n), int(options.N)
    layout = [ranks // nodes + (node < ranks % nodes) for node in range(nodes)]
    if options.taskmap:
        blocks = json.loads(options.taskmap.removeprefix("manual:"))
        layout = [ppn for _, count, ppn, _ in blocks for _ in range(count)]
    brokers = options.requires.removeprefix("rank:").split(",")
    assert brokers == sorted(brokers)
    start([f"127.0.0.{int(rank) + 1}" for rank in brokers], layout, options.command)


{"mpiexec": pals, "flux": flux}[sys.argv[1]](sys.argv[2:])
