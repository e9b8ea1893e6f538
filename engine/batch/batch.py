"""Running a plan: skipping what is done, going on past failures, and saying what happened."""

import json
import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from engine import interrupts
from engine.batch.findings import Findings
from engine.batch.footage import digest_of
from engine.batch.plan import KIND, Job, Plan
from engine.batch.progress import ProgressDisplay
from engine.batch.recipe import Recipe
from engine.batch.renderer import Edit, FileRender, InputFeed, open_input
from engine.destination import Destination, Originals
from engine.document.loader import load_scene
from engine.document.property_values import files_read_by
from engine.errors import EngineError
from engine.files import NameTaken
from engine.gpu.reuse import reusing
from engine.media.encoders import Encoding
from engine.media.kinds import picture_format
from engine.receipts import EMPTY, Receipt, receipt_for
from engine.run import detections_output
from engine.run.detections_output import StreamClosed, Write, detections_file, detections_to
from engine.run.run import Output
from engine.tree.failures import explain

log = logging.getLogger("engine")

_OVERLAPPED_FILES = 3  # photos that are decoded ahead, and encoded behind, the one being drawn
_OVERLAPPED_BYTES = 3 << 20  # larger ones go one at a time, to bound memory


@dataclass
class Outcome:
    written: list[Job] = field(default_factory=list)
    skipped: list[Job] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    findings: dict[Job, Findings] = field(default_factory=dict)
    """Of the files that were written, now or by the earlier run that this one resumes."""
    frames: int = 0
    interrupted: bool = False

    @property
    def reports(self) -> dict[str, list[str]]:
        return {job.name: found.lines for job, found in self.findings.items() if found.lines}


@dataclass
class Batch:
    scene: Path
    settings: Mapping[str, str]
    encoding: Encoding
    overwrite: bool = False
    detections: Path | Write | None = None
    """A file, or a stream that takes each line as its frame ends."""
    edit: Edit = field(default_factory=Edit)
    count_faces: bool = False

    def run(self, plan: Plan, progress: ProgressDisplay) -> Outcome:
        inputs = files_read_by(load_scene(self.scene, self.settings))
        inputs |= {file.path for file in self.edit.corrections}
        self._check_footage(plan)
        self._originals = Originals([*inputs, *(job.source for job in plan.jobs)])
        for job in plan.jobs:
            self._originals.protect(job.output)
        self._recipe = Recipe((self.settings, self.encoding, self.edit), inputs)
        self._outcome, self._plan = Outcome(), plan
        for problem in plan.unreadable:
            self._fail(problem)
        with ExitStack() as stack:
            self._log: Write | None = None
            if isinstance(self.detections, Path):
                destination = self._detections_file(self.detections)
                self._log = stack.enter_context(detections_file(destination))
            logged = {source for source, _ in self._earlier_lines()}
            jobs = [job for job in plan.jobs if self._is_wanted(job, logged)]
            redone = {job.name for job in jobs}
            self._keep_lines(logged - redone if jobs else set())
            stack.enter_context(interrupts.deferred())
            try:
                self._render_all(jobs, progress)
            except KeyboardInterrupt:
                self._outcome.interrupted = True
            except StreamClosed as closed:
                self._fail(str(closed))
            self._keep_lines((logged & redone) - {job.name for job in self._outcome.written})
        return self._outcome

    def _check_footage(self, plan: Plan) -> None:
        unmatched, digest = list(self.edit.corrections), ""
        for job in plan.jobs:
            with suppress(OSError):  # it is reported when its turn comes
                digest = digest_of(job.source) if unmatched else ""
                unmatched = [file for file in unmatched if not file.is_for(digest)]
        if unmatched:
            given = plan.jobs[0].source if len(plan.jobs) == 1 else "any of these inputs"
            raise EngineError(
                f"{unmatched[0].path} was made for other footage than {given}, so its boxes would "
                "miss. A new export or cut is other footage, and needs a review of its own"
            )

    def _detections_file(self, path: Path) -> Destination:
        receipt = self._recipe.receipt(detections_output.KIND)

        def replaces(found: Receipt) -> bool:
            return found in (EMPTY, receipt) or (self.overwrite and found.kind == receipt.kind)

        if (found := receipt_for(path)) and found.kind == receipt.kind and not replaces(found):
            refusal = "was made with other settings; add --overwrite to replace it"
        else:
            refusal = (
                "was edited or is not a detection file that the engine wrote, so even "
                "--overwrite leaves it; give --detections another name"
            )
        return Destination(
            path, refusal, replaces, self._originals, receipt=receipt, irreplaceable=True
        )

    def _earlier_lines(self) -> Iterator[tuple[str, bytes]]:
        """Each line, with its source, of the detections that this command wrote before."""
        if self.overwrite or not isinstance(self.detections, Path):
            return
        if self._recipe.made(receipt_for(self.detections), detections_output.KIND):
            with self.detections.open("rb") as file:
                yield from ((json.loads(line)["source"], line) for line in file)

    def _keep_lines(self, sources: set[str]) -> None:
        if self._log and sources:
            for source, line in self._earlier_lines():
                if source in sources:
                    self._log(line)

    def _output_file(self, job: Job) -> Destination:
        def replaces(found: Receipt) -> bool:
            if self.overwrite:
                return found.kind == KIND
            return self._recipe.made(found, KIND, job.source)

        refusal = "was not made from this input with this scene and these settings; it is left "
        if among_inputs := self._plan.is_among_inputs(job.output):
            refusal += "as it is. In an input folder, --overwrite replaces only earlier results"
        else:
            refusal += "as it is. Add --overwrite to replace it"
        overwrite = self.overwrite and not among_inputs
        return Destination(job.output, refusal, replaces, self._originals, overwrite)

    def _is_wanted(self, job: Job, logged: set[str]) -> bool:
        try:
            self._output_file(job).check()
        except NameTaken as error:
            self._fail(str(error))
            return False
        if self.overwrite or (self.detections and job.name not in logged):
            return True
        if not (found := receipt_for(job.output)) or not self._recipe.made(found, KIND, job.source):
            return True
        self._outcome.findings[job] = Findings(**found.findings)
        self._outcome.skipped.append(job)
        return False

    def _fail_job(self, error: Exception, job: Job) -> None:
        problem = explain(error)
        if str(job.source) not in problem:
            problem = f"{job.source}: {problem}"
        if job.output.exists() and not isinstance(error, NameTaken):
            problem += f"\n  {job.output} is from an earlier run"
        self._fail(problem)

    def _fail(self, problem: str) -> None:
        self._outcome.failed.append(problem)
        log.error("%s", problem)

    def _render_all(self, jobs: list[Job], progress: ProgressDisplay) -> None:
        progress.files = len(jobs)
        opened: dict[Job, InputFeed] = {}
        finishing: deque[Callable[[], None]] = deque()
        with reusing(), ThreadPoolExecutor(_OVERLAPPED_FILES, "save") as savers:
            try:
                for number, job in enumerate(jobs):
                    for upcoming in jobs[number + 1 : number + 1 + _OVERLAPPED_FILES]:
                        with suppress(EngineError, OSError):  # it is reported when its turn comes
                            if upcoming not in opened and _is_small_picture(upcoming):
                                opened[upcoming] = open_input(upcoming, self.edit.part)
                    try:
                        feed = opened.pop(job, None) or open_input(job, self.edit.part)
                        finishing.append(self._render(job, feed, savers, progress))
                        overlapped = _OVERLAPPED_FILES * _is_small_picture(job)
                    except StreamClosed:
                        raise
                    except Exception as error:  # whatever one file does, the rest go on
                        self._fail_job(error, job)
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
        self, job: Job, feed: InputFeed, savers: ThreadPoolExecutor, progress: ProgressDisplay
    ) -> Callable[[], None]:
        """Draw a file and start saving it. What is returned waits for that, and commits it."""
        with ExitStack() as stack:
            stack.callback(feed.close)
            # A file's lines wait here, so that one that fails leaves none.
            lines = stack.enter_context(tempfile.SpooledTemporaryFile(1 << 20))
            writing, destination = stack.enter_context(ExitStack()), self._output_file(job)
            scratch = writing.enter_context(destination.whole())
            render = FileRender(job, feed, scratch, self.encoding, self.edit)
            writing.callback(render.close)
            outputs: list[Output] = [lambda tree, _: render.findings.note(tree, self.count_faces)]
            if self.detections:
                stream = self.detections if callable(self.detections) else None
                outputs.append(detections_to(stream or lines.write))
            # A fresh tree for each file, so that no result depends on the order of the batch.
            root = load_scene(self.scene, self.settings)
            render.draw(root, outputs, len(self._plan.jobs), progress)
            saved: Future[None] = savers.submit(render.finish)
            unfinished = stack.pop_all()

        def commit() -> None:
            try:
                with unfinished:
                    with writing:
                        saved.result()
                        made = self._recipe.receipt(KIND, job.source, also_used=render.files_used)
                        destination.receipt = replace(made, findings=asdict(render.findings))
                    if self._log:
                        lines.seek(0)
                        for line in lines:
                            self._log(line)
            except Exception as error:
                self._fail_job(error, job)
                return
            self._outcome.written.append(job)
            self._outcome.frames += render.findings.frames
            self._outcome.findings[job] = render.findings

        return commit


def _is_small_picture(job: Job) -> bool:
    return bool(picture_format(job.source)) and job.source.stat().st_size < _OVERLAPPED_BYTES
