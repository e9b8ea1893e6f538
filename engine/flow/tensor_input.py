"""From a picture to a network's input tensor."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

from engine.gpu.buffers import Buffer
from engine.gpu.programs import ComputeProgram
from engine.gpu.textures import Texture

Triple = tuple[float, float, float]
_AREA, _EXACT, _BILINEAR = range(3)  # as in shaders/picture/to_tensor.comp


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


class Preprocessor:
    def __init__(self, format: TensorFormat) -> None:
        self._format = format
        self._programs: dict[int, ComputeProgram] = {}

    def run(self, picture: Texture, view: View, tensor: Buffer) -> None:
        format, sampling = self._format, _AREA
        if (
            max(view.step) <= 1
            and not view.angle
            and view.size[0] % 4 == 0
            and not format.channels_last
        ):
            aligned = view.step == (1, 1) and all(float(side).is_integer() for side in view.origin)
            sampling = _EXACT if aligned else _BILINEAR
        if sampling not in self._programs:
            defines = {
                "SAMPLING": sampling,
                "CHANNELS": format.channels,
                "CHANNELS_LAST": format.channels_last,
            }
            self._programs[sampling] = ComputeProgram("engine/picture/to_tensor.comp", defines)
            self._programs[sampling].set(
                mean=format.mean, deviation=format.deviation, bgr=format.bgr
            )
        self._programs[sampling].run(
            view.size[0] // (1 if sampling == _AREA else 4),
            view.size[1],
            picture=picture,
            Tensor=tensor,
            size=view.size,
            to_picture=view.to_picture,
            footprint=view.step,
            backdrop=view.backdrop,
        )
