"""Progress with speed and time left: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from datetime import timedelta
from typing import Self

from engine.batch.plan import Job

_SECONDS_BETWEEN_LINES = 5


class ProgressDisplay:
    def __init__(self) -> None:
        self.files, self._files_done = 1, 0
        self._name, self._expected, self._in_file, self._frames = "", 1, 0, 0
        self._began = self._last_line = time.monotonic()
        self._bar = None
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            text = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.BarColumn(24), progress.TaskProgressColumn(), text)
            self._bar = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self._task = self._bar.add_task("", total=1)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def begin(self, job: Job, frames: int) -> None:
        self._name, self._expected, self._in_file = job.name, frames, 0

    def end(self) -> None:
        self._files_done += 1

    def frame(self) -> None:
        self._frames += 1
        self._in_file += 1
        now = time.monotonic()
        if self._frames == 1:  # loading and reading ahead say nothing about the speed
            self._began = self._last_line = now
        if now - self._last_line < (0.1 if self._bar else _SECONDS_BETWEEN_LINES):
            return
        self._last_line, elapsed = now, now - self._began
        part = min(self._in_file / self._expected, 1) if self._expected else 0
        share = (self._files_done + part) / self.files
        left = timedelta(seconds=round(elapsed * (1 - share) / share)) if share else "?"
        text = f"{self._frames / elapsed:.1f} frames/s, {left} left, "
        text += f"file {self._files_done + 1} of {self.files}: {self._name}"
        if self._bar:
            self._bar.update(self._task, completed=share, description=text)
        else:
            print(f"{share:.0%}, {text}", file=sys.stderr)
