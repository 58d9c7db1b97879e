"""One process can hold several configurations."""

import io
import os
import shutil

from recipe_build.generate.stages import Stages
from recipe_build.model.configuration import Configuration, Setting

RECIPE = """
    option width { default = 1 }
    option data { type = "path", default = "main.c" }
    program helper { required = false }
    probe marked { language = "c", code = "int mark = MARK;" }
    library core { sources = ["core.c"], public { defines = ["WIDTH={width}", "P={profile}"] } }
    executable app {
      sources = ["main.c"], uses = [core]
      defines = ["OK={marked.ok}", "TEAM={getenv('TEAM')}", "HELP={helper.found}"]
      for n in range(width) { test "t{n}" { args = [n, data] } }
    }
"""


def test_two_interleaved_configurations_equal_two_processes(project):
    project.recipe(RECIPE)
    project.write("core.c", "int core;\n")
    project.write("main.c", "int main(void) { return 0; }\n")
    project.write("tools/helper", "#!/bin/sh\n").chmod(0o755)
    root = str(project.root)
    wishes = {
        "first": ("debug", {"width": "2"}, {"TEAM": "a", "CFLAGS": "-DMARK=1"}),
        "second": (
            "asan",
            {"width": "3", "data": "~/core.c", "ccache": "off"},
            {"TEAM": "b", "HOME": root, "PATH": f"{root}/tools:{os.environ['PATH']}"},
        ),
    }
    separate, both = {}, {}
    for name, (profile, options, variables) in wishes.items():
        settings = [f"-D{key}={text}" for key, text in options.items()]
        project.run("generate", "-B", name, "--profile", profile, *settings, env=variables)
        files = ["build.ninja", "tests.json", "compile_commands.json"]
        files += [".recipe/targets.json", ".recipe/recompiles.json"]
        separate[name] = {file: (project.root / name / file).read_text() for file in files}
        shutil.rmtree(project.root / name)
        (project.root / name / ".recipe").mkdir(parents=True)
        both[name] = Stages(
            Configuration(
                source_dir=root,
                build_dir=f"{root}/{name}",
                options={key: Setting(text, root) for key, text in options.items()},
                profile=profile,
                environment={**os.environ, **variables},
                working_dir=root,
            )
        )

    for stages in both.values():
        stages.evaluate(io.StringIO())
    for stages in reversed(both.values()):
        stages.plan_build()
    together = {
        name: {file: "".join(pieces) for file, pieces in stages.files().items()}
        for name, stages in both.items()
    }

    assert together == separate
    first, second = (files["build.ninja"] for files in together.values())
    assert "-DOK=true -DTEAM=a -DHELP=false" in first
    assert "-DOK=false -DTEAM=b -DHELP=true" in second
