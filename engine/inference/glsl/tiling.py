"""How work is shared out among threads. A cost model picks each convolution's tiling."""

import math
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from engine.gpu.context import DeviceLimits
from engine.inference.glsl.graph import Value

THREADS = 256
_SHARED_QUADS = (1024, 2048)  # the budgets tried, up to what OpenGL 4.3 promises
_LEAST_THREADS = 96
_MOST_RUN, _MOST_SHARED_SUMS = 17, 8
_WORTH_HALVING = 0.9


class Layer(NamedTuple):
    """All that the choice depends on. Pairs are y, x."""

    batch: int
    plane: tuple[int, ...]
    size: tuple[int, ...]
    stride: tuple[int, ...]
    groups: int
    inputs: int
    """Quads in each group, or pairs of quads in half precision."""
    outputs: int
    loads: int
    """What it takes to get one quad of the input."""
    half: bool

    @property
    def flat(self) -> bool:
        """With no window, all the pixels of a batch are one row."""
        return self.size == (1, 1)


def _layer_of(conv: Value, loads: float, half: bool) -> Layer:
    window, x = conv.params["window"], conv.inputs[0]
    groups = x.shape[1] // conv.params["weights"].shape[1]
    inputs, outputs = -(-x.quads // groups // (1 + half)), conv.quads // groups
    batch, plane = (1, (1, conv.pixels)) if window.taps == 1 else (conv.shape[0], conv.shape[2:])
    loads = math.ceil(loads - 0.5) or 1
    return Layer(batch, plane, window.size, window.stride, groups, inputs, outputs, loads, half)


class Tiling(NamedTuple):
    """See shaders/network/convolve.glsl. The fields are numbers, or arrays of candidates."""

    layer: Layer
    across: Any
    down: Any
    columns: Any
    parts: Any
    """A work group is across × down × columns × parts threads. Parts share one sum."""
    pixels_each: Any
    quads_each: Any
    chunk: Any
    """Input quads that are in shared memory at once."""

    @property
    def lanes(self) -> Any:
        return self.across * self.down

    @property
    def quads(self) -> Any:
        return self.columns * self.quads_each

    @property
    def sums(self) -> Any:
        return self.pixels_each * self.quads_each

    @property
    def extent(self) -> tuple[Any, Any]:
        return self.down * self.pixels_each, self.across

    @property
    def patch(self) -> tuple[Any, ...]:
        """The input pixels under a tile."""
        sides = zip(self.extent, self.layer.stride, self.layer.size, strict=True)
        return tuple((extent - 1) * stride + size for extent, stride, size in sides)

    @property
    def run(self) -> Any:
        """The input pixels under one thread's pixels, in one column of the window."""
        return (self.pixels_each - 1) * self.layer.stride[0] + self.layer.size[0]

    @property
    def tiles(self) -> tuple[Any, ...]:
        (height, width), (rows, across) = self.layer.plane, self.extent
        if self.layer.flat:
            return 1, -(-width // (rows * across))
        return -(-height // rows), -(-width // across)

    @property
    def slices(self) -> Any:
        return self.layer.groups * -(-self.layer.outputs // self.quads)

    @property
    def groups(self) -> Any:
        return self.layer.batch * math.prod(self.tiles) * self.slices

    @property
    def rounds(self) -> Any:
        return -(-self.layer.inputs // self.chunk)

    @property
    def turns(self) -> Any:
        return self.chunk * self.layer.size[1] // self.parts

    @property
    def shared_inputs(self) -> Any:
        return self.chunk * math.prod(self.patch)

    @property
    def shared_weights(self) -> Any:
        return self.chunk * math.prod(self.layer.size) * 4 * self.quads

    @property
    def quads_at_once(self) -> Any:
        """How many of a thread's quads have their parts added in one pass."""
        return self.quads_each >> (self.sums > _MOST_SHARED_SUMS)

    @property
    def shared_quads(self) -> Any:
        threads = self.lanes * self.columns * self.parts
        partial_sums = threads * self.pixels_each * self.quads_at_once * (self.parts > 1)
        return np.maximum(self.shared_inputs + self.shared_weights, partial_sums)

    @property
    def prefetches(self) -> bool:
        """Whether inputs are loaded a round ahead. Computed ones would make the code too long."""
        return self.layer.loads <= 2

    def where(self, picked: Any) -> "Tiling":
        return Tiling(self.layer, *(np.asarray(field)[picked] for field in self[1:]))


@cache
def _shapes(flat: bool) -> np.ndarray:
    """Every way to arrange a work group, with a budget of shared memory in place of the chunk."""
    across = (1, 2, 4, 7, 8, 16, 32, 64, 128, 256) if flat else (1, 2, 4, 7, 8, 10, 14, 16, 32)
    down, pixels = ((1,), (1, 2, 4, 8)) if flat else ((1, 2, 4, 8, 16), (1, 2, 3, 4, 6, 7, 8))
    parts = 2 ** np.arange(9) if flat else (1, 2, 3, 4, 6, 8, 9, 12, 18, 24, 36, 48, 96)
    options = (across, down, (1, 2, 3, 4, 6, 8, 16, 32), parts, pixels, (1, 2), _SHARED_QUADS)
    axes = np.meshgrid(*(np.array(each, np.int32) for each in options))
    table = np.reshape(axes, (len(options), -1))
    threads = table[:4].prod(0)
    usable = (threads >= _LEAST_THREADS) & (threads <= THREADS)
    return np.column_stack(
        [table[:, usable], [1] * 6 + [_SHARED_QUADS[-1]]]
    )  # the last always fits


def candidates(layer: Layer) -> Tiling:
    """The tilings that fit, each with its sum cut into the fewest even rounds."""
    tile = Tiling(layer, *_shapes(layer.flat))
    fits_registers = (tile.sums <= 16 >> layer.half) & (tile.run <= max(_MOST_RUN, layer.size[0]))
    tile = tile.where(fits_registers & (tile.quads < 2 * layer.outputs))
    one = tile._replace(chunk=1)
    step = tile.parts // np.gcd(tile.parts, layer.size[1])  # so that every part gets as many turns
    most = tile.chunk // (one.shared_inputs + one.shared_weights) // step * step
    rounds = -(-layer.inputs // np.maximum(most, 1))
    return tile._replace(chunk=-(-layer.inputs // (rounds * step)) * step).where(most > 0)


# The cost of one unit of each kind of work, in microseconds.
COSTS = {
    "products": 0.0005,
    "shared inputs": 0.002,
    "shared weights": 0.0015,
    "gathers": 0.06,
    "computed loads": 0.04,
    "cache lines": 0.0005,
    "stores": 0.02,
    "rounds": 0.1,
    "serial gathers": 0.5,
    "serial turns": 0.025,
    "serial products": 0.0003,
    "serial sums": 0.005,
    "waves": 2.0,
    "code": 0.002,
}


def work(tile: Tiling, units: int) -> dict[str, Any]:
    """What the busiest compute unit must get through, and what one work group must wait for."""
    layer, (height, _) = tile.layer, tile.layer.size
    warps, turns = -(-tile.lanes * tile.columns * tile.parts // 32), tile.rounds * tile.turns
    products, weights = 16 * tile.sums * height, 4 * tile.quads_each * height
    gathered = -(-tile.shared_inputs // THREADS) * (1 + layer.half)
    staged = -(-tile.shared_weights // THREADS) + gathered * tile.prefetches
    registers = 28 + 4 * (tile.sums * (1 + layer.half) + tile.run + staged * (tile.rounds > 1))
    shares = -(-tile.groups // units).astype(float)
    waves = -(-shares // np.clip(THREADS // registers, 1, 6))
    # Fewer than eight lanes leave a cache line partly used; a stride makes banks collide.
    scatter = np.where(tile.across < 8, 1.5, 1)
    banks = min(math.gcd(layer.stride[1], 8), 4)
    computed = layer.loads * (not tile.prefetches) * tile.shared_inputs / THREADS
    loaded = tile.shared_inputs * scatter * (1 + layer.half) * min(layer.loads, 2)
    stored = tile.sums + (tile.parts > 1)
    return {
        "products": shares * -(-warps // 4) * turns * (products * (1 + layer.half) + 8),
        "shared inputs": shares * warps * turns * banks * tile.run,
        "shared weights": shares * warps * turns * weights,
        "gathers": shares * tile.rounds * (staged + 1),
        "computed loads": shares * tile.rounds * computed * (1 + layer.half),
        "cache lines": shares * tile.rounds * (loaded + tile.shared_weights) / 8,
        "stores": shares * stored * scatter,
        "rounds": waves * tile.rounds,
        "serial gathers": waves * tile.rounds * gathered * (not tile.prefetches),
        "serial turns": waves * turns,
        "serial products": waves * turns * products,
        "serial sums": waves
        * tile.parts
        * -(-tile.lanes * tile.quads * tile.pixels_each // THREADS),
        "waves": waves,
        "code": products + 20 * staged * (1 + (tile.rounds > 1)) + 20 * stored,
    }


@lru_cache(512)
def _best(layer: Layer, units: int) -> tuple[float, Tiling]:
    tiles = candidates(layer)
    costs = sum(COSTS[kind] * amount for kind, amount in work(tiles, units).items())
    return float(np.min(costs)), Tiling(layer, *map(int, tiles.where(np.argmin(costs))[1:]))


def choose_tiling(conv: Value, loads: float, limits: DeviceLimits) -> tuple[float, Tiling]:
    """The microseconds that the best tiling should take, and that tiling."""
    full = _best(_layer_of(conv, loads, False), limits.units)
    if limits.halves and conv.inputs[0].quads > 1:
        half = _best(_layer_of(conv, loads, True), limits.units)
        return half if half[0] < _WORTH_HALVING * full[0] else full
    return full


class Sharing(NamedTuple):
    """How a long reduction is shared out; see shaders/network/reduce.glsl."""

    results: int
    terms: int
    parts: int

    @property
    def groups(self) -> int:
        return -(-self.results * self.parts // THREADS)

    @property
    def stages(self) -> list[tuple[int, int]]:
        """The parts are added up to sixteen at a time: how many sums are left, and of how many."""
        left = max(self.parts // 16, 1)
        return [stage for stage in [(left, self.parts // left), (1, left)] if stage[1] > 1]

    @property
    def shared_quads(self) -> int:
        return THREADS * len(self.stages)


def choose_sharing(results: int, terms: int, limits: DeviceLimits) -> Sharing:
    """As many parts as keep the GPU busy, while each has a few terms."""
    wanted = min(terms / 2, THREADS, max(2 * THREADS * limits.units / results, min(terms / 32, 32)))
    return Sharing(results, terms, 1 << math.ceil(math.log2(max(wanted, 1))))
