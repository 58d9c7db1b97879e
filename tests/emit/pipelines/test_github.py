"""The GitHub workflow: its content, its schema, actionlint, and its scripts in a real shell."""

import os
import shutil
import subprocess

import yaml

from recipe_build.emit.pipelines.github_variables import EXPRESSIONS


def step(job, name):
    return next(each for each in job["steps"] if each.get("name") == name)


def run_step(job, name, folder, **variables):
    """As a runner starts `shell: bash`."""
    script = step(job, name)["run"].replace("${{ '${{' }}", "${{")
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | job.get("env", {}) | variables,
        capture_output=True,
        text=True,
    )


def test_the_example_names_what_github_lacks_and_is_valid_without_it(project, written):
    project.copy_example("pipeline")
    errors = project.run("ci", "github", status=2).stderr
    assert "build.recipe:5:13: error: GitHub has no `include`" in errors
    assert errors.count("error: GitHub has no `extends`") == 2
    lines = (project.root / "build.recipe").read_text().splitlines()
    lacking = ("include =", "extends =", 'tags += ["latest', 'tags = ["nvidia-')
    project.recipe("\n".join(line for line in lines[1:] if not line.strip().startswith(lacking)))
    jobs = written("github")["jobs"]
    cuda = jobs["cuda-11-1"]
    assert cuda["name"] == "cuda:11.1"
    assert (cuda["runs-on"], cuda["container"]) == (["nvidia"], "ubuntu:24.04")
    assert cuda["steps"][0]["uses"].startswith("actions/checkout@")
    assert step(cuda, "Publish the report")["if"] == "${{ always() }}"
    assert jobs["debug"]["continue-on-error"] is True
    assert set(jobs["benchmark"]["needs"]) == set(jobs) - {"benchmark", "pages", "report"}
    assert jobs["benchmark"]["env"]["RESULT_COMMIT"] == "${{ github.sha }}"
    assert jobs["benchmark"]["concurrency"]["cancel-in-progress"] is True
    assert jobs["pages"]["needs"] == ["documentation"]
    assert jobs["pages"]["if"] == "${{ github.ref == 'refs/heads/master' }}"


def test_stages_ids_shards_and_branches(project, written):
    project.recipe("""
        defaults job { script = ["true"] }
        job "a:b" { stage = "build", branches = ["it's", "release/*", "$CI_DEFAULT_BRANCH"] }
        job "a-b" { shards = 3, script = ["recipe test -v"], junit = "r$CI_NODE_INDEX.xml" }
        job "A B" { needs = [], timeout = 61, image = "cuda:$V", env = { V = "12" } }
        job "1" {
          stage = "deploy"
          extra = { gitlab = { retry = 1 }, steps = [{ run = "pipx install x" }] }
        }
        job "試験" { stage = ".post", branches = ["main"] }
    """)
    jobs = written("github")["jobs"]
    assert list(jobs) == ["a-b-2", "a-b", "A-B-3", "job-1", "job"]
    needs = [job.get("needs") for job in jobs.values()]
    assert needs == [None, ["a-b-2"], None, ["a-b", "A-B-3"], ["job-1"]]
    assert (
        "'refs/heads/it''s' || startsWith(github.ref, 'refs/heads/release/')" in jobs["a-b-2"]["if"]
    )
    sharded = jobs["a-b"]
    assert sharded["if"] == "${{ !failure() && !cancelled() }}"
    assert sharded["strategy"] == {"fail-fast": False, "matrix": {"shard": [1, 2, 3]}}
    assert sharded["env"] == {"CI_NODE_INDEX": "${{ matrix.shard }}", "CI_NODE_TOTAL": "3"}
    script = step(sharded, "Script")["run"]
    assert script == 'recipe test --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" -v\n'
    assert step(sharded, "Publish the report")["with"]["path"] == "r${{ matrix.shard }}.xml"
    assert (jobs["A-B-3"]["timeout-minutes"], jobs["A-B-3"]["container"]) == (2, "cuda:12")
    assert jobs["job-1"]["steps"][1] == {"run": "pipx install x"}


def test_what_runs_after_a_failure_and_what_has_submodules(project, written):
    project.recipe("""
        job unit { stage = "build", script = ["false"], artifacts = ["a"], submodules = true }
        job merge { script = ["recipe report a 2>&1 | tee log"] }
        job notify { script = ["./notify"], always = true, branches = ["main"] }
        job publish { script = ["recipe report a || true; ./publish"] }
        job quiet { script = ["recipe report a"], always = false }
    """)
    jobs = written("github")["jobs"]
    assert jobs["unit"]["steps"][0]["with"] == {"submodules": "recursive"}
    assert step(jobs["unit"], "Keep the artifacts")["if"] == "${{ !cancelled() }}"
    assert step(jobs["merge"], "Fetch the artifacts of unit")
    assert {name: job["if"] for name, job in jobs.items() if "if" in job} == {
        "merge": "${{ !cancelled() }}",
        "notify": "${{ !cancelled() && (github.ref == 'refs/heads/main') }}",
    }
    jobs = written("gitlab")
    assert jobs["unit"]["variables"] == {"GIT_SUBMODULE_STRATEGY": "recursive"}
    assert [job.get("when") for job in jobs.values()] == [None, "always", None, None, "on_success"]
    assert jobs["notify"]["rules"][0]["when"] == "always"


def test_a_shard_has_gitlabs_name_and_a_hidden_report_is_published(project, written):
    project.recipe("""
        job a { shards = 2, script = ["recipe test # $CI_JOB_NAME"], junit = ".out/report.xml" }
    """)
    job = written("github")["jobs"]["a"]
    assert job["env"]["CI_JOB_NAME"] == job["name"] == "a ${{ matrix.shard }}/2"
    assert step(job, "Publish the report")["with"]["include-hidden-files"] is True


def test_text_never_becomes_an_expression(project, written):
    project.recipe("""
        pipeline { env = { TOP = '${{ nonsense( }}' } }
        job '${{ a.b }}' {
          env = { A = '$${{ c.d }}', DOLLAR = '$$', JOINED = '${DOLLAR}{{ e.f }}' }
          script = ['''echo "$JOINED" '${{ k.l }}' x''']
          artifacts = ['${{ g.h }}']
          junit = '${{ i.j }}'
        }
    """)
    workflow = written("github")
    text = (project.root / ".github/workflows/recipe.yml").read_text()
    for name in ("nonsense(", "a.b", "c.d", "e.f", "g.h", "i.j", "k.l"):
        assert name in text
        assert "${{ " + name not in text.replace("\\${{", "")
    (job,) = workflow["jobs"].values()
    assert run_step(job, "Script", project.root).stdout == "${{ e.f }} ${{ k.l }} x\n"


def test_variables_have_their_values_and_a_failing_line_ends_the_script(project, written):
    project.recipe("""
        pipeline { env = { SEEK = "$TOOLS:$PATH" } }
        job a {
          env = { TOOLS = path("my tools"), ODD = '`x` "$HOME" $$HOME' }
          script = [
            'echo "$SEEK"',
            'echo "$ODD $CI_COMMIT_SHORT_SHA $CI_COMMIT_REF_SLUG $CI_JOB_NAME"',
            "false && true",
            "echo unreached",
          ]
        }
    """)
    runner = {"GITHUB_WORKSPACE": "/w", "GITHUB_SHA": "0123456789", "GITHUB_REF_NAME": "Fix/It_"}
    done = run_step(written("github")["jobs"]["a"], "Script", project.root, HOME="/h", **runner)
    assert done.returncode == 1
    lines = [f"/w/my tools:{os.environ['PATH']}", '`x` "/h" $HOME 01234567 fix-it a']
    assert done.stdout.splitlines() == lines


def test_all_mapped_variables_are_valid_and_others_get_a_warning(project, written):
    mentions = " ".join(f"${name}" for name in EXPRESSIONS)
    project.recipe(f'job a {{ script = ["echo {mentions}", "echo $CI_REGISTRY"] }}')
    assert written("github")["jobs"]["a"]["env"] == EXPRESSIONS
    warnings = project.run("ci", "github").stderr
    assert warnings.count("warning:") == 1
    assert "GitHub has no value for `$CI_REGISTRY`" in warnings


def test_artifacts_keep_their_folders_and_modes(project, tmp_path):
    project.recipe("""
        defaults job { script = ["true"] }
        job make { stage = "build", artifacts = ["out/my bin", "**/*.log", "absent"] }
        job between
        job last { stage = "deploy" }
        job apart { stage = "deploy", needs = ["between"] }
    """)
    jobs = yaml.safe_load(project.run("ci", "github").stdout)["jobs"]
    project.write("out/my bin/app", "#!/bin/sh\n").chmod(0o755)
    project.write("a/b/c.log", "log")
    assert (
        run_step(
            jobs["make"], "Pack the artifacts", project.root, RUNNER_TEMP=str(tmp_path)
        ).returncode
        == 0
    )
    upload = step(jobs["make"], "Keep the artifacts")["with"]
    download = step(jobs["last"], "Fetch the artifacts of make")["with"]
    assert download["pattern"] == upload["name"] + "*"
    archive, folder = (
        w["path"].replace("${{ runner.temp }}", str(tmp_path)) for w in (upload, download)
    )
    os.makedirs(folder)
    shutil.copy(archive, folder)
    fresh = tmp_path / "fresh"
    fresh.mkdir()
    run_step(jobs["last"], "Unpack the artifacts", fresh, RUNNER_TEMP=str(tmp_path))
    assert os.access(fresh / "out/my bin/app", os.X_OK)
    assert (fresh / "a/b/c.log").read_text() == "log"
    assert sorted(os.listdir(fresh)) == ["a", "out"]
    assert [each.get("name") for each in jobs["apart"]["steps"]] == [None, "Script"]
