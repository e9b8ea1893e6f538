"""Which views of a picture a detector sees: its scales, tiles and tilts."""

import math
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from engine import Box, View

_FAR = 1e9
_LARGEST_FACE = 270  # in a network's pixels; YuNet was trained on faces up to 300
_SCALE_RATIO = 4
_LARGEST_TILE = 2176
_TILE_MARGIN = 112
_STANDARD_TILES = (640, 1280)
_HANDOVER = 150  # a coarse scale places smaller faces poorly, so it leaves them to the finer one
_LEAST_SCORES = {1: 0.8, 2: 0.88, 3: 0.8}  # by quarter turns
_LARGEST_ENLARGED = 2_500_000  # pixels; in larger photos even a far face is seldom tiny
_LARGEST_TINY_FACE = 48
_CLOSE_UP = 128  # the picture's long side at which a pair of eyes that fills it is best seen
# In a network's pixels. Each scale makes false boxes of its own, so they share only a few sizes.
_LARGEST_AT_FULL_SIZE, _SMALLEST_AT_HALF_SIZE, _SMALLEST_WHEN_COARSE = 80, 16, 48
_LEAST_UPSIDE_DOWN = 0.6

Size = tuple[int, int]


class Tile(NamedTuple):
    view: View
    region: Box = (-_FAR, -_FAR, _FAR, _FAR)
    """It answers for boxes whose centre is in this part of the picture."""
    sizes: tuple[float, float] = (0, _FAR)
    """And whose side, in picture pixels, is in this range."""
    least_score: float = 0.0


class Planner(NamedTuple):
    picture: Size
    stride: int
    max_size: int = 0
    standard: bool = False
    """Use only two input sizes, so that mixed pictures share compiled networks."""

    def _steps(self) -> list[float]:
        """From the finest scale to one where a face that fills the picture is small enough."""
        finest = max(max(self.picture) / self.max_size, 1) if self.max_size else 1
        span = max(min(self.picture) / finest / _LARGEST_FACE, 1)
        count = math.ceil(math.log(span, _SCALE_RATIO) - 1e-9)
        return [finest, *(finest * span ** (n / count) for n in range(1, count + 1))]

    @lru_cache(64)  # noqa: B019  (a planner is four numbers)
    def scales(self) -> list[Tile]:
        steps = self._steps()
        return [
            tile
            for finer, step in zip([0.0, *steps], steps, strict=False)
            for tile in self._tiles(step, finer * _HANDOVER, _FAR if step == steps[-1] else None)
        ]

    @lru_cache(64)  # noqa: B019
    def thorough(self, turns: int) -> list[Tile]:
        """A video's frames each take one of the three turns, and the tracker fills in between."""
        return [*self.scales(), self._turned(turns, self._steps()[-1])]

    def thorough_for_still(self) -> list[Tile]:
        steps = self._steps()
        tiles = self.scales().copy()
        tiles += [
            self._turned(turns, max(max(self.picture) / 640, steps[0])) for turns in (1, 2, 3)
        ]
        if not self.max_size and math.prod(self.picture) <= _LARGEST_ENLARGED:
            tiles += self._tiles(0.5, 0, _LARGEST_TINY_FACE)
        return tiles

    @lru_cache(64)  # noqa: B019
    def thorough_for_any_angle(self, still: bool) -> list[Tile]:
        """Scales down to a close-up.

        A photo has no other frames to make up for a miss. So it is also seen at half size, and
        upside down, which is such a model's weakest angle.
        """
        finest, close_up = self._steps()[0], max(self.picture) / _CLOSE_UP
        step, tiles = _SCALE_RATIO * finest, []
        if still and close_up > 1.5 * (half := 2 * finest):
            tiles += self._tiles(finest, 0, _LARGEST_AT_FULL_SIZE * finest)
            tiles += self._tiles(half, _SMALLEST_AT_HALF_SIZE * half, None)
        else:
            tiles += self._tiles(finest, 0, None)
        while close_up > 1.5 * step:
            tiles += self._tiles(step, _SMALLEST_WHEN_COARSE * step, None)
            step *= _SCALE_RATIO
        if close_up > 1.5 * finest:
            tiles += self._tiles(close_up, _SMALLEST_WHEN_COARSE * close_up, None)
        if still:
            over = self._turned(2, 2 * finest)
            sizes = (_SMALLEST_AT_HALF_SIZE * over.view.step[0], _FAR)
            tiles.append(over._replace(sizes=sizes, least_score=_LEAST_UPSIDE_DOWN))
        return tiles

    def _input_size(self, step: float) -> tuple[list[int], int | None]:
        """What the picture takes up at this step, and the standard tile for it."""
        needed = [
            math.ceil(side / step / self.stride - 1e-9) * self.stride for side in self.picture
        ]
        fitting = (side for side in _STANDARD_TILES if side >= max(needed))
        return needed, next(fitting, _STANDARD_TILES[-1]) if self.standard else None

    def _turned(self, turns: int, step: float) -> Tile:
        """The whole picture, turned by quarters. Upright faces give false hits, so it is strict."""
        step = max(step, max(self.picture) / _STANDARD_TILES[-1])
        (width, height), fixed = self._input_size(step)
        size = (fixed, fixed) if fixed else (height, width) if turns % 2 else (width, height)
        corner = (self.picture[0] * (turns < 3), self.picture[1] * (turns > 1))
        return Tile(
            View(size, (step, step), corner, turns * math.pi / 2), least_score=_LEAST_SCORES[turns]
        )

    def _tiles(self, step: float, smallest: float, largest: float | None) -> list[Tile]:
        needed, fixed = self._input_size(step)
        (width, across), (height, down) = (_split(side, self.stride, fixed) for side in needed)
        # A tile may cut a face that is wider than its margins; the next scale sees that face whole.
        largest = largest or (_FAR if len(across) == len(down) == 1 else 2 * _TILE_MARGIN * step)
        return [
            Tile(
                View((width, height), (step, step), (x * step, y * step)),
                (left * step, top * step, right * step, bottom * step),
                (smallest, largest),
            )
            for (y, top, bottom), (x, left, right) in product(down, across)
        ]


def _split(
    length: int, stride: int, fixed: int | None
) -> tuple[int, list[tuple[int, float, float]]]:
    """A tile length, and for each tile its start and the stretch that it answers for."""
    shared = 2 * _TILE_MARGIN
    count = max(math.ceil((length - shared) / ((fixed or _LARGEST_TILE) - shared)), 1)
    tile = fixed or math.ceil(((length - shared) / count + shared) / stride) * stride
    starts = [n * ((tile - shared) // stride * stride) for n in range(count)]
    # Neighbours both answer for a few pixels, or a face on the line could be left to the other.
    return tile, [
        (
            start,
            start + _TILE_MARGIN - 16 if start else -_FAR,
            start + tile - _TILE_MARGIN + 16 if start != starts[-1] else _FAR,
        )
        for start in starts
    ]
