"""From a file to an open review, and from that to the finished video."""

import logging
import os
import shlex
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from engine import interrupts
from engine.batch.batch import Batch
from engine.batch.footage import digest_of
from engine.batch.plan import KIND, Job, Plan
from engine.batch.progress import ProgressDisplay
from engine.batch.renderer import Edit
from engine.corrections.file import check_fit, read_corrections
from engine.document.loader import find_scene, load_scene
from engine.errors import EngineError
from engine.gpu.context import has_display, open_context
from engine.media.encoders import Encoding
from engine.receipts import EMPTY, receipt_for
from engine.review.history import History
from engine.review.stage import Stage
from engine.review.state import Review
from engine.review.surveying import survey_of
from engine.run.wiring import main_masks
from engine.tree.tree import Tree

log = logging.getLogger("engine")


@dataclass
class Opening:
    scene: str
    settings: Mapping[str, str]
    job: Job
    corrections: Path

    def run(self) -> None:
        job, root = self.job, load_scene(find_scene(self.scene), self.settings)
        if not main_masks(root):
            raise EngineError(f"{self.scene} has no mask, so there is nothing to review")
        self._history = History(self.corrections, job.source, digest := digest_of(job.source))
        if not has_display():
            raise EngineError(
                "there is no display to open a window on (DISPLAY is not set). "
                "For a list of doubts without one, use engine render --report FILE.html"
            )
        open_context(f"{job.source.name} - Facestage review")
        from engine.review.surface import Surface  # these need the context
        from engine.review.window import ReviewWindow

        def watch(tree: Tree, share: float) -> None:
            note = "You can stop and go on later: what has been found is kept."
            if not surface.show_progress(f"Analysing {job.source.name}", share, note, tree.picture):
                raise KeyboardInterrupt

        with closing(self._history), closing(Surface()) as surface, interrupts.deferred():
            self._show_progress = surface.show_progress
            surface.show_progress(f"Opening {job.source.name}", 0, "", None)
            survey = survey_of(job, digest, root, watch)
            check_fit(self._history.now.items, survey.size, survey.times[-1])
            stage = Stage(load_scene(find_scene(self.scene), self.settings), survey)
            with stage.tree, closing(Review(job.source, survey, self._history)) as review:
                ReviewWindow(surface, review, stage, self._export).run()

    def command(self) -> str:
        """The render that the window's Export does."""
        words = ["engine", "render", self.scene, self.job.source, "-o", self.job.output]
        words += [word for pair in self.settings.items() for word in ("--set", "=".join(pair))]
        words += ["--corrections", self.corrections] * self.corrections.exists()
        words += ["--overwrite"] * (self.job.output.exists() and self.may_replace())
        return shlex.join(map(str, words))

    def may_replace(self) -> bool:
        """Only an untouched render of this same footage gives way to an export."""
        found = receipt_for(self.job.output)
        source = found and found.kind == KIND and found.findings.get("source")
        return found == EMPTY or source == os.path.realpath(self.job.source)

    def _export(self) -> str:
        if self._history.problem:
            raise EngineError("The corrections must be saved first.")
        if self.corrections.exists():
            self._history.save()  # what is exported is what the window shows
        edit = Edit(
            corrections=tuple(map(read_corrections, filter(Path.exists, [self.corrections])))
        )
        batch = Batch(
            find_scene(self.scene), self.settings, Encoding(), self.may_replace(), edit=edit
        )
        outcome = batch.run(Plan([self.job]), _Progress(self))
        if outcome.failed:
            raise EngineError(outcome.failed[0])
        if outcome.interrupted:
            return "The export was stopped, and nothing was written."
        log.info("exported %s", self.job.output)
        return f"Exported {self.job.output}"

    def show_export(self, share: float) -> None:
        if not self._show_progress(f"Exporting {self.job.output}", share, "Escape stops.", None):
            raise KeyboardInterrupt


class _Progress(ProgressDisplay):
    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._opening = opening

    def frame(self) -> None:
        self._in_file += 1
        self._opening.show_export(min(self._in_file / max(self._expected, 1), 1))
