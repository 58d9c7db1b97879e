"""Taking what is private out of text that is meant for a bug report."""

import getpass
import os
import re
from collections.abc import Mapping

_SECRET = re.compile("TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|JWT|COOKIE|LICEN[CS]E", re.IGNORECASE)
_ACCOUNT = re.compile(r"(SLURM_JOB|SALLOC|SBATCH|PBS)_ACCOUNT")
_SHORTEST_SECRET = 6  # Switches such as KEYRING=1 are no secrets.
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
_ADDRESS = re.compile(r"(?<![\w.])(?!127\.)(\d{1,3}\.){3}\d{1,3}(?![\w.])")


class Scrubber:
    def __init__(self, environment: Mapping[str, str], names: Mapping[str | None, str]) -> None:
        """`names` has more words to hide, each with what stands for it."""
        self._secrets = [
            value
            for name, value in environment.items()
            if _SECRET.search(name) and len(value) >= _SHORTEST_SECRET
        ]
        host = os.uname().nodename
        words: dict[str | None, str] = {host: "<host>", host.partition(".")[0]: "<host>"}
        words |= {value: "<account>" for n, value in environment.items() if _ACCOUNT.fullmatch(n)}
        words |= {_user(): "<user>", environment.get("HOME", "").rstrip("/"): "~", **names}
        self._words = {word: mark for word, mark in words.items() if word}

    def __call__(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "<secret>")
        longest_first = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        text = re.sub(rf"(?<!\w)({longest_first})(?!\w)", lambda m: self._words[m[0]], text)
        return _ADDRESS.sub("<address>", _LOGIN_IN_URL.sub("", text))


def _user() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return None
