"""Reading Slurm's answers, sizing a request, and packing a large cluster: no Slurm is run."""

from attrs import astuple
from bench import scheduling

from recipe_build.run.launching.slurm import commands, queries, sizing
from recipe_build.run.launching.slurm.queries import Machine
from recipe_build.run.packing.pool import Demand, GpuDemand

MIXED = [Machine("thin1", 4, 0), Machine("thin2", 4, 0), Machine("gpu", 8, 2)]
ONE_GPU = (GpuDemand("cuda", 1, 1000),)


def test_host_lists_are_expanded():
    assert queries.host_names("n[08-10,12],gpu1,r[1-2]c[0,3]-ib") == [
        *("n08", "n09", "n10", "n12", "gpu1"),
        *("r1c0-ib", "r1c3-ib", "r2c0-ib", "r2c3-ib"),
    ]


def test_gpus_are_counted_among_other_resources():
    texts = ["(null)", "gpu:4", "gpu:a100:2(S:0,1),gpu:3g.20gb:1,shard:8", "gpumem:9", "gpu:2080:3"]
    assert [queries.gpu_count(text) for text in texts] == [0, 4, 3, 0, 3]


def test_a_job_is_told_from_the_others_of_its_array():
    text = (
        "JobId=71 ArrayJobId=7\n   NodeList=x\n\n"
        "JobId=7 ArrayJobId=7\n   ReqNodeList=(null)\n   NodeList=a[1-2],b\n"
        "     Nodes=a[1-2] CPU_IDs=0-3 Mem=0 GRES=gpu:h100:4(IDX:0-3)\n"
        "     Nodes=b CPU_IDs=0 Mem=0 GRES=\n"
        "   TresPerNode=gres/gpu:h100:2\n"
    )
    gpus, cpus = {"a1": 2, "a2": 2, "b": 0}, {"a1": 4, "a2": 4, "b": 1}
    assert queries.parse_job(text, "7") == queries.JobNodes(gpus, cpus=cpus)


def test_steps_keep_only_the_variables_that_name_the_cluster():
    kept = dict.fromkeys(["HOME", "SLURM_CONF", "PMIX_MCA_gds", "PMIX_PREFIX", "OMPI_MCA_btl"], "")
    shape = ["SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK", "PMIX_RANK", "ROCR_VISIBLE_DEVICES"]
    assert commands.environment(kept | dict.fromkeys(shape, "2")) == kept


def test_a_node_that_is_only_busy_or_asleep_counts(monkeypatch):
    usable = ["idle~", "mix-", "alloc+", "block", "plnd", "pow_up", "cloud"]
    states = [*usable, "down", "drain", "idle*", "mix$", "maint", "futr", "inval"]
    listing = "".join(f"main*|{state}|4|{state}|1-infinite|(null)\n" for state in states)
    monkeypatch.setattr(commands, "answer", lambda *_: listing)
    assert [machine.name for machine in queries.partition(None).machines] == usable


def test_a_request_grows_with_the_selection_up_to_a_node_and_the_budget():
    def ask(count, nodes=None, budget=None):
        return astuple(sizing.request({Demand(2, 1): count}, MIXED, nodes, budget))[:3]

    assert [ask(1), ask(3), ask(50)] == [(2, 1, 0), (2, 3, 0), (2, 4, 0)]
    assert [ask(50, budget=4), ask(50, nodes=3)] == [(2, 2, 0), (3, 4, 0)]


def test_nodes_that_differ_are_asked_for_whole():
    request = sizing.request({Demand(2, 4): 1, Demand(1, 1, ONE_GPU): 1}, MIXED, None, None)
    assert request.arguments(True) == ["--nodes=2", "--nodelist=gpu,thin1", "--exclusive"]
    reason = sizing.misfit(Demand(2, 1, ONE_GPU), MIXED, 3, "it")
    assert reason == "needs 1 core and 1 GPU on each of 2 nodes; it has 1 such node"


def test_a_simulated_cluster_is_packed_closely_once_times_are_known():
    _, figures = next(scheduling.measure(100, 5000))
    assert figures.bound <= figures.makespan < 1.1 * figures.bound
