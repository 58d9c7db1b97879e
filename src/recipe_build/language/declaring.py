"""`KIND NAME { … }`: make a declaration, run its block, and enter it in the project."""

from __future__ import annotations

from recipe_build.diagnostics import Note, RecipeError, Span, character_name, unknown_name
from recipe_build.language import limits, schema
from recipe_build.language.declarations import TARGET_KINDS, Declaration, axes_text
from recipe_build.language.expressions import compile_text
from recipe_build.language.frames import Frame, Step, bound_twice
from recipe_build.language.options import settle_option, settle_switch
from recipe_build.language.values import UNKNOWN, UNKNOWN_NAME, Value, first_invisible, with_article
from recipe_build.syntax import tree

_SWITCHED = ("device", "package", "program")


def compile_declaration(node: tree.Declare, body: Step | None, own_names: bool, depth: int) -> Step:
    kind, header = node.kind.text, node.name
    row = schema.KINDS.get(kind)
    bare = header if isinstance(header, tree.Name) else None
    spell = compile_text(header, depth) if header and not bare else None
    begin = _BEGINNINGS.get(kind, _begin)
    end = _ENDINGS.get(kind, _enter)
    required = [key for key, a in row.attributes.items() if a.required] if row else []

    def declare(frame: Frame) -> None:
        around = frame.owner.kind if frame.owner else ""
        if row is None or around not in row.inside or row.named == (header is None):
            if bare and not around:
                frame.session.globals.setdefault(bare.text, UNKNOWN)
            raise misplaced(node, frame.owner)
        name = spell(frame) if spell else bare.text if bare else kind
        if bare and bare.text in frame.bindings and kind != "defaults":
            _check_header(bare, row.binds, frame)
        if name is UNKNOWN:
            name, frame.session.project.lacks_names = UNKNOWN_NAME, True
        elif not name or not name.isprintable() or len(name) > limits.NAME_LENGTH:
            _check_name(name, header and header.span)
        if frame.axes and frame.session.budget.has_long_text:
            frame.session.budget.spend(sum(map(len, frame.axes.values())) // limits.SHORT_TEXT)
        declaration = begin(node, name, frame)
        if frame.unsure or name is UNKNOWN_NAME:
            declaration.unsure = frame.unsure or declaration.span
        if body:
            inner = frame.child(own_names)
            inner.owner = declaration
            body(inner)
        declaration.complete = True
        try:
            for key in required:
                if key not in declaration.attributes and not declaration.unsure:
                    declaration.unsure = node.span
                    message = f"{with_article(kind)} needs `{key}`"
                    raise RecipeError(
                        message, declaration.span, help=row.attributes[key].help.lower()
                    )
        finally:
            value: Value = UNKNOWN
            try:
                value = end(declaration, frame)
            finally:
                if bare and row.binds and not (kind == "profile" and name in schema.PROFILES):
                    _bind(bare, value, declaration, frame)

    return declare


def _check_name(name: str, span: Span | None) -> None:
    if not name:
        raise RecipeError("this name is empty", span)
    if len(name) > limits.NAME_LENGTH:
        raise limits.LimitError("this name is too long", limits.NAME_LENGTH).at(span)
    if character := first_invisible(name):
        raise RecipeError(f"a name can't hold {character_name(character)}", span)


def misplaced(node: tree.Declare, owner: Declaration | None) -> RecipeError:
    """Why a declaration can't stand where it does."""
    kind, span = node.kind.text, node.kind.span
    row = schema.KINDS.get(kind)
    if (
        owner
        and kind in schema.attributes_of(owner.kind, owner.name)
        and (not row or not node.body)
    ):
        return RecipeError(
            f"`{kind}` is an attribute, and lacks its `=`", span, help=f"write `{kind} = …`"
        )
    if row is None:
        kinds = f"the kinds are {', '.join(schema.KINDS)}"
        return unknown_name(f"unknown kind `{kind}`", kind, schema.KINDS, span, kinds)
    if row.named and node.name is None:
        return RecipeError(f"`{kind}` needs a name on the same line", span)
    if node.name and not row.named:
        return RecipeError(f"`{kind}` takes no name", node.name.span)
    places = " or ".join(f"in `{k}`" if k else "at the top level" for k in row.inside)
    here = f"in {with_article(owner.kind)}" if owner else "at the top level"
    return RecipeError(f"`{kind}` can't stand {here}", span, help=f"it goes {places}")


def _check_header(name: tree.Name, binds: bool, frame: Frame) -> None:
    binding = frame.bindings[name.text]
    quoted = f'"{{{name.text}}}"'
    if binding.role in ("loop variable", "parameter"):
        raise RecipeError(
            f"`{name.text}` is a {binding.role}, but here it would be the name itself",
            name.span,
            help=f"write {quoted} for its value",
            replacement=quoted,
        )
    if binds:
        raise bound_twice(name, binding.span, f"write {quoted} for its value, or pick another name")


def _bind(name: tree.Name, value: Value, declaration: Declaration, frame: Frame) -> None:
    session = frame.session
    first = session.global_places.get(name.text)
    if first is None:
        session.globals[name.text] = value
        if not frame.unsure:
            session.global_places[name.text] = name.span
        frame.observe(name, value)
    elif value is not UNKNOWN and not frame.unsure:
        advice = f'a name in quotes binds nothing: `{declaration.kind} "{name.text}"`'
        raise bound_twice(name, first, advice)


def _begin(node: tree.Declare, name: str, frame: Frame) -> Declaration:
    kind = node.kind.text
    declaration = Declaration(kind, name, node, frame.folder, frame.axes, frame.trace)
    declaration.parent = frame.owner
    if frame.defaults and (defaults := frame.defaults.get(schema.KINDS[kind].defaults or "")):
        declaration.start_from(defaults)
        frame.session.budget.left -= defaults.cost
        if frame.owner and frame.owner.kind == "executable":
            declaration.attributes.pop("run", None)
    return declaration


def _enter(declaration: Declaration, frame: Frame) -> Value:
    project, kind = frame.session.project, declaration.kind
    group = "target" if kind in TARGET_KINDS else kind
    named = project.declared.get(group) or project.named(group)
    first = named.setdefault(declaration.name, declaration)
    if first is not declaration:
        _refuse_twin(group, first, declaration)
    limit = limits.TESTS if kind == "test" else limits.TARGETS
    if len(named) > limit:
        raise limits.LimitError(f"too many {group}s", limit)
    return declaration


def _refuse_twin(group: str, first: Declaration, second: Declaration) -> None:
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
    header = frame.session.project.header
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
    project = frame.session.project
    chosen = project.profile if name == project.profile.name and not project.profile.node else None
    profile = project.profiles[name] if name in schema.PROFILES else chosen
    if profile is None:
        return _begin(node, name, frame)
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
        return _begin(node, owner.name, frame)
    owner.public = owner.public or _begin(node, owner.name, frame)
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


def _end_setting(declaration: Declaration, frame: Frame) -> Value:
    """Options, devices, packages and programs share the names that `-D` takes."""
    session, name = frame.session, declaration.name
    twin = session.project.options.get(name)
    if twin and twin.declaration.kind != declaration.kind:
        _refuse_twin("`-D` setting", twin.declaration, declaration)
    _enter(declaration, frame)
    setting = session.request.settings.get(name)
    if declaration.kind == "option":
        option = session.project.options[name] = settle_option(declaration, setting)
        return option.value
    session.project.options[name] = settle_switch(declaration, setting)
    if declaration.kind == "device":
        _settle_device(declaration)
        if "devices" not in session.global_places:
            known = not frame.unsure and session.globals["devices"] is not UNKNOWN
            session.budget.spend_on(devices := list(session.project.named("device").values()))
            session.globals["devices"] = devices if known else UNKNOWN
    return declaration


def _settle_device(device: Declaration) -> None:
    if "kind" in device.attributes or device.unsure:
        return
    if device.name not in schema.DEVICE_KINDS:
        device.unsure = device.span
        raise RecipeError(
            f"`{device}` is not a kind of device",
            device.span,
            help=f'say what it is with `kind = "…"`: {", ".join(schema.DEVICE_KINDS)}',
        )
    device.attributes["kind"] = device.name


_BEGINNINGS = {
    "project": _begin_project,
    "profile": _begin_profile,
    "defaults": _begin_defaults,
    "public": _begin_public,
}
_ENDINGS = {
    "defaults": _end_defaults,
    "public": _end_part,
    "source": _end_part,
    **dict.fromkeys(("option", *_SWITCHED), _end_setting),
}
