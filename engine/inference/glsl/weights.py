"""One buffer of constants, each laid out in the order in which its kernel reads it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.inference.glsl.graph import Value, padded, padded_to_quads
from engine.inference.glsl.tiling import Tiling

Array = NDArray[Any]


class Weights:
    """Each method gives the place of an array, in vec4s, and packs it if it is new."""

    def __init__(self) -> None:
        self._rows: list[Array] = [np.zeros((8, 4), np.float32)]
        self._places: dict[tuple[Value, str], int] = {}

    def array(self, value: Value) -> int:
        """As stored values are: [batch][quad][y][x]."""
        return self._place(value, "array", lambda array: _in_quads(array.reshape(value.nchw), 1))

    def by_channel(self, value: Value, name: str) -> int:
        """[quad], and then the array's other axes."""
        return self._place(value, name, lambda array: _in_quads(array, 0))

    def tiled(self, value: Value, tile: Tiling) -> int:
        return self._place(value, "weights", lambda array: _for_tiling(array, tile))

    def _place(self, value: Value, name: str, arrange: Callable[[Array], Array]) -> int:
        if (value, name) not in self._places:
            rows = arrange(np.asarray(value.params[name])).astype(np.float32, copy=False)
            self._places[value, name] = sum(map(len, self._rows))
            self._rows += [rows.reshape(-1, 4), np.zeros((-rows.size // 4 % 8, 4), np.float32)]
        return self._places[value, name]

    def packed(self) -> NDArray[np.float32]:
        return np.concatenate(self._rows)


def _in_quads(array: Array, axis: int) -> Array:
    """Split a channel axis into quads, with the four lanes as a new last axis."""
    split = padded_to_quads(array, axis).reshape(
        *array.shape[:axis], -1, 4, *array.shape[axis + 1 :]
    )
    return np.moveaxis(split, axis + 1, -1)


def _for_tiling(weights: Array, tile: Tiling) -> Array:
    """[slice][round][turn][y][quad][input lane][part][column], so that a round is one copy."""
    layer, pair = tile.layer, 1 + tile.layer.half
    weights = weights.astype(np.float16 if layer.half else np.float32, copy=False)
    grouped = weights.reshape(layer.groups, -1, *weights.shape[1:])
    grouped = padded(grouped, 1, tile.slices // layer.groups * tile.quads * 4)
    grouped = padded(grouped, 2, tile.rounds * tile.chunk * 4 * pair)
    split = grouped.reshape(
        tile.slices, tile.columns, tile.quads_each, 4, tile.rounds, tile.chunk, 4, pair, *layer.size
    )
    # A term is one input quad and one column of the window.
    terms = split.transpose(0, 4, 5, 9, 8, 2, 6, 1, 3, 7)
    turns = terms.reshape(
        -1, tile.parts, layer.size[0] * tile.quads_each * 4, tile.columns * 4 * pair
    )
    return np.ascontiguousarray(turns.swapaxes(1, 2)).view(np.float32)
