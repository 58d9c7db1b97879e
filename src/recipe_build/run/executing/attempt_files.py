"""The folders and files of one attempt, and the log that they end up in."""

import os
from collections.abc import Iterator, Sequence

from recipe_build.base.diagnostics import shown_path, warn
from recipe_build.run.executing import folders, logs
from recipe_build.run.executing.run_context import RunContext
from recipe_build.run.judging.ranks import OTHER_EVENTS, RankFiles
from recipe_build.state.manifest import Test


class AttemptFiles:
    def __init__(
        self, context: RunContext, test: Test, serial: int, suffix: str, remote: bool
    ) -> None:
        self._test = test
        self._build_dir = context.manifest.build_dir
        name = folders.file_name(test.name)
        self.log = f"{context.folder}/logs/{name}{suffix}.log"
        self.work = test.cwd or f"{context.folder}/work/{name}"
        if test.scratch:
            self.work = f"{context.folder}/scratch/{folders.file_name(test.scratch)}"
        self._scratch_in_use = context.scratch_in_use
        self.parts = f"{context.folder}/ranks/{name}"  # Files that end up in the log or result.
        self.copies = f"{context.folder}/compared/{name}{suffix}"
        self.temporary = f"{context.supervisor.temporary_root}/{serial}"
        self.remote = remote and test.launch  # A script that starts ranks runs here.
        self.stack = f"{self.temporary}.stack"  # Of a test that has no monitor, if it crashes.
        watched = bool((test.ranks or test.lone_rank) and context.monitor and not context.ctest)
        launched = (test.ranks or remote) and test.launch
        self.ranks = RankFiles(self.parts, test, watched) if launched else None
        self.errors = f"{self.parts}/err" if test.compares_stdout and not self.ranks else None
        # For the processes that no monitor starts: a lone rank, or those that a launcher spawns.
        self.events = f"{self.parts}/{OTHER_EVENTS}" if watched and not remote else None
        self.has_parts = bool(test.ranks or remote or self.errors or self.events or test.framework)

    def make_folders(self) -> None:
        os.mkdir(self.temporary)
        if self.has_parts:
            folders.make_empty(self.parts)
        if self._test.scratch:
            if self.work not in self._scratch_in_use:
                folders.remove(self.work)
            self._scratch_in_use.add(self.work)
            os.makedirs(self.work, exist_ok=True)
        elif not self._test.cwd:
            folders.make_empty(self.work)
        elif self._test.data:
            raise ValueError("`data` is copied only to a test's own folder, and this has `cwd`")
        if self._test.data:
            folders.copy_data(self._test.data, self.work, self._build_dir)

    def complete_log(self, first_ranks: Sequence[int], notes: str) -> Iterator[bool]:
        """Does nothing unless it is iterated. It pauses in a long log, to let the run go on."""
        sources = [(self.errors, b"")] if self.errors else []
        if self.ranks:
            folders.remove(self.log)
            sources = self.ranks.tagged(first_ranks)
        try:
            if sources or notes:
                yield from logs.append(self.log, sources, notes)
        except OSError as error:  # The verdict was on the whole output, and stands.
            kept = f"; the output stays in {shown_path(self.parts)}" * bool(sources)
            warn(f"cannot write {shown_path(self.log)}: {error.strerror}{kept}")
        else:
            if self.has_parts:
                folders.remove(self.parts)
