"""`recipe test` on a manifest whose programs exist already: `prebuilt.py MANIFEST [FLAG...]`."""

import contextlib
import os
import sys

from recipe_build.cli import main, test
from recipe_build.cli.test.suite import FolderSuite
from recipe_build.state import manifest


class Prebuilt:
    arguments = ()

    def __init__(self, path):
        self._manifest = manifest.load(path)
        self.private_dir = os.path.join(self._manifest.build_dir, ".recipe")

    def manifest(self, wanted=None):
        return self._manifest

    def build(self, outputs, **_):
        return True

    def unbuilt(self, outputs):
        return set()

    def in_use(self):
        return contextlib.nullcontext()

    current = in_use


if __name__ == "__main__":
    test._suite = lambda options: (FolderSuite(Prebuilt(sys.argv[1])), None)
    sys.exit(main.main(["test", *sys.argv[2:]]))
