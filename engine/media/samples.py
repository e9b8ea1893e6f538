"""A picture's own samples, where they are deeper than the 8 bits that nodes see and draw."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_TOP = 65535


class Samples(NamedTuple):
    values: NDArray[Any]
    """Height, width and channels: grey or RGB, then perhaps alpha. In the file's own type."""
    black: float = 0
    white: float = _TOP
    """The colour values that nodes see as 0 and 255."""
    grey_profile: bytes | None = None
    """The ICC profile of grey values, which nodes see applied."""

    @classmethod
    def of_unknown_range(cls, values: NDArray[Any]) -> "Samples":
        """What a file leaves unsaid. No value is clipped, or a face could pass unseen."""
        colors = cls(values).colors
        if values.dtype.kind == "f":
            colors = colors[np.isfinite(colors)]
        low, high = float(colors.min(initial=0)), float(colors.max(initial=0))
        if values.dtype == np.uint16:  # instruments store 8 to 12 bits in 16
            return cls(values, 0, next((top for top in (255, 4095) if 0 < high <= top), _TOP))
        if high == low or 1 / 16 < high <= 1:
            return cls(values, low, 1)
        return cls(values, low, 255 if 128 < high < 255 else high)

    @property
    def has_alpha(self) -> bool:
        return self.values.shape[2] in (2, 4)

    @property
    def grey(self) -> bool:
        return self.values.shape[2] in (1, 2)

    @property
    def colors(self) -> NDArray[Any]:
        return self.values[..., : 1 if self.grey else 3]

    @property
    def opaque(self) -> float:
        return 1 if self.values.dtype.kind == "f" else int(np.iinfo(self.values.dtype).max)

    def with_alpha(self) -> "Samples":
        if self.has_alpha:
            return self
        alpha = np.full_like(self.values[..., :1], self.opaque)
        return self._replace(values=np.dstack([self.values, alpha]))

    def rgba(self) -> NDArray[np.uint8]:
        """What nodes see."""
        pixels = np.full((*self.values.shape[:2], 4), 255, np.uint8)
        colors = _rescaled(self.colors, (self.black, self.white), (0, 255), np.uint8)
        pixels[..., :3] = _grey_curve(self.grey_profile)[colors] if self.grey_profile else colors
        if self.has_alpha:
            pixels[..., 3] = _rescaled(self.values[..., -1], (0, self.opaque), (0, 255), np.uint8)
        return pixels

    def painted(self, rgba: NDArray[np.uint8], untouched: NDArray[np.bool_]) -> "Samples":
        """These samples where `untouched`, and `rgba` elsewhere. Grey stays so if it can."""
        drawn = rgba[~untouched]
        result = self._in_rgb() if self.grey and np.ptp(drawn[:, :3], axis=1).any() else self
        levels = np.arange(256)
        if result.grey_profile:
            levels = np.searchsorted(_grey_curve(result.grey_profile), levels).clip(max=255)
        kind = self.values.dtype.type
        colors = _rescaled(levels, (0, 255), (self.black, self.white), kind)[drawn[:, :3]]
        channels = [colors[:, : result.colors.shape[2]]]
        if self.has_alpha:
            channels.append(_rescaled(drawn[:, 3:], (0, 255), (0, self.opaque), kind))
        values = result.values.copy()
        values[~untouched] = np.hstack(channels)
        return result._replace(values=values)

    def _in_rgb(self) -> "Samples":
        grey, span = self.colors, (self.black, self.white)
        if self.grey_profile:
            seen = np.interp(grey, np.linspace(*span, 256), _grey_curve(self.grey_profile))
            grey = _rescaled(seen, (0, 255), span, grey.dtype.type)
        return Samples(np.dstack([grey, grey, grey, self.values[..., 1:]]), *span)

    def in_16_bits(self) -> NDArray[np.uint16]:
        if self.values.dtype == np.uint16:
            return self.values
        colors = _rescaled(self.colors, (self.black, self.white), (0, _TOP), np.uint16)
        alpha = self.values[..., colors.shape[2] :]
        return np.dstack([colors, _rescaled(alpha, (0, self.opaque), (0, _TOP), np.uint16)])


def _rescaled(
    values: NDArray[Any], old: tuple[float, float], new: tuple[float, float], kind: type[np.generic]
) -> NDArray[Any]:
    if values.dtype == np.uint16 and values.size > _TOP + 1:  # a table saves time and memory
        return np.asarray(_rescaled(np.arange(_TOP + 1), old, new, kind)[values])
    share = np.subtract(values, old[0], dtype=np.float64)
    share /= old[1] - old[0]
    np.nan_to_num(share, copy=False).clip(0, 1, out=share)
    share *= new[1] - new[0]
    share += new[0]
    return np.asarray(share if issubclass(kind, np.floating) else share.round(out=share), kind)


def _grey_curve(profile: bytes) -> NDArray[np.uint8]:
    """The sRGB level of each of a grey profile's 256."""
    from engine.media.profiles import to_srgb

    ramp = np.arange(256, dtype=np.uint8).reshape(1, 256, 1).repeat(3, axis=2)
    return to_srgb(ramp, profile)[0, :, 1]
