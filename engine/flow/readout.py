"""The finished picture's way from the GPU to a file or a virtual camera."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from engine.flow.picture import Picture
from engine.gpu.context import context
from engine.gpu.programs import ComputeProgram
from engine.gpu.textures import Texture
from engine.gpu.transfer import Download
from engine.media.frame import ColorCoding, Frame, repacked


class Writer(Protocol):
    @property
    def yuv(self) -> ColorCoding | None:
        """The coding of the 4:2:0 planes that it can take in place of RGBA."""

    @property
    def holds_alpha(self) -> bool:
        """If not, it gets the picture over black: dropping alpha would show what lies under it."""

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def read_shown(picture: Picture, rgb: bool = False) -> NDArray[np.uint8]:
    """The finished picture as RGBA or RGB, at the source's size."""
    shown = picture.shown(picture.size)
    if rgb and not context().tuning.in_shaders:
        return repacked(shown.read())
    return Download([shown], rgb).keep()[0]


def mark_untouched(
    picture: Picture, pixels: NDArray[np.uint8], loaded: NDArray[np.uint8] | None = None
) -> Frame:
    """The picture's frame, told which of the finished `pixels` may keep the source's depth.

    Equal values are not enough: a black mask equals a face that is black in 8 bits, and the
    further bits would show it. `loaded` is the frame as RGBA, where its planes are not.
    """
    frame = picture.frame
    if picture.view is not None or pixels.shape[1::-1] != frame.size:
        return frame
    loaded = frame.planes[0] if loaded is None else loaded
    untouched = _as_words(pixels) == _as_words(loaded)
    if (covered := picture.coverage()) is not None:
        untouched &= ~covered
    return replace(frame, untouched=untouched)


def _as_words(rgba: NDArray[np.uint8]) -> NDArray[np.uint32]:
    return np.ascontiguousarray(rgba).view(np.uint32)[..., 0]


class Readout:
    """Sends pictures of one size to a writer, a frame late so that the transfer overlaps."""

    def __init__(self, writer: Writer, size: tuple[int, int], overlap: bool = True) -> None:
        self.writer, self.size, self._overlap = writer, size, overlap
        self._waiting: tuple[Download, Frame] | None = None
        self._planes: list[Texture] = []
        if writer.yuv and context().tuning.in_shaders:
            half = (size[0] // 2, size[1] // 2)
            self._planes = [Texture(*size, "r8"), Texture(*half, "r8"), Texture(*half, "r8")]
            self._to_yuv = ComputeProgram("engine/picture/to_yuv.comp")
            self._to_yuv.set(
                to_yuv=tuple((writer.yuv.rgb_to_yuv() / 255).ravel().tolist()),
                **dict(zip(("plane_y", "plane_u", "plane_v"), self._planes, strict=True)),
            )

    def send(self, picture: Picture, timing: Frame) -> None:
        shown = picture.shown(self.size, picture.frame.has_alpha and not self.writer.holds_alpha)
        if not self.writer.yuv and (timing.deep is not None or timing.stored is not None):
            self.flush()
            [pixels] = Download([shown]).take()
            marked = mark_untouched(picture, pixels, self._loaded(timing))
            self.writer.write([pixels], replace(marked, cues=timing.cues))
            return
        if self._planes:
            self._to_yuv.run(*self._planes[1].size, picture=shown)
        started = Download(self._planes or [shown]), timing
        self.flush()
        self._waiting = started
        if not self._overlap:
            self.flush()

    def _loaded(self, frame: Frame) -> NDArray[np.uint8] | None:
        """Converted afresh, because a script may have drawn on its picture's own texture."""
        if len(frame.planes) == 1:
            return None
        self._pristine.load(frame)
        return Download([self._pristine.texture]).take()[0]

    @cached_property
    def _pristine(self) -> Picture:
        return Picture()

    def flush(self) -> None:
        if self._waiting:
            (download, timing), self._waiting = self._waiting, None
            self.writer.write(download.take(), timing)
