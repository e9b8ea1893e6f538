"""Where the frames of `play` can go, besides the window."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Self

from engine.destination import Destination, Originals
from engine.errors import EngineError, suggest
from engine.flow.readout import Readout, Writer, mark_untouched, read_shown
from engine.gpu.context import context
from engine.media.frame import Frame
from engine.receipts import EMPTY, Receipt
from engine.tree.audible import LiveCues, has_sound
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.tree import Tree

log = logging.getLogger("engine")

_RECORDABLE = (".mp4", ".mov", ".mkv", ".webm", ".ts")


def screenshot_file(path: Path, root: Node, originals: Originals) -> Destination:
    """It replaces an earlier screenshot, unless that had a mask and this one has none."""
    from engine.media.picture_writer import check_picture_name

    check_picture_name(path)
    plain = Receipt("screenshot")
    masked = any(isinstance(node, Mask) and node.enabled for node in root.walk())
    receipt = Receipt("masked screenshot") if masked else plain
    what = "an earlier screenshot" if masked else "an earlier screenshot of a scene with no mask"
    refusal = f"was edited or is not {what}; remove it, or choose another name"
    replaces = (EMPTY, plain, receipt).__contains__
    return Destination(path, refusal, replaces, originals, receipt=receipt)


def save_screenshot(tree: Tree, destination: Destination) -> Path:
    from engine.media.picture_writer import PictureWriter

    with destination.whole() as scratch:
        writer = PictureWriter(destination.path, scratch)
        pixels, frame = read_shown(tree.picture), tree.picture.frame
        if frame.deep is not None:
            frame = mark_untouched(tree.picture, pixels)
        writer.write([pixels], frame)
        writer.finish()
    return destination.path


class LiveOutput:
    """Passes each drawn frame on, stamped by the wall clock, at the size of the first."""

    def __init__(self) -> None:
        self._readout: Readout | None = None
        self._began: float | None = None
        self._cues = LiveCues()

    def open(self, first: Frame, mixes: bool) -> Writer:
        raise NotImplementedError

    def __call__(self, tree: Tree, new: bool) -> None:
        picture = tree.picture
        if not picture.serial:
            return
        if self._readout is None:
            size = (max(picture.size[0] // 2 * 2, 2), max(picture.size[1] // 2 * 2, 2))
            frame = picture.frame
            first = Frame(size, pixel_aspect=frame.pixel_aspect, has_alpha=frame.has_alpha)
            self._readout = Readout(self.open(first, has_sound(tree.root)), size, overlap=False)
        self._began = self._began or time.perf_counter()
        pts = round(1000 * (time.perf_counter() - self._began))
        timing = Frame(self._readout.size, pts=pts, duration=33, cues=self._cues.of(tree))
        self._readout.send(picture, timing)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._readout:
            writer, self._readout = self._readout.writer, None
            try:
                writer.finish()
            finally:
                writer.close()


class Recording(LiveOutput):
    def __init__(self, path: Path) -> None:
        super().__init__()
        if path.suffix.lower() not in _RECORDABLE:
            raise EngineError(f"cannot record to {path}{suggest(path.suffix, _RECORDABLE)}")
        self.path = path
        self._destination = Destination(path, "a recording never replaces a file")
        self._destination.check()
        self._file: Path | None = None

    def open(self, first: Frame, mixes: bool) -> Writer:
        from engine.media.encoders import Encoding
        from engine.media.video_writer import VideoTarget, VideoWriter

        hardware = context().tuning.hardware_encoders
        self._file = self._destination.claim()  # it is written in place, to play after a kill
        target = VideoTarget(self.path, self._file, Encoding(), Fraction(30), hardware, live=True)
        return VideoWriter(replace(target, mixes=mixes), first)

    def close(self) -> None:
        try:
            super().close()
        finally:
            file, self._file = self._file, None
            with suppress(OSError):
                if file and not file.stat().st_size:
                    file.unlink()


class VirtualCameraOutput(LiveOutput):
    def open(self, first: Frame, mixes: bool) -> Writer:
        from engine.media.virtual_camera import VirtualCamera

        camera = VirtualCamera(first.size)
        log.info("virtual camera: %s", camera.device)
        return camera
