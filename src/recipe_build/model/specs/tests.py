"""A project's tests."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Annotated

import attrs

from recipe_build.model import attribute_types as t
from recipe_build.model.specs.base import (
    Argument,
    Attribute,
    AttributeGroup,
    Environment,
    File,
    Skip,
    Spec,
)
from recipe_build.model.specs.metrics import Metric
from recipe_build.model.specs.targets import program_of
from recipe_build.model.values import Declared, ProcMap, Spliced
from recipe_build.state.manifest import DEFAULT_TIMEOUT

A = Attribute
_Words = Sequence[Argument]
_Texts = Sequence[str]


@attrs.frozen(eq=False, repr=False, kw_only=True)
class TestBlock(AttributeGroup):
    """The cells of a matrix in which a test's block reads the same values share one of these."""

    run: Annotated[
        _Words, A(t.ARGUMENTS, "The command: a target, program or path, then arguments")
    ] = ()
    programs: Annotated[
        Sequence[t.JobPart], A(t.JOB_PARTS, "One MPI job of several programs, in place of `run`")
    ] = ()
    args: Annotated[_Words, A(t.ARGUMENTS, "More arguments")] = ()
    env: Environment = MappingProxyType({})
    procs: Annotated[
        ProcMap | None, A(t.PROCS, 'MPI ranks: 4, "4:2" or an item of `proc_map`', "no launcher")
    ] = None
    launch: Annotated[
        bool, A(t.BOOLEAN, "If false, its script starts the ranks, with the `mpiexec` on its PATH")
    ] = True
    mpi_args: Annotated[_Words, A(t.ARGUMENTS, "Extra arguments for the launcher")] = ()
    threads: Annotated[
        int | None, A(t.whole_number(1), "Threads per rank; sets OMP_NUM_THREADS")
    ] = None
    gpus: Annotated[
        float | None,
        A(t.NOT_NEGATIVE, "GPUs in all; 0.25 shares one, 0 drops the need", "1 for CUDA or HIP"),
    ] = None
    gpus_per_rank: Annotated[
        float | None, A(t.GPU_SHARE, "GPUs that only one rank sees; at 0.5, two ranks have one")
    ] = None
    gpu_aware_mpi: Annotated[
        bool, A(t.BOOLEAN, "Skip it unless two ranks can exchange device memory here")
    ] = False
    needs_install: Annotated[
        bool, A(t.BOOLEAN, "Run it against a scratch install, which RECIPE_PREFIX names")
    ] = False
    timeout: Annotated[float, A(t.SECONDS, "Seconds until it is stopped")] = DEFAULT_TIMEOUT
    retries: Annotated[
        int, A(t.whole_number(0), "Further tries after a failure; a late pass is flaky")
    ] = 0
    labels: Annotated[_Texts, A(t.TEXTS, "Labels for `--label`")] = ()
    allow_failure: Annotated[bool, A(t.BOOLEAN, "Its failure doesn't fail the run")] = False
    skip: Skip = None
    by_default: Annotated[bool, A(t.BOOLEAN, "If false, it runs only when selected")] = True
    exit_code: Annotated[
        int, A(t.whole_number(0, 255), "The exit code of a pass; 77 means skipped")
    ] = 0
    pass_regex: Annotated[_Texts, A(t.REGEXES, "Must be found in the output")] = ()
    fail_regex: Annotated[_Texts, A(t.REGEXES, "Must not be found in the output")] = ()
    expected_output: Annotated[
        Sequence[File], A(t.FILE_OR_FILES, "A file that stdout must equal; of several, any one")
    ] = ()
    expected_files: Annotated[
        Mapping[str, File], A(t.FILES_BY_NAME, "Files that it writes, each with its reference")
    ] = MappingProxyType({})
    agree: Annotated[
        _Texts, A(t.TEXTS, "Axes across which this statement's tests must give the same stdout")
    ] = ()
    agree_files: Annotated[
        _Texts, A(t.TEXTS, "Files that it writes, for `agree` to compare in place of stdout")
    ] = ()
    tolerance: Annotated[
        float | None, A(t.NOT_NEGATIVE, "Relative tolerance for the numbers that are compared")
    ] = None
    abs_tolerance: Annotated[
        float | None, A(t.NOT_NEGATIVE, "Numbers within this of each other agree too")
    ] = None
    keep_lines: Annotated[_Texts, A(t.REGEXES, "Compare only the lines with a match")] = ()
    ignore_lines: Annotated[_Texts, A(t.REGEXES, "Compare no line with a match")] = ()
    metrics: Sequence[Metric] = ()
    framework: Annotated[
        str | None,
        A(t.one_of("gtest", "catch2", "doctest"), "Collect and merge each rank's report"),
    ] = None
    data: Annotated[
        Sequence[tuple[str | None, File]],  # Each with its new name, if it gets one.
        A(t.DATA, "Files copied into its working folder; a record's keys are new names"),
    ] = ()
    cwd: Annotated[File | None, A(t.FILE, "A folder to run in", "a fresh one")] = None
    scratch: Annotated[
        str | None, A(t.LINE, "Tests with the same name here take turns in one working folder")
    ] = None
    stdin: Annotated[File | None, A(t.FILE, "A file for its input; rank 0's under MPI")] = None
    after: Annotated[
        _Texts, A(t.TEXTS, "Tests that must pass first, and are selected with it")
    ] = ()
    cleanup: Annotated[
        _Texts, A(t.TEXTS, "Tests that are selected with it, and run after it whatever its verdict")
    ] = ()
    locks: Annotated[_Texts, A(t.TEXTS, "Tests that share one of these names never overlap")] = ()
    exclusive: Annotated[bool, A(t.BOOLEAN, "Run it alone")] = False


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Test(Spec):
    keyword = "test"

    block: TestBlock = TestBlock()
    parent: Declared | None = None  # The target that it stands in.

    @property
    def executable(self) -> Declared | None:
        return self.parent if self.parent and self.parent.kind == "executable" else None

    @property
    def program(self) -> File | Spliced | None:
        run = self.block.programs[0].run if self.block.programs else self.block.run
        return program_of(run[0]) if run else self.executable

    @property
    def programs(self) -> Sequence[File | Spliced | None]:
        return [program_of(part.run[0]) for part in self.block.programs] or [self.program]

    @property
    def procs(self) -> ProcMap | None:
        ranks = sum(part.ranks for part in self.block.programs)
        return self.block.procs or (ProcMap(ranks, ranks) if ranks else None)
