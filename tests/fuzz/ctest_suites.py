"""Compare `recipe test --ctest` with ctest, on suites that are drawn at random.

Usage: PYTHONPATH=tests python -m fuzz.ctest_suites SUITES [FIRST_SEED [TESTS_IN_EACH]]
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import tool
from support.cmake import OLD_CMAKE, CMakeProject

PRINTS = [
    *("echo a", "echo b >&2", "printf ab", "echo 'a{2}'", "echo 'x] 1'", "echo b >/dev/stderr"),
    *(r"printf 'a\r\n'", r"printf 'b\r\r\n'", r"printf 'a\0b'", r"printf '\351a'", "echo"),
    *("echo '<CTestLabel>a</CTestLabel>'", "echo 'a <CTestDetails>b</CTestDetails>'"),
    *('echo "${A-b}"', 'echo "x${B-1}"', 'echo "${TMPDIR-a}"', "ls -d CMakeFiles"),
    'echo "${CTEST_RESOURCE_GROUP_COUNT-b} $CTEST_RESOURCE_GROUP_0"',
]
ENDINGS = ["exit 0"] * 8 + ["exit 1", "exit 5", "exit 77", "exit 127", "exit 139", "kill -SEGV $$"]
ATOMS = [*"aaabb1x.^$", "\n", "[ab]", "[^a]", "[]x]", r"\d", r"\.", "{2}", "(a|b)", "(a|)", "(b?)"]
ATOMS += ["|", "(", "(^a)", "[a-c]", " ", ":"]
OPERATIONS = ["set", "unset", "reset", "string_append", "string_prepend", "path_list_append"]
OPERATIONS += ["path_list_prepend", "cmake_list_append", "cmake_list_prepend", "unknown"]
RESOURCES = {
    "version": {"major": 1, "minor": 0},
    "local": [{"gpus": [{"id": "0", "slots": 3}, {"id": "1", "slots": 2}], "fpgas": [{"id": "a"}]}],
}
GROUPS = ["gpus:1", "2,gpus:2", "3,gpus:2", "gpus:4", "gpus:2,fpgas:1", "gpus:2;gpus:3", "none:1"]


class Generator:
    """No test's result depends on the order that tests without a dependency run in."""

    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, draw, most=2):
        return [draw() for _ in range(self.random.randint(1, most))]

    def suite(self, count):
        lines = []
        if self.chance(0.3):
            spec = self.project.write("resources.json", json.dumps(RESOURCES))
            lines.append(f'set(CTEST_RESOURCE_SPEC_FILE "{spec}")')
        for number in range(count):
            steps, properties = self.test(number)
            lines.append(f"add_test(NAME t{number} COMMAND {self.command(number, steps)})")
            lines += [
                f"set_property(TEST t{number} PROPERTY {name} [=[\n{value}]=])"
                for name, value in properties.items()
            ]
        return "\n".join(lines)

    def pattern(self):
        choose = self.random.choice
        return "".join(self.some(lambda: choose(ATOMS) + choose(["", "", "", *"*+?"]), 3))

    def test(self, number):
        choose = self.random.choice
        steps = [
            f'touch "{self.project.root}/t{number}.ran"',
            *self.some(lambda: choose(PRINTS), 3),
        ]
        options = {
            "PASS_REGULAR_EXPRESSION": (0.3, ";".join(self.some(self.pattern))),
            "FAIL_REGULAR_EXPRESSION": (0.25, ";".join(self.some(self.pattern))),
            "SKIP_REGULAR_EXPRESSION": (0.1, self.pattern()),
            "SKIP_RETURN_CODE": (0.15, choose([0, 1, 5, 77, 127, 139])),
            "WILL_FAIL": (0.25, choose(["ON", "1", "OFF"])),
            "DISABLED": (0.04, "ON"),
            "ENVIRONMENT": (0.3, choose(["A=a", "A=;B=b", "A=a;A=1", "A", "TMPDIR=b", "B=a=b"])),
            "ENVIRONMENT_MODIFICATION": (
                0.2,
                ";".join(self.some(lambda: f"{choose('AB')}={choose(OPERATIONS)}:{choose('ab1')}")),
            ),
            "WORKING_DIRECTORY": (0.1, choose([self.project.root, "..", "/no/such"])),
            "REQUIRED_FILES": (0.05, choose(["CMakeCache.txt", "CMakeFiles", "absent"])),
            "RESOURCE_GROUPS": (0.15, choose(GROUPS)),
            "RESOURCE_LOCK": (0.1, "lock"),
            "RUN_SERIAL": (0.03, "ON"),
            "PROCESSORS": (0.05, choose([2, 100])),
        }
        properties = {name: value for name, (odds, value) in options.items() if self.chance(odds)}
        steps += self.relations(number, properties)
        if self.chance(0.03):
            steps.append("(sleep 0.2; echo a) &")
        elif self.chance(0.01):
            properties["TIMEOUT"] = 0.5
            steps.append("exec sleep 30")
        elif self.chance(0.01):
            properties["TIMEOUT_AFTER_MATCH"] = "0.3;ready"
            steps.append("echo; echo ready; exec sleep 30")
        return [*steps, choose(ENDINGS)], properties

    def relations(self, number, properties):
        """Each ten tests have a fixture. A test waits only for earlier ones."""
        fixture, place = divmod(number, 10)
        if place < 2 and self.chance(0.6):
            properties["FIXTURES_SETUP"] = f"f{fixture}"
        elif place == 9 and self.chance(0.6):
            properties["FIXTURES_CLEANUP"] = f"f{fixture}"
        elif 2 <= place < 9 and self.chance(0.3):
            properties["FIXTURES_REQUIRED"] = f"f{fixture}"
        if not number or self.chance(0.85):
            return []
        properties["DEPENDS"] = earlier = f"t{self.random.randrange(number)}"
        return [f'test -e "{self.project.root}/{earlier}.ran" || exit 1']

    def command(self, number, steps):
        form = self.random.choice(["sh"] * 6 + ["plain", "#!/bin/sh", "cmake", "env", "broken"])
        flaw = self.random.choice(["#!/no/such", "mode", "absent"]) if form == "broken" else None
        first = next((text for text in (form, flaw) if text and text.startswith("#!")), "")
        script = self.project.write(f"t{number}.sh", "\n".join([first, *steps, ""]))
        script.chmod(0o644 if flaw == "mode" else 0o755)
        start = {"sh": "sh", "cmake": "${CMAKE_COMMAND} -E env A=1 sh", "env": "env B=a sh"}
        return f'{start.get(form, "")} "{script}{"-absent" * (flaw == "absent")}"'


def compare(folder, seed, count, cmake):
    """ctest's verdict and recipe's, for each test of one suite."""
    project = CMakeProject(folder, cmake)
    project.configure(Generator(project, seed).suite(count), languages="NONE")
    wanted = project.ctest_verdicts()
    for mark in project.root.glob("*.ran"):
        mark.unlink()
    results = project.results("--ctest", project.cmake_build, "-j", 4, status=None)
    assert len(wanted) == len(results) == count
    # ctest counts a test whose fixture failed among the failures.
    found = {name: r["status"].replace("not_run", "failed") for name, r in results.items()}
    return {name: (wanted[name], found[name]) for name in wanted}


def main(suites, first=0, count=100):
    totals = Counter()
    for seed in range(first, first + suites):
        with tempfile.TemporaryDirectory() as folder:
            cmake = tool("cmake") if seed % 2 else OLD_CMAKE
            for name, (wanted, found) in compare(folder, seed, count, cmake).items():
                totals[wanted if wanted == found else "different"] += 1
                if wanted != found:
                    print(f"seed {seed}, {name}: ctest says {wanted}, recipe says {found}")
                    lines = Path(folder, "CMakeLists.txt").read_text().split("add_test(NAME ")
                    print(next(text for text in lines if text.startswith(f"{name} ")))
                    print(Path(folder, f"{name}.sh").read_text())
    print(dict(totals))
    return bool(totals["different"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
