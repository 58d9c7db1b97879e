"""Recipes made from the schema, near enough to valid that they reach the build files."""

import os

import atheris

from recipe_build.base.diagnostics import RecipeError
from recipe_build.editor.file.store import Store
from recipe_build.editor.project.analysis import Analysis, Entry
from recipe_build.emit import compile_database, ninja
from recipe_build.emit.export import descriptions
from recipe_build.language import schema
from recipe_build.language.expressions.functions import FUNCTIONS
from recipe_build.plan.install import plan_install
from recipe_build.plan.install.model import Layout
from recipe_build.state import manifest
from recipe_build.state.choices import Invocation
from recipe_build.workspace import Workspace
from support import Project

START = """project p
library l { sources = ["a.c"] }
executable e { sources = ["a.c"] }
configure c { input = "a.c" }
device cpu
let x = "a.c"
"""
# No text here names a file outside the project, and no kind here starts a search.
ATOMS = [
    *("l", "e", "c", "cpu", "x", "self", "here", "project", "debug", "devices", "host", "profile"),
    *("true", "false", "none", "0", "1", "-1", "17", "0.5", "1e300", "18446744073709551616"),
    *('""', '"."', '"l"', '"e"', '"n0"', '"n1"', '"a.c"', '"b.h"', '"a/b"', '"*"', '"("', '"2:1"'),
    *('"-x"', '"\\n"', '"1.2"', '"shared"', '"object"', '"c"', '"list"', '"path"', "[]", "{}"),
    *("path(e)", 'path(target("n0"), "o.c")', '"-{path(l)}"', "\"{path(target('n1'))}\""),
    *('path("a.c")', 'target("n0")', 'target("n1")', 'proc_map("2")[0]'),
]
OPERATORS = ["+", "-", "*", "/", "%", "==", "<", "in", "not in", "and", "or"]
FIELDS = ["name", "dir", "stem", "version", "kind", "arch", "nodes", "enabled", "os", "a"]
CALLED = [name for name in FUNCTIONS if not name.startswith("has_")]
KINDS = [kind for kind in schema.KINDS if kind not in ("package", "program", "probe", "project")]
NEEDED = {
    "executable": 'sources = ["a.c"]',
    "test": "run = [e]",
    "command": 'run = [e], outputs = ["o.c"]',
    "configure": 'input = "a.c"',
    "install": 'files = [e], to = "x"',
    "export": "targets = [l]",
    "device": 'kind = "cpu"',
}


class Writer:
    def __init__(self, data):
        provider = atheris.FuzzedDataProvider(data)
        self.pick = provider.PickValueInList
        self.count = lambda most: provider.ConsumeIntInRange(0, most)

    def value(self, depth=3):
        def inner():
            return self.value(depth - 1)

        def several(most):
            return ", ".join(inner() for _ in range(1 + self.count(most - 1)))

        forms = [
            *[lambda: self.pick(ATOMS)] * 8,
            *[lambda: f"[{several(2)}]"] * 5,
            *[lambda: f"{self.pick(CALLED)}({several(3)})"] * 2,
            lambda: f"{{ a = {inner()} }}",
            lambda: f"({inner()} {self.pick(OPERATORS)} {inner()} + {inner()})",
            lambda: f"({inner()} {self.pick(OPERATORS)} {inner()})",
            lambda: f"({inner()} ? {inner()} : {inner()})",
            lambda: f"({inner()}).{self.pick(FIELDS)}",
            lambda: f"({inner()})[{inner()}]",
            lambda: f"[{inner()} for x in {inner()}]",
            lambda: '"{(' + self.pick(ATOMS).replace('"', "'") + ')}"',
        ]
        return self.pick(forms)() if depth else self.pick(ATOMS)

    def declaration(self, around, name):
        kind = self.pick([kind for kind in KINDS if around in schema.KINDS[kind].inside])
        name = {"defaults": self.pick([*schema.DEFAULTS]), "source": '"a.c"'}.get(kind, name)
        keys = [key for key in schema.attributes_of(kind, name) if key != "compiler"]
        lines = [NEEDED.get(kind, "")]
        for _ in range(1 + self.count(1)):
            lines.append(f"{self.pick(keys)} {self.pick(['=', '=', '=', '+='])} {self.value()}")
        if kind in ("executable", "library") and self.count(1):
            lines.append(self.declaration(kind, name))
        return f"{kind} {name * schema.KINDS[kind].named} {{\n" + "\n".join(lines) + "\n}"

    def recipe(self):
        text = "\n".join(self.declaration("", f"n{n}") for n in range(1 + self.count(1)))
        around = self.pick([*[""] * 6, "if", "for y in", "let z ="])
        if around == "let z =":
            return f"{START}print({self.value()})\n"
        return START + (f"{around} {self.value()} {{\n{text}\n}}" if around else text)


def evaluator(folder):
    project = Project(folder)
    project.write("a.c", "")
    root, build = os.path.realpath(project.root), os.path.realpath(project.build)

    def attempt(data):
        project.write("build.recipe", text := Writer(data).recipe())
        try:
            checked = Analysis(Entry(f"{root}/build.recipe"), Store()).diagnostics
            if "error:" not in "".join(map(str, checked)):
                generate(Workspace(root, build, Invocation(os.environ, root)))
        except Exception as error:
            error.add_note(text)
            raise

    return attempt


def generate(folder):
    with folder.locked(), open(os.devnull, "w") as folder.messages:
        generator = folder.generator()
        stages = generator.stages
        try:
            generator.evaluate()
            stages.plan_build()
        except RecipeError as error:
            assert all(found.span for found in error.diagnostics), error
            return
    header = manifest.Manifest("p", folder.source_dir, folder.build_dir, "release", ())
    assert "".join(manifest.serialize(header, stages.tests))
    assert "".join(ninja.ninja_file(stages.plan, ["recipe"]))
    assert "".join(compile_database.compile_database(stages.plan, []))
    outputs = [output for action in stages.plan.actions for output in action.outputs]
    assert len(set(outputs)) == len(outputs)
    plan = plan_install(stages.planning, Layout())
    places = [*outputs, *plan.entries, *(tree.destination for tree in plan.trees)]
    places += [place for export in plan.exports for place in descriptions(export, plan.layout)]
    assert not any(place.startswith("/") or ".." in place.split("/") for place in places)
