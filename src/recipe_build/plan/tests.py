"""Turn tests into the manifest's entries."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence

import attrs

from recipe_build.base.diagnostics import RecipeError
from recipe_build.host.model import Missing, Offload
from recipe_build.model import specs
from recipe_build.model.log import Mistakes
from recipe_build.model.origin import Place
from recipe_build.model.specs.targets import program_of
from recipe_build.model.toolsets import UNDECLARED_MPI
from recipe_build.model.values import Path, Spliced, TargetName, anchored
from recipe_build.plan.cleanups import awaited_by_cleanups
from recipe_build.plan.comparisons import Comparisons
from recipe_build.plan.file_names import checked_name
from recipe_build.plan.install.model import InstallPlan
from recipe_build.plan.install.scratch import add_scratch_install
from recipe_build.plan.mpi_check import add_mpi_check
from recipe_build.plan.offload_checks import add_offload_check, offloads_of
from recipe_build.plan.planner import Planner
from recipe_build.plan.planning import missing_reason, sanitizers_of
from recipe_build.state import layout, manifest
from recipe_build.state.manifest import Entry

# What the manifest has a field for is passed on as it is, and then made text where it names files.
_NAMING_FILES = {"stdin", "data", "cwd", "expected_output", "expected_files"}
_COPIED = set(manifest.Test._fields) - _NAMING_FILES - {"programs", "gpus_per_rank"}
_GPUS = frozenset(("cuda", "hip", "hip-nvidia"))


class Tests:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._planning = planner.planning
        self._plan = planner.planning.plan
        self._bases: dict[object, Entry] = {}
        self._offloads: dict[object, list[Offload]] = {}  # By what a test with GPUs names.
        self._copied: dict[specs.TestBlock, Entry] = {}
        self._comparisons = Comparisons(self._plan.project, self._one_file)
        self._mpi = self._plan.project.named(specs.Package).get("mpi") or UNDECLARED_MPI
        self._install: InstallPlan | None = None
        self._awaited = awaited_by_cleanups(self._plan.project.tests.values())

    def entries(self) -> list[Entry]:
        """Mistakes go to the project's log."""
        mistakes = Mistakes(self._plan.project.log)
        entries = []
        for test in self._plan.project.tests.values():
            try:
                entries.append(self._entry(test))
            except RecipeError as error:
                if mistakes.enough_after(error):
                    break
        return entries

    def _entry(self, test: specs.Test) -> Entry:
        block, axes = test.block, test.origin.axes
        entry = {"name": test.name, **self._base(test)}
        if axes:
            entry["axes"] = {**entry.get("axes", {}), **axes}
        entry |= self._as_stated(test)
        _add(entry, "follows", self._awaited.get(test.name, ()))
        if not all(isinstance(value, str) for value in block.env.values()):
            entry["env"] = self._environment(entry, test)
        if block.mpi_args:
            entry["mpi_args"] = self._words(entry, block.mpi_args, test.at("mpi_args"))
        if block.programs:
            self._add_programs(entry, test)
        elif block.run or block.args:
            for key, items in (("run", block.run[1:]), ("args", block.args)):
                if items:
                    _add(entry, "command", self._words(entry, items, test.at(key)))
            self._planning.lint.check_test(test)
        if block.skip:
            entry["disabled"] = block.skip
        if block.gpus == 0 and not block.gpus_per_rank:
            entry.pop("devices", None)
        elif _GPUS.intersection(entry.get("devices", ())):
            self._forbid_fallback(entry, test)
        if block.gpus_per_rank or block.gpu_aware_mpi:
            entry |= _gpu_needs(entry, test)
        if procs := test.procs:
            entry["ranks"], entry["ppn"] = procs.ranks, procs.ppn
            if "disabled" not in entry:
                self._add_launcher(entry, test)
        else:
            entry.pop("launch", None)
            entry.pop("gpu_aware_mpi", None)
            if "disabled" not in entry and self._starts_mpi_program(entry):
                entry["lone_rank"] = True
        if "disabled" not in entry:
            self._add_files(entry, test)
        self._comparisons.add_to(entry, test)
        return entry

    def _forbid_fallback(self, entry: Entry, test: specs.Test) -> None:
        """Offloaded code would run on the host if it found no GPU, and pass."""
        offloads = self._offloads[self._named(test)]
        checks = [add_offload_check(self._planning, each) for each in offloads]
        _add(entry, "builds", checks)
        _add(entry, "offload_checks", [*map(self._plan.absolute, checks)])
        if variables := dict(pair for each in offloads for pair in each.variables):
            entry["env"] = {**variables, **entry.get("env", {})}

    def _as_stated(self, test: specs.Test) -> Entry:
        """What the recipe leaves out stays out, so that the runner's flags can set it."""
        if test.block not in self._copied:
            fields = attrs.asdict(test.block, recurse=False)
            stated = filter(_COPIED.__contains__, test.origin.stated)
            self._copied[test.block] = {name: fields[name] for name in stated}
        return self._copied[test.block]

    def _named(self, test: specs.Test) -> tuple[object, ...]:
        return (*test.programs, *[each.reference for each in test.mentions], test.executable)

    def _base(self, test: specs.Test) -> Entry:
        """What follows from the targets and programs that a test names. Many tests share that."""
        named = self._named(test)
        key = (named, bool(test.block.skip))
        if key not in self._bases:
            self._bases[key] = self._base_fields(test, named)
        return self._bases[key]

    def _base_fields(self, test: specs.Test, named: Sequence[object]) -> Entry:
        planning, project = self._planning, self._plan.project
        needs = [project.resolve(each) for each in named if isinstance(each, specs.Reference)]
        targets = [planning.target(n) for n in dict.fromkeys(needs) if isinstance(n, specs.Target)]
        executable = next((t for t in targets if isinstance(t.spec, specs.Executable)), None)
        base: Entry = {}
        if executable:
            base["target"] = executable.name
            if executable.spec.origin.axes:
                base["axes"] = executable.spec.origin.axes
        if reason := test.block.skip or planning.why_disabled(needs):
            return base | {"disabled": reason, "command": [str(test.program)]}
        opened = sorted({path for target in targets for path in target.run_inputs})
        helpers = [*(f for t in targets for f in t.named_files), *map(self._plan.located, opened)]
        goals = [goal for target in targets for goal in target.goals]
        _add(base, "builds", dict.fromkeys([*goals, *filter(self._plan.maker_of, helpers)]))
        devices = sorted({device for target in targets for device in target.hardware})
        _add(base, "devices", devices)
        sanitizers = sanitizers_of(project.profile).union(*(t.sanitizers for t in targets))
        _add(base, "sanitizers", sorted(sanitizers))
        if not _GPUS.isdisjoint(devices):
            base["gpus"] = 1
            self._offloads[named] = offloads_of(planning, targets)
        loaded = {file for t in targets for file in (*t.shared_libraries, *t.named_files)}
        _add(base, "inputs", sorted({*map(self._plan.absolute, loaded), *opened}))
        if executable and executable.profile is not project.profile:
            base["profile"] = executable.profile.name
        assert test.program
        base["command"] = self._words(base, [test.program], test.at("run"))
        return base

    def _words(self, entry: Entry, items: Iterable[specs.Argument], place: Place) -> list[str]:
        """Arguments as text. The paths among them also become inputs of the test."""
        words: list[str] = []
        paths: list[str] = []
        for item in items:
            if isinstance(item, str):
                words.append(item)
                paths += self._planning.files_named_in(item)
            elif isinstance(item, Path):
                words.append(item.absolute)
                paths.append(item.absolute)
            elif "disabled" in entry:
                words.append(str(item))
            else:
                words += self._planning.absolute_words(item, place)
                for part in item.parts if isinstance(item, Spliced) else ():
                    paths += self._planning.files_named_in(part) if isinstance(part, str) else ()
        _add(entry, "inputs", paths)
        return words

    def _add_programs(self, entry: Entry, test: specs.Test) -> None:
        place, more = test.at("programs"), self._words(entry, test.block.args, test.at("args"))
        entry["programs"] = [
            manifest.Program(
                ranks=part.ranks,
                command=self._words(entry, [program_of(part.run[0]), *part.run[1:]], place) + more,
            )
            for part in test.block.programs
        ]
        entry["command"] = entry["programs"][0]["command"]

    def _add_install(self, entry: Entry, test: specs.Test) -> None:
        if not self._planning.installs:
            advice = "set `install = true` on a target, or declare an `install` or an `export`"
            raise test.error("the recipe has nothing to install", "needs_install", help=advice)
        self._install = self._install or add_scratch_install(self._planning)
        entry["prefix"] = self._plan.absolute(layout.SCRATCH_PREFIX)
        entry["libdir"] = self._install.layout.libdir
        _add(entry, "builds", [layout.SCRATCH_LIST])

    def _environment(self, entry: Entry, test: specs.Test) -> dict[str, str]:
        return {
            name: " ".join(self._words(entry, [value], test.at("env")))
            for name, value in test.block.env.items()
            if value is not None
        }

    def _add_files(self, entry: Entry, test: specs.Test) -> None:
        block = test.block
        if block.needs_install:
            self._add_install(entry, test)
        if block.stdin:
            entry["stdin"] = self._one_file(block.stdin, test.at("stdin"))
        if isinstance(block.cwd, Path):
            entry["cwd"] = block.cwd.absolute
            _add(entry, "inputs", [block.cwd.absolute])
        elif block.cwd:
            named = self._one_file(block.cwd, test.at("cwd"), first=True)
            is_folder = isinstance(block.cwd, TargetName) and block.cwd.is_folder
            entry["cwd"] = named if is_folder else os.path.dirname(named)
        if block.data and (data := self._data(test)):
            entry["data"] = data

    def _data(self, test: specs.Test) -> dict[str, str]:
        data: dict[str, str] = {}
        place, words = test.at("data"), self._planning.absolute_words
        for name, item in test.block.data:
            for file in [self._one_file(item, place)] if name else words(item, place):
                new_name = checked_name(os.path.normpath(name or os.path.basename(file)), place)
                if data.setdefault(new_name, file) != file:
                    advice = 'rename one with a record: data = { "new name" = "file" }'
                    raise place.error(f"two files would be copied to {new_name}", help=advice)
            missing = isinstance(item, Path) and not os.path.exists(item.absolute)
            if name and missing and os.path.exists(anchored(name, test.origin.folder).absolute):
                advice = 'the key is the new name: { "new name" = "file" }'
                raise place.error(f"`{name}` exists, but its value doesn't", help=advice)
        return data

    def _one_file(self, item: specs.File, place: Place, first: bool = False) -> str:
        files = self._planning.absolute_words(item, place)
        if not files or (len(files) > 1 and not first):
            raise place.error(f"`{place.key}` takes one file here, but `{item}` has {len(files)}")
        return files[0]

    def _starts_mpi_program(self, entry: Entry) -> bool:
        """Not through a script, which may well expect it to abort."""
        target = self._plan.targets.get(entry.get("target", ""))
        if not (target and target.mpi):
            return False
        return entry["command"][0] in map(self._plan.absolute, target.goals)

    def _add_launcher(self, entry: Entry, test: specs.Test) -> None:
        """The launcher is that of the MPI that the program, or else its module, was linked with."""
        plan, lookups = self._plan, self._planning.lookups
        program = plan.targets.get(entry.get("target", ""))
        package = (program and program.mpi) or self._mpi_of_modules(test) or self._mpi
        if package.name not in plan.mpis:
            if isinstance(missing := lookups.find(package), Missing):
                entry["disabled"] = missing_reason(f"package {package}", missing)
                return
            if (mpi := lookups.package(package).mpi) is None:
                message = f"`procs` needs MPI, but the package `{package}` is not one"
                raise test.error(message, "procs")
            plan.mpis[package.name] = mpi._replace(check=add_mpi_check(self._planner, package))
        entry["mpi"] = package.name

    def _mpi_of_modules(self, test: specs.Test) -> specs.Package | None:
        named = (self._plan.project.resolve(each.reference) for each in test.mentions)
        return next((each.mpi for each in self._planning.libraries(named) if each.mpi), None)


def _gpu_needs(entry: Entry, test: specs.Test) -> Entry:
    each, procs = test.block.gpus_per_rank, test.procs
    if not each:
        return {"gpus": entry.get("gpus") or 1} if procs else {}
    if not procs:
        return {"gpus": each}
    each = each if each >= 1 else 1 / int(1 / each + 1e-6)  # No rank straddles two.
    return {"gpus": round(each * procs.ranks, 6), "gpus_per_rank": each}


def _add(entry: Entry, field: str, items: Collection[str]) -> None:
    """The old list may be shared. An empty one is left out of the manifest."""
    if items:
        entry[field] = [*entry.get(field, ()), *items]
