"""Look for input that gives anything but a result or a `RecipeError`. Needs `pip install atheris`.

Usage: run.py {parser,formatter,evaluator,proc_maps,importer} [-max_total_time=120] [FINDING]
Findings are written to the working folder. Turn each into an ordinary test.
"""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

with atheris.instrument_imports(include=["recipe_build"]):
    from fuzz.imports import importer
    from fuzz.recipes import evaluator

    from recipe_build.base.diagnostics import RecipeError, Source
    from recipe_build.base.files import decode
    from recipe_build.model.values import parse_proc_maps
    from recipe_build.syntax.format import format_source
    from recipe_build.syntax.parser import parse
    from support.programs import Programs


def parser(folder):
    def attempt(data):
        try:
            parse(Source("f", decode(data, "f")))
        except RecipeError as error:
            assert error.diagnostics[0].span, error
            str(error)

    return attempt


def formatter(folder):
    def attempt(data):
        try:
            parse(source := Source("f", decode(data, "f")))
        except RecipeError:
            return
        once = format_source(source)  # It raises if the meaning would change.
        assert format_source(Source("f", once)) == once

    return attempt


def proc_maps(folder):
    def attempt(data):
        with contextlib.suppress(RecipeError):
            maps = parse_proc_maps(data.decode(errors="surrogateescape"))
            assert maps == parse_proc_maps(" ".join(map(str, maps)))
            assert all(0 < each.nodes <= each.ranks for each in maps)

    return attempt


def seeds(target):
    if target is proc_maps:
        return [b"2:1,2 4:2;8"]
    if target in (parser, formatter):
        programs = (Programs(random.Random(n), breaks=0.1).text().encode() for n in range(150))
        return [program for program in programs if len(program) < 300]
    return [random.Random(n).randbytes(200) for n in range(50)]


def main(name, *flags):
    targets = {each.__name__: each for each in (parser, formatter, evaluator, proc_maps, importer)}
    with tempfile.TemporaryDirectory() as scratch:
        corpus, work = Path(scratch, "corpus"), Path(scratch, "work")
        corpus.mkdir()
        for number, seed in enumerate(seeds(targets[name])):
            (corpus / str(number)).write_bytes(seed)
        given = [] if any(not flag.startswith("-") for flag in flags) else [str(corpus)]
        atheris.Setup([sys.argv[0], "-max_len=400", *flags, *given], targets[name](work))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
