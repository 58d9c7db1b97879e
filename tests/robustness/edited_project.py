"""A project whose files follow from the values of its knobs, and what its program must print."""

import functools
import subprocess
import tempfile
from pathlib import Path

# Each knob's values. The first is where it starts.
SEEN_BY_NINJA = {
    "source": [1, 2, 3],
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
    "table_input": [None, 1, 2],
    "beside_linked_folder": [1, 2, 3],
    "ranks": ["", "threads = 2", 'labels = ["slow"]'],
}
SEEN_BY_RECIPE = {
    "package": [1, 2, None],
    "probed": [None, 1, 2],
    "option": [None, 5, 6],
    "profile": ["release", "debug", "own"],
    "variable": [None, "7", "8"],
    "CFLAGS": ["", "-DMORE=1", "-DMORE=2"],
    "hiding_header": [None, 1, 2],
    "upgraded_header": [1, 2, 3],
    "upgraded_library": [1, 2, 3],
    "retargeted_prefix": ["v1", "v2"],
    "retargeted_sources": ["one", "two"],
    "library_by_name": [1, 2, 3],
    "module": ["a", "b"],
    "CPATH": [False, True],
    "LIBRARY_PATH": [False, True],
    "saved_during_compile": [1, 2, 3],
}
KNOBS = SEEN_BY_NINJA | SEEN_BY_RECIPE
# States that a project passes through and leaves again, one edit at a time.
EPISODES = {
    "broken": [{"broken": True}, {"broken": False}],
    "silent_command": [{"silent": True}, {"silent": False}],
    # ccache is left out for a wrapper, so the project has none for most of the time.
    "wrapper": [
        {"wrapper": 1},
        {"wrapper": 2},
        {"behind": "clang"},
        {"wrapper": 0, "behind": "gcc"},
    ],
}
START = {name: values[0] for name, values in KNOBS.items()}
START |= {"broken": False, "silent": False, "wrapper": 0, "behind": "gcc"}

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
  outputs = ["{table_name}"], depfile = "table.d", inputs = glob("parts/*.in")
}}
include("core")
executable app {{
  sources = ["main.c", "linked/linked.c"] + glob("plugins/*.c"), output_name = "{app_name}"
  includes = ["early", "late"], flags += ["-isystem", path("../current/include")]
  libs = [path("../current/lib/libpackaged.a"), "named"]
  source "linked/linked.c" {{ compiler_launcher = [path("../tools/save")] }}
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
#include "hidden.h"
#include <module.h>
#include <packaged.h>
int linked(void), named(void), packaged(void);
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
#ifndef WRAPPER
#define WRAPPER 0
#endif
#ifndef __clang__
#define __clang__ 0
#endif
int main(void) {
  printf("%d %d %s %d %d", core(), HEADER, CONFIG, INCLUDED, VARIABLE);
  printf(" %d %d %d %d %d", OUTSIDE, OPTIONAL, MORE, WRAPPER, __clang__);
  printf(" %d %d %d %d %d %d", HIDDEN, PACKAGED, packaged(), MODULE, named(), linked());
}
"""
PLUGIN = 'int puts(const char *);\n__attribute__((constructor)) static void f() { puts("%s"); }\n'
# It appends, and its output always looks old.
TABLE = """\
cat "$1" "$1.part" >> "$2" && echo "$2: $1.part" > table.d
cat "$1.in" >> "$2" 2>/dev/null || echo '#define INPUT 0' >> "$2"
touch -d @1000000000 "$2"
"""
LINKED = '#include "../beside.h"\n#include "saved.h"\nint linked(void) { return BESIDE + SAVED; }\n'
# Saves a header after the compiler has read it, and before the object is complete.
SAVE = """\
#!/bin/sh
"$@" || exit
[ -e ../../../unsaved ] || exit 0
cat ../../../unsaved > ../../late/saved.h && rm ../../../unsaved
while [ "$1" != -o ]; do shift; done
sleep 0.02; touch "$2"
"""


class Link(str):
    """What a symbolic link says."""


@functools.cache
def archive(function, value):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f.c").write_text(f"int {function}(void) {{ return {value}; }}\n")
        subprocess.run("gcc -c f.c && ar qcsD f.a f.o", shell=True, cwd=folder, check=True)
        return Path(folder, "f.a").read_bytes()


def files_of(knobs):
    """Each file's text, bytes or link, or None if it is absent."""

    def having(knob, text):
        return knobs[knob] and text % knobs[knob]

    inner = '#include "inner.h"' if knobs["inner_header"] else "#define INNER 0"
    return {
        "build.recipe": RECIPE.format(**knobs),
        "main.c": MAIN,
        "core/build.recipe": CORE.format(**knobs),
        "core/core.c": f'#include "core.h"\n#include "{knobs["table_name"]}"\n'
        f"int core(void) {{ return {knobs['source']} + 10 * TABLE + 100 * PART + 1000 * INNER"
        " + 10000 * INPUT; }\n" + "#error broken\n" * knobs["broken"],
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
        "parts/table.sh": "echo x: > table.d\n" if knobs["silent"] else TABLE,
        "parts/table.def.in": having("table_input", "#define INPUT %d\n"),
        "parts/table.def": having("table", "#define TABLE %d\n"),
        "parts/table.def.part": having("table_part", "#define PART %d\n"),
        "probed/probed.h": having("probed", "#define PROBED %d\n"),
        "../pc/outside.pc": having(
            "package", "Name: outside\nDescription: x\nVersion: 1\nCflags: -DOUTSIDE=%d\n"
        ),
        "../tools/cc": f'#!/bin/sh\nexec gcc -DWRAPPER={knobs["wrapper"]} "$@"\n',
        "../tools/save": SAVE,
        "../clang/gcc": Link("/usr/bin/clang"),
        "early/README": "",
        "early/hidden.h": having("hiding_header", "#define HIDDEN %d\n"),
        "late/hidden.h": "#define HIDDEN 0\n",
        "late/saved.h": having("saved_during_compile", "#define SAVED %d0\n"),
        "linked": Link(f"../{knobs['retargeted_sources']}/code"),
        "beside.h": "#error not the one beside the linked folder\n",
        "../one/code/linked.c": LINKED,
        "../one/beside.h": having("beside_linked_folder", "#define BESIDE %d\n"),
        "../two/code/linked.c": LINKED,
        "../two/beside.h": "#define BESIDE 9\n",
        "../current": Link(knobs["retargeted_prefix"]),
        "../v1/include/packaged.h": having("upgraded_header", "#define PACKAGED %d\n"),
        "../v1/lib/libpackaged.a": archive("packaged", knobs["upgraded_library"]),
        "../v2/include/packaged.h": "#define PACKAGED 9\n",
        "../v2/lib/libpackaged.a": archive("packaged", 9),
        "../modules/a/module.h": "#define MODULE 1\n",
        "../modules/a/libnamed.a": archive("named", knobs["library_by_name"]),
        "../modules/b/module.h": "#define MODULE 8\n",
        "../modules/b/libnamed.a": archive("named", 8),
        "../modules/c/module.h": "#define MODULE 9\n",
        "../modules/c/libnamed.a": archive("named", 9),
    }


def output_of(knobs):
    """What the program must print, worked out without recipe."""
    k = {name: value or 0 for name, value in knobs.items()}
    core = k["source"] + 10 * k["table"] + 100 * k["table_part"] + 1000 * k["inner_header"]
    plugins = "".join(f"{name}{k[f'plugin_{name}']}\n" for name in "ab" if k[f"plugin_{name}"])
    config = [k["template"], k["option"] or 4, k["read"], int(k["probed"] == 1)]
    others = [k["included"], k["variable"], k["package"], k["optional"], knobs["CFLAGS"][-1:] or 0]
    core += 10000 * k["table_input"]
    others += [k["wrapper"], int(k["behind"] == "clang"), k["hiding_header"]]
    is_v1, is_a = k["retargeted_prefix"] == "v1", k["module"] == "a"
    others += [k["upgraded_header"], k["upgraded_library"]] if is_v1 else [9, 9]
    others.append(9 if k["CPATH"] else 1 if is_a else 8)
    others.append(9 if k["LIBRARY_PATH"] else k["library_by_name"] if is_a else 8)
    beside = k["beside_linked_folder"] if k["retargeted_sources"] == "one" else 9
    others.append(beside + 10 * k["saved_during_compile"])
    return plugins + " ".join(map(str, [core, k["header"], *config, *others]))
