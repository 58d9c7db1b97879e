"""What each kind of declaration does at the beginning and at the end of its block."""

from __future__ import annotations

from recipe_build.base import limits
from recipe_build.base.diagnostics import Note, RecipeError, unknown_name
from recipe_build.language import schema
from recipe_build.language.declarations import Declaration, Evaluation
from recipe_build.language.frames import Frame
from recipe_build.language.freezing import frozen
from recipe_build.language.statements.options import settle_option, settle_switch
from recipe_build.model import specs
from recipe_build.model.origin import Origin, axes_text
from recipe_build.model.values import TARGET_KINDS, UNKNOWN, Value
from recipe_build.syntax import tree


def begin(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    kind = node.kind.text
    declaration = Declaration(kind, name, node, frame.folder, frame.axes, frame.trace, frame.owner)
    if frame.defaults and (defaults := frame.defaults.get(schema.KINDS[kind].defaults or "")):
        declaration.start_from(defaults)
        frame.session.budget.left -= defaults.cost + 4 * len(defaults.metrics)
        if frame.owner and frame.owner.kind == "executable":
            declaration.attributes.pop("run", None)
    return declaration


def end(declaration: Declaration, frame: Frame) -> Value:
    enter(declaration, frame.session.evaluation)
    return declaration


def enter(declaration: Declaration, evaluation: Evaluation) -> specs.Spec:
    """Give a declaration its name in the project, and its spec."""
    project, kind, spec = evaluation.project, declaration.kind, frozen(declaration)
    group = "target" if kind in TARGET_KINDS else kind
    named = evaluation.named(group)
    project.spec_of[declaration] = spec
    if (first := named.setdefault(declaration.name, declaration)) is declaration:
        project.add(spec)
    else:
        _refuse_twin(group, first, declaration)
    if isinstance(spec, specs.Header):
        project.header = spec
    elif isinstance(spec, specs.Profile) and declaration is evaluation.profile:
        project.profile = spec
    limit = limits.TESTS if kind == "test" else limits.TARGETS
    if len(named) > limit:
        raise limits.LimitError(f"too many {group}s", limit)
    return spec


def _refuse_twin(group: str, first: Origin, second: Origin) -> None:
    if first.unsure or second.unsure:
        return
    axes = f", with {axes_text(first.axes)}" if first.axes else ""
    differing = [name for name, value in second.axes.items() if first.axes.get(name) != value]
    advice = None
    if first.node is second.node and differing:
        advice = f'put the axis in the name: "…_{{{differing[0]}}}"'
    notes = [Note(f"the first is here{axes}", first.span)]
    notes += first.context()[bool(first.axes) :]
    message = (
        "there are two pipelines" if group == "pipeline" else f"two {group}s are named `{second}`"
    )
    raise RecipeError(message, second.span, help=advice, notes=notes)


def _begin_project(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    header = frame.session.evaluation.header
    if header.node:
        raise RecipeError(
            "a project is declared only once",
            node.kind.span,
            notes=[Note("it is declared here", header.span)],
            help="an included folder's build.recipe has no `project`",
        )
    header.name, header.node, header.folder = name, node, frame.folder
    return header


def _begin_profile(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    """Built-in profiles, and the chosen one, exist before they are declared."""
    evaluation = frame.session.evaluation
    profile = evaluation.profiles[name] if name in schema.PROFILES else evaluation.profile
    if profile.name != name or (profile.node and name not in schema.EXTENDED_PROFILES):
        return begin(node, name, frame)
    profile.node, profile.folder = node, frame.folder
    return profile


def _begin_defaults(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    if name not in schema.DEFAULTS:
        span = node.name and node.name.span
        advice = "there are `defaults target`, `defaults test` and `defaults job`"
        raise unknown_name(
            f"there are no defaults for `{name}`", name, schema.DEFAULTS, span, advice
        )
    defaults = Declaration("defaults", name, node, frame.folder)
    if name in frame.defaults:
        defaults.start_from(frame.defaults[name])
    return defaults


def _end_defaults(defaults: Declaration, frame: Frame) -> None:
    budget = frame.session.budget
    before = budget.left
    for part in filter(None, [defaults, defaults.public]):
        for value in part.attributes.values():
            budget.spend_on_all(value)
    defaults.cost = before - budget.left
    frame.defaults = {**frame.defaults, defaults.name: defaults}


def _begin_public(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    owner = frame.owner
    assert owner
    if owner.kind == "defaults" and owner.name != "target":
        raise RecipeError(f"`public` can't stand in `defaults {owner.name}`", node.kind.span)
    if owner.public and owner.public.complete:  # A further block runs apart, and is then merged.
        return begin(node, owner.name, frame)
    owner.public = owner.public or begin(node, owner.name, frame)
    return owner.public


def _merge_public(later: Declaration, public: Declaration) -> None:
    """Lists add up, whether set by `=` or `+=`. Any other value replaces the earlier one."""
    public.unsure = public.unsure or later.unsure
    for key, row in schema.KINDS["public"].attributes.items():
        assignments = list(later.assignments(key))[::-1]
        if not assignments:
            continue
        adds = row.type.extends and not key.endswith("_launcher") and assignments[0][1] is not None
        earlier = public.attributes.pop(key, [])
        if adds:
            public.attributes[key] = earlier + later.attributes[key]
            limits.check_list_length(len(public.attributes[key]))
        elif key in later.attributes:
            public.attributes[key] = later.attributes[key]
        for node, value in assignments:
            public.history = (node._replace(extends=True) if adds else node, value, public.history)


def _end_part(part: Declaration, frame: Frame) -> None:
    owner = frame.owner
    assert owner
    owner.unsure = owner.unsure or part.unsure
    if part.kind == "source":
        owner.source_blocks += (part,)
        frame.session.budget.spend(len(owner.source_blocks) // 128)
    elif owner.public and part is not owner.public:
        _merge_public(part, owner.public)
        lists = (value for value in owner.public.attributes.values() if type(value) is list)
        frame.session.budget.spend(10 + sum(map(len, lists)) // 128)


def _begin_metric(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    owner = frame.owner
    assert owner and node.name
    if owner.kind == "defaults" and owner.name != "test":
        raise RecipeError(f"`metric` can't stand in `defaults {owner.name}`", node.kind.span)
    if name == "seconds":
        advice = "that is the time that any test takes; pick another name"
        raise RecipeError("a metric can't be called `seconds`", node.name.span, help=advice)
    return begin(node, name, frame)


def _end_metric(metric: Declaration, frame: Frame) -> None:
    """It replaces one of the same name from the defaults."""
    owner = frame.owner
    assert owner
    owner.unsure = owner.unsure or metric.unsure
    for other in owner.metrics:
        if other.name == metric.name and other.parent is owner:
            _refuse_twin("metric", other, metric)
    owner.metrics = (*(other for other in owner.metrics if other.name != metric.name), metric)
    frame.session.budget.spend(len(owner.metrics) // 8)


def _end_setting(declaration: Declaration, frame: Frame) -> Value:
    """Options, devices, packages and programs share the names that `-D` takes."""
    session, name = frame.session, declaration.name
    twin = session.project.options.get(name)
    if twin and twin.spec.keyword != declaration.kind:
        _refuse_twin("`-D` setting", twin.spec.origin, declaration)
    spec, request = enter(declaration, session.evaluation), session.request
    setting, environment = request.settings.get(name), request.inputs.environment
    if isinstance(spec, specs.Option):
        option = session.project.options[name] = settle_option(spec, setting, environment)
        return UNKNOWN if request.for_presets else option.value
    assert isinstance(spec, specs.Outside)
    session.project.options[name] = settle_switch(spec, setting, environment)
    if isinstance(spec, specs.Package) and not declaration.unsure:
        _check_sources(spec)
    if declaration.kind == "device":
        _check_device(declaration)
        _relist("devices", "device", frame)
    return declaration


def _end_preset(preset: Declaration, frame: Frame) -> Value:
    if preset.name == "all":
        advice = "`--preset all` chooses every preset; pick another name"
        raise RecipeError("a preset can't be called `all`", preset.span, help=advice)
    end(preset, frame)
    _relist("presets", "preset", frame)
    return preset


def _relist(name: str, kind: str, frame: Frame) -> None:
    """Bring a predefined list up to date, unless the recipe has bound its name itself."""
    session = frame.session
    if name not in session.global_places:
        known = not frame.unsure and session.globals[name] is not UNKNOWN
        declared: list[Value] = list(session.evaluation.named(kind).values())
        session.budget.spend_on(declared)
        session.globals[name] = declared if known else UNKNOWN


def _check_sources(package: specs.Package) -> None:
    """Before any look-up, so that nothing is downloaded that can't be checked."""
    stated = [key for key in ("folder", "url", "git", "headers", "libs") if getattr(package, key)]
    if package.has_sources and len(stated) > 1:
        raise package.error(f"a package takes `{stated[0]}` or `{stated[1]}`, not both", stated[1])
    for place, proof in (("url", "sha256"), ("git", "commit")):
        if getattr(package, place) and not getattr(package, proof):
            raise package.error(f"a download needs its `{proof}`", place)
        if getattr(package, proof) and not getattr(package, place):
            raise package.error(f"`{proof}` goes with `{place}`", proof)
    if package.options and not package.has_sources:
        advice = "give it a `folder`, a `url` or `git`"
        raise package.error("only a package that is built has `options`", "options", help=advice)


def _check_device(device: Declaration) -> None:
    if "kind" in device.attributes or device.unsure:
        return
    if device.name not in schema.DEVICE_KINDS:
        device.unsure = device.span
        raise RecipeError(
            f"`{device}` is not a kind of device",
            device.span,
            help=f'say what it is with `kind = "…"`: {", ".join(schema.DEVICE_KINDS)}',
        )


BEGINNINGS = {
    "project": _begin_project,
    "profile": _begin_profile,
    "defaults": _begin_defaults,
    "public": _begin_public,
    "metric": _begin_metric,
}
ENDINGS = {
    "defaults": _end_defaults,
    "preset": _end_preset,
    "public": _end_part,
    "source": _end_part,
    "metric": _end_metric,
    **dict.fromkeys(("option", "device", "package", "program"), _end_setting),
}
