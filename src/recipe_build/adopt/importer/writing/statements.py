"""The text of one declaration's statements."""

import re
from collections.abc import Collection, Sequence

from recipe_build.adopt.importer.writing.clauses import Clause
from recipe_build.adopt.importer.writing.entries import Entry
from recipe_build.adopt.importer.writing.globs import SEVERAL
from recipe_build.adopt.importer.writing.paths import Paths
from recipe_build.adopt.lists import group_by
from recipe_build.adopt.quoting import escaped, is_bare, quoted

BLOCKS = "blocks"  # The key of the clauses that are its tests and `source` blocks.


def clauses_of(entry: Entry, paths: Paths) -> list[Clause]:
    """Those of its own settings."""
    kind = entry.kind
    if kind == "defaults":
        kind = "library" if entry.name == "target" else entry.name
    clauses = []
    for key, written in entry.settings.items():
        value = paths.setting(kind, key, written)
        if isinstance(value, dict):
            fields = [f"{k if is_bare(k) else quoted(k)} = {v}" for k, v in value.items()]
            clauses += [Clause(key, "record", field) for field in fields]
        elif isinstance(value, list):
            clauses += [Clause(key, "list", item) for item in value]
        else:
            clauses.append(Clause(key, "value", value))
    return clauses


def statements(clauses: Sequence[Clause], extended: Collection[str] | None) -> list[str]:
    """`extended` are the attributes that may have a value already; with None, any may."""
    by_key = group_by(clauses, lambda clause: clause.key)
    lines: list[str] = []
    public: list[str] = []
    blocks = [clause.text for clause in by_key.pop(BLOCKS, ())]
    for key, same in by_key.items():
        extends = same[0].shape != "value" and (extended is None or key in extended)
        line = f"{key.removeprefix('public.')} {'+=' if extends else '='} {_value(same)}"
        (public if key.startswith("public.") else lines).append(line)
    lines += [block("public", public)] if public else []
    return lines + [f"\n{b}" if n == 0 and lines and "\n" in b else b for n, b in enumerate(blocks)]


def block(head: str, body: Sequence[str], brief: bool = True) -> str:
    """A brief one is on one line, if that fits when it is formatted."""
    if not body:
        return head
    if brief and not any("\n" in line or line.startswith(("if ", "for ")) for line in body):
        return f"{head} {{ {', '.join(body)} }}"
    return "\n".join([f"{head} {{", *body, "}"])


def with_owner(name: str, owner: str) -> str:
    """A test's name, with that of its executable as `self.name`."""
    word = rf"(?<![^\W_]|[{{]){re.escape(escaped(owner))}(?![^\W_]|[}}])"
    return re.sub(word, "{self.name}", name, count=1) if owner else name


def _value(clauses: Sequence[Clause]) -> str:
    shape, texts = clauses[0].shape, [clause.text for clause in clauses]
    if shape != "list":
        return f"{{ {', '.join(texts)} }}" if shape == "record" else texts[0]
    lists = [text.removeprefix(SEVERAL) for text in texts if text.startswith(SEVERAL)]
    items = [text for text in texts if not text.startswith(SEVERAL)]
    return " + ".join(lists + [f"[{', '.join(items)}]"] * bool(items))
