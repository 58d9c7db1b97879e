"""What a run found out: all that the reports need."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol, Self

from attrs import Factory, evolve, frozen

from recipe_build.base.spans import TimeSpan
from recipe_build.state.manifest import Test

Status = Literal["passed", "failed", "timeout", "skipped", "flaky", "not_run"]
NodeKind = Literal["real", "simulated", "unavailable"]
INTERRUPTED = "interrupted"  # The reason of a test that a signal has kept from its verdict.


@frozen
class Case:
    """One gtest or Catch2 case, merged over the ranks."""

    suite: str
    name: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0.0
    failed_ranks: Sequence[int] = ()
    message: str = ""

    @property
    def full_name(self) -> str:
        return ".".join(filter(None, [self.suite, self.name]))


@frozen
class Named:
    """What a reason speaks of, which a report need not say again."""

    ranks: Sequence[int] = ()
    case: Case | None = None


@frozen
class Location:
    """A line of source that a failure leads to."""

    file: str
    line: int
    message: str


@frozen
class SanitizerReport:
    ranks: Sequence[int]  # Those that had it.
    text: str  # As one of them printed it.


@frozen
class Source:
    """One of the results that were merged into one."""

    file: str
    status: Status
    ran: bool


@frozen
class Measurement:
    """What a test gave for one of its metrics."""

    value: float | None  # None if it gave no finite number.
    unit: str | None = None
    better: str | None = None

    def __str__(self) -> str:
        number = f"{self.value:.6g}" if isinstance(self.value, float) else str(self.value)
        return f"{number} {self.unit}" if self.unit else number


@frozen
class Offer:
    """Under `--update`: what a test made, and the reference that it may replace."""

    reference: str
    copy: str
    file: str | None  # Its name in the working folder, unless it is stdout.
    differs: bool


@frozen
class Result:
    test: Test
    status: Status
    reason: str | None = None
    seconds: float = 0.0
    started: float = 0.0  # Seconds after the start of the run.
    log: str | None = None  # Tagged by rank, a failing rank first. Any size and any bytes.
    exit_code: int | None = None
    attempts: int = 1
    nodes: NodeKind | None = None  # For maps of several nodes.
    failed_ranks: Sequence[int] = ()
    stacks: Sequence[str] = ()  # Of a crash, or "ranks 0, 2 in MPI_Barrier at halo.cpp:88".
    cases: Sequence[Case] = ()
    gpus: Sequence[str] = ()  # The devices that it was given.
    rerun: str | None = None  # A command that runs just this test again.
    unbuilt: bool = False  # Whether it was not run because its build failed.
    reason_names: Named = Factory(Named)
    log_notes: str = ""  # What the runner itself wrote at the end of the log.
    log_excerpt: str | None = None  # For reports on machines that don't have the log.
    # Only if it was read from files. Empty for a test that they merely list.
    sources: Sequence[Source] | None = None
    waits: Sequence[str] = ()  # Of a hang: "rank 0 waits for rank 1 to receive (tag 7)".
    sanitizer_reports: Sequence[SanitizerReport] = ()
    locations: Sequence[Location] = ()
    debug: str | None = None  # A command that runs it in a debugger.
    no_launcher: bool = False  # Whether it was skipped for want of an MPI launcher.
    metrics: Mapping[str, Measurement] = Factory(dict)
    baseline: Mapping[str, float | None] = Factory(dict)  # By metric. None where that lacks it.
    compared: bool | None = None  # Under `agree`, if it took part: whether another did too.
    partner: Test | None = None  # The first of its group, which it was compared with.
    copies: Sequence[str] = ()  # Of what `agree` compares.
    offers: Sequence[Offer] = ()  # Until the run has ended.
    updated: Sequence[str] = ()  # The references that `--update` wrote for it.

    @property
    def awaits_update(self) -> bool:
        """It counts as passed for now, and fails if its references can't be written."""
        return not self.failed and any(offer.differs for offer in self.offers)

    @property
    def has_run(self) -> bool:
        return self.status not in ("skipped", "not_run")

    @property
    def passed(self) -> bool:
        return self.status in ("passed", "flaky")

    @property
    def failed(self) -> bool:
        return self.status in ("failed", "timeout")

    @property
    def fails_the_run(self) -> bool:
        return self.failed and not self.test.allow_failure

    @property
    def falls_short(self) -> bool:
        """A required test that never ran is no pass, even if what it waited for may fail."""
        never_ran = self.status == "not_run" and not self.test.allow_failure
        return self.fails_the_run or self.unbuilt or never_ran

    def as_failure(self, reason: str) -> Self:
        return evolve(self, status="failed", reason=reason)


@frozen
class Run:
    project: str
    results: Sequence[Result]  # In the manifest's order; a test appears once for each repeat.
    seconds: float
    started_at: float | None  # Unix time. Files of an earlier release don't say.
    interrupted: bool = False
    lost: str | None = None  # How the run lost its nodes, if it did.
    require_all: bool = False  # For merged results: each test must have run somewhere.
    gpu_wait: float = 0.0  # Seconds in which cores were idle while tests waited for whole GPUs.
    spans: Sequence[TimeSpan] = ()  # What its command did besides running tests.

    @property
    def lacks_launcher(self) -> bool:
        """Whether no MPI test ran for that reason, so that a pass would say nothing of MPI."""
        parallel = [result for result in self.results if result.test.ranks]
        owed = any(result.no_launcher and not result.test.allow_failure for result in parallel)
        return owed and all(result.status == "skipped" for result in parallel)

    def is_missing(self, result: Result) -> bool:
        ran = any(source.ran for source in result.sources or ())
        return self.require_all and (not ran or result.compared is False)


class Observer(Protocol):
    """Told of progress as it happens."""

    def started(self, test: Test) -> None: ...

    def finished(self, result: Result) -> None: ...


def named_ranks(ranks: Iterable[int]) -> str:
    """`rank 1`, `ranks 0, 2, 3` or `ranks 0-6, 9`."""
    ordered = sorted(set(ranks))
    runs: list[list[int]] = []
    for rank in ordered:
        if runs and runs[-1][-1] == rank - 1:
            runs[-1].append(rank)
        else:
            runs.append([rank])
    parts = [f"{run[0]}-{run[-1]}" if len(run) > 4 else ", ".join(map(str, run)) for run in runs]
    return f"rank{'s' * (len(ordered) > 1)} {', '.join(parts)}"
