"""A Python interpreter, and the headers that its modules are built with."""

import json

from attrs import evolve

from recipe_build.host.libraries import beyond_system
from recipe_build.host.model import Missing, Package, ProgramRequest, Usage
from recipe_build.host.packages.search import Search
from recipe_build.host.programs import find_program

_QUESTION = """\
import json, platform, sys, sysconfig
paths, suffix = sysconfig.get_paths(), sysconfig.get_config_var("EXT_SUFFIX")
includes = [paths["include"], paths["platinclude"]]
print("\\n" + json.dumps([platform.python_version(), sys.prefix, suffix, includes]))
"""


def find_python(search: Search) -> Package | Missing:
    """Nothing is linked: a module takes Python's symbols from the interpreter that loads it."""
    machine, request = search.machine, search.request
    hints = tuple(search.named_prefixes())
    wanted = ProgramRequest(("python3", "python"), hints, request.version, request.location)
    program = find_program(machine, wanted)
    if isinstance(program, Missing):
        return evolve(search.missing(program.help), tried=program.tried)
    path = program.path
    machine.inputs.watch(path)
    answer = machine.run([path, "-I", "-c", _QUESTION]).stdout
    try:
        version, prefix, suffix, includes = json.loads(answer.splitlines()[-1])
    except (ValueError, TypeError, IndexError):
        search.note(path, "it doesn't answer as Python 3 does")
        return search.missing()
    if not machine.inputs.kind(f"{includes[0]}/Python.h"):
        search.note(path, f"{includes[0]} has no Python.h")
        return search.missing("install its headers (Debian: `apt install python3-dev`)")
    usage = Usage(includes=tuple(beyond_system(includes)))
    return Package(usage, f"interpreter: {path}", version, prefix, path=path, module_suffix=suffix)
