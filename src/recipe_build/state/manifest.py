"""The test manifest, `tests.json`: all that the build side tells the runner.

Paths are absolute. A field that has its default is left out of the file.
"""

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from recipe_build.base.diagnostics import RecipeError, shown_path

VERSION = 1
SHARED_LIBRARY = re.compile(r"\.so(\.[^/]*)?$")  # Tells one among a test's `inputs`.
DEFAULT_TIMEOUT = 600  # Seconds, for a test that has none.
DEFAULT_MAX_REGRESSION = 0.1
NO_OFFLOAD_CODE = 199  # Of a process that one of its test's `offload_checks` has stopped.
_BATCH = 500
_LINE_START = b'\n{"name":'
_TIES_TO_OTHERS = re.compile(rb'"(after|cleanup|follows|scratch)":')
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Mpi(NamedTuple):
    """An MPI library, and the launcher that is meant to start its programs."""

    flavor: str  # mpich, openmpi, intel or unknown
    version: str | None = None
    launcher: Sequence[str] = ()  # Empty if none was found.
    # A program linked with the library, and an output for Ninja. Each rank prints the line
    # `recipe-mpi-check RANK SIZE RANKS_ON_ITS_NODE`.
    check: str | None = None


class Metric(NamedTuple):
    """The attributes of a `metric`."""

    regex: str
    file: str | None = None
    unit: str | None = None
    expect: float | None = None
    tolerance: float | None = None
    abs_tolerance: float | None = None
    better: str | None = None
    max_regression: float = DEFAULT_MAX_REGRESSION


class Program(TypedDict):
    """One of several that make up an MPI job."""

    ranks: int
    command: Sequence[str]


class Test(NamedTuple):
    """One test. Fields without a comment are the `test` attributes of the same name."""

    name: str
    command: Sequence[str] = ()  # Without a launcher.
    target: str | None = None  # The target that it runs.
    axes: Mapping[str, str] = {}
    disabled: str | None = None  # Why it can't run with this build.
    builds: Sequence[str] = ()  # What Ninja must make first, relative to the build folder.
    inputs: Sequence[str] = ()  # Other files it depends on: shared libraries, paths in arguments.
    env: Mapping[str, str] = {}
    ranks: int | None = None
    ppn: int | None = None
    mpi: str | None = None  # A key of `Manifest.mpis`, set whenever `ranks` is.
    lone_rank: bool = False  # Its program links MPI and has no `ranks`, so it may be a job of one.
    mpi_args: Sequence[str] = ()
    threads: int | None = None
    devices: Sequence[str] = ()  # Hardware needed: cuda, hip, hip-nvidia, opencl or sycl.
    gpus: float = 0
    offload_checks: Sequence[str] = ()  # Programs in `builds` that fail if no GPU can be reached.
    timeout: float | None = None
    retries: int = 0
    labels: Sequence[str] = ()
    allow_failure: bool = False
    by_default: bool = True
    exit_code: int = 0
    pass_regex: Sequence[str] = ()
    fail_regex: Sequence[str] = ()
    expected_output: str | None = None  # The first, if there are several.
    other_outputs: Sequence[str] = ()  # The rest.
    expected_files: Mapping[str, str] = {}
    tolerance: float | None = None
    abs_tolerance: float | None = None
    keep_lines: Sequence[str] = ()
    ignore_lines: Sequence[str] = ()
    agree: Sequence[str] = ()
    agree_group: str | None = None  # The same for all tests that must agree with each other.
    agree_files: Sequence[str] = ()
    metrics: Mapping[str, Mapping[str, Any]] = {}  # By name, the fields of each `Metric`.
    framework: str | None = None
    data: Mapping[str, str] = {}  # Relative name in the working folder -> file or folder to copy.
    cwd: str | None = None
    after: Sequence[str] = ()
    locks: Sequence[str] = ()
    exclusive: bool = False
    stdin: str | None = None
    scratch: str | None = None
    cleanup: Sequence[str] = ()  # Each of them also `follows` this test.
    launch: bool = True
    gpus_per_rank: float = 0  # A whole number, or one over a whole number. `gpus` has the sum.
    gpu_aware_mpi: bool = False
    prefix: str | None = None  # Of the install that it needs.
    libdir: str = "lib"  # In that prefix.
    programs: Sequence[Program] = ()  # `command` is then that of the first.
    follows: Sequence[str] = ()  # If they are in the run, they end first, with any verdict.
    profile: str | None = None  # Its target's profile, where that isn't the manifest's.
    sanitizers: Sequence[str] = ()  # The built-in `ubsan` and `tsan`, whose reports fail it.
    # For what a CTest suite can say, and a recipe can't.
    cores: int = 1  # The least that it costs on one machine.
    may_skip: bool = False  # Tests that come `after` it also run if it skips itself.
    # In a run over several presets or CMake folders. `name` is then "NAME [PRESET]".
    preset: str | None = None
    preset_env: Mapping[str, str] = {}  # What the preset adds to the command's own variables.
    preset_unset: Sequence[str] = ()  # Those that it removes. They are empty in `preset_env`.
    whole_preset: bool = False  # It stands for a preset that has no tests here, and has its name.
    broken: bool = False  # It is `disabled` by a mistake, which fails the run.

    @property
    def own_name(self) -> str:
        """Its name in the recipe."""
        return self.name.removesuffix(f" [{self.preset}]") if self.preset else self.name

    @property
    def compares_stdout(self) -> bool:
        """If so, its stderr is kept apart."""
        return bool(self.expected_output or (self.agree and not self.agree_files))

    @property
    def references(self) -> list[str]:
        outputs = [self.expected_output, *self.other_outputs] if self.expected_output else []
        return [*outputs, *self.expected_files.values()]

    @property
    def measures_speed(self) -> bool:
        return any(fields.get("better") for fields in self.metrics.values())

    def each_metric(self) -> dict[str, Metric]:
        return {name: Metric(**fields) for name, fields in self.metrics.items()}


def group_within(group: str, axes: Mapping[str, str], agree: Collection[str]) -> str:
    """The `agree_group` of those in `group` that differ in no other of these axes than `agree`."""
    return group + "".join(f" {axis}={axes[axis]!r}" for axis in sorted(axes) if axis not in agree)


class Manifest(NamedTuple):
    project: str
    source_dir: str
    build_dir: str
    profile: str
    tests: Sequence[Test]
    mpis: Mapping[str, Mpi] = {}
    compilers: Mapping[str, Mapping[str, str]] = {}  # Language -> id, version and path.

    def mpi_of(self, test: Test) -> Mpi | None:
        return self.mpis.get(test.mpi or "")


# A test as it stands in the file: the name, then those other fields of `Test` that it needs.
Entry = dict[str, Any]


def serialize(header: Manifest, tests: Sequence[Entry]) -> Iterator[str]:
    """The file's text, in pieces. Each test takes one line."""
    fields = header._asdict() | {"mpis": {k: mpi._asdict() for k, mpi in header.mpis.items()}}
    del fields["tests"]
    yield _encode({"version": VERSION, **fields})[:-1] + ',"tests":['
    for start in range(0, len(tests), _BATCH):
        yield (",\n" if start else "\n") + ",\n".join(map(_encode, tests[start : start + _BATCH]))
    yield "\n]}\n"


def _narrowed(data: bytes, wanted: Callable[[str], object]) -> bytes:
    """Only the lines of the wanted tests, unless there are none or they name other tests."""
    quoted = re.findall(re.escape(_LINE_START) + rb'("[^"\\]*(?:\\.[^"\\]*)*")', data)
    names = json.loads(b"[%b]" % b",".join(quoted))
    lines, end = [], 0
    for name in itertools.compress(quoted, map(wanted, names)):
        start = data.index(_LINE_START + name, end)
        end = data.find(b"\n", start + 1)
        lines.append(data[start:end].rstrip(b","))
    kept = b",".join(lines)
    whole = not kept or _TIES_TO_OTHERS.search(kept) or not data.endswith(b"\n]}\n")
    return data if whole else data[: data.index(b"\n")] + kept + b"]}"


def load(path: str, wanted: Callable[[str], object] | None = None) -> Manifest:
    """Given a test of names, it may leave out the tests that fail it, which is much quicker."""
    try:
        with open(path, "rb") as file:
            data = file.read()
        fields: dict[str, Any] = json.loads(_narrowed(data, wanted) if wanted else data)
        version = fields.pop("version")
        if version != VERSION:
            raise ValueError(f"it has format {version}, and this recipe reads format {VERSION}")
        fields["tests"] = [Test(**test) for test in fields["tests"]]
        fields["mpis"] = {name: Mpi(**mpi) for name, mpi in fields["mpis"].items()}
        return Manifest(**fields)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise RecipeError(
            f"cannot read the test manifest {shown_path(path)}: {error}",
            help="`recipe generate` writes it again",
        ) from None
