"""How a convolution's work is shared out among threads."""

from typing import NamedTuple

from engine.inference.glsl.graph import Value

THREADS = 256
_ENOUGH_THREADS = 32768  # to keep a large GPU busy


class Tiling(NamedTuple):
    """A work group is lanes × columns × parts threads; see shaders/network/convolve.glsl."""

    lanes: int
    columns: int
    parts: int
    """Threads that share one sum."""
    pixels_each: int
    quads_each: int
    chunk: int = 0
    """Terms of the sum that are in shared memory at once."""

    @property
    def pixels(self) -> int:
        return self.lanes * self.pixels_each

    @property
    def quads(self) -> int:
        return self.columns * self.quads_each

    @property
    def per_term(self) -> int:
        return self.pixels + 4 * self.quads

    @property
    def shared_quads(self) -> int:
        partial_sums = THREADS * self.pixels_each * self.quads_each * (self.parts > 1)
        return max(self.chunk * self.per_term, partial_sums)

    def fitted(self, terms: int, shared_bytes: int) -> "Tiling":
        rounds = -(-terms // (shared_bytes // 16 // self.per_term))
        return self._replace(chunk=-(-terms // rounds))


def _power_of_two(at_least: float) -> int:
    return 1 << max(int(-(-at_least // 1)) - 1, 0).bit_length()


def choose_tiling(conv: Value, terms: int, shared_bytes: int) -> Tiling:
    """Small layers split their sums, to have threads enough. Large ones give each thread more."""
    quads, results = _power_of_two(conv.quads), conv.pixels * conv.quads
    if results < 3 * _ENOUGH_THREADS:
        parts = min(_power_of_two(_ENOUGH_THREADS / results), _power_of_two(terms / 2), 64)
        columns = min(quads, 16 if parts <= 2 else 8, THREADS // parts // 4)
        tiling = Tiling(THREADS // columns // parts, columns, parts, 1, 1)
    else:
        quads_each = 2 if results > 6 * _ENOUGH_THREADS and quads >= 8 else 1
        pixels_each = 4 if results > 12 * _ENOUGH_THREADS and quads >= 16 else 2
        columns = min(quads // quads_each, 16 // quads_each)
        tiling = Tiling(THREADS // columns, columns, 1, pixels_each, quads_each)
    return tiling.fitted(terms, shared_bytes)
