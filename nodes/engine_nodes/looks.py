"""Which views of a picture a detector looks at: its scales, tiles and tilts."""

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
_STANDARD_TILES = (320, 1280)

Size = tuple[int, int]


class Look(NamedTuple):
    view: View
    region: Box = (-_FAR, -_FAR, _FAR, _FAR)
    """It answers for boxes whose centre is in this part of the picture."""
    sizes: tuple[float, float] = (0, _FAR)
    """And whose side, in picture pixels, is in this range."""


@lru_cache(64)
def plan_looks(picture: Size, stride: int, max_size: int, standard: bool) -> list[Look]:
    """Scales from the finest up to one at which a face that fills the picture is small enough.

    With `standard`, only two input sizes are used, so mixed pictures share compiled networks.
    """
    finest = max(max(picture) / max_size, 1) if max_size else 1
    span = max(min(picture) / finest / _LARGEST_FACE, 1)
    count = math.ceil(math.log(span, _SCALE_RATIO) - 1e-9)
    steps = [finest, *(finest * span ** (n / count) for n in range(1, count + 1))]
    looks = []
    for finer, step in zip([0.0, *steps], steps, strict=False):
        # A coarse scale places small faces poorly, so it leaves them to the finer one.
        smallest = finer * _LARGEST_FACE * 0.55
        looks += _tiles(picture, step, stride, standard, smallest, last=step == steps[-1])
    return looks


def _tiles(
    picture: Size, step: float, stride: int, standard: bool, smallest: float, last: bool
) -> list[Look]:
    needed = [math.ceil(side / step / stride - 1e-9) * stride for side in picture]
    fixed = None
    if standard:
        fixed = next((side for side in _STANDARD_TILES if side >= max(needed)), _STANDARD_TILES[-1])
    (width, across), (height, down) = (_split(side, stride, fixed) for side in needed)
    # A tile may cut a face that is wider than its margins; the next scale sees that face whole.
    whole = last or len(across) == len(down) == 1
    largest = _FAR if whole else 2 * _TILE_MARGIN * step
    return [
        Look(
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
