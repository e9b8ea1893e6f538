"""Rendering one file."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from engine import interrupts
from engine.batch.plan import Job
from engine.document.registry import helper_modules
from engine.errors import EngineError
from engine.flow.picture import device_wants
from engine.flow.readout import Readout, Writer
from engine.gpu.context import context
from engine.gpu.resource import file_resources
from engine.media.encoders import Encoding
from engine.media.feeds import FileFeed
from engine.media.frame import Frame, list_times
from engine.media.kinds import PROFILE_FORMATS, picture_format
from engine.media.sources import open_reader
from engine.run.clocks import FrameClock
from engine.run.doubts import Doubt
from engine.run.run import Output, Run
from engine.tree.node import Node
from engine.tree.tree import Tree


class _InputFeed(FileFeed):
    def read(self, timeout: float | None = None) -> Frame | None:
        if interrupts.received():
            raise KeyboardInterrupt
        return super().read(timeout)


def open_input(job: Job) -> FileFeed:
    """Decoding starts at once, on the feed's thread."""
    wants = device_wants()._replace(profile=picture_format(job.output) in PROFILE_FORMATS)
    feed = _InputFeed(
        open_reader(job.source, wants, job.name),
        reopen=lambda: open_reader(job.source, wants._replace(exact=False), job.name),
    )
    if picture_format(job.output):
        from engine.media.picture_writer import check_holds

        try:
            check_holds(job.output, feed.reader)
        except EngineError:
            feed.close()
            raise
    return feed


class FileRender:
    """Draws one input into `scratch`. `draw` needs the GL context; `finish` may run anywhere."""

    def __init__(self, job: Job, feed: FileFeed, scratch: Path, encoding: Encoding) -> None:
        self._job, self._feed, self._scratch, self._encoding = job, feed, scratch, encoding
        self._readout: Readout | None = None
        self._writer: Writer | None = None
        self._resized = False
        self._damaged: list[tuple[float, float]] = []
        self.frames = 0
        self.reports: list[str] = []
        self.doubts: list[Doubt] = []
        self.files_used: set[Path] = set()

    def draw(self, root: Node, outputs: Sequence[Output], input_count: int) -> None:
        with Run(root, self._feed, input_count=input_count) as run:
            tree, run.reports, run.doubts = run.tree, self.reports, self.doubts
            self.frames = run.play(FrameClock(), [self._send, *outputs])
            if self._damaged:
                fault = "damaged or cut off" if tree.picture.frame.damaged else "damaged"
                self.reports.append(f"the picture is {fault} {list_times(self._damaged)}")
            if tree.quitting or self._readout is None:
                raise EngineError(f"{self._job.source}: a node ended the run before the last frame")
            self._readout.flush()
            self._readout = None
            files = (file for resource in file_resources() for file in resource.files)
            self.files_used = {*files, *helper_modules()}

    def _send(self, tree: Tree, new: bool) -> None:
        frame = tree.picture.frame
        if self._readout is None:
            self._writer = self._open_writer(frame)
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
        self._readout.send(tree.picture, frame)

    def _open_writer(self, first: Frame) -> Writer:
        job, encoding = self._job, self._encoding
        if picture_format(job.output):
            from engine.media.picture_writer import PictureWriter

            return PictureWriter(job.output, self._scratch, encoding.quality)
        from engine.media.video_writer import VideoTarget, VideoWriter

        source = None if picture_format(job.source) else job.source
        rate = getattr(self._feed.reader, "rate", Fraction(30))
        hardware = context().tuning.hardware_encoders
        return VideoWriter(
            VideoTarget(job.output, self._scratch, encoding, rate, hardware, source),
            first,
            self.reports.append,
        )

    def finish(self) -> None:
        assert self._writer is not None
        self._writer.finish()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
