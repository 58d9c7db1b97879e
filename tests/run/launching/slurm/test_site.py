"""Site settings, and the launcher template, which is run with a real mpiexec."""

import codecs
import json

import pytest
from run.harness import MpiSuite, log_of, shell, statuses

from recipe_build.base.diagnostics import RecipeError
from recipe_build.run.launching import site

HYDRA = ["mpiexec.mpich", "-launcher", "fork", "-localhost", "127.0.0.1"]


@pytest.fixture
def suite(tmp_path, programs, site_file):
    suite = MpiSuite(tmp_path / "project", tmp_path).use("mpich", programs)
    suite.env |= {"RECIPE_SITE": str(site_file)}
    suite.write("hosts", "127.0.0.1\n127.0.0.2\n")
    return suite


def template(command, more=""):
    return f'launcher = "template"\n[template]\ncommand = {json.dumps(command)}\n{more}\n'


def test_the_users_settings_replace_the_sites_one_by_one(tmp_path, site_file):
    site_file.write_text('launcher = "slurm"\n[slurm]\npartition = "cpu"\naccount = "all"\n')
    (tmp_path / "recipe").mkdir()
    saved_on_windows = codecs.BOM_UTF8 + b'[slurm]\r\naccount = "mine"\r\ntime = 30\r\n'
    (tmp_path / "recipe/site.toml").write_bytes(saved_on_windows)
    settings = site.load({"RECIPE_SITE": str(site_file), "XDG_CONFIG_HOME": str(tmp_path)})
    assert settings == site.Site("slurm", slurm=site.Slurm("cpu", "mine", "30"))


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ('[slurm]\n# partiton =\npartiton = "a"', "3:1", "did you mean `partition`?"),
        ('partition = "a"', "1:1", "it belongs under [slurm]"),
        ('[slurm]\nlauncher = "slurm"', "2:1", "it goes at the top"),
        ("[slrum]", "1:2", "did you mean `slurm`?"),
        ('launcher = "slrum"', "1:13", "did you mean `slurm`?"),
        ("[template]\nnodes = 2\n[slurm]\nnodes = true", "4:1", "a whole number from 1"),
        ('slurm.srun_args = "-v -v"', "1:7", "a list of strings, one for each argument"),
        ('slurm = { time = "1h" }', "1:11", "`time` must be MINUTES"),
        ("slurm = 3", "1:1", "write `[slurm]`"),
        ("[slurm]\npartition = debug\n", "2:13", "text goes in double quotes"),
        ("[slurm]\nsrun_args = [", "2:14", "this is not TOML"),
        ('[template]\ncommand = [\n  "run", "-n{rank}"]', "3:13", "did you mean `ranks`?"),
        ('[template]\ncommand = ["run", "{ranks"]', "2:20", "`{{` and `}}` give braces"),
    ],
)
def test_a_mistake_is_located(tmp_path, site_file, text, place, said):
    site_file.write_text(text)
    with pytest.raises(RecipeError) as raised:
        site.load({"RECIPE_SITE": str(site_file), "XDG_CONFIG_HOME": str(tmp_path)})
    assert f"site.toml:{place}: error" in str(raised.value)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("text", "flags", "said"),
    [
        ("", ["--launcher=local", "--partition=a"], "--partition doesn't go with the local"),
        ("", ["--launcher=slurm", "--hostfile=hosts"], "--hostfile doesn't go with the slurm"),
        ("", ["--time=1h"], "--time takes MINUTES"),
        ("", ["--launcher=template"], "needs `command` under [template]"),
        (template(["no-such-launcher"]), [], "`no-such-launcher`, which was not found"),
        (template([*HYDRA, "-hosts", "{hosts}"]), [], "needs --hostfile"),
        (template(["env"]), [], "`env` starts jobs of one rank"),
        (template(["false"]), [], "`false` cannot start two ranks"),
        (
            template([*HYDRA, "-n", "{ranks}"]),
            ["--nodes=2"],
            "put ranks meant for two nodes on one",
        ),
        ('[local]\nargs = ["-no-such-flag"]', [], "-no-such-flag` cannot start two ranks"),
    ],
)
def test_a_launcher_that_cannot_work_is_refused(suite, site_file, text, flags, said):
    site_file.write_text(text + "cores_per_node = 2" * ("[template]" in text))
    suite.declare(suite.test("one", 2, "check"), suite.test("two", "2:1", "check"))
    assert said in suite.run("test", *flags, status=2).stderr


def test_without_slurm_a_jobs_variables_change_nothing(suite):
    suite.declare(shell("any", "true"))
    suite.env |= {"PATH": str(suite.root), "SLURM_JOB_ID": "7"}
    assert statuses(suite.results()) == {"any": "passed"}
    assert "`srun`, which is not on" in suite.run("test", "--launcher=slurm", status=2).stderr


@pytest.mark.parametrize("hosts", [["-hosts", "{hosts}", "-ppn", "{ppn}"], ["-f", "{hostfile}"]])
def test_a_template_places_ranks_and_gpus(suite, site_file, hosts):
    more = 'cores_per_node = 2\ngpus_per_node = 2\ngpu_args = ["-genv", "ASKED", "{{{gpus}}}"]'
    site_file.write_text(template([*HYDRA, *hosts, "-n", "{ranks}"], more))
    suite.declare(
        suite.test("uneven", "3:2", "check"),
        suite.test("deep", 4, "check"),
        suite.test("wide", "3:1", "check"),
        shell("gpus", 'echo "$ASKED $CUDA_VISIBLE_DEVICES"', gpus=2),
    )
    results = suite.results("--hostfile", "hosts")
    assert log_of(results["uneven"]).splitlines() == [
        f"[{rank}] recipe-mpi-check {rank} 3 {beside}" for rank, beside in enumerate([2, 2, 1])
    ]
    assert log_of(results["gpus"]) == "{2} 0,1\n"
    assert results["deep"]["reason"] == "needs 4 cores on a node; the nodes have 2"
    assert results["wide"]["reason"] == "needs 3 nodes; only 2 to be had"


def test_a_flag_overrides_the_settings(suite, site_file):
    site_file.write_text(template(["no-such-launcher"]))
    suite.declare(shell("any", "true"))
    assert statuses(suite.results("--launcher", "local")) == {"any": "passed"}
