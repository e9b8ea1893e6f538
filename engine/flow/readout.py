"""The finished picture's way from the GPU to a file or a virtual camera."""

from collections.abc import Sequence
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

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def read_shown(picture: Picture, rgb: bool = False) -> NDArray[np.uint8]:
    """The finished picture as RGBA or RGB, at the source's size."""
    shown = picture.shown(picture.size)
    if rgb and context().software:
        return repacked(shown.read())
    return Download([shown], rgb).keep()[0]


class Readout:
    """Sends pictures of one size to a writer, a frame late so that the transfer overlaps."""

    def __init__(self, writer: Writer, size: tuple[int, int], overlap: bool = True) -> None:
        self.writer, self.size, self._overlap = writer, size, overlap
        self._waiting: tuple[Download, Frame] | None = None
        self._planes: list[Texture] = []
        if writer.yuv and not context().software:
            half = (size[0] // 2, size[1] // 2)
            self._planes = [Texture(*size, "r8"), Texture(*half, "r8"), Texture(*half, "r8")]
            self._to_yuv = ComputeProgram("engine/picture/to_yuv.comp")
            self._to_yuv.set(
                to_yuv=tuple((writer.yuv.rgb_to_yuv() / 255).ravel().tolist()),
                **dict(zip(("plane_y", "plane_u", "plane_v"), self._planes, strict=True)),
            )

    def send(self, picture: Picture, timing: Frame) -> None:
        shown = picture.shown(self.size)
        if self._planes:
            self._to_yuv.run(*self._planes[1].size, picture=shown)
        started = Download(self._planes or [shown]), timing
        self.flush()
        self._waiting = started
        if not self._overlap:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            (download, timing), self._waiting = self._waiting, None
            self.writer.write(download.take(), timing)
