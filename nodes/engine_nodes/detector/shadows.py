"""A second view of a deep picture, for the detail that rounding it to 8 bits has lost."""

import numpy as np
from numpy.typing import NDArray

from engine import Frame, Texture

_BANDS = 16
_SAMPLES = 50_000
_ROWS_AT_ONCE = 256
_FEW_LEVELS = 2


class Shadows:
    """Keeps the view of the last picture, which the window detects in again and again."""

    def __init__(self) -> None:
        self._samples: object = None
        self._textures: list[Texture] = []

    def of(self, frame: Frame) -> list[Texture]:
        """The equalised picture, or nothing if 8 bits show it well enough."""
        if frame.deep is not self._samples:
            for texture in self._textures:
                texture.release()
            self._textures = []
            if (pixels := _equalised(frame)) is not None:
                self._textures = [Texture(*frame.size)]
                self._textures[0].write(pixels)
            self._samples = frame.deep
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
