"""Edit a project at random, and compare its build folder with one that is made from nothing."""

import hashlib
import os
import random
import shutil
import subprocess

from robustness.commands import IDLE, ninja

# Each knob's values. The first is where it starts.
SEEN_BY_NINJA = {
    "source": [1, 2, 3],
    "broken": [False, True],
    "header": [1, 2, 3],
    "inner_header": [1, 2, None],
    "plugin_a": [1, 2, None],
    "plugin_b": [None, 1, 2],
    "program": [None, 1, 2],
    "flags": ["", '"-O1"', '"-fno-common"'],
    "link_flags": ["", '"-s"', '"-Wl,-z,now"'],
    "linkage": ["static", "shared", "object"],
    "version": ["1.0.0", "1.1.0", "2"],
    "app_name": ["app", "renamed", "below/app"],
    "included": [1, 2, 3],
    "optional": [None, 1, 2],
    "read": [1, 2, 3],
    "template": [1, 2, 3],
    "table": [1, 2, 3],
    "table_part": [1, 2, 3],
    "table_name": ["table.h", "numbers.h"],
    "ranks": ["", "threads = 2", 'labels = ["slow"]'],
}
SEEN_BY_RECIPE = {
    "package": [1, 2, None],
    "probed": [None, 1, 2],
    "option": [None, 5, 6],
    "profile": ["release", "debug", "own"],
    "variable": [None, "7", "8"],
    "CFLAGS": ["", "-DMORE=1", "-DMORE=2"],
    "compiler": [1, 2],
}
KNOBS = SEEN_BY_NINJA | SEEN_BY_RECIPE
# Ninja goes by newer times alone. Recipe knows of any change to the files that it reads itself.
READ_BY_RECIPE = (".recipe", ".pc", "NUMBER", "probed.h", "/cc")
BUILD_FILES = ["build.ninja", "tests.json", "compile_commands.json", ".recipe/targets.json"]

RECIPE = """\
project demo
include("parts/included.recipe")
if exists("parts/optional.recipe") {{ include("parts/optional.recipe") }}
option n {{ default = 4 }}
profile own {{ defines = ["OWN"], flags = ["-Os"] }}
package outside {{ required = false }}
probe probed {{ language = "c", flags = ["-I{{path('probed')}}"], code = '''
  #include "probed.h"
  _Static_assert(PROBED == 1, "");
''' }}
configure config {{
  input = "parts/config.h.in"
  values = {{ N = n, READ = trim(read("parts/NUMBER")), PROBED = probed.ok }}
}}
program sh
command table {{
  run = [sh, path("parts/table.sh"), path("parts/table.def"), "{table_name}"]
  outputs = ["{table_name}"], depfile = "table.d"
}}
include("core")
executable app {{
  sources = ["main.c"] + glob("plugins/*.c"), output_name = "{app_name}"
  uses = [core, config] + (outside.found ? [outside] : []), link_flags = [{link_flags}]
  defines = ["INCLUDED={{included}}", "VARIABLE={{getenv('VARIABLE', 0)}}"]
  test runs {{ {ranks} }}
}}
for f in glob("programs/**/*.c") {{
  executable "{{f.stem}}" {{ sources = [f], test "{{f.stem}}" }}
}}
"""
CORE = """\
library core {{
  sources = ["core.c"], uses = [table], flags = [{flags}], linkage = "{linkage}"
  version = "{version}", public {{ includes = ["include"] }}
}}
"""
MAIN = """\
#include "config.h"
#include "core.h"
int printf(const char *, ...);
#ifndef OUTSIDE
#define OUTSIDE 0
#endif
#ifndef OPTIONAL
#define OPTIONAL 0
#endif
#ifndef MORE
#define MORE 0
#endif
int main(void) {
  printf("%d %d %s %d %d", core(), HEADER, CONFIG, INCLUDED, VARIABLE);
  printf(" %d %d %d %d", OUTSIDE, OPTIONAL, MORE, COMPILER);
}
"""
PLUGIN = 'int puts(const char *);\n__attribute__((constructor)) static void f() { puts("%s"); }\n'
TABLE = 'cat "$1" "$1.part" > "$2" && echo "$2: $1.part" > table.d\n'


def files_of(knobs):
    """Each file's text, or None if it is absent."""

    def having(knob, text):
        return knobs[knob] and text % knobs[knob]

    inner = '#include "inner.h"' if knobs["inner_header"] else "#define INNER 0"
    return {
        "build.recipe": RECIPE.format(**knobs),
        "main.c": MAIN,
        "core/build.recipe": CORE.format(**knobs),
        "core/core.c": f'#include "core.h"\n#include "{knobs["table_name"]}"\n'
        f"int core(void) {{ return {knobs['source']} + 10 * TABLE + 100 * PART + 1000 * INNER; }}\n"
        + "#error broken\n"
        * knobs["broken"],
        "core/include/core.h": f"{inner}\n#define HEADER {knobs['header']}\nint core(void);\n",
        "core/include/inner.h": having("inner_header", "#define INNER %d\n"),
        "plugins/always.c": "typedef int nothing;\n",
        "plugins/a.c": having("plugin_a", PLUGIN % "a%d"),
        "plugins/b.c": having("plugin_b", PLUGIN % "b%d"),
        "programs/deep/extra.c": having("program", "int main(void) { return %d; }\n"),
        "parts/included.recipe": having("included", "let included = %d\n"),
        "parts/optional.recipe": having(
            "optional", 'defaults target { flags = ["-DOPTIONAL=%d"] }'
        ),
        "parts/NUMBER": having("read", "%d\n"),
        "parts/config.h.in": having("template", '#define CONFIG "%d @N@ @READ@ @PROBED@"\n'),
        "parts/table.sh": TABLE,
        "parts/table.def": having("table", "#define TABLE %d\n"),
        "parts/table.def.part": having("table_part", "#define PART %d\n"),
        "probed/probed.h": having("probed", "#define PROBED %d\n"),
        "../pc/outside.pc": having(
            "package", "Name: outside\nDescription: x\nVersion: 1\nCflags: -DOUTSIDE=%d\n"
        ),
        "../tools/cc": having("compiler", '#!/bin/sh\nexec gcc -DCOMPILER=%d "$@"\n'),
    }


def output_of(knobs):
    """What the program must print, worked out without recipe."""
    k = {name: value or 0 for name, value in knobs.items()}
    core = k["source"] + 10 * k["table"] + 100 * k["table_part"] + 1000 * k["inner_header"]
    plugins = "".join(f"{name}{k[f'plugin_{name}']}\n" for name in "ab" if k[f"plugin_{name}"])
    config = [k["template"], k["option"] or 4, k["read"], int(k["probed"] == 1)]
    others = [k["included"], k["variable"], k["package"], k["optional"], knobs["CFLAGS"][-1:] or 0]
    return plugins + " ".join(map(str, [core, k["header"], *config, *others, k["compiler"]]))


class Machine:
    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        project.build = project.root / "out/build"  # Nothing watches `out`, so it hides no fault.
        self.knobs = {name: values[0] for name, values in KNOBS.items()}
        self.earlier, self.log, self._files, self._given, self._turns = [], [], {}, {}, []
        self._write(backdate=False)
        self._recipe("build", self._given)

    def edit(self):
        """One edit, then both comparisons. Returns its kind."""
        before, chance = self.knobs, self.chance
        if before["broken"]:
            kind, self.knobs = "mend", before | {"broken": False}
        elif self.earlier and chance.random() < 0.15:
            kind, self.knobs = "revert", chance.choice(self.earlier[-4:])
        else:
            self._turns = self._turns or chance.sample(list(KNOBS), len(KNOBS))
            kind = self._turns.pop()
            value = chance.choice([each for each in KNOBS[kind] if each != before[kind]])
            self.knobs = before | {kind: value}
        changed = {name: new for name, new in self.knobs.items() if new != before[name]}
        self.earlier.append(before)
        plain = changed.keys() <= SEEN_BY_NINJA.keys() and chance.random() < 0.3
        backdate = not plain and chance.random() < 0.4
        self.log.append(f"{kind} {changed}{' by ninja' * plain}{' backdated' * backdate}")
        self._write(backdate)
        try:
            self._compare(plain)
        except AssertionError as error:
            error.add_note("\n".join([f"after {len(self.log)} edits, the last:", *self.log[-8:]]))
            raise
        return kind

    def _write(self, backdate):
        files = files_of(self.knobs)
        for name, text in files.items():
            path = self.project.root / name
            if text == self._files.get(name):
                continue
            if text is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if name.endswith("/cc") else 0o644)
            if backdate and name.endswith(READ_BY_RECIPE):
                os.utime(path, (1e9, 1e9))
        self._files = files

    def _recipe(self, command, given, *flags):
        """Give only what this folder hasn't been given yet, so that it has to remember the rest."""
        knobs, outside = self.knobs, self.project.root.parent
        wanted = {name: knobs[name] for name in ("option", "profile", "CFLAGS")}
        wanted |= {"CC": f"{outside}/tools/cc", "PKG_CONFIG_PATH": f"{outside}/pc"}
        new = {name: value for name, value in wanted.items() if value != given.get(name)}
        given |= new
        flags += ("--profile", new.pop("profile")) if "profile" in new else ()
        if "option" in new:
            flags += ("-D", f"n={knobs['option']}") if new.pop("option") else ("-U", "n")
        status = int(command == "build" and knobs["broken"])
        flags += ("-B", self.project.build)
        return self.project.run(command, *flags, env=new | self._variables(), status=status)

    def _variables(self):
        variable = self.knobs["variable"]
        return {"CCACHE_DISABLE": "1"} | ({"VARIABLE": variable} if variable else {})

    def _compare(self, plain):
        build, broken = self.project.build, self.knobs["broken"]
        if plain:
            ninja(build, int(broken), self._variables())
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
        self._recipe("build", {})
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
        for folder in () if self.knobs["broken"] else ("bin", "lib", "obj", "gen"):
            paths += [path for path in (build / folder).rglob("*") if not path.is_dir()]
        return {
            str(path.relative_to(build)): os.readlink(path)
            if path.is_symlink()
            else hashlib.sha256(path.read_bytes()).hexdigest()
            for path in paths
        }
