"""Read the arguments that somebody else wrote for `mpiexec`, be it Hydra's or Open MPI's."""

import re
from collections.abc import Callable, Sequence

from attrs import Factory, define

NAME = re.compile(r"(mpiexec|mpirun|orterun|prterun)([._-][\w.-]+)?")
_RANKS = ("n", "np", "c")
_PER_NODE = ("ppn", "perhost", "npernode", "N")
_HOSTS = ("H", "host", "hosts")
# Each with the number of its values.
_DECIDED_BY_RECIPE = {"oversubscribe": 0, "allow-run-as-root": 0, "use-hwthread-cpus": 0}
_DECIDED_BY_RECIPE |= {"bind-to": 1, "genvall": 0, "envall": 0}
_PLACEMENT = dict.fromkeys([*_HOSTS, "hostfile", "machinefile", "f", "map-by", "rank-by"], 1)
_LABELS = ("tag-output", "l", "prepend-rank")
_PASSED_ON = {"q": 0, "quiet": 0, "timeout": 1}
_PARAMETERS = {"mca": "OMPI", "gmca": "OMPI", "prtemca": "PRTE", "pmixmca": "PMIX"}
_THIS_MACHINE = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?")
_MAPPING = re.compile(r"(?:ppr:(\d+):node)?(:oversubscribe)?", re.IGNORECASE)


@define
class Part:
    """What stands between two colons."""

    ranks: int = 0  # 0 if it doesn't say.
    words: list[str] = Factory(list)
    env: dict[str, str] = Factory(dict)
    folder: str | None = None


@define
class MpiexecLine:
    parts: list[Part] = Factory(list)
    ppn: int = 0
    env: dict[str, str] = Factory(dict)
    parameters: list[tuple[str, str, str]] = Factory(list)  # As in `--mca NAME VALUE`.
    passed_on: list[str] = Factory(list)
    labels: list[str] = Factory(list)  # Options that put the rank before each line.
    placement: list[str] = Factory(list)  # Options that choose other hosts, or another order.
    unknown: list[str] = Factory(list)

    @property
    def ranks(self) -> int:
        return sum(part.ranks for part in self.parts)

    @property
    def parameters_as_variables(self) -> dict[str, str]:
        return {f"{_PARAMETERS[f.lstrip('-')]}_MCA_{n}": value for f, n, value in self.parameters}


def read_line(arguments: Sequence[str], is_program: Callable[[str], object]) -> MpiexecLine:
    """An unknown option is taken to have the words before the next option or program."""
    line, rest = MpiexecLine(), list(arguments)
    while True:
        line.parts.append(part := Part())
        while rest and rest[0].startswith("-") and (flag := rest.pop(0)) != "--":
            option, equals, attached = flag.partition("=")
            rest[:0] = [attached] if equals else []
            used = _read_option(line, part, option, rest)
            if used is None:
                used = 1 if equals else _values_before_program(rest, is_program)
                line.unknown += [flag] if equals else [flag, *rest[:used]]
            del rest[:used]
        end = rest.index(":") if ":" in rest else len(rest)
        part.words, rest = rest[:end], rest[end + 1 :]
        if not rest:
            return line


def count_in(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,6}", text) else 0


def _read_option(line: MpiexecLine, part: Part, flag: str, rest: Sequence[str]) -> int | None:
    """How many of the following words it takes, if it is known."""
    option, value = flag.lstrip("-"), rest[0] if rest else ""
    if option in _RANKS and count_in(value):
        part.ranks = count_in(value)
    elif option in _PER_NODE and count_in(value):
        line.ppn = count_in(value)
    elif option == "map-by" and (mapping := _MAPPING.fullmatch(value)):
        line.ppn = int(mapping[1] or line.ppn)
    elif option in ("wdir", "wd"):
        part.folder = value
    elif option == "x":
        line.env.update([value.partition("=")[::2]] if "=" in value else [])
    elif option in ("genv", "env"):
        used = 1 if "=" in value else 2
        name, _, text = "=".join(rest[:used]).partition("=")
        (line.env if option == "genv" else part.env)[name] = text
        return used
    elif option in _PARAMETERS and len(rest) > 1:
        line.parameters.append((flag, value, rest[1]))
        return 2
    elif option in _LABELS:
        line.labels.append(flag)
        return 0
    elif option in _PASSED_ON:
        line.passed_on += [flag, *rest[: _PASSED_ON[option]]]
        return _PASSED_ON[option]
    elif option in _PLACEMENT:
        line.placement += [] if option in _HOSTS and _THIS_MACHINE.fullmatch(value) else [flag]
    else:
        return _DECIDED_BY_RECIPE.get(option)
    return 1


def _values_before_program(words: Sequence[str], is_program: Callable[[str], object]) -> int:
    ends = (n for n, word in enumerate(words) if word.startswith("-") or is_program(word))
    return next(ends, len(words))
