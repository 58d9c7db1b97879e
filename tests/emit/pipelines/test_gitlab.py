"""The GitLab file: its content, its schema, and gitlab-ci-local's reading of it."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from recipe_build.emit.pipelines.yaml_text import paragraphs
from support import MAIN, Project, needs

LOCAL = Path(__file__).parent / "node_modules/.bin/gitlab-ci-local"
LOOK_ALIKES = ["1.10", "no", "on", "y", "a: b", "0x1F", "0o7", "1e3", "~", "", "1:30", "010", "# c"]
LOOK_ALIKES += ["2024-01-01", ".inf", "-.5", ":name", "*a", "null", "1_000", "$CI_COMMIT_SHA", " x"]


def gitlab_ci_local(project, *arguments):
    """In a network namespace of its own, so that it can reach nothing."""
    needs("gitlab-ci-local")
    assert LOCAL.exists(), "gitlab-ci-local is missing: scripts/test installs it"
    for command in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *command], cwd=project.root, check=True)
    return project.launch("unshare", "--map-root-user", "--net", LOCAL, *arguments)


def test_the_example_is_valid_and_gitlab_ci_local_lists_and_runs_it(project, written):
    project.copy_example("pipeline")
    jobs = written("gitlab")
    assert not project.build.exists()
    assert jobs.pop("include") == ["ci/templates.yml"]
    assert jobs.pop("stages") == ["test", "post", "deploy"]
    assert jobs.pop("variables")["NVIDIA_VISIBLE_DEVICES"] == "all"
    assert jobs["cuda:11.0"] == {
        "extends": [".toolchain"],
        "image": "ubuntu:24.04",
        "tags": ["nvidia", "latest", "cuda_11.0"],
        "variables": {"CI_THOROUGH": "true", "CUDA_VERSION": "11.0"},
        "script": ["recipe test --junit report.xml"],
        "artifacts": {"when": "always", "reports": {"junit": "report.xml"}},
    }
    assert jobs["benchmark"]["variables"]["RESULT_COMMIT"] == "$CI_COMMIT_SHA"
    assert jobs["pages"]["rules"] == [{"if": '$CI_COMMIT_BRANCH == "master"'}]
    listing = gitlab_ci_local(project, "--list-json")
    assert {job["name"] for job in json.loads(listing)} == set(jobs)
    assert len(jobs) == 14
    assert "2 passed" in gitlab_ci_local(project, "cuda:none")


def test_shards_run_each_test_once(project, written):
    project.write("main.c", MAIN)
    project.recipe("""
        executable app {
          sources = ["main.c"]
          for n in range(5) { test "t{n}" { args = [n] } }
        }
        job unit { shards = 2, script = ["recipe test --list | tee part$CI_NODE_INDEX.txt"] }
    """)
    assert written("gitlab")["unit"]["parallel"] == 2
    gitlab_ci_local(project, "unit")
    parts = [(project.root / f"part{n}.txt").read_text().split() for n in (1, 2)]
    assert all(parts)
    assert sorted(parts[0] + parts[1]) == [f"t{n}" for n in range(5)]


def test_the_last_job_merges_the_presets_results_also_after_a_failure(project, written):
    project.write("main.c", "int main(void) { return STATUS; }")
    project.recipe("""
        option status { default = 0 }
        executable app { sources = ["main.c"], defines = ["STATUS={status}"], test exits }
        for code in [0, 1] { preset "p{code}" { options = { status = code } } }
        for p in presets {
          job "{p}" {
            script = ["recipe test --preset {p} --json > {p}.json"]
            artifacts = ["{p}.json"]
          }
        }
        job merge {
          stage = "deploy"
          script = ["recipe report --json p0.json p1.json > all.json"]
          artifacts = ["all.json"]
        }
    """)
    written("gitlab")
    with pytest.raises(AssertionError, match="FAIL"):
        gitlab_ci_local(project, "--shell-isolation")
    merged = json.loads((project.root / "all.json").read_text())
    assert [test["status"] for test in merged["tests"]] == ["passed", "failed"]


def test_every_attribute(project, written):
    project.recipe("""
        defaults job { script = ["true"] }
        job first { stage = "build", branches = ["release/1.*", "$CI_DEFAULT_BRANCH"] }
        job "1.10" { needs = [], timeout = 90, allow_failure = false, interruptible = true }
        job no {
          needs = ["first", "1.10"]
          timeout = 7200
          artifacts = [path("out")]
          extra = { retry = 2, artifacts = { expire_in = "1 day" }, github = { steps = [] } }
        }
    """)
    jobs = written("gitlab")
    assert jobs["first"]["rules"] == [
        {"if": r"$CI_COMMIT_BRANCH =~ /^release\/1\../"},
        {"if": "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"},
    ]
    assert jobs["1.10"] == {
        "needs": [],
        "timeout": "90 seconds",
        "allow_failure": False,
        "interruptible": True,
        "script": ["true"],
    }
    assert jobs["no"] == {
        "needs": [{"job": "first", "optional": True}, "1.10"],
        "timeout": "2 hours",
        "script": ["true"],
        "artifacts": {"paths": ["out"], "when": "always", "expire_in": "1 day"},
        "retry": 2,
    }


def test_the_script_exports_what_refers_to_the_machines_variables(project, written):
    project.recipe("""
        pipeline { env = { PATH = "$PATH:$TOOLS", FLAGS = "-O2 $$" } }
        job a {
          env = { TOOLS = "$HOME/my tools", FLAGS = "$FLAGS -g", COMMIT = "$CI_COMMIT_SHA" }
          script = ['echo "${PATH##*:}|$FLAGS" > said']
        }
    """)
    jobs = written("gitlab")
    assert jobs["variables"] == {"FLAGS": "-O2 $$"}
    assert jobs["a"]["variables"]["FLAGS"] == "-O2 $$ -g"
    assert jobs["a"]["script"][:-1] == [
        'export TOOLS="${HOME}/my tools"',
        'export PATH="${PATH}:${TOOLS}"',
    ]
    said = project.root / "said"
    gitlab_ci_local(project, "a")
    assert said.read_text() == f"{project.root.parent}/my tools|-O2 $ -g\n"
    project.run("ci", "run", "a", env={"HOME": "/h"})
    assert said.read_text() == "/h/my tools|-O2 $ -g\n"


def test_a_job_with_no_script_cannot_export(project):
    project.recipe("""
        pipeline { include = [{ remote = "https://example.org/ci.yml" }] }
        job a { extends = [".base"], env = { CACHE = "$HOME/cache" } }
    """)
    assert "no variable of the machine in `CACHE`" in project.run("ci", "gitlab").stderr


def test_values_stay_text_in_both_versions_of_yaml(project):
    fields = ", ".join(f"V{n} = '{text}'" for n, text in enumerate(LOOK_ALIKES))
    project.recipe(f"job a {{ script = ['true'], env = {{ {fields}, NO = 1.10, ON = true }} }}")
    expected = {f"V{n}": text for n, text in enumerate(LOOK_ALIKES)} | {"NO": "1.10", "ON": "true"}
    gitlab, github = (project.run("ci", service).stdout for service in ("gitlab", "github"))
    for load in (yaml.safe_load, YAML(typ="safe", pure=True).load):
        assert load(gitlab)["a"]["variables"] == expected
        assert load(github)["jobs"]["a"]["env"] == expected | {"V20": "${{ github.sha }}"}


@given(st.lists(st.text() | st.text("0123456789+-._:exob \n\t#'~"), min_size=1, max_size=4))
def test_any_text_survives(texts):
    document = {"a": texts, "b": texts[0], "c": "end"}
    for load in (yaml.safe_load, YAML(typ="safe", pure=True).load):
        assert load(paragraphs(document)) == document


def test_two_machines_write_the_same_file(tmp_path):
    texts = []
    for folder, remembered in [("one", "a"), ("other place/two", "b")]:
        project = Project(tmp_path / folder)
        project.recipe("""
            option flavor { default = "plain" }
            let unused = getenv("FLAVOR", "")
            job "unit:{flavor}:{profile}" {
              env = { DATA = path("data"), FLAGS = "-I{here}/include" }
              script = ["cat {path('a.txt')} '{path('b.txt')}' /usr/share/c.txt"]
              junit = path("report.xml")
            }
        """)
        project.run("generate", "-D", f"flavor={remembered}", "--profile", "debug")
        texts.append(project.run("ci", "gitlab", env={"FLAVOR": remembered}).stdout)
    assert texts[0] == texts[1]
    job = yaml.safe_load(texts[0])["unit:plain:release"]
    assert job["variables"] == {
        "DATA": "$CI_PROJECT_DIR/data",
        "FLAGS": "-I$CI_PROJECT_DIR/include",
    }
    assert job["script"][0].startswith('cat "$CI_PROJECT_DIR"/a.txt ')
    assert job["script"][0].endswith(" /usr/share/c.txt")
    assert job["artifacts"]["reports"]["junit"] == "report.xml"
    given = project.run("ci", "gitlab", "-D", "flavor=c").stdout
    assert "`recipe ci gitlab -D flavor=c`" in given
    assert "unit:c:release" in yaml.safe_load(given)
    assert "did you mean `flavor`" in project.run("ci", "gitlab", "-Dflavour=c", status=2).stderr


def test_check(project):
    project.recipe('job unit { script = ["make"] }')
    assert "is missing" in project.run("ci", "gitlab", "--check", status=1).stderr
    for service, name in [("gitlab", ".gitlab-ci.yml"), ("github", ".github/workflows/recipe.yml")]:
        project.run("ci", service, "-o", name)
        project.run("ci", service, "--check", "-C", project.root, cwd=project.root.parent)
    file = project.root / ".gitlab-ci.yml"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    before = file.read_bytes()
    project.run("ci", "gitlab", "--check")
    project.recipe('job unit { script = ["ninja"] }')
    done = project.run("ci", "gitlab", "--check", "-o", file, status=1)
    assert "-    - make\n+    - ninja\n" in done.stdout
    assert "run `recipe ci gitlab -o .gitlab-ci.yml`" in done.stderr
    assert file.read_bytes() == before
    assert "own sources" in project.run("ci", "gitlab", "-o", "build.recipe", status=2).stderr


def test_a_job_with_more_needs_than_gitlab_allows_waits_for_the_stage(project, written):
    jobs = """
        job many { shards = 50, script = ["recipe test"] }
        job one { script = ["true"] }
        job fits { needs = ["many"], script = ["true"] }
        job last { needs = ["many", "one"], script = ["true"], MORE }
    """
    project.recipe(jobs.replace("MORE", 'stage = "deploy"'))
    pipeline = written("gitlab")
    assert pipeline["fits"]["needs"] == ["many"]
    assert (pipeline["last"].get("needs"), pipeline["last"]["dependencies"]) == (
        None,
        ["many", "one"],
    )
    assert "so it waits for all earlier stages" in project.run("ci", "gitlab").stderr
    project.recipe(jobs.replace("MORE", ""))
    error = project.run("ci", "gitlab", status=2).stderr
    assert "build.recipe:5:" in error and "needs 51 jobs and shards, and GitLab allows 50" in error
    project.recipe(jobs.replace("MORE", 'extra = { gitlab = { needs = ["many", "one"] } }'))
    assert written("gitlab")["last"]["needs"] == ["many", "one"]
    project.recipe('job a { script = ["true"], tags = ["t{n}" for n in range(50)] }')
    assert "at most 49 tags" in project.run("ci", "gitlab", status=2).stderr
