"""Probes and programs, with the real compilers."""

import os

import pytest
from attrs import evolve

from recipe_build.base.inputs import Inputs
from recipe_build.host.machine import Machine
from recipe_build.host.model import CompileSettings, ProbeRequest, Program, ProgramRequest
from recipe_build.host.probes import has_flag, has_function, has_header, run_probe
from recipe_build.host.programs import find_program

PLAIN = CompileSettings()


@pytest.fixture
def ask(tmp_path):
    """Call a look-up as a new `recipe` process would, with the cache of earlier calls."""

    def call(function, *arguments, **env):
        machine = Machine(Inputs(os.environ | env), str(tmp_path / "cache"), os.getcwd())
        answer = function(machine, *arguments)
        machine.save()
        return answer

    return call


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_attempts_are_tried_in_turn_and_logged(ask):
    request = ProbeRequest("c", "int x = VALUE;", attempts=((), ("-DVALUE=1",), ("-DVALUE=2",)))
    probe = ask(run_probe, request)
    assert (probe.ok, probe.flags) == (True, ("-DVALUE=1",))
    assert "undeclared" in probe.log
    assert sum(line.startswith("$ ") for line in probe.log.splitlines()) == 2


def test_timeout_is_reported_and_not_remembered(ask, tmp_path):
    launcher = script(tmp_path / "slow", f'test -e "{tmp_path}/fast" || sleep 600')
    request = ProbeRequest("c", "", launcher=(launcher,), timeout=2)
    assert ask(run_probe, request).log.endswith("no answer within 2 s")
    (tmp_path / "fast").touch()
    assert ask(run_probe, request).ok


def test_probe_follows_the_headers_that_it_reads_or_lacks(ask, tmp_path):
    folder = tmp_path / "my headers"
    folder.mkdir()
    request = ProbeRequest("c", "#include <outer.h>\nint x = VALUE;")

    def works():
        return ask(run_probe, request, CPATH=str(folder)).ok

    assert not works()
    (folder / "outer.h").write_text("#include <inner.h>")
    assert not works()
    (folder / "inner.h").write_text("")
    assert not works()
    (folder / "inner.h").write_text("#define VALUE 1")
    assert works()
    (folder / "inner.h").write_text("#error")
    assert not works()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_flags_that_only_draw_a_warning_are_unsupported(ask, compiler):
    good = ["-Wall", "-Wno-unused", "-Wno-format-y2k", "-Wl,--as-needed"]
    bad = ["-Wnonsense", "-Wno-nonsense", "-fnonsense", "-std=c++17", "-Wl,-z,nonsense"]
    assert [flag for flag in good + bad if ask(has_flag, flag, "c", CC=compiler)] == good


@pytest.mark.parametrize("language", ["c", "cxx"])
def test_headers_and_functions(ask, language):
    assert ask(has_header, "stdio.h", language, PLAIN)
    assert ask(has_header, "vector", language, PLAIN) == (language == "cxx")
    assert ask(has_function, "memcpy", language, PLAIN, ())
    assert not ask(has_function, "dgemm_", language, PLAIN, ())
    assert ask(has_function, "dgemm_", language, PLAIN, ("-lblas",))


def test_program_by_hint_version_and_location(ask, tmp_path):
    old = script(tmp_path / "old/bin/tool3", "echo tool3 1.9")
    new = script(tmp_path / "new/tool3", "echo tool3 version 2.4.1")
    request = ProgramRequest(("tool3",), (str(tmp_path / "old"), str(tmp_path / "new")))
    assert ask(find_program, request) == Program(old)
    assert ask(find_program, evolve(request, version=">=2")) == Program(new, "2.4.1")
    assert ask(find_program, evolve(request, location=new)) == Program(new)
    missing = ask(find_program, evolve(request, version=">=3"))
    assert missing.tried == (f"{old}: version 1.9", f"{new}: version 2.4.1", "PATH: not there")
