"""Version requirements such as ">=3,<5"."""

import operator
import re
from collections.abc import Callable

from recipe_build.base.diagnostics import RecipeError

_Numbers = tuple[int, ...]
_COMPARISONS: dict[str, Callable[[_Numbers, _Numbers], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


def parse_requirement(requirement: str) -> list[tuple[str, _Numbers]]:
    """Each clause's comparison and numbers. With no comparison, `3.4` means any `3.4.x`."""
    clauses = []
    for clause in requirement.split(","):
        match = re.fullmatch(r"\s*(>=|<=|==|!=|>|<|)\s*([0-9]{1,18}(?:\.[0-9]{1,18})*)\s*", clause)
        if not match:
            raise RecipeError(
                f"`{clause.strip()}` is not a version requirement",
                help='write comparisons with commas between them, as in ">=3.4,<5"',
            )
        clauses.append((match[1], _numbers(match[2])))
    return clauses


def satisfies(version: str, requirement: str) -> bool:
    """Whether a version's leading numbers meet every clause. Missing numbers count as 0."""
    clauses = parse_requirement(requirement)
    have = _numbers(version)
    return bool(have) and all(_holds(have, sign, wanted) for sign, wanted in clauses)


def _holds(have: _Numbers, sign: str, wanted: _Numbers) -> bool:
    have += (0,) * (len(wanted) - len(have))
    if not sign:
        return have[: len(wanted)] == wanted
    return _COMPARISONS[sign](have, wanted + (0,) * (len(have) - len(wanted)))


def _numbers(version: str) -> _Numbers:
    match = re.search(r"[0-9]{1,18}(\.[0-9]{1,18})*", version)
    return tuple(map(int, match[0].split("."))) if match else ()
