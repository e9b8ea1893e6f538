"""Video of more than 8 bits: the source's own samples, with what nodes drew put in."""

import re
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter
from numpy.typing import NDArray

from engine.media.frame import Frame
from engine.media.video import plane_arrays

_PLANAR = re.compile(r"yuva?4(20|22|44)p\d+le")
_FAITHFUL = Interpolation.AREA | Interpolation.ACCURATE_RND


class DeepMerger:
    """Makes upright frames of one size and pixel format, in their source's colour coding."""

    def __init__(self, size: tuple[int, int], layout: str) -> None:
        self._size, self._layout = size, layout
        self._reformatters = {step: VideoReformatter() for step in ("drawn", "stored", "result")}

    def merge(self, pixels: NDArray[np.uint8], source: Frame) -> av.VideoFrame:
        """It works in the source's own layout, where no sample has been mixed with another."""
        assert source.stored is not None
        assert source.untouched is not None
        layout, turn = source.stored.format.name, source.orientation
        if not _PLANAR.fullmatch(layout) or source.has_alpha > layout.startswith("yuva"):
            layout = "yuva444p16le" if source.has_alpha else "yuv444p16le"
        canvas = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(turn.undo(pixels)), "rgba")
        merged = self._convert("drawn", canvas, layout, source)
        planes, kept = plane_arrays(merged, np.uint16), turn.undo(source.untouched)
        stored = plane_arrays(self._convert("stored", source.stored, layout, source), np.uint16)
        for plane, original in zip(planes, stored, strict=True):
            np.copyto(plane, original, where=_all_kept(kept, plane.shape))
        if any(turn) or self._size != source.size:
            layout = layout.replace("422", "444") if turn.transpose else layout
            merged = av.VideoFrame(*self._size, layout)
            for target, plane in zip(plane_arrays(merged, np.uint16), planes, strict=True):
                _fill(target, turn.apply(plane))
            merged.colorspace, merged.color_range = _matrix_and_range(source)
        return self._convert("result", merged, self._layout, source)

    def _convert(self, step: str, frame: av.VideoFrame, layout: str, like: Frame) -> av.VideoFrame:
        if frame.format.name == layout:
            return frame
        matrix, color_range = _matrix_and_range(like)
        return self._reformatters[step].reformat(
            frame,
            format=layout,
            src_colorspace=None if frame.format.is_rgb else matrix,
            dst_colorspace=matrix,
            dst_color_range=color_range,
            interpolation=_FAITHFUL,
        )


def _matrix_and_range(frame: Frame) -> tuple[int, int]:
    coding = frame.coding
    return coding.plain_matrix, ColorRange.JPEG if coding.full_range else ColorRange.MPEG


def _all_kept(kept: NDArray[np.bool_], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """A chroma sample stands for several pixels, and is the source's only if all of them are."""
    for axis, length in enumerate(shape):
        if length < kept.shape[axis]:
            lines = kept.swapaxes(0, axis)
            pairs = lines[::2].copy(order="K")
            pairs[: len(lines) // 2] &= lines[1::2]
            kept = pairs.swapaxes(0, axis)
    return kept


def _fill(target: NDArray[Any], plane: NDArray[Any]) -> None:
    """Double the rows of 4:2:2 chroma that was turned, and repeat the edge to an even size."""
    if len(target) > len(plane) + 1:
        plane = plane.repeat(2, axis=0)[: len(target)]
    target[:] = np.pad(
        plane, [(0, more) for more in np.subtract(target.shape, plane.shape)], "edge"
    )
