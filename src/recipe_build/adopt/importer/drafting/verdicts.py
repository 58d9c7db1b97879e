"""Say CTest's rules for a test's verdict in a recipe's terms, so that no failure becomes a pass."""

import re

from recipe_build.adopt.ctest.listing import ListedTest
from recipe_build.adopt.ctest.patterns import lenient_pattern
from recipe_build.adopt.importer.draft import Draft, RecipeDraft
from recipe_build.adopt.quoting import literal

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|.", re.DOTALL)
_OF_AN_ERROR = re.compile(r"error|fail|abort|invalid|usage|exception|unknown|cannot|missing", re.I)
# Codes from 126 to 159 are the shell's for a program that didn't start, or crashed.
_FAILS = "[ $code -gt 0 -a $code -lt 126 -o $code -gt 159 ]"


def add_verdict(draft: Draft, test: ListedTest, recipe: RecipeDraft) -> str:
    """Gives a condition on `$code` for a shell to end with, where one exit code can't say it."""
    get, alone = test.properties.get, "procs" not in draft.settings or "launch" in draft.settings
    wanted, refused = (_pattern(test, f"{key}_REGULAR_EXPRESSION") for key in ("PASS", "FAIL"))
    condition = ""
    if get("WILL_FAIL") and (wanted or refused):
        wanted, refused = (refused, "") if refused else ("", wanted)
        recipe.lose("WILL_FAIL with a regular expression: check what it must print", test.name)
    elif get("WILL_FAIL") and alone:
        condition = _FAILS
    elif get("WILL_FAIL"):
        draft.set("exit_code", "1")
        recipe.lose("WILL_FAIL takes any exit code but 0: check that it is 1", test.name)
    elif alone and _OF_AN_ERROR.search(wanted) and not re.search(r"(?i)\b(0|no) |pass", wanted):
        condition = f"[ $code = 0 ] || {_FAILS}"  # To CTest, the match makes up for the code.
    draft.set("pass_regex", wanted and literal(wanted))
    draft.set("fail_regex", refused and literal(refused))
    if (code := get("SKIP_RETURN_CODE", 77)) != 77 and alone:
        condition = f"[ $code = {code} ] && exit 77; {condition or 'exit $code'}"
    elif code != 77:
        recipe.lose(f"SKIP_RETURN_CODE {code}: the code for a skip is 77", test.name)
    elif "SKIP_RETURN_CODE" in test.properties and condition:
        condition = f"[ $code = 77 ] && exit 77; {condition}"
    if get("TIMEOUT", 0) > 0:
        draft.set("timeout", f"{min(get('TIMEOUT', 0), 10**8):.10g}")
    elif get("TIMEOUT") == 0:
        recipe.lose("TIMEOUT 0: every test has a `timeout`", test.name)
    draft.set("skip", '"disabled"' if get("DISABLED") else None)
    return condition


def _pattern(test: ListedTest, key: str) -> str:
    """One match is enough. To CTest the output is one text."""
    tokens = _TOKEN.findall("|".join(map(lenient_pattern, test.items(key))))
    whole = "".join(r"\A" if token == "^" else token for token in tokens)
    return f"(?s){whole}" if "." in tokens else whole
