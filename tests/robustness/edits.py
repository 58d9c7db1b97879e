"""Edit a project at random, and compare its build folder with one that is made from nothing."""

import hashlib
import os
import random
import shutil
import subprocess

from robustness.commands import IDLE, ninja
from robustness.edited_project import (
    EPISODES,
    KNOBS,
    SEEN_BY_NINJA,
    START,
    Link,
    files_of,
    output_of,
)
from robustness.side_edits import SIDE_EDITS

from support import Project

KINDS = [*KNOBS, *EPISODES, *SIDE_EDITS, "revert", "git_checkout", "edited_output"]
BUILD_FILES = ["build.ninja", "tests.json", "compile_commands.json", ".recipe/targets.json"]


class Machine:
    """The incremental builds use ccache, and the clean ones don't."""

    def __init__(self, project, seed, kinds=KINDS):
        self.project, self.chance, self._kinds = project, random.Random(seed), kinds
        project.build = project.root / "out/build"  # Nothing watches `out`, so it hides no fault.
        self._outside = project.root.parent
        project.env["CCACHE_DIR"] = str(self._outside / "ccache")
        self.knobs, self.log = START, []
        self._earlier, self._files, self._given, self._turns, self._episode = [], {}, {}, [], []
        self._write(backdate=False)
        project.write(".gitignore", "out\n")
        self._git("init")
        self._recipe("build", self._given)
        self._commit()

    @property
    def between_episodes(self):
        return not self._episode

    def edit(self):
        """One edit, then the comparisons. Returns its kind. Each round has one of each kind."""
        if not self._episode:
            self._turns = self._turns or self.chance.sample(self._kinds, len(self._kinds))
            self._kind = self._turns.pop()
            self._episode = list(EPISODES.get(self._kind, ()))
        try:
            if self._kind in SIDE_EDITS:
                self._side_edit(self._kind)
            else:
                self._edit(self._kind)
        except AssertionError as error:
            error.add_note("\n".join([f"after {len(self.log)} edits, the last:", *self.log[-8:]]))
            raise
        return self._kind

    def cache_hits(self):
        env = os.environ | self.project.env
        printed = subprocess.check_output(["ccache", "--print-stats"], env=env, text=True)
        counts = dict(line.split("\t") for line in printed.splitlines())
        return int(counts["direct_cache_hit"]) + int(counts["preprocessed_cache_hit"])

    def _side_edit(self, kind):
        self.log.append(kind)
        side = Project(self._outside / "sides" / kind)
        side.env = self.project.env
        SIDE_EDITS[kind](side, len(self.log), self.chance)

    def _edit(self, kind):
        before, chance = self.knobs, self.chance
        self.knobs = self._next_knobs(kind)
        changed = {name: new for name, new in self.knobs.items() if new != before[name]}
        is_plain = changed and changed.keys() <= {*SEEN_BY_NINJA, "broken", "silent"}
        plain = bool(is_plain) and chance.random() < 0.3
        backdate = not plain and chance.random() < 0.5
        self.log.append(f"{kind} {changed}{' by ninja' * plain}{' backdated' * backdate}")
        self._write(backdate)
        if kind == "edited_output":
            (self.project.build / "gen/table" / self.knobs["table_name"]).write_text("#error\n")
        if kind == "saved_during_compile":
            header = self.project.root / "late/saved.h"
            shutil.copy(header, self._outside / "unsaved")
            header.write_text("#define SAVED 90\n")
        self._compare(plain)
        if not self._episode:
            self._commit()

    def _next_knobs(self, kind):
        if self._episode:
            return self.knobs | self._episode.pop(0)
        if kind in KNOBS:
            others = [value for value in KNOBS[kind] if value != self.knobs[kind]]
            return self.knobs | {kind: self.chance.choice(others)}
        if kind == "edited_output":
            return self.knobs
        knobs, commit = self.chance.choice(self._earlier[-12:-1] or self._earlier)
        if kind == "git_checkout":
            self._git("checkout", commit)
            self._files |= {n: text for n, text in files_of(knobs).items() if n[:3] != "../"}
        return knobs

    def _git(self, *arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-C", self.project.root, *settings, *arguments]
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    def _commit(self):
        self._git("add", "--all")
        self._git("commit", "--allow-empty", "--message", "Edit")
        self._earlier.append((self.knobs, self._git("rev-parse", "HEAD").strip()))

    def _write(self, backdate):
        files = files_of(self.knobs)
        for name, content in files.items():
            path = self.project.root / name
            if content == self._files.get(name):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None or isinstance(content, Link):
                path.unlink(missing_ok=True)
                if content:
                    path.symlink_to(content)
                continue
            path.write_bytes(os.fsencode(content))
            path.chmod(0o755 if name.startswith("../tools/") else 0o644)
            if backdate:
                os.utime(path, (1e9, 1e9))
        self._files = files

    def _recipe(self, command, given, *flags, **variables):
        """Give only what this folder hasn't been given yet, so that it has to remember the rest."""
        knobs, outside = self.knobs, self._outside
        wanted = {name: knobs[name] for name in ("option", "profile", "CFLAGS")}
        wanted |= {
            "CC": f"{outside}/tools/cc" if knobs["wrapper"] else "gcc",
            "PKG_CONFIG_PATH": f"{outside}/pc",
        }
        new = {name: value for name, value in wanted.items() if value != given.get(name)}
        given |= new
        flags += ("--profile", new.pop("profile")) if "profile" in new else ()
        if "option" in new:
            flags += ("-D", f"n={knobs['option']}") if new.pop("option") else ("-U", "n")
        status = int(self._must_fail())
        flags += ("-B", self.project.build)
        env = new | self._variables() | variables
        return self.project.run(command, *flags, env=env, status=status)

    def _variables(self):
        """Those that no build folder remembers, as a `module load` sets them."""
        knobs, modules = self.knobs, self._outside / "modules"
        variables = {
            name: f"{modules}/c:" * knobs[name] + f"{modules}/{knobs['module']}"
            for name in ("CPATH", "LIBRARY_PATH")
        }
        variables["PATH"] = f"{self._outside}/{knobs['behind']}:{os.environ['PATH']}"
        return variables | ({"VARIABLE": knobs["variable"]} if knobs["variable"] else {})

    def _must_fail(self):
        return self.knobs["broken"] or self.knobs["silent"]

    def _compare(self, plain):
        build, broken = self.project.build, self._must_fail()
        if plain:
            ninja(build, int(broken), self.project.env | self._variables())
        else:
            self._recipe("build", self._given)
        incremental = self._contents()
        if not broken:
            program = build / "bin" / self.knobs["app_name"]
            printed = subprocess.check_output([program], text=True)
            assert printed == output_of(self.knobs), (printed, output_of(self.knobs))
            again = self._recipe("build", self._given).stdout
            assert IDLE in again, again
        kept = build.rename(build.with_name("kept"))
        self._recipe("build", {}, CCACHE_DISABLE="1")
        clean = self._contents()
        different = [
            name for name in incremental | clean if incremental.get(name) != clean.get(name)
        ]
        assert not different, f"these differ between {kept} and {build}: {different}"
        shutil.rmtree(build)
        kept.rename(build)

    def _contents(self):
        build = self.project.build
        paths = [build / name for name in BUILD_FILES]
        for folder in () if self._must_fail() else ("bin", "lib", "obj", "gen"):
            paths += [path for path in (build / folder).rglob("*") if not path.is_dir()]
        return {
            str(path.relative_to(build)): os.readlink(path)
            if path.is_symlink()
            else hashlib.sha256(path.read_bytes()).hexdigest()
            for path in paths
        }
