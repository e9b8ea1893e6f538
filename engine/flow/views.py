"""How a network sees a picture: which part of it, and in what numbers."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class TensorFormat:
    """A network takes (v - mean) / deviation, where v runs from 0 to 255."""

    mean: Triple = (0, 0, 0)
    deviation: Triple = (1, 1, 1)
    bgr: bool = False
    channels_last: bool = False
    channels: int = 3

    def shape(self, size: tuple[int, int]) -> tuple[int, ...]:
        width, height = size
        return (
            (1, height, width, self.channels)
            if self.channels_last
            else (1, self.channels, height, width)
        )


@dataclass(frozen=True)
class View:
    """Where a tensor's pixels lie in the picture. What lies outside the picture is black."""

    size: tuple[int, int]
    step: tuple[float, float] = (1, 1)
    """Picture pixels to a tensor pixel."""
    origin: tuple[float, float] = (0, 0)
    angle: float = 0.0
    backdrop: bool = False
    """See the picture over grey. Otherwise its alpha is ignored."""

    @cached_property
    def to_picture(self) -> tuple[float, ...]:
        """A 3×3 matrix, row by row."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        (x_step, y_step), (x, y) = self.step, self.origin
        return (cos * x_step, -sin * y_step, x, sin * x_step, cos * y_step, y, 0, 0, 1)

    @classmethod
    @lru_cache(16)
    def fitted(cls, size: tuple[int, int], picture: tuple[int, int]) -> "View":
        """The whole picture at its own aspect, in the middle of the tensor."""
        step = max(picture[0] / size[0], picture[1] / size[1])
        x, y = (
            -((side - whole / step + 1e-6) // 2) * step
            for side, whole in zip(size, picture, strict=True)
        )
        return cls(size, (step, step), (x, y))

    @classmethod
    def stretched(cls, size: tuple[int, int], picture: tuple[int, int]) -> "View":
        return cls(size, (picture[0] / size[0], picture[1] / size[1]))
