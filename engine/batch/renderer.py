"""Rendering one file."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from engine import interrupts
from engine.batch.analysis import KeptAnalysis
from engine.batch.findings import Findings, Framing
from engine.batch.footage import digest_of, known_end
from engine.batch.part import Part
from engine.batch.plan import Job
from engine.batch.progress import ProgressDisplay
from engine.corrections.file import CorrectionsFile, beside, check_fit
from engine.corrections.model import Correction, Corrections
from engine.corrections.nodes import correct
from engine.document.registry import helper_modules, is_built_in
from engine.errors import EngineError
from engine.flow.picture import Picture, device_wants
from engine.flow.readout import Readout, Writer
from engine.gpu.context import context
from engine.gpu.resource import file_resources
from engine.media.encoders import Encoding
from engine.media.feeds import TICKS_A_SECOND, FileFeed
from engine.media.frame import Frame, list_times
from engine.media.kinds import PROFILE_FORMATS, picture_format
from engine.media.sources import open_reader
from engine.media.times import Span, clock, parse_spans, slack
from engine.run.clocks import FrameClock
from engine.run.run import Output, Run
from engine.run.source import Source
from engine.run.wiring import main_masks
from engine.tree.audible import cues_of, has_sound
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor
from engine.tree.tree import Tree

log = logging.getLogger("engine")

_RUN_UP_SECONDS = 1.0  # a seek may land a frame or two late
_LONG_SECONDS = 30


@dataclass(frozen=True)
class Edit:
    """What is asked of each file, besides running the scene over it."""

    part: Part = field(default_factory=Part)
    matte: bool = False
    corrections: tuple[CorrectionsFile, ...] = field(default=(), repr=False)
    """Each is for the input whose content it names."""


class _PartEnded(Exception):
    """Not the feed's end, since nodes take that for the end of the footage."""


class InputFeed(FileFeed):
    part = Span()
    """Frames from its end on are not given. The feed that reads ahead has no such end."""

    def read(self, timeout: float | None = None) -> Frame | None:
        if interrupts.received():
            raise KeyboardInterrupt
        frame = super().read(timeout)
        if frame and frame.time >= self.part.end - slack(frame):
            raise _PartEnded
        return frame


def open_input(job: Job, part: Part | None = None) -> InputFeed:
    """Decoding starts at once, on the feed's thread."""
    wants = device_wants()._replace(profile=picture_format(job.output) in PROFILE_FORMATS)
    feed = InputFeed(
        open_reader(job.source, wants, job.name),
        reopen=lambda: open_reader(job.source, wants._replace(exact=False), job.name),
    )
    try:
        if part:
            _cut(feed, part, job.source)
        if picture_format(job.output):
            from engine.media.picture_writer import check_holds

            check_holds(job.output, feed.reader)
    except EngineError:
        feed.close()
        raise
    return feed


def _cut(feed: InputFeed, part: Part, source: Path) -> None:
    reader = feed.reader
    start, end = feed.part = part.of(source, reader)
    if (last := known_end(source, reader)) is not None and start >= last:
        raise EngineError(f"{source}: it ends at {clock(last)}, before --start {part.start}")
    if reader.duration:
        seconds = min(end, reader.start + reader.duration) - start
        reader.count = max(round(reader.count * seconds / reader.duration), 1)


def _needs_history(root: Node) -> bool:
    """A tracker's masks and ids rest on all earlier frames, however long ago a face was clear.

    So do what is being heard, where a further source has got to, and whatever a script does.
    """
    if has_sound(root) or not all(is_built_in(type(node).__module__) for node in root.walk()):
        return True
    sources = sum(isinstance(node, Source) for node in root.walk())
    return sources > 1 or any(isinstance(node, Sensor) and node.refines for node in root.walk())


class FileRender:
    """Draws one input into `scratch`. `draw` needs the GL context; `finish` may run anywhere."""

    def __init__(
        self, job: Job, feed: InputFeed, scratch: Path, encoding: Encoding, edit: Edit
    ) -> None:
        self._job, self._feed, self._scratch, self._edit = job, feed, scratch, edit
        self._encoding = replace(encoding, audio=False) if edit.matte else encoding
        self._readout: Readout | None = None
        self._writer: Writer | None = None
        self._resized = False
        self._damaged: list[tuple[float, float]] = []
        self._framings: list[Framing] = []
        self.findings = Findings(os.path.realpath(job.source))
        self.reports = self.findings.reports
        self.files_used: set[Path] = set()

    def draw(
        self, root: Node, outputs: Sequence[Output], input_count: int, progress: ProgressDisplay
    ) -> None:
        """`outputs` get the frames that are written, and not those that lead up to a part."""
        must_track = _needs_history(root)
        if corrections := self._corrections():
            correct(root, Corrections(corrections))
        masks, feed = main_masks(root), self._feed
        if self._edit.matte and not masks:
            raise EngineError(
                "--matte writes the masks alone, and this scene has none on the input"
            )

        def send(tree: Tree, new: bool) -> None:
            if tree.frame_count == 1:
                check_fit(corrections, tree.picture.size, known_end(self._job.source, feed.reader))
            if not feed.part.cuts_out(tree.picture.frame):
                for output in (self._send, *outputs):
                    output(tree, new)
            progress.frame()

        with (
            closing(KeptAnalysis(self._job.source)) as kept,
            Run(root, self._feed, input_count=input_count, memory=kept) as run,
        ):
            tree, run.reports, run.part = run.tree, self.reports, feed.part
            with suppress(_PartEnded):
                self._run_up(run, send, progress, must_track)
                run.play(FrameClock(tree.picture.frame if tree.frame_count else None), [send])
            if feed.ended:
                self.reports += _unreached_ranges(masks, last := tree.picture.frame)
                check_fit(corrections, last.size, last.time + last.length)
            if self._damaged:
                fault = "damaged or cut off" if tree.picture.frame.damaged else "damaged"
                self.reports.append(f"the picture is {fault} {list_times(self._damaged)}")
            if self._edit.part and self._readout is None and not tree.quitting:
                raise EngineError(f"{self._job.source}: it has no frame between --start and --end")
            if tree.quitting or self._readout is None:
                raise EngineError(f"{self._job.source}: a node ended the run before the last frame")
            self._readout.flush()
            self._readout = None
            files = (file for resource in file_resources() for file in resource.files)
            self.files_used = {*files, *helper_modules()}
        start, end = self._feed.part
        doubts = [d for d in run.doubts if d.start < end and (d.end > start or not start)]
        self.findings.keep(doubts, self._framings)

    def _corrections(self) -> list[Correction]:
        source, given = self._job.source, self._edit.corrections
        digest = digest_of(source) if given else ""
        own = [file for file in given if file.is_for(digest)]
        if not own and os.path.exists(unused := beside(source)):  # noqa: PTH110 (a long name raises)
            self.reports.append(f"{unused} was not applied; name it with --corrections")
        elif given and not own:
            self.reports.append("none of the corrections are for this file")
        for file in own:
            kinds = Counter(item.kind for item in file.items)
            counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items()) or "it is empty"
            ignored = "doubts ignore it, and people's times ignore what it hides"
            self.reports.append(f"applied {file.path}: {counts}; {ignored}")
        return [item for file in own for item in file.items]

    def _run_up(self, run: Run, send: Output, progress: ProgressDisplay, must_track: bool) -> None:
        """Skip what can be skipped before a part."""
        feed, seconds = self._feed, max(self._feed.part.start - self._feed.start, 0)
        skipping = seconds > _RUN_UP_SECONDS and feed.duration and not must_track
        before = (_RUN_UP_SECONDS if skipping else seconds) * getattr(feed.reader, "rate", 0)
        progress.begin(self._job, round(before) + feed.reader.count)
        if skipping:
            feed.seek(seconds - _RUN_UP_SECONDS)
            if first := feed.read():
                run.tree.time = first.time - feed.start
                run.step(1 / TICKS_A_SECOND, first)
                send(run.tree, True)
        elif seconds > _LONG_SECONDS:
            log.info("tracking from the first frame, so that the part is masked as the whole is")

    def _send(self, tree: Tree, new: bool) -> None:
        frame = _draw_matte(tree.picture) if self._edit.matte else tree.picture.frame
        if self._readout is None:
            self._writer = self._open_writer(frame, has_sound(tree.root))
            self._readout = Readout(self._writer, frame.size)
        if frame.page and picture_format(self._job.output) == "TIFF":
            self._readout.size = frame.size
        if frame.size != self._readout.size and not self._resized:
            self._resized = True
            self.reports.append(
                f"the size changes at {frame.time:.2f} s; frames are fitted to the first"
            )
        if frame.damaged:
            self._damaged.append((frame.time, frame.time + float(frame.duration * frame.time_base)))
        self._framings.append(Framing.of(tree.picture, self._readout.size))
        cues = cues_of(tree)
        self._readout.send(tree.picture, replace(frame, cues=cues) if cues else frame)

    def _open_writer(self, first: Frame, mixes: bool) -> Writer:
        job, encoding = self._job, self._encoding
        if picture_format(job.output):
            from engine.media.picture_writer import PictureWriter

            return PictureWriter(job.output, self._scratch, encoding.quality)
        from engine.media.video_writer import VideoTarget, VideoWriter

        source = None if picture_format(job.source) else job.source
        rate = getattr(self._feed.reader, "rate", Fraction(30))
        hardware = context().tuning.hardware_encoders
        target = VideoTarget(
            job.output, self._scratch, encoding, rate, hardware, source, mixes=mixes
        )
        if self._edit.part:
            target = replace(target, skipped=round((first.time - self._feed.start) * rate))
        return VideoWriter(target, first, self.reports.append)

    def finish(self) -> None:
        assert self._writer is not None
        self._writer.finish()

    def close(self) -> None:
        if self._writer:
            self._writer.close()


def _draw_matte(picture: Picture) -> Frame:
    """Give a frame from which a writer can take none of the source's own samples."""
    if (covered := picture.coverage()) is None:
        picture.canvas.clear()
    else:
        words = covered * np.uint32(0xFFFFFF) | np.uint32(0xFF000000)
        picture.canvas.write(words[..., None].view(np.uint8))
    return replace(picture.frame, deep=None, stored=None, has_alpha=False, profile=None)


def _unreached_ranges(masks: Sequence[Mask], last: Frame) -> list[str]:
    end = last.time + last.length
    return [
        f"{mask.name}.during has a range from {clock(span.start)}, but it ends at {clock(end)}"
        for mask in masks
        for span in parse_spans(mask.during)
        if span.start > end and not last.still
    ]
