"""The comments that say what was not imported."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from recipe_build.adopt.lists import first_few
from recipe_build.adopt.quoting import comment


def loss_line(what: str, subjects: Sequence[str]) -> str:
    return f"{first_few(subjects, 3)}: {what}" if subjects else what


class Notes:
    """Each is said once in a file, before the first declaration that it concerns."""

    def __init__(self, losses: Mapping[str, Sequence[str]]) -> None:
        self._losses = {what: list(subjects) for what, subjects in losses.items()}

    def take(self, names: Collection[str], in_file: Collection[str]) -> str:
        found = {}
        for what, subjects in list(self._losses.items()):
            if any(subject in names for subject in subjects):
                found[what] = [subject for subject in subjects if subject in in_file]
                self._losses[what] = [subject for subject in subjects if subject not in in_file]
                if not self._losses[what]:
                    del self._losses[what]
        return _comments(found)

    def rest(self) -> str:
        return _comments(self._losses)


def merged(losses: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Where the members of a family each have a text that differs in one word, they share one."""

    def forms(what: str) -> list[str]:
        words = what.split(" ")
        return [" ".join([*words[:n], "…", *words[n + 1 :]]) for n in range(len(words))]

    likes = Counter(form for what, subjects in losses.items() if subjects for form in forms(what))
    together: dict[str, list[str]] = {}
    for what, subjects in losses.items():
        form = next((each for each in forms(what) if subjects and likes[each] > 3), what)
        together.setdefault(form, []).extend(subjects)
    return {what: list(dict.fromkeys(subjects)) for what, subjects in together.items()}


def _comments(losses: Mapping[str, Sequence[str]]) -> str:
    return "".join(comment(f"Not imported: {loss_line(*loss)}") for loss in merged(losses).items())
