"""What takes cores from a job, and Slingshot's limits, on a real Slurm whose cores have threads."""

import os
import re

import pytest
from run.harness import log_of, shell, statuses
from run.launching.slurm.cluster import CONFIGURATION, Cluster, program
from run.launching.slurm.test_cluster import SLURM, ranks

WITH_THREADS = (
    CONFIGURATION.replace("CPUs=4", "Sockets=1 CoresPerSocket=4 ThreadsPerCore=2")
    .replace("Port=17001", "Port=17001 CoreSpecCount=1")
    .replace("CR_CPU_Memory", "CR_Core_Memory{more}")
    + "PartitionName=reserving Nodes=n1\nPartitionName=capped Nodes=n2 MaxCPUsPerNode=4\n"
    + "PartitionName=whole Nodes=n2\n"
)
NETWORK = 'scontrol show step "$SLURM_JOB_ID.$SLURM_STEP_ID"'


@pytest.fixture(scope="module")
def cluster(request):
    with Cluster(WITH_THREADS.replace("{more}", getattr(request, "param", ""))) as started:
        yield started


def check_most_cores(suite, most, place, *flags):
    """One more is skipped with the reason, and many small tests don't ask for more either."""
    suite.declare(
        ranks("fits", f"{most}:{most}", "true"),
        ranks("over", f"{most + 1}:{most + 1}", "true"),
        *(shell(f"small{n}", "true") for n in range(3)),
    )
    results = suite.results(*flags)
    reason = f"needs {most + 1} cores on a node; {place} has at most {most}"
    assert re.fullmatch(reason, results.pop("over")["reason"])
    assert set(statuses(results).values()) == {"passed"}


@pytest.mark.parametrize(("partition", "most"), [("reserving", 6), ("capped", 4)])
def test_the_allocation_leaves_out_what_no_job_can_have(suite, partition, most):
    check_most_cores(suite, most, f"the partition {partition}", "--partition", partition)


def test_a_job_without_multithreading_counts_its_cores(suite):
    suite.within = ["salloc", "--partition=whole", "--exclusive", "--hint=nomultithread"]
    check_most_cores(suite, 4, r"job \d+")


def on_slingshot(suite, parameters):
    """This Slurm has no such plug-in, but takes `--network` and records it."""
    config = f"SwitchType = switch/hpe_slingshot\nSwitchParameters = {parameters}"
    folder = suite.temporary / "bin"
    folder.mkdir(exist_ok=True)
    (folder / "scontrol").write_text(
        f'#!/bin/sh\n[ "$2" = config ] || exec {program("scontrol")} "$@"\n'
        f'echo "{config}\nSLURM_VERSION = 24.11.5"\n'
    )
    (folder / "scontrol").chmod(0o755)
    suite.env["PATH"] = f"{folder}:{os.environ['PATH']}"


def networks(results):
    return {name: re.findall(r"Network=(\S*)", log_of(each))[0] for name, each in results.items()}


def test_on_slingshot_only_three_steps_a_node_use_the_network(suite):
    on_slingshot(suite, "single_node_vni")
    few = (
        '[ $SLURM_PROCID = 0 ] || exit 0; touch "$SUITE/$$.on"; sleep 1; '
        'set -- "$SUITE"/*.on; rm "$SUITE/$$.on"; [ $# -le 3 ]'
    )
    suite.declare(
        *(ranks(f"apart{n}", "2:1", f"{NETWORK}; {few}") for n in range(5)),
        ranks("together", "2:2", NETWORK),
        shell("serial", NETWORK),
    )
    said = networks(suite.results(*SLURM))
    assert [said[name] for name in ("apart0", "together", "serial")] == [
        *("depth=1", "depth=2", "no_vni")
    ]


def test_a_vni_for_one_node_is_asked_for_only_if_the_library_needs_it(suite):
    on_slingshot(suite, "single_node_vni=user,job_vni=user")
    suite.declare(ranks("together", "2:2", NETWORK))
    assert networks(suite.results(*SLURM)) == {"together": "no_vni"}
    needy = f"#!/bin/sh\n{NETWORK} | grep -q single_node_vni && exec {suite.actor}"
    suite.write("check", needy).chmod(0o755)
    suite.mpis["mpi"] = suite.mpis["mpi"]._replace(check=str(suite.root / "check"))
    suite.declare(ranks("together", "2:2", NETWORK))
    assert networks(suite.results(*SLURM)) == {"together": "depth=2,single_node_vni"}


@pytest.mark.parametrize("cluster", [",CR_ONE_TASK_PER_CORE"], indirect=True)
def test_a_cluster_with_one_task_a_core_is_asked_for_no_more(suite):
    suite.declare(*(shell(f"t{n}", "true") for n in range(6)))
    assert "for 1 node with 4 cores" in suite.run("test", "--partition", "whole").stderr
