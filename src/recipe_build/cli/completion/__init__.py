"""`recipe completion`: print a shell's script, and answer that script's questions.

The script passes the line up to the cursor. The answer is `files` or `folders`, which the shell
completes by itself, or `words` and then one candidate a line.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex

from recipe_build.base.files import read_text
from recipe_build.cli.completion.choices import Paths, complete

EPILOG = """\
To load it in every new shell:
  bash  add to ~/.bashrc:                  eval "$(recipe completion bash)"
  zsh   add to ~/.zshrc, after compinit:   eval "$(recipe completion zsh)"
  fish  recipe completion fish > ~/.config/fish/completions/recipe.fish"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"], help="the shell")
    parser.add_argument("--line", help=argparse.SUPPRESS)
    parser.add_argument("--word", help=argparse.SUPPRESS)


def run(options: argparse.Namespace) -> int:
    if options.line is None:
        print(read_text(f"{os.path.dirname(__file__)}/shells/recipe.{options.shell}"), end="")
        return 0
    words, quote = _split(options.line)
    answer = complete(words[1:-1], words[-1])
    if isinstance(answer, Paths):
        print(answer.value)
        return 0
    print("words")
    for candidate, description in answer.items():
        if not candidate.isprintable():
            continue
        if options.shell == "bash":
            # Argparse reads `--word=--` as an empty list.
            print(_for_readline(candidate, words[-1], options.word or _dashes(words[-1]), quote))
        else:
            print("\t".join([candidate, *description.splitlines()[:1]]))
    return 0


def _dashes(word: str) -> str:
    return word if word == "--" else ""


def _split(line: str) -> tuple[list[str], str]:
    """The words of an unfinished line, the last perhaps empty; and the quote that is still open."""
    for quote in ("", '"', "'"):
        try:
            *words, last = shlex.split(f"{line}\0{quote}")
        except ValueError:
            continue
        return [*words, last.removesuffix("\0").removesuffix("\\")], quote
    return [""], ""


def _for_readline(candidate: str, word: str, replaced: str, quote: str) -> str:
    """Bash replaces only what follows the last `=`, `:` or open quote, and quotes nothing."""
    tail = replaced if quote == "'" else _split(quote + replaced)[0][-1]
    text = candidate[len(word) - len(tail) :]
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote == '"':
        return re.sub(r'["$`\\]', r"\\\g<0>", text).replace("!", '"\\!"')
    return re.sub(r"[^\w.,:=+/@%-]", r"\\\g<0>", text)
