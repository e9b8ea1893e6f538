"""A second view of a deep picture, for the detail that rounding it to 8 bits has lost."""

import numpy as np
from numpy.typing import NDArray

from engine import Frame, Texture

_BANDS = 16
_SAMPLES = 50_000
_ROWS_AT_ONCE = 256
_FEW_LEVELS = 2
_DARK_LEVELS, _DARK_SHARE = 8, 1 / 16


class Shadows:
    """Keeps the view of the last picture, which the window detects in again and again."""

    def __init__(self) -> None:
        self._samples: object = None
        self._textures: list[Texture] = []

    def of(self, frame: Frame) -> list[Texture]:
        """The equalised picture, or nothing if 8 bits show it well enough."""
        samples = frame.stored or frame.deep
        if samples is not self._samples:
            for texture in self._textures:
                texture.release()
            self._textures = []
            if (pixels := _video_shadows(frame) if frame.stored else _equalised(frame)) is not None:
                self._textures = [Texture(*frame.size)]
                self._textures[0].write(pixels)
            self._samples = samples
        return self._textures


def _equalised(frame: Frame) -> NDArray[np.uint8] | None:
    """RGB with an even histogram, if a band of the picture's values lies within a level or two.

    An output keeps those values, so a face among them is one slider away from being seen.
    """
    if (deep := frame.deep) is None:
        return None
    colors = deep.colors
    skip = round((colors.size / _SAMPLES) ** 0.5) or 1
    sample = colors[::skip, ::skip].astype(float)
    if not len(sample := sample[np.isfinite(sample)]):
        return None
    edges = np.unique(np.quantile(sample, np.linspace(0, 1, _BANDS + 1), method="nearest"))
    if not (np.diff(edges) * 255 < _FEW_LEVELS * abs(deep.white - deep.black)).any():
        return None
    levels = np.linspace(0, 255, len(edges))
    pixels = np.empty((*colors.shape[:2], 3), np.uint8)
    for top in range(0, len(pixels), _ROWS_AT_ONCE):
        rows = np.s_[top : top + _ROWS_AT_ONCE]
        pixels[rows] = np.nan_to_num(np.interp(colors[rows], edges, levels)).round()
    return pixels


def _video_shadows(frame: Frame) -> NDArray[np.uint8] | None:
    """The luma of the darkest levels, and of those below black, spread over the whole range.

    It costs a second detection in each frame, so it is only for shadows that hold something.
    """
    assert frame.stored is not None
    stored, black = frame.stored, 0 if frame.coding.full_range else 16
    if stored.format.is_rgb or not stored.format.is_planar or stored.format.name[-2:] != "le":
        black *= not stored.format.is_rgb
        stored = stored.reformat(
            format="yuv444p16le", src_color_range=2, dst_color_range=2
        )  # as they are
    plane, name = stored.planes[0], stored.format.name
    bits = 16 if name.startswith("p") else stored.format.components[0].bits  # P010 fills the top
    luma = np.frombuffer(memoryview(plane), "<u2").reshape(plane.height, -1)[:, : plane.width]
    skip = round((luma.size / _SAMPLES) ** 0.5) or 1
    sample = luma[::skip, ::skip]
    dark = sample[sample < (black + _DARK_LEVELS) << (bits - 8)]
    if len(dark) < _DARK_SHARE * sample.size:
        return None
    edges = np.unique(np.quantile(dark, np.linspace(0.01, 1, _BANDS + 1), method="nearest"))
    if len(edges) < 4:  # black bars
        return None
    curve = np.interp(np.arange(2**16), edges, np.linspace(0, 255, len(edges))).astype(np.uint8)
    return np.repeat(frame.orientation.apply(curve[luma])[..., None], 3, axis=2)
