"""Where the frames of `play` can go, besides the window."""

import logging
import time
from fractions import Fraction
from pathlib import Path
from typing import IO, Self

from engine.errors import EngineError, suggest
from engine.files import whole_file
from engine.flow.readout import Readout, Writer, read_shown
from engine.gpu.context import context
from engine.media.frame import Frame
from engine.run.loop import Output
from engine.tree.tree import Tree

log = logging.getLogger("engine")

_RECORDABLE = (".mp4", ".mov", ".mkv", ".webm", ".ts")


def save_screenshot(tree: Tree, path: Path) -> None:
    from engine.media.picture_writer import PictureWriter

    with whole_file(path) as scratch:
        writer = PictureWriter(path, scratch)
        writer.write([read_shown(tree.picture)], tree.picture.frame)
        writer.finish()


def detections_to(file: IO[str]) -> Output:
    from engine.flow.detections_file import format_line

    def write(tree: Tree, new: bool) -> None:
        if new:
            file.write(format_line(tree.picture.frame, tree.records))

    return write


class LiveOutput:
    """Passes each drawn frame on, stamped by the wall clock, at the size of the first."""

    def __init__(self) -> None:
        self._readout: Readout | None = None
        self._began: float | None = None

    def open(self, first: Frame) -> Writer:
        raise NotImplementedError

    def __call__(self, tree: Tree, new: bool) -> None:
        picture = tree.picture
        if not picture.serial:
            return
        if self._readout is None:
            size = (max(picture.size[0] // 2 * 2, 2), max(picture.size[1] // 2 * 2, 2))
            first = Frame(size, pixel_aspect=picture.frame.pixel_aspect)
            self._readout = Readout(self.open(first), size, overlap=False)
        self._began = self._began or time.perf_counter()
        pts = round(1000 * (time.perf_counter() - self._began))
        self._readout.send(picture, Frame(self._readout.size, pts=pts, duration=33))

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
        if path.exists():
            raise EngineError(f"{path} exists, and a recording never replaces a file")
        self.path = path

    def open(self, first: Frame) -> Writer:
        from engine.media.encoders import Encoding
        from engine.media.video_writer import VideoTarget, VideoWriter

        hardware = not context().software
        target = VideoTarget(self.path, self.path, Encoding(), Fraction(30), hardware, live=True)
        return VideoWriter(target, first)


class VirtualCameraOutput(LiveOutput):
    def open(self, first: Frame) -> Writer:
        from engine.media.virtual_camera import VirtualCamera

        camera = VirtualCamera(first.size)
        log.info("virtual camera: %s", camera.device)
        return camera
