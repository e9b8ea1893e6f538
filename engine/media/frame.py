"""A decoded frame in host memory, and what is needed to show it rightly."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import limits
from engine.errors import EngineError
from engine.host_copy import contiguous_copy
from engine.media.samples import Samples
from engine.media.sounds import Cue

if TYPE_CHECKING:
    import av

Planes = tuple[NDArray[Any], ...]

UNSPECIFIED = 2
PQ, HLG = 16, 18
_NEAR_SECONDS = 0.1
_RED_AND_BLUE_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}


class MediaError(EngineError):
    """A file, camera or stream that cannot be read or written."""


class ColorCoding(NamedTuple):
    """How YUV values stand for colours, in the code points of ITU-T H.273. BT.709 by default."""

    matrix: int = 1
    primaries: int = 1
    transfer: int = 1
    full_range: bool = False
    tagged: bool = True
    """False if the file named no matrix, so that `matrix` is the guess that players make."""

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def plain_matrix(self) -> int:
        """The matrix, with its synonyms folded together. These are also swscale's numbers."""
        return {6: 5, 10: 9}.get(self.matrix, self.matrix)

    @property
    def known_matrix(self) -> bool:
        return self.plain_matrix in _RED_AND_BLUE_WEIGHTS

    def rgb_to_yuv(self, bits: int = 8) -> NDArray[np.float64]:
        """The matrix from (r, g, b, 1) in 0..1 to (y, u, v, 1) as stored integers."""
        red, blue = _RED_AND_BLUE_WEIGHTS[self.plain_matrix]
        luma = np.array([red, 1 - red - blue, blue])
        step, top = 1 << (bits - 8), (1 << bits) - 1
        black, span, swing = (
            (0, top, top) if self.full_range else (16 * step, 219 * step, 224 * step)
        )
        matrix = np.eye(4)
        matrix[0] = *(span * luma), black
        matrix[1] = *(swing * (np.eye(3)[2] - luma) / (2 - 2 * blue)), 128 * step
        matrix[2] = *(swing * (np.eye(3)[0] - luma) / (2 - 2 * red)), 128 * step
        return matrix


class Orientation(NamedTuple):
    """What makes stored pixels upright: a transpose, then flips."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, pixels: NDArray[Any]) -> NDArray[Any]:
        pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
        return pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

    def undo(self, pixels: NDArray[Any]) -> NDArray[Any]:
        pixels = self._replace(transpose=False).apply(pixels)
        return pixels.swapaxes(0, 1) if self.transpose else pixels


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    size: tuple[int, int]
    """Width and height when upright."""
    planes: Planes = ()
    """One upright RGBA or RGB array; Y, U and V as stored; or none, if nodes draw the picture."""
    source: str = ""
    index: int = 0
    time: float = 0.0
    """Seconds into the source, with the jumps of its clock taken out."""
    pts: int = 0
    duration: int = 0
    time_base: Fraction = Fraction(1, 1000)
    clock_offset: float = 0.0
    damaged: bool = False
    """Some of its data was lost, and the decoder made up the rest."""
    still: bool = False
    jump: bool = False
    """It does not follow the frame before it: after a seek, a loop or a reconnection."""
    counted: bool = True
    """False after a seek, when `index` is worked out from the time."""
    coding: ColorCoding = ColorCoding()
    bits: int = 8
    orientation: Orientation = Orientation()
    pixel_aspect: Fraction = Fraction(1)
    has_alpha: bool = False
    profile: bytes | None = None
    """The ICC profile that the pixels are still in. None means sRGB."""
    deep: Samples | None = None
    """A still's own values, upright, if they have more than 8 bits."""
    dpi: tuple[float, float] | None = None
    page: int | None = None
    """Which still it is, of a TIFF that has several. Each is a `jump`."""
    stored: "av.VideoFrame | None" = None
    """A video frame as decoded, if it has more than 8 bits and is not HDR."""
    untouched: NDArray[np.bool_] | None = None
    """For a writer: the pixels that it may take from `deep` or `stored`. None allows none."""
    codec: str = ""
    codec_profile: str = ""
    plays: int | None = None
    """An animation's loop count, where 0 is for ever."""
    cues: tuple[Cue, ...] = ()
    """For a writer: the scene's sounds that are heard with it."""

    @property
    def length(self) -> float:
        """The seconds for which it is shown."""
        return self.duration * self.time_base.numerator / self.time_base.denominator

    @property
    def stamp(self) -> float:
        """The source's own timestamp, in seconds."""
        return self.time + self.clock_offset


def check_size(name: str | Path, width: int, height: int, longest_side: int) -> None:
    if max(width, height) > longest_side:
        raise MediaError(
            f"{name}: {width}×{height} is past the GPU's limit of {longest_side} a side"
        )
    if width * height > limits.PICTURE_PIXELS:
        limit = limits.PICTURE_PIXELS // 10**6
        raise MediaError(f"{name}: {width}×{height} is past the limit of {limit} megapixels")


def list_times(spans: Iterable[tuple[float, float]]) -> str:
    """Stretches of a video in words, with those that touch made one."""
    joined: list[list[float]] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1] + _NEAR_SECONDS:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return ", ".join(f"from {start:.2f} to {end:.2f} s" for start, end in joined)


class Wants(NamedTuple):
    """What the consumer of frames can take."""

    yuv: bool = False
    """Leave colour conversion to the GPU."""
    longest_side: int = 16384
    profile: bool = False
    """Leave pixels in their own RGB profile, because the output will carry it."""
    exact: bool = True
    """False allows a quicker colour conversion, for frames that no one will see."""
    stage: Callable[[Planes], Planes] = tuple
    """Moves a video frame to where it is quickest to upload from, on the decoder's thread."""


def repacked(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGB as RGBA, or RGBA as RGB. swscale is several times as fast at it as NumPy or Mesa."""
    import av

    source, target = ("rgb24", "rgba") if pixels.shape[2] == 3 else ("rgba", "rgb24")
    pixels = pixels if pixels.flags.c_contiguous else contiguous_copy(pixels)
    pixels = pixels.ravel().reshape(pixels.shape)  # an axis of length 1 may have had any stride
    result = av.VideoFrame.from_numpy_buffer(pixels, source).to_ndarray(format=target, threads=1)
    return np.ascontiguousarray(result, np.uint8)


def array_frame(pixels: Any, **fields: Any) -> Frame:
    """A frame from a grey, RGB or RGBA array of bytes, or from a PIL image."""
    if hasattr(pixels, "has_transparency_data"):
        from PIL import ImageOps

        if pixels.mode.startswith(("I", "F")):  # converting would clip it to white
            raise MediaError(f"a PIL image has 8 bits a channel, and this one is {pixels.mode}")
        mode = "RGBA" if pixels.has_transparency_data else "RGB"
        pixels = np.asarray(ImageOps.exif_transpose(pixels).convert(mode))
    shape = np.shape(pixels)
    if getattr(pixels, "dtype", None) != np.uint8 or len(shape) < 2 or 0 in shape:
        raise MediaError("a picture is a NumPy array of uint8 with shape (height, width, 3 or 4)")
    if shape[2:] not in ((), (3,), (4,)):
        raise MediaError(f"a picture has shape (height, width, 3 or 4), not {shape}")
    colors = pixels if shape[2:] else np.broadcast_to(pixels[..., None], (*shape, 3))
    return Frame((shape[1], shape[0]), (colors,), has_alpha=shape[2:] == (4,), **fields)
