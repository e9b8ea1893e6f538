"""The finished picture's way from the GPU to a file or a virtual camera."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from engine.flow.picture import Picture, fit
from engine.gpu.context import context
from engine.gpu.programs import ComputeProgram
from engine.gpu.textures import Texture
from engine.gpu.transfer import Download
from engine.media.frame import ColorCoding, Frame


class Writer(Protocol):
    @property
    def yuv(self) -> ColorCoding | None:
        """The coding of the 4:2:0 planes that it can take in place of RGBA."""

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None: ...

    def finish(self) -> None: ...

    def close(self) -> None: ...


def shown_texture(picture: Picture, size: tuple[int, int], spare: list[Texture]) -> Texture:
    """The canvas itself, or if it must be cropped or fitted, a texture kept in `spare`."""
    if picture.view is None and picture.size == size:
        return picture.canvas
    if not spare:
        spare.append(Texture(*size))
    spare[0].clear()
    picture.draw_into(spare[0], fit(picture.size, (0, 0, *size)))
    return spare[0]


def read_shown(picture: Picture) -> NDArray[np.uint8]:
    """The finished picture as RGBA, at the source's size."""
    return shown_texture(picture, picture.size, []).read()


class Readout:
    """Sends pictures of one size to a writer, a frame late so that the transfer overlaps."""

    def __init__(self, writer: Writer, size: tuple[int, int], overlap: bool = True) -> None:
        self.writer, self.size, self._overlap = writer, size, overlap
        self._fitted: list[Texture] = []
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
        shown = shown_texture(picture, self.size, self._fitted)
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
