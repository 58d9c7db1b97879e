"""Make the actions that archive and link."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from recipe_build.configure.lookups import missing_error
from recipe_build.configure.settings import LinkBlock, gathered, nearest
from recipe_build.host.compilers import find_archiver
from recipe_build.host.model import LinkSettings, Missing
from recipe_build.model import specs
from recipe_build.plan.compiling.compiles import setting_blocks
from recipe_build.plan.linking.contents import (
    code_inside,
    link_order,
    objects_of,
    outside_libraries,
    providers_in,
    whole_archives,
    whole_libraries,
)
from recipe_build.plan.linking.device_code import (
    add_device_links,
    device_code,
    holds_relocatable_code,
    required_linker,
)
from recipe_build.plan.linking.drivers import (
    add_runtimes,
    host_linker,
    movable_main,
    openmp_runtime,
    refuse_two_offload_runtimes,
    usual_language,
)
from recipe_build.plan.linking.flags import (
    carried_flags,
    run_paths,
    searched_libraries,
    shared_flags,
    stated_flags,
)
from recipe_build.plan.linking.outputs import claim_output
from recipe_build.plan.linking.packaged import refuse_two_mpis, with_packaged_code
from recipe_build.plan.model import (
    INPUTS,
    OUTPUT,
    Action,
    Compilation,
    Rule,
    Shell,
    Target,
    with_variables,
)
from recipe_build.plan.planning import Planning
from recipe_build.plan.subbuilds import linked_files_of, stamps_of
from recipe_build.state import layout


class Links:
    def __init__(self, planning: Planning) -> None:
        self._planning = planning
        self._rules: dict[object, Rule] = {}
        self._searched: dict[object, list[str]] = {}  # The libraries that each rule may find.
        self._mains: dict[str, str] = {}  # The archive of each compiler's object with `main`.

    def add(self, target: Target, output: str | None = None) -> None:
        planning = self._planning
        if target.linkage == "headers":
            return
        objects = objects_of(planning, target)
        planning.budget.spend(len(objects))
        if target.linkage == "object":
            target.files = objects
            return
        output = output or claim_output(planning, target)
        target.files = (output,)
        if target.linkage == "static":
            action = Action(self._archive_rule(target.spec), (output,), _only_objects(objects))
        else:
            action = self._link(target, output, objects)
            planning.graph.mark_linked(target.spec)
        planning.plan.steps.append(action)

    def _archive_rule(self, library: specs.Spec) -> Rule:
        if "archive" not in self._rules:
            archiver = find_archiver(self._planning.lookups.machine)
            if isinstance(archiver, Missing):
                raise library.origin.locate(missing_error(archiver.reason, archiver))
            # A fresh archive drops old members; `q` keeps two members of one name.
            words = ("rm", "-f", OUTPUT, Shell("&&"), archiver, "qcs", OUTPUT, INPUTS)
            self._rules["archive"] = Rule("archive", words, takes_response_file=True)
        return self._rules["archive"]

    def _archive_of(self, main: str, user: specs.Spec) -> str:
        if main not in self._mains:
            output = self._mains[main] = f"{layout.OBJECTS}/main{len(self._mains) or ''}.a"
            self._planning.plan.steps.append(Action(self._archive_rule(user), (output,), (main,)))
        return self._mains[main]

    def _link(self, target: Target, output: str, objects: list[str]) -> Action:
        planning, spec = self._planning, target.compiled
        order = link_order(planning, target)
        planning.budget.spend(4 * len(order))
        libraries = planning.libraries(order)
        inside = code_inside(planning, target, libraries)
        compilations = list(dict.fromkeys(c for each in inside for c in each.compilations))
        outside = planning.lookups.usages(order)
        refuse_two_mpis(planning.lookups, spec, order)
        code = with_packaged_code(planning.lookups, device_code(compilations), outside)
        linker, for_device = required_linker(target, code) or (
            host_linker(planning.lookups, target, compilations, outside),
            LinkSettings(),
        )
        refuse_two_offload_runtimes(target, linker, compilations, outside)

        profiles = list(dict.fromkeys(each.profile for each in inside))
        own: list[LinkBlock] = [spec, *filter(None, [spec.public])]
        flag_blocks = [*profiles, *_passed_blocks(order[::-1]), *own[::-1]]
        early, late = stated_flags(planning, flag_blocks)
        flags = [*carried_flags(compilations, linker), *run_paths(planning, target, output), *early]
        flags += shared_flags(target, output)

        has_openmp = any(u.openmp for u in outside) or any(c.settings.openmp for c in compilations)
        other_openmp = openmp_runtime(linker, code, outside) if has_openmp else []
        main = movable_main(target, linker, inside, code)
        settings = LinkSettings(
            tuple(dict.fromkeys(c.settings.profile for c in compilations if c.settings.profile)),
            has_openmp and not other_openmp,
            for_device.arch,
            tuple(flags),
            for_device.separable,
            without_main=target.is_loaded or main is not None,
        )
        launcher = nearest(block.link.linker_launcher for block in setting_blocks(target))
        variables = [*linker.link_variables]
        if not any(each.compiler is linker for each in compilations):
            variables.append(f"RECIPE_LINKER={linker.fingerprint}")  # No object changes with it.
        head = [*with_variables(variables), *gathered([launcher], planning.words)]
        providers = [*own, *providers_in(planning, order), *profiles]
        tail = whole_libraries(libraries, outside)
        tail += [*outside_libraries(planning, providers, compilations), *late]
        main_archive = [self._archive_of(main, spec)] if main else []
        tail += [*main_archive, *other_openmp]
        add_runtimes(tail, target, linker, code)
        if linker.language in ("c", "fortran") and usual_language(compilations, outside) == "cxx":
            tail += ["-lstdc++", "-lm"]
        planning.budget.spend((len(flags) + len(tail)) // 4)
        has_circle = any(each.spec in planning.graph.static_circles for each in libraries)
        files = ("-Wl,--start-group", INPUTS, "-Wl,--end-group") if has_circle else (INPUTS,)
        key = (id(linker), settings, tuple(head), files, tuple(tail))
        if key not in self._rules:
            words = (*head, *linker.link_command(settings), "-o", OUTPUT, *files)
            words += tuple(linker.link_words(tail))
            self._rules[key] = Rule("link", words, takes_response_file=True)
            self._searched[key] = searched_libraries(planning, [*flags, *tail])

        relocatable = compilations if for_device.separable else ()
        inputs = self._inputs(objects, inside, libraries, relocatable)
        inputs = add_device_links(planning, output, code, inputs, [*flags, *tail]) + inputs
        libs = [each.link.libs for each in providers if not isinstance(each, specs.Package)]
        stated = [block.link.link_flags for block in flag_blocks]
        implicit = planning.prerequisites([*stated, launcher, *libs])
        implicit += [file for usage in outside for file in usage.link_inputs]
        implicit += [*linked_files_of(planning, order), *main_archive, *self._searched[key]]
        # An executable or a module in `uses` is wanted when this one runs.
        programs = [planning.target(each) for each in order if isinstance(each, specs.Executable)]
        modules = [each for each in libraries if each.linkage == "module"]
        wanted = [file for each in (*programs, *modules) for file in each.files]
        wanted += stamps_of(planning, order)
        return Action(self._rules[key], (output,), inputs, list(dict.fromkeys(implicit)), wanted)

    def _inputs(
        self,
        objects: list[str],
        inside: Sequence[Target],
        libraries: Sequence[Target],
        relocatable: Sequence[Compilation],
    ) -> list[str]:
        whole = [f for each in whole_archives(libraries) for f in objects_of(self._planning, each)]
        inputs = _only_objects(dict.fromkeys([*objects, *whole]))
        inputs += [file for each in inside for file in each.link_inputs if not file.endswith(".o")]
        for library in libraries:
            if library.linkage == "shared":
                inputs.append(library.goals[0])
            elif library.linkage == "static" and not library.is_whole:
                members = objects_of(self._planning, library) if relocatable else ()
                if members and holds_relocatable_code(members, relocatable):
                    # clang passes over an archive's device code, and hipcc unpacks it unquoted.
                    inputs += [file for file in _only_objects(members) if file not in inputs]
                else:
                    inputs += library.files
        return inputs


def _passed_blocks(used: Iterable[specs.Spec]) -> Iterator[LinkBlock]:
    """The blocks whose `link_flags` reach the users of these."""
    for each in used:
        if isinstance(each, specs.Device):
            yield each
        elif isinstance(each, specs.Compiled) and each.public:
            yield each.public


def _only_objects(files: Iterable[str]) -> list[str]:
    return [file for file in files if file.endswith(".o")]
