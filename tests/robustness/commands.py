"""A small project that can be stopped at chosen moments, and commands run in the background."""

import contextlib
import os
import signal
import subprocess
import time

import psutil

IDLE = "no work to do"
WAITING = "waiting for"
# Stands before a tool. If a trap is set for its step, it spoils the output and waits to be freed.
GATE = """\
#!/bin/sh
step=$1 gates=$(dirname "$0")
shift
for word; do [ "$last" = -o ] || [ "$last" = qcs ] && output=$word; last=$word; done
if rm "$gates/$step.trap" 2>/dev/null; then
  [ -z "$output" ] || echo half > "$output"
  : > "$gates/$step.reached"
  until [ -e "$gates/$step.free" ] || [ ! -d "$gates" ]; do sleep 0.05; done
  [ "$(cat "$gates/$step.free")" = go ] || exit 1
  [ -z "$output" ] || rm "$output"
fi
exec "$@"
"""
RECIPE = """
    option n { default = 1 }
    let gate = path("GATE")
    defaults target { compiler_launcher = [gate, "compile"], linker_launcher = [gate, "link"] }
    program sh
    command table {
      run = [sh, "-c", '"$0" command true -o table.h && echo "#define T 0" > table.h', gate]
      outputs = ["table.h"]
    }
    library core { sources = ["core.c"], defines = ["N={n}"], uses = [table], install = true }
    executable app {
      sources = ["main.c"], uses = [core], install = true
      test shows { pass_regex = ["^{n}$"] }
    }
    test gated { run = [gate, "test", app], pass_regex = ["^{n}$"] }
"""


class Gates:
    """The steps are compile, archive, link, command and test."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.script, self.archiver = folder, folder / "gate", folder / "ar"
        self.script.write_text(GATE)
        self.archiver.write_text(f'#!/bin/sh\nexec {self.script} archive ar "$@"\n')
        for script in (self.script, self.archiver):
            script.chmod(0o755)

    def trap(self, step):
        for old in self.folder.glob(f"{step}.*"):
            old.unlink()
        (self.folder / f"{step}.trap").touch()

    def reach(self, step):
        until((self.folder / f"{step}.reached").exists)

    def free(self, step, succeed=True):
        (self.folder / "word").write_text("go" if succeed else "fail")
        (self.folder / "word").replace(self.folder / f"{step}.free")


def write_app(project, gates):
    """`app` prints the option `n`."""
    project.write("core.c", '#include "table.h"\nint core(void) { return N + T; }\n')
    project.write(
        "main.c",
        '#include <stdio.h>\nint core(void);\nint main(void) { printf("%d", core()); return 0; }\n',
    )
    project.recipe(RECIPE.replace("GATE", str(gates.script)))
    project.env["AR"] = str(gates.archiver)
    return project


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Background:
    """A command whose output is read while it runs."""

    def __init__(self, project, command, log):
        self._log = log
        with open(log, "wb") as file:
            self.process = subprocess.Popen(
                command,
                cwd=project.root,
                env=os.environ | project.env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def waits(self):
        until(lambda: WAITING in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    def ends(self, status=0):
        assert self.process.wait(300) == status, self.output
        assert "Traceback" not in self.output
        return self.output

    def kill(self, whom="all"):
        """`recipe` alone; its `group`, which holds Ninja but no compiler; or `all` below it."""
        if self.process.poll() is not None:
            return
        victims = [psutil.Process(self.process.pid)]
        victims += victims[0].children(recursive=True) if whom == "all" else []
        if whom == "group":
            os.killpg(self.process.pid, signal.SIGKILL)
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        self.process.wait()


def ninja(build, status=0, env=None):
    env = os.environ | (env or {})
    done = subprocess.run(["ninja", "-C", build], env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def statuses(project, *arguments, **keywords):
    return {name: t["status"] for name, t in project.results(*arguments, **keywords).items()}


def assert_whole(project, n, *arguments):
    """With no option given again, the next command builds what is right, and leaves no work."""
    assert statuses(project, *arguments) == {"shows": "passed", "gated": "passed"}
    assert project.output_of("app") == str(n)
    assert IDLE in ninja(project.build)
