"""Where each thing lies in a build folder. Paths are relative to it, as Ninja spells them."""

import os

DEFAULT_FOLDER = "build"  # In the project.

# What users and their tools read.
NINJA_FILE = "build.ninja"
MANIFEST = "tests.json"
COMPILE_DATABASE = "compile_commands.json"
INSTALL_MANIFEST = "install_manifest.txt"
GITIGNORE = ".gitignore"
TESTING = "testing"
COVERAGE = "coverage"
PRESETS = "presets"  # Holds a build folder for each.

# What Ninja makes.
PROGRAMS = "bin"
LIBRARIES = "lib"
OBJECTS = "obj"
TASK = ".recipe-task"
GENERATED = "gen"
MODULES = f"{OBJECTS}/modules"
MODULE_LINKS = f"{MODULES}/.used"  # No target's folder starts with a dot.
MODULE_REGISTER = f"{MODULES}/.libraries"
DEVICE_OBJECTS = f"{OBJECTS}/device"
PACKAGES = f"{OBJECTS}/packages"  # Holds a build folder for each that is built from its sources.
SCRATCH_PREFIX = f"{OBJECTS}/installed"  # For tests with `needs_install`.
SCRATCH_LIST = f"{SCRATCH_PREFIX}.txt"  # Its files, with their digests.
NINJA_LOG = ".ninja_log"
NINJA_DEPS = ".ninja_deps"

PRIVATE = ".recipe"  # Marks a build folder, and holds its state.
CHOICES = f"{PRIVATE}/choices.json"
GENERATION = f"{PRIVATE}/generation.json"
TARGETS = f"{PRIVATE}/targets.json"
READS = f"{PRIVATE}/reads.json"
LEDGER = f"{PRIVATE}/ledger.jsonl"
REGENERATION_DEPFILE = f"{PRIVATE}/inputs.d"
LOOKUPS = f"{PRIVATE}/lookups"
TREES = f"{PRIVATE}/trees"
TEMPLATE_VALUES = f"{PRIVATE}/values"
HIDDEN_READS = f"{PRIVATE}/hidden_reads.sh"
RECOMPILES = f"{PRIVATE}/recompiles.json"
SCRATCH_PLAN = f"{PRIVATE}/install_plan"
FORTRAN_PLANS = f"{PRIVATE}/fortran"
CACHED_COMPILE = f"{PRIVATE}/cached_compile.sh"
PRESETS_PRIVATE = f"{PRIVATE}/presets"  # The history and the locks of runs over presets.
STORE = f"{PRIVATE}/objects"  # Links to objects, by the key that equal compiles have.
PRESETS_STORE = f"{PRESETS_PRIVATE}/objects"
PRESET_MARK = f"{PRIVATE}/preset.json"  # In a preset's own folder.
PACKED_MONITOR = f"{PRIVATE}/monitor"  # In an unpacked archive.
MPI_CHECK = f"{PRIVATE}/mpi_check"  # How the names of its source and its programs start.
OFFLOAD_CHECK = f"{PRIVATE}/offload_check"  # Likewise.
# In a package's build folder: what the outer Ninja wants of it, and that step's output.
PACKAGE_ORDER = f"{PRIVATE}/order.json"
PACKAGE_STAMP = f"{PRIVATE}/built"
CMAKE_RECORD = f"{PRIVATE}/cmake.json"  # There if CMake wrote the folder's build.ninja.
BUILD_LOCK = f"{PRIVATE}/build.lock"
USE_LOCK = f"{PRIVATE}/use.lock"
RUNNING = f"{PRIVATE}/building"  # There, and locked, while Ninja or one of its commands may run.
# Ninja is started on one of these files, which include the real one.
ALL_FILE = f"{PRIVATE}/all.ninja"
GOAL = f"{PRIVATE}/goal"
GOAL_FILE = f"{GOAL}.ninja"
RANKS = f"{PRIVATE}/ranks"  # Empty files, by which that file says what to build first.

# Folders that are recipe's alone, and those where users may keep files of their own too.
OWN_FOLDERS = (OBJECTS, GENERATED, TESTING, COVERAGE)
SHARED_FOLDERS = (PROGRAMS, LIBRARIES)
OWN_FILES = (NINJA_FILE, MANIFEST, COMPILE_DATABASE, INSTALL_MANIFEST, NINJA_LOG, NINJA_DEPS)
_COMPILED = (f"{PROGRAMS}/", f"{LIBRARIES}/", f"{OBJECTS}/", MPI_CHECK)
_BUILT = (*_COMPILED, f"{GENERATED}/")


def is_build_folder(folder: str) -> bool:
    """Of recipe's, or of CMake's."""
    return any(os.path.exists(f"{folder}/{mark}") for mark in (PRIVATE, "CMakeCache.txt"))


def is_built(path: str) -> bool:
    """Whether a path lies where Ninja's commands write."""
    return path.startswith(_BUILT)


def is_compiled(path: str) -> bool:
    """Whether a compiler or a linker writes there, and not a command of the recipe's own."""
    return path.startswith(_COMPILED)


def generated_folder(name: str) -> str:
    """The folder of a `command` or a `configure`."""
    return f"{GENERATED}/{name}"


def task_goal(name: str) -> str:
    """Nothing makes this file, so Ninja runs the task whenever it is asked for it."""
    return f"{generated_folder(name)}/{TASK}"


def backup_of(path: str) -> str:
    return f"{path}.copy"
