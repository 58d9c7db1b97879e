"""Reuse what a folder declared, as long as all that it can read is as it was.

The folder is run apart from the project, with only the names that its text mentions. So nothing
else can have had a part in the result, and a folder that makes any complaint is run for real.
"""

from __future__ import annotations

from recipe_build.base.inputs import Inputs
from recipe_build.editor.file.store import RecipeFile
from recipe_build.editor.project.effects import Effect, referring
from recipe_build.editor.project.givens import Given, given_to
from recipe_build.language.declarations import TARGET_KINDS, Declaration, Evaluation, trace_nodes
from recipe_build.language.frames import Frame, Session, Stop
from recipe_build.lint.checks import parts_of
from recipe_build.model.values import Value
from recipe_build.syntax import tree

Observed = dict[int, list[Value]]  # The first values of each name, by the offset of its binding.
MOST_OBSERVED = 24

_LOCAL_KINDS = {*TARGET_KINDS, "test", "job", "install", "export", "public", "source", "defaults"}


def observe(observed: Observed, name: tree.Name, value: Value) -> None:
    values = observed.setdefault(name.span.start, [])
    if len(values) < MOST_OBSERVED:
        values.append(value)


class Folder:
    """The last result of one text of one folder's recipe."""

    def __init__(self, file: RecipeFile) -> None:
        self.file = file
        index = file.index
        declarations = [node for node, _ in index.statements if type(node) is tree.Declare]
        kinds = {node.kind.text for node in declarations}
        self._self_contained = not index.includes and kinds <= _LOCAL_KINDS
        self.names = {use.name for use in index.uses if use.role != "target"}
        self.names |= {symbol.name for symbol in index.symbols}
        self.names |= {node.name.text for node in declarations if type(node.name) is tree.Name}
        self.given: Given | None = None
        self.effect: Effect | None = None
        self.observed: Observed = {}
        self._traces: list[tuple[Declaration, list[tree.For | tree.Call]]] = []  # Outermost first.

    def replay(self, frame: Frame) -> bool:
        """Have the effect of running the file. False if that takes really running it."""
        given = given_to(self.names, frame) if self._self_contained and not frame.owner else None
        if given is None:
            return False
        before, effect = self.given, self.effect
        if not before or before.likeness != given.likeness or (effect and effect.is_outdated()):
            effect = self.effect = self._run_apart(frame)
        elif effect and before.declarations != given.declarations:
            effect.redirect(dict(zip(before.declarations, given.declarations, strict=True)))
        self.given = given
        if effect is None or not effect.fits(frame.session):
            return False
        effect.apply(frame.session)
        for part, nodes in self._traces:
            part.trace = frame.trace
            for node in nodes:
                part.trace = (node, part.trace)
        return True

    def _run_apart(self, frame: Frame) -> Effect | None:
        real = frame.session
        inputs = Inputs(real.request.inputs.environment)
        observed = self.observed = {}
        request = real.request._replace(
            inputs=inputs, observe=lambda name, value: observe(observed, name, value)
        )
        session = Session(Evaluation(real.project.root), request)
        given = {name: real.globals[name] for name in self.names if name in real.globals}
        session.globals = dict(given)
        session.global_places = {n: real.global_places[n] for n in given if n in real.global_places}
        session.budget.left = real.budget.left
        apart = frame.child()
        apart.session, apart.trace = session, None
        apart.names = {name: frame.names[name] for name in self.names if name in frame.names}
        apart.bindings = {name: frame.bindings[name] for name in apart.names}
        try:
            self.file.run(apart)
        except Stop:
            return None
        project = session.project
        if project.diagnostics:
            return None
        declared = {group: named for group, named in project.declared.items() if named}
        parts = [p for named in declared.values() for d in named.values() for p in parts_of(d)]
        self._traces = [(part, list(trace_nodes(part.trace))[::-1]) for part in parts]
        bound = {n: v for n, v in session.globals.items() if n not in given or given[n] is not v}
        return Effect(
            declared,
            bound,
            {name: span for name, span in session.global_places.items() if name in bound},
            project.lacks_names,
            project.discarded_defaults,
            [inputs.record()] if any(inputs.record().values()) else [],
            real.budget.left - session.budget.left,
            referring(parts),
        )
