"""Each mistake in a pipeline is one error, at its place."""

import pytest

from recipe_build.cli.main import main
from recipe_build.emit.pipelines.shell import SHARD_FLAG, sharded

MACHINE = "can't depend on what this machine has"
# The recipe, the text that the error marks, and a part of the message.
BOTH = [
    ("job a { stage = 'tset' }", "'tset'", "did you mean `test`"),
    ("pipeline { stages = ['x'] } job a", "a", "there is none named `test`"),
    ("job unit job a { needs = ['unit', 'unt'] }", "'unt'", "did you mean `unit`"),
    ("job a { needs = ['b'] } job b { needs = ['a'] }", "'b'", "a -> b -> a"),
    ("job a { needs = ['a'] }", "'a'", "a -> a"),
    ("job a { needs = ['b'] } job b { stage = 'deploy' }", "'b'", "job of a later one"),
    ("job a { script = [] }", "a", "has no script"),
    ("job a { shards = 2 }", "2", "has no such command"),
    (
        "job a { shards = 2, script = ['recipe test --shard 1/3'] }",
        "'recipe test --shard 1/3'",
        "own",
    ),
    ("job a { env = { A = '$B', B = '$A' } }", "{ A = '$B', B = '$A' }", "A -> B -> A"),
    ("job a { env = { 'a-b' = '' } }", "{ 'a-b' = '' }", "no variable"),
    ("job a { env = { A = target('x') } } library x", "{ A = target('x') }", "can't know the file"),
    ("job a { env = { A = path('/opt') } }", "{ A = path('/opt') }", "outside the project"),
    ("job a { image = path('../x') }", "path('../x')", "outside the project"),
    ("job a { branches = ['a b'] }", "'a b'", "not a branch"),
    ("job a { tags = [''] }", "''", "empty text"),
    ("job a { extra = { gitlab = 1 } }", "{ gitlab = 1 }", "must be a record"),
    ("device cuda if cuda.enabled { job a }", "cuda.enabled", MACHINE),
    ("job a { image = host.os }", "host.os", MACHINE),
    ("job a { image = getenv('IMAGE', 'x') }", "getenv('IMAGE', 'x')", MACHINE),
    ("if exists('/opt/cuda') { job a }", "exists('/opt/cuda')", MACHINE),
    ("if exists('build/bin') { job a }", "exists('build/bin')", MACHINE),
    ("for f in glob('/opt/*') { job \"{f.name}\" }", "glob('/opt/*')", MACHINE),
    ("pipeline { env = { A = host.arch } } job a", "{ A = host.arch }", MACHINE),
    ("job a include(getenv('MORE', 'x'))", "include(getenv('MORE', 'x'))", "may hold jobs"),
]
GITLAB = [
    ("job image", "image", "reserves the name"),
    ("job '.hidden'", "'.hidden'", "starts with a dot"),
    ("job a { extends = ['.base'] }", "'.base'", "no template is named"),
]
GITHUB = [
    ("job a { extra = { retry = 2 } }", "{ retry = 2 }", "`extra` has `retry`"),
    ("job a { image = '$IMAGE' }", "'$IMAGE'", "can't expand `$IMAGE` in `image`"),
]


@pytest.mark.parametrize(
    ("service", "text", "marked", "message"),
    [("gitlab", *case) for case in BOTH + GITLAB] + [("github", *c) for c in BOTH[:4] + GITHUB],
)
def test_mistake(project, capsys, service, text, marked, message):
    project.recipe(f"defaults job {{ script = ['true'] }}\n{text}")
    output = project.root / "out.yml"
    assert main(["ci", service, "-C", str(project.root), "-o", str(output)]) == 2
    error = capsys.readouterr().err
    assert error.count("error:") == 1
    assert "build.recipe:3:" in error
    assert message in error
    line, carets = error.splitlines()[1:3]
    assert line[carets.index("^") : len(carets)] == marked
    assert not output.exists()


def test_included_files_supply_jobs_and_stages(project):
    project.write("more.yml", "stages: [lint, test]\nstyle: {script: [!reference [.a, script]]}")
    job = "job a { script = ['true'], stage = 'lint', needs = ['NEED'] }"
    project.recipe("pipeline { include = ['more.yml'] }" + job.replace("NEED", "style"))
    project.run("ci", "gitlab")
    project.recipe("pipeline { include = ['more.yml'] }" + job.replace("NEED", "stile"))
    assert "did you mean `style`" in project.run("ci", "gitlab", status=2).stderr
    project.recipe("pipeline { include = ['more.yml'] } job a { extends = ['stile'] }")
    assert "no template is named `stile`" in project.run("ci", "gitlab", status=2).stderr
    project.recipe("pipeline { include = [{ 'template' = 'X.yml' }] }" + job)
    project.run("ci", "gitlab")


def test_a_recipe_with_no_job(project):
    project.recipe("")
    assert "the recipe has no job" in project.run("ci", "gitlab", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "recipe test@",
        "cd x && A='b c' .venv/bin/recipe test@ -v | tee log # recipe test",
        "recipe test@ -B a; python -m recipe_build test@ -B b",
        "if x; then\n  recipe \\\n test@\nfi",
        "echo recipe test; grep 'recipe test' log; myrecipe test; recipe tests; recipe build test",
    ],
)
def test_where_the_shard_flag_goes(line):
    expected = line.replace("@", f" {SHARD_FLAG}") if "@" in line else None
    assert sharded(line.replace("@", "")) == expected
