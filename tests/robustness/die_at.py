"""`die_at.py N ARGUMENT...` is `recipe`, killed just before its Nth change to a file or folder."""

import os
import signal
import sys

from recipe_build.cli.main import main

CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.symlink")
remaining = int(sys.argv[1])


def count(event, arguments):
    global remaining
    if event in CHANGES and "__pycache__" not in str(arguments[0]):
        remaining -= 1
        if not remaining:
            os.kill(os.getpid(), signal.SIGKILL)


sys.addaudithook(count)
sys.exit(main(sys.argv[2:]))
