"""The ledger: each file that the outputs in Ninja's log were made from, as it was then.

Ninja follows only how new an input looks. So before and after it runs, the ledger is compared with
the disk, at one `stat` a file, and any difference leads to an audit.
"""

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from recipe_build.base.files import write_atomically
from recipe_build.base.inputs import stamp
from recipe_build.state import layout
from recipe_build.state.ninja_logs import Run

VERSION = 1


class Content(NamedTuple):
    digest: str  # Empty if there is no file.
    links: str = ""  # What each link on the way to it says.
    mentions: Sequence[str] = ()  # Files that matter through it, and that no depfile lists.

    def equals(self, other: Self) -> bool:
        return (self.digest, self.links) == (other.digest, other.links)

    def stands_as(self, other: Self) -> bool:
        """Whether a search would end at the same file, or pass by both."""
        return (bool(self.digest), self.links) == (bool(other.digest), other.links)


ABSENT = Content("")


class Ledger(NamedTuple):
    stamps: Mapping[str, str] = {}  # Of the files, of the folders searched, and of the records.
    contents: Mapping[str, Content] = {}
    runs: Mapping[str, Run] = {}  # Those that read exactly these contents.
    causes: Mapping[str, str] = {}  # For a distrusted output, the file that changed.
    date: int = 0


def is_current(build_dir: str) -> bool:
    try:
        with open(f"{build_dir}/{layout.LEDGER}", "rb") as file:
            head = json.loads(file.readline())
        return head["version"] == VERSION and all(
            stamp(path if path[0] == "/" else f"{build_dir}/{path}") == known
            for path, known in head["stamps"].items()
        )
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return False


def load(build_dir: str) -> Ledger:
    """An empty one if it is lost. Then each output is judged by when its inputs last changed."""
    try:
        with open(f"{build_dir}/{layout.LEDGER}", "rb") as file:
            head, rest = map(json.loads, file)
            date = os.fstat(file.fileno()).st_mtime_ns
        if head["version"] != VERSION:
            return Ledger()
        contents = {path: Content(*fields) for path, fields in rest["contents"].items()}
        runs = {output: Run(*fields) for output, fields in rest["runs"].items()}
        return Ledger(head["stamps"], contents, runs, rest["causes"], date)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return Ledger()


def save(build_dir: str, ledger: Ledger) -> None:
    """In two lines, since an idle build needs only the first."""
    head = {"version": VERSION, "stamps": ledger.stamps}
    rest = {"contents": ledger.contents, "runs": ledger.runs, "causes": ledger.causes}
    write_atomically(f"{build_dir}/{layout.LEDGER}", f"{json.dumps(head)}\n{json.dumps(rest)}\n")
