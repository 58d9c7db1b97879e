"""How `-- ARG…`, `--case` and `--mpi-strict` change the tests of one run."""

from collections.abc import Collection, Mapping, Sequence

from attrs import frozen

from recipe_build.run.choosing import cases
from recipe_build.run.foreground import Foreground
from recipe_build.state.manifest import Program, Test


@frozen
class Variation:
    arguments: Sequence[str] = ()
    case: str | None = None
    mpi_strict: bool = False
    selected: Collection[str] = ()  # The others run only since these come after them.
    under_ctest: bool = False
    foreground: Foreground | None = None

    def changes(self, test: Test) -> bool:
        """Whether a pass now says nothing of the test as it is declared."""
        return bool(self.arguments or self.case is not None) and test.name in self.selected

    def foreground_of(self, test: Test) -> Foreground | None:
        return self.foreground if self.foreground and self.foreground.name == test.name else None

    def applied(self, test: Test, inherited: Mapping[str, str]) -> Test:
        if not self.changes(test):
            return test
        if test.programs:
            parts = [test._replace(command=each["command"], programs=()) for each in test.programs]
            changed = [self.applied(part, inherited) for part in parts]
            pairs = zip(test.programs, changed, strict=True)
            programs = [Program(command=part.command, ranks=each["ranks"]) for each, part in pairs]
            return changed[0]._replace(programs=programs)
        test = test._replace(command=[*test.command, *self.arguments])
        framework = cases.framework_of(test, self.under_ctest)
        if self.case is None or not framework:
            return test
        return cases.narrowed(test, framework, self.case, inherited) or test
