"""Running a plan: skipping what is done, going on past failures, and saying what happened."""

import logging
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING

from engine import interrupts
from engine.batch.plan import Job, Plan
from engine.batch.progress import ProgressDisplay
from engine.batch.receipts import Receipts
from engine.batch.renderer import FileRender, open_input
from engine.document.loader import files_read_by, load_scene, protect_inputs
from engine.errors import EngineError
from engine.files import whole_file
from engine.gpu.reuse import reusing
from engine.media.encoders import Encoding
from engine.media.feeds import FileFeed
from engine.media.kinds import picture_format
from engine.run.loop import Output
from engine.run.outputs import detections_to
from engine.tree.failures import explain

if TYPE_CHECKING:
    from engine.flow.detections_file import DetectionsFile

log = logging.getLogger("engine")

_OVERLAPPED_FILES = 3  # photos that are decoded ahead, and encoded behind, the one being drawn
_OVERLAPPED_BYTES = 3 << 20  # larger ones go one at a time, to bound memory


@dataclass
class Outcome:
    written: list[Job] = field(default_factory=list)
    skipped: list[Job] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    reports: dict[str, list[str]] = field(default_factory=dict)
    frames: int = 0
    interrupted: bool = False


@dataclass
class Batch:
    scene: Path
    settings: Mapping[str, str]
    encoding: Encoding
    overwrite: bool = False
    detections: Path | None = None

    def run(self, plan: Plan, progress: ProgressDisplay) -> Outcome:
        inputs = files_read_by(load_scene(self.scene, self.settings))
        protect_inputs(inputs, [*(job.output for job in plan.jobs), self.detections])
        self._receipts = Receipts((self.settings, self.encoding), inputs)
        self._outcome, self._input_count = Outcome(), len(plan.jobs)
        for problem in plan.unreadable:
            self._fail(problem)
        earlier = self._earlier_detections()
        jobs = [job for job in plan.jobs if self._is_wanted(job, earlier)]
        with ExitStack() as stack:
            self._log: IO[str] | None = None
            if self.detections and jobs:
                scratch = stack.enter_context(whole_file(self.detections))
                stack.callback(self._receipts.add, scratch)
                self._log = stack.enter_context(scratch.open("w", encoding="utf-8"))
                if earlier:
                    redone = {job.name for job in jobs}
                    for source in earlier.sources:
                        if source not in redone:
                            self._log.writelines(earlier.text_of(source))
            try:
                with interrupts.deferred():
                    self._render_all(jobs, progress)
            except KeyboardInterrupt:
                self._outcome.interrupted = True
            if self._log and not self._outcome.written:
                with suppress(_NothingWritten), stack:
                    raise _NothingWritten
        return self._outcome

    def _earlier_detections(self) -> "DetectionsFile | None":
        if not self.detections or not self.detections.exists() or self.overwrite:
            return None
        if not self._receipts.has(self.detections):
            raise EngineError(
                f"{self.detections} exists, and was edited or made with other settings; "
                "add --overwrite to replace it"
            )
        from engine.flow.detections_file import DetectionsFile

        return DetectionsFile(self.detections)

    def _is_wanted(self, job: Job, earlier: "DetectionsFile | None") -> bool:
        if self.overwrite or not job.output.exists():
            return True
        if not self._receipts.has(job.source, job.output):
            self._fail(
                f"{job.output} exists, and was not made from this input with this scene and these "
                "settings; it is left as it is. Add --overwrite to replace it"
            )
            return False
        if self.detections and not (earlier and job.name in earlier.sources):
            return True
        self._outcome.skipped.append(job)
        return False

    def _fail(self, problem: str, job: Job | None = None) -> None:
        if job and str(job.source) not in problem:
            problem = f"{job.source}: {problem}"
        if job and job.output.exists():
            problem += f"\n  {job.output} is from an earlier run"
        self._outcome.failed.append(problem)
        log.error("%s", problem)

    def _render_all(self, jobs: list[Job], progress: ProgressDisplay) -> None:
        progress.files = len(jobs)
        opened: dict[Job, FileFeed] = {}
        finishing: deque[Callable[[], None]] = deque()
        with reusing(), ThreadPoolExecutor(_OVERLAPPED_FILES, "save") as savers:
            try:
                for number, job in enumerate(jobs):
                    for upcoming in jobs[number + 1 : number + 1 + _OVERLAPPED_FILES]:
                        with suppress(EngineError, OSError):  # it is reported when its turn comes
                            if upcoming not in opened and _is_small_picture(upcoming):
                                opened[upcoming] = open_input(upcoming)
                    try:
                        feed = opened.pop(job, None) or open_input(job)
                        finishing.append(self._render(job, feed, savers, progress))
                        overlapped = _OVERLAPPED_FILES * _is_small_picture(job)
                    except Exception as error:  # whatever one file does, the rest go on
                        self._fail(explain(error), job)
                        overlapped = 0
                    while len(finishing) > overlapped:
                        finishing.popleft()()
                    progress.end()
            finally:
                for feed in opened.values():
                    feed.close()
                while finishing:
                    finishing.popleft()()

    def _render(
        self, job: Job, feed: FileFeed, savers: ThreadPoolExecutor, progress: ProgressDisplay
    ) -> Callable[[], None]:
        """Draw a file and start saving it. What is returned waits for that, and commits it."""
        with ExitStack() as stack:
            stack.callback(feed.close)
            progress.begin(job, feed.reader.count)
            scratch = stack.enter_context(whole_file(job.output))
            render = stack.enter_context(closing(FileRender(job, feed, scratch, self.encoding)))
            outputs: list[Output] = [lambda *_: progress.frame()]
            # Lines wait here, so that a file that fails leaves none.
            lines = stack.enter_context(
                tempfile.SpooledTemporaryFile(1 << 20, "w+", encoding="utf-8")
            )
            if self._log:
                outputs.append(detections_to(lines))
            # A fresh tree for each file, so that no result depends on the order of the batch.
            render.draw(load_scene(self.scene, self.settings), outputs, self._input_count)
            saved: Future[None] = savers.submit(render.finish)
            unfinished = stack.pop_all()

        def commit() -> None:
            try:
                with unfinished:
                    saved.result()
                    self._receipts.add(job.source, scratch, also_used=render.files_used)
                    if self._log:
                        lines.seek(0)
                        shutil.copyfileobj(lines, self._log)
            except Exception as error:
                self._fail(explain(error), job)
                return
            self._outcome.written.append(job)
            self._outcome.frames += render.frames
            if render.reports:
                self._outcome.reports[job.name] = render.reports

        return commit


class _NothingWritten(Exception):
    """Discards the new detections file, which would otherwise replace an old one with less."""


def _is_small_picture(job: Job) -> bool:
    return bool(picture_format(job.source)) and job.source.stat().st_size < _OVERLAPPED_BYTES
