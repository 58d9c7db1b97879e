"""Asking the compiler: `probe`, `has_header`, `has_function` and `has_flag`."""

import os
import re
import shlex
import tempfile
import time
from collections.abc import Sequence

from attrs import evolve

from recipe_build.base.files import text_or_empty
from recipe_build.host.compilers import find_compiler
from recipe_build.host.devices import find_device
from recipe_build.host.libraries import linked_files
from recipe_build.host.machine import Machine
from recipe_build.host.model import (
    Compiler,
    CompileSettings,
    LinkSettings,
    Missing,
    Probe,
    ProbeRequest,
)

_SUFFIXES = {"c": ".c", "cuda": ".cu", "hip": ".hip", "fortran": ".F90"}
_MAIN = "int main(void) { return 0; }\n"
_PROGRAM = ["./probe"]
_READ_BY_LOADER = ("LD_LIBRARY_PATH", "LD_PRELOAD")
_LINKER_FLAGS = ("-Wl,", "-fuse-ld=", "-l", "-static", "-rdynamic", "-pie", "-no-pie")
_COMPLAINT = re.compile(
    r"unrecogni[sz]ed|unknown|unsupported|(not|no longer) supported|is valid for"
    r"|argument unused|ignoring|ignored(?! without)",
    re.IGNORECASE,
)
_NAMED_HEADER = re.compile(
    r"""include\s*\(?\s*[<"']([^>"'\n]+)[>"']|error: (.+): No such file|'(.+)' file not found"""
)


class _OutOfTime(Exception):
    """Carries a result past the cache: a busy machine must not decide the answer for good."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe


def run_probe(machine: Machine, request: ProbeRequest) -> Probe:
    """Paths in the request must be absolute, since the compiler runs in a temporary folder."""
    compiler = _compiler(machine, request)
    if isinstance(compiler, Missing):
        return Probe(False, None, "\n".join([compiler.reason, *compiler.tried]))
    command = tuple(compiler.compile_command(request.settings, False))
    linker = tuple(compiler.link_command(LinkSettings()))
    variables = (*compiler.compile_variables, *compiler.link_variables)
    key = ("probe", request, compiler.fingerprint, command, linker, variables)
    try:
        return machine.cached(key, lambda: _try_attempts(machine, compiler, request))
    except _OutOfTime as late:
        return late.probe


def has_header(machine: Machine, header: str, language: str, settings: CompileSettings) -> bool:
    if language == "fortran":
        code = f'program probe\n#include "{header}"\nend program\n'
    else:
        code = f"#include <{header}>\n{_MAIN}"
    return run_probe(machine, ProbeRequest(language, code, settings)).ok


def has_function(
    machine: Machine, name: str, language: str, settings: CompileSettings, link: Sequence[str]
) -> bool:
    """Whether a program links that needs this symbol, whatever the headers declare."""
    if language == "fortran":
        code = f"program probe\nexternal {name}\ncall {name}()\nend program\n"
    else:
        linkage = "" if language == "c" else 'extern "C" '
        # The assembler name avoids a clash with built-in and implicitly included declarations.
        code = f"""
            #include <limits.h>
            #if defined __stub_{name} || defined __stub___{name}
            #error the C library has only a stub, which always fails
            #endif
            #define TEXT(x) #x
            #define SYMBOL(prefix) TEXT(prefix) "{name}"
            {linkage}void probed(void) __asm__(SYMBOL(__USER_LABEL_PREFIX__));
            int main(void) {{ probed(); return 0; }}
        """
    return run_probe(machine, ProbeRequest(language, code, settings, link=tuple(link))).ok


def has_flag(machine: Machine, flag: str, language: str) -> bool:
    """Whether the compiler takes a flag without calling it unknown, unused or ignored."""
    code = "program probe\nend program\n" if language == "fortran" else _MAIN
    if flag.startswith(_LINKER_FLAGS):
        request = ProbeRequest(language, code, link=(flag,))
    else:
        # gcc takes any `-Wno-…` in silence, so ask for the warning itself.
        positive = re.sub(r"^-Wno-(?!error)", "-W", flag)
        request = ProbeRequest(language, code, CompileSettings(language_flags=(positive,)))
    probe = run_probe(machine, request)
    flagged = [line for line in probe.messages if re.search(r"warning|remark", line, re.IGNORECASE)]
    return probe.ok and not any(_COMPLAINT.search(line) for line in flagged)


def _compiler(machine: Machine, request: ProbeRequest) -> Compiler | Missing:
    if request.device:
        device = find_device(machine, request.device)
        if isinstance(device, Missing):
            return device
        if device.compiler and device.compiler.language == request.language:
            return device.compiler
    return find_compiler(machine, request.language)


def _try_attempts(machine: Machine, compiler: Compiler, request: ProbeRequest) -> Probe:
    if request.launcher:
        machine.which(request.launcher[0])
    for name in _READ_BY_LOADER if request.execute else ():
        machine.inputs.watch_variable(name)
    source = "probe" + _SUFFIXES.get(request.language, ".cpp")
    log: list[str] = []
    messages: list[str] = []
    worked, late, printed = None, False, None
    with tempfile.TemporaryDirectory(prefix="recipe-probe-") as folder:
        with open(f"{folder}/{source}", "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(request.code + "\n")
        for attempt in request.attempts or [()]:
            deadline = time.monotonic() + request.timeout
            for command in _commands(compiler, request, attempt, source):
                done = machine.run(command, cwd=folder, timeout=max(deadline - time.monotonic(), 0))
                output = done.stdout + done.stderr
                printed = done.stdout if command == _PROGRAM else None
                if done.timed_out:
                    output, late = f"no answer within {request.timeout:g} s", True
                log += [f"$ {shlex.join(command)}", *output.splitlines()]
                messages += output.splitlines()
                if command == _PROGRAM and not done.ok and not done.timed_out:
                    log.append(f"exit status {done.status}")
                if not done.ok:
                    break
            _watch_headers_read(machine, f"{folder}/probe.d")
            linked_files(machine, [*attempt, *(request.link or ())])
            if done.ok:
                worked = tuple(attempt)
                break
        probe = Probe(worked is not None, worked, "\n".join(log), messages, printed)
        if late:
            raise _OutOfTime(probe)
        if not probe.ok or "__has_include" in request.code:
            _watch_headers_sought(machine, compiler, request, probe.log, f"{folder}/{source}")
    return probe


def _commands(
    compiler: Compiler, request: ProbeRequest, attempt: Sequence[str], source: str
) -> list[list[str]]:
    settings = evolve(request.settings, language_flags=(*request.settings.language_flags, *attempt))
    files = compiler.file_arguments(source, "probe.o", "probe.d")
    files = [word for word in files if "color" not in word]  # Logs are plain text.
    commands = [[*request.launcher, *compiler.compile_command(settings, False), *files]]
    if request.link is not None:
        profiles = (settings.profile,) if settings.profile else ()
        parallel = compiler.parallel_flags(request.settings.language_flags)
        flags = (*settings.flags, *(word for flag in parallel for word in flag))
        linking = LinkSettings(profiles, settings.openmp, settings.arch, flags)
        inputs = ["probe.o", *attempt, *compiler.link_words(request.link)]
        commands.append([*compiler.link_command(linking), "-o", "probe", *inputs])
    return [*commands, _PROGRAM] if request.execute else commands


def _watch_headers_read(machine: Machine, depfile: str) -> None:
    for word in re.findall(r"(?:\\[ #]|\S)+", text_or_empty(depfile)):
        if os.path.isabs(word) and not word.endswith(":"):
            machine.inputs.watch(re.sub(r"\\([ #])", r"\1", word).replace("$$", "$"))


def _watch_headers_sought(
    machine: Machine, compiler: Compiler, request: ProbeRequest, log: str, source: str
) -> None:
    """Depend on each place where a header that the code or the errors name could be."""
    names = {"".join(groups) for groups in _NAMED_HEADER.findall(f"{request.code}\n{log}")}
    if not names:
        return
    command = [*compiler.compile_command(request.settings, False), "-E", "-v", "-H", source]
    report = machine.run(command, cwd=os.path.dirname(source), timeout=request.timeout).stderr
    # A failed compile leaves no depfile, but `-H` lists what it read.
    for path in re.findall(r"^\.+ (/.*)$", report, re.MULTILINE):
        machine.inputs.watch(path)
    folders = [
        *request.settings.includes,
        *request.settings.system_includes,
        *re.findall(r'^ignoring nonexistent directory "(/.*)"$', report, re.MULTILINE),
        *re.findall(r"^ (/(?:(?! -).)*)$", report, re.MULTILINE),
        "/usr/local/include",
        "/usr/include",
    ]
    for name in sorted(names):
        for folder in folders:
            if machine.inputs.kind(path := os.path.join(folder, name)):
                machine.inputs.watch(path)
