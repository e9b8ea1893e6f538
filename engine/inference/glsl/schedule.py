"""Passes 4 and 5: group kernels into dispatches, and give stored values places in one arena."""

from engine.inference.glsl.fuse import Kernel
from engine.inference.glsl.graph import Value

_ALIGNMENT = 8  # vec4s in a cache line


def schedule(kernels: list[Kernel]) -> list[list[Kernel]]:
    """Kernels that do not depend on each other share a dispatch, so a level costs one barrier."""
    levels: dict[Value, int] = {}
    steps: list[list[Kernel]] = []
    for kernel in kernels:
        level = levels[kernel.result] = max((levels[x] + 1 for x in kernel.reads), default=0)
        if level == len(steps):
            steps.append([])
        steps[level].append(kernel)
    return steps


def plan_memory(steps: list[list[Kernel]]) -> tuple[dict[Value, int], int]:
    """Each value's offset and the arena's size, in vec4s. A place is free after its last read."""
    last_read = {x: n for n, step in enumerate(steps) for kernel in step for x in kernel.reads}
    places: dict[Value, int] = {}
    taken: list[tuple[int, int, int]] = []
    size = 0
    for number, step in enumerate(steps):
        taken = [block for block in taken if block[2] >= number]
        for value in (kernel.result for kernel in step if kernel.result.op != "output"):
            length, start = -(-value.pixels * value.quads // _ALIGNMENT) * _ALIGNMENT, 0
            for begin, end, _ in sorted(taken):
                if start + length <= begin:
                    break
                start = end
            places[value] = start
            taken.append((start, start + length, last_read[value]))
            size = max(size, start + length)
    return places, size
