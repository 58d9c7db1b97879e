"""A runaway recipe is refused with a place; long but honest ones work."""

import re
import resource
import subprocess

import pytest
from editor.client import Client

from recipe_build.base import limits
from recipe_build.cli.main import main
from recipe_build.run.judging import output
from support import MAIN, REPOSITORY

STEPS = "too many evaluation steps"
PLANNING = "too many steps in planning the build"
DEEP = "nested too deeply"


def repeated(first, step, count):
    """Binds `last` to `step` applied so many times."""
    lines = [f"let a{n + 1} = {step.replace('X', f'a{n}')}" for n in range(count)]
    return "\n".join([f"let a0 = {first}", *lines, f"let last = a{count}\n"])


def library_chain(count, settings):
    return f"""
        library l0 {{ sources = ["a.c"] }}
        for i in range(1, {count}) {{ library "l{{i}}" {{ sources = ["a.c"], {settings} }} }}
        executable app {{ sources = ["a.c"], uses = ["l{count - 1}"] }}
    """


LONG_TEXT = repeated('"x"', '"{X}{X}"', 16)
SHARED_LISTS = repeated("[1]", "[X, X]", 60)
BACKTRACKING = f'matches("{"a" * 60}!", "(a+)+$")'

# These meet the real limits.
RUNAWAYS = {
    "string": (repeated('"x"', '"{X}{X}"', 60), "string is too long"),
    "joined string": (repeated('"x"', "X + X + X", 60), "string is too long"),
    "list": (repeated("[1]", "X + X", 60), "list is too long"),
    "range": ("let x = range(1000000000000)", "list is too long"),
    "shared lists": (SHARED_LISTS + "print(last)", "string is too long"),
    "shared text": (LONG_TEXT + "library l { sources = [last for i in range(9000)] }", STEPS),
    "regex": (f"print({BACKTRACKING})", "too many seconds"),
    "ranks": ('let m = proc_map("1000001")', "too many ranks"),
    "name": (LONG_TEXT + 'library "{last}"', "name is too long"),
    "file": ("#" * limits.FILE_BYTES, "larger than the limit"),
}
# These meet lowered ones, though each runs far fewer statements than that allows.
WAYS_ROUND = {
    "compared lists": (SHARED_LISTS + "print(last == last)", STEPS),
    "passed lists": (SHARED_LISTS + "job j { extra = { a = last } }", STEPS),
    "listed axis": (repeated("[1]", "[X, X]", 10) + "for i in range(99), j in [last] {}", STEPS),
    "long axis": (LONG_TEXT + 'for j in [last], i in range(99) { library "l{i}" }', STEPS),
    "text in each": (LONG_TEXT + 'for i in range(99) { test "t{i}" { args = [last] } }', STEPS),
    "built files": (
        "library l " + repeated('"{path(l)}"', '"{X}{X}"', 10)
        + 'for i in range(99) { test "t{i}" { args = [last, i] } }',
        STEPS,
    ),
    "defaults": ('defaults test { args = range(9000) } for i in range(99) { test "t{i}" }', STEPS),
    "long statement": (f"for i in range(900) {{ let x = [{'i, ' * 2000}] }}", STEPS),
    "long filter": (f"for i in range(900) if [{'i, ' * 2000}] == [] {{}}", STEPS),
    "search": ("let xs = range(9000) for i in range(99) { let x = -1 in xs }", STEPS),
    "maps": ('let m = join(range(1, 900)) let x = proc_map([m for i in range(99)])', STEPS),
    "glob in a circle": (f'let x = glob("{"*/" * 30}x")', STEPS),
    "templates": (
        "template t0() {}" + "".join(f"template t{n + 1}() {{ t{n}() t{n}() }}" for n in range(40))
        + "t40()",
        STEPS,
    ),
    "calls": (
        "template t0() {}" + "".join(f"template t{n + 1}() {{ t{n}() }}" for n in range(70))
        + "t70()",
        "inside each other",
    ),
    "targets": ('for i in range(900) { library "l{i}" }', "too many targets"),
    "tests": ('for i in range(900) { test "t{i}" }', "too many tests"),
    "inherited": (library_chain(400, 'public { uses = ["l{i - 1}"], defines = ["D"] }'), PLANNING),
    "loaded": (library_chain(400, 'uses = ["l{i - 1}"], linkage = "shared"'), PLANNING),
    "deep value": (repeated("[1]", "[X]", 1500) + "option o { default = last }", DEEP),
    "deep comparison": (repeated("[1]", "[X]", 1500) + "print(last == last)", DEEP),
    "chain": ("let x = 1" + " + 1" * 901, "chain is too long"),
}  # fmt: skip
NESTED = {
    "groups": "let x = " + "(" * 1500 + "1" + ")" * 1500,
    "records": "let x = " + "{a=" * 1500 + "1" + "}" * 1500,
    "calls": "let x = " + "f(" * 1500 + ")" * 1500,
    "signs": "let x = " + "-" * 1500 + "1",
    "fields": "let x = none" + ".a" * 1500,
    "choices": "let x = " + "true ? " * 1500 + "1" + " : 1" * 1500,
    "in a string": 'let x = "{' + "[" * 1500 + "]" * 1500 + '}"',
    "blocks": "if true {" * 1500 + "}" * 1500,
    "axes": "for " + ", ".join(f"a{n} in [1]" for n in range(1500)) + " {}",
}
CHAINS = (
    "let x = 1199\nif x < 0 {}"
    + "".join(f" else if x == {n} {{ print({n}) }}" for n in range(1200))
    + f"\nprint(len([0]{' + [1]' * 1200}))"
    + f"\nprint(0{' + 2 - 1' * 650})"
    + f"\nprint(false{' or false' * 1200} or true)"
    + f"\nprint({'false ? 1 : ' * 1200}2)\n"
)


@pytest.fixture
def recipe(project, monkeypatch, capsys):
    """Runs a command in this process, where limits can be lowered."""
    monkeypatch.chdir(project.root)
    project.write("a.c", MAIN)

    def run(*arguments):
        status = main(list(arguments))
        return status, "".join(capsys.readouterr())

    return run


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def is_refused(said, message):
    return re.search(rf"build\.recipe:\d+:\d+: error: .*{message}.*: the limit is \d", said)


@pytest.mark.parametrize("case", RUNAWAYS)
def test_a_runaway_is_refused_within_two_gigabytes(project, case):
    text, message = RUNAWAYS[case]
    project.recipe(text)
    done = subprocess.run(
        project.command("generate"),
        cwd=project.root,
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert message in done.stderr if case == "file" else is_refused(done.stderr, message)
    assert len(done.stderr) < 2000


@pytest.mark.parametrize("case", WAYS_ROUND)
def test_work_is_counted_however_it_is_written(project, recipe, monkeypatch, case):
    lowered = {"STEPS": 30_000, "GRAPH_STEPS": 30_000, "TARGETS": 500, "TESTS": 500, "CHAIN": 900}
    for name, limit in lowered.items():
        monkeypatch.setattr(limits, name, limit)
    for name, leads_to in {"one": ".", "two": ".", "itself": "itself"}.items():
        (project.root / name).symlink_to(leads_to)
    text, message = WAYS_ROUND[case]
    project.recipe(text)
    status, said = recipe("generate")
    assert status == 2
    assert is_refused(said, message), said


@pytest.mark.parametrize("case", NESTED)
def test_deep_nesting_is_refused_by_each_reader(project, recipe, case):
    before = project.recipe(NESTED[case]).read_text()
    for command in ("generate", "check"):
        status, said = recipe(command)
        assert status == 2
        assert is_refused(said, DEEP), said
    status, said = recipe("fmt", "--check")
    assert status in (0, 1) or DEEP in said
    assert (project.root / "build.recipe").read_text() == before


def test_long_chains_work_in_each_reader(project, recipe):
    project.recipe(CHAINS)
    assert recipe("check")[0] == 0
    assert recipe("fmt")[0] == 0
    status, said = recipe("generate")
    assert status == 0
    assert said.split()[:5] == ["1199", "1201", "650", "true", "2"]


def test_a_list_can_be_extended_item_by_item(project, recipe):
    project.recipe('library l { public { for i in range(10000) { defines += ["A{i}"] } } }')
    assert recipe("generate")[0] == 0


@pytest.mark.parametrize("settings", ['uses = ["l{i - 1}"]', 'public { uses = ["l{i - 1}"] }'])
def test_a_long_chain_of_libraries_takes_linear_work(project, recipe, monkeypatch, settings):
    monkeypatch.setattr(limits, "GRAPH_STEPS", 30_000)
    project.recipe(library_chain(1200, settings) + 'export Chain { targets = ["l1199"] }')
    assert recipe("generate")[0] == 0
    link = re.search("build bin/app: .*", (project.build / "build.ninja").read_text())[0]
    assert re.findall(r"libl(\d+)\.a", link) == [str(n) for n in range(1199, -1, -1)]
    assert "-> l1196 -> … -> l5 ->" in recipe("explain", "app")[1]


def test_many_mistakes_give_few_messages(project, recipe):
    project.recipe("".join(f'library lib_{n} {{ uses = ["lob_{n}"] }}\n' for n in range(600)))
    status, said = recipe("generate")
    assert (status, said.count("error:")) == (2, limits.ERRORS)
    assert "did you mean `lib_17`?" in said
    project.recipe("for i in range(1000000) { print(nothing) }")
    status, said = recipe("generate")
    assert (status, said.count("error:")) == (2, 1)


def test_the_language_server_survives(project):
    path = project.recipe("")
    client = Client(project.command(), preexec_fn=cap_memory)
    try:
        cases = [RUNAWAYS[name] for name in ("string", "list", "shared lists", "shared text")]
        for text, message in [*cases, *((text, DEEP) for text in NESTED.values())]:
            found = client.show(path, f"project demo\n{text}")
            assert any(message in each["message"] for each in found), found
            client.ask("semanticTokens/full", path)
        for ending in ("", "print(x)"):
            assert client.show(path, f"project demo\n{CHAINS}{ending}") == []
        assert "1199" in str(client.ask("hover", path, at="let |x"))
        for feature in ("documentSymbol", "semanticTokens/full", "codeLens"):
            client.ask(feature, path)
    finally:
        assert client.stop() == 0


def test_the_manual_states_each_limit():
    table = re.findall(
        r"(?m)^\| .* \| ([\d,]+) \| <!-- (\w+) -->", (REPOSITORY / "docs/limits.md").read_text()
    )
    actual = {name: value for name, value in vars(limits).items() if name.isupper()}
    actual["TEST_REGEX_SECONDS"] = output.REGEX_SECONDS
    assert {name: int(value.replace(",", "")) for value, name in table} == actual


def test_the_largest_settings_of_a_test_are_no_trouble(project):
    project.recipe(f"""
        defaults test {{ run = [path("/bin/echo"), "{"a" * 60}!"] }}
        test patient {{ timeout = 999999999, retries = 1000000, threads = 1000000 }}
        test greedy {{ gpus = 1e308 }}
        test slow {{ pass_regex = "(a+)+$" }}
    """)
    results = project.results(status=1)
    assert [test["status"] for test in results.values()] == ["passed", "skipped", "failed"]
    assert "takes more than 5 s" in results["slow"]["reason"]


def test_a_program_that_prints_without_end_is_refused(project):
    project.recipe('print(output("yes"))')
    assert "2:7: error: a program prints too much" in project.run("generate", status=2).stderr
