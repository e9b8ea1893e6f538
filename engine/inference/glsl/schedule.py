"""Passes 4 and 5: group kernels into dispatches, and give stored values places in one arena."""

import math
from itertools import chain, groupby

from engine.gpu.context import DeviceLimits
from engine.inference.glsl.fuse import Kernel
from engine.inference.glsl.graph import Value

_ALIGNMENT = 8  # vec4s in a cache line
_SMALL_LEVEL = 4  # work groups for each compute unit
_MOST_LEVELS = 8  # programs compile side by side, so several are sooner ready than one
Step = list[list[Kernel]]
"""The levels of one dispatch."""


def schedule(kernels: list[Kernel], limits: DeviceLimits) -> list[Step]:
    """Kernels that do not depend on each other are one level, which costs one barrier.

    Where work groups can wait for each other, small levels share a dispatch too.
    """
    depths: dict[Value, int] = {}
    levels: dict[int, list[Kernel]] = {}
    for kernel in kernels:
        depth = depths[kernel.result] = max((depths[x] + 1 for x in kernel.reads), default=0)
        levels.setdefault(depth, []).append(kernel)

    def small(level: list[Kernel]) -> bool:
        groups = sum(kernel.groups for kernel in level)
        return limits.waits and groups <= _SMALL_LEVEL * limits.units

    steps: list[Step] = []
    for joins, neighbours in groupby(levels.values(), small):
        run = list(neighbours)
        length = math.ceil(len(run) / math.ceil(len(run) / _MOST_LEVELS)) if joins else 1
        steps += [run[first : first + length] for first in range(0, len(run), length)]
    return steps


def plan_memory(steps: list[Step]) -> tuple[dict[Value, int], int]:
    """Each value's offset and the arena's size, in vec4s. Places are freed between steps."""
    last_read = {
        x: n for n, step in enumerate(steps) for kernel in chain(*step) for x in kernel.reads
    }
    places: dict[Value, int] = {}
    taken: list[tuple[int, int, int]] = []
    size = 0
    for number, step in enumerate(steps):
        taken = [block for block in taken if block[2] >= number]
        for value in (kernel.result for kernel in chain(*step) if kernel.result.op != "output"):
            length, start = -(-value.pixels * value.quads // _ALIGNMENT) * _ALIGNMENT, 0
            for begin, end, _ in sorted(taken):
                if start + length <= begin:
                    break
                start = end
            places[value] = start
            taken.append((start, start + length, last_read[value]))
            size = max(size, start + length)
    return places, size
