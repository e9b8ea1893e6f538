"""Pass 3: decide which values are stored. All others are computed where they are read.

That one rule fuses a depthwise convolution, its activation, a pool and an add into the next
convolution's loads, and turns Concat, Reshape and Transpose into addressing.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from engine.inference.glsl.graph import Value, Window, consumers_of, in_order, slice_of

_MOST_INLINE_TERMS = 8  # a longer reduction gets a work group
_MOST_INLINE_LOADS = 64  # code runs cold, so long code is slow code
_MOST_INLINE_DEPTH = 24
_MOST_RECOMPUTING_READERS = 3


@dataclass(eq=False)
class Kernel:
    result: Value
    """What it stores."""
    core: Value
    """The convolution or reduction that its work groups share, or else `result`."""
    reads: list[Value]
    """The stored values that it loads."""


def merge_siblings(outputs: list[Value]) -> None:
    """Convolutions with one input and window become one, which gathers that input once."""
    values = in_order(outputs)
    families: dict[tuple[Value, Window, tuple[int, ...]], list[Value]] = defaultdict(list)
    for value in values:
        if value.op == "convolve":
            families[value.inputs[0], value.params["window"], value.shape[2:]].append(value)
    for (source, window, size), siblings in families.items():
        if len(siblings) == 1:
            continue
        params = {
            name: np.concatenate([_padded_to_quads(each.params[name]) for each in siblings])
            for name in ("weights", "bias")
        }
        shape = (source.shape[0], len(params["bias"]), *size)
        merged, first = Value("convolve", shape, [source], params | {"window": window}), 0
        for sibling in siblings:
            part = slice_of(merged, 1, range(first, first + sibling.shape[1]))
            sibling.op, sibling.inputs, sibling.params = part.op, part.inputs, part.params
            first += 4 * sibling.quads


def _padded_to_quads(array: np.ndarray) -> np.ndarray:
    return np.pad(array, [(0, -len(array) % 4)] + [(0, 0)] * (array.ndim - 1))


def needs_work_group(value: Value) -> bool:
    wide = value.op == "reduce" and value.params["count"] > _MOST_INLINE_TERMS
    return wide or value.op == "convolve"


def fuse_kernels(outputs: list[Value], fuse: bool) -> list[Kernel]:
    values = [value for value in in_order(outputs) if value.op not in ("input", "constant")]
    cores = {value: value for value in values if needs_work_group(value) or value.op == "output"}
    cores |= {value: value for value in values if value.params.get("stored")}
    if fuse:
        epilogues = _absorb_epilogues(values, cores)
        _store_costly_values(values, cores, epilogues)
    else:
        cores = {value: value for value in values}
    return [Kernel(value, cores[value], _reads(value, cores)) for value in values if value in cores]


def _absorb_epilogues(values: list[Value], cores: dict[Value, Value]) -> set[Value]:
    """Let each convolution store the result of the pointwise operations that follow it."""
    consumers, rank = consumers_of(values), {value: n for n, value in enumerate(values)}
    depth: dict[Value, int] = defaultdict(int)
    for value in values:
        depth[value] = max(depth[x] for x in value.inputs) + (value.op == "convolve")
    absorbed: set[Value] = set()
    # Of two convolutions that meet in an add, the later one must take it.
    for core in sorted((v for v in values if v.op == "convolve"), key=lambda v: -depth[v]):
        members, closed, waiting = [core], 1, set(consumers[core])
        while waiting:
            user = min(waiting, key=rank.__getitem__)
            if user.op != "pointwise" or user.shape != core.shape or user in absorbed:
                break
            members.append(user)
            waiting.remove(user)
            if not waiting:  # nothing else reads the members before this one
                closed = len(members)
            waiting.update(consumers[user])
        absorbed.update(members[:closed])
        cores[members[closed - 1]] = cores.pop(core)
    return absorbed


def _store_costly_values(
    values: list[Value], cores: dict[Value, Value], epilogues: set[Value]
) -> None:
    consumers = consumers_of(values)
    inline_loads: dict[Value, float] = {}
    depth: dict[Value, int] = defaultdict(int)

    def loads(value: Value) -> float:
        if value.op == "constant":
            return 0.25 * (value.size > 1)
        return 1 if value in cores or value in epilogues else inline_loads.get(value, 1)

    for value in values:
        window = value.params.get("window", Window())
        overlapping = window.taps > math.prod(window.stride)
        repeats = 1 if needs_work_group(value) else value.params.get("count", window.taps)
        for source in sorted(value.inputs, key=loads, reverse=True):
            shared = len(consumers[source]) > _MOST_RECOMPUTING_READERS and loads(source) > 8
            too_long = repeats * sum(map(loads, value.inputs)) > _MOST_INLINE_LOADS
            too_deep = depth[source] > _MOST_INLINE_DEPTH and source not in epilogues
            stretched = value.size > 4 * source.size and value.op == "pointwise"
            if too_deep or (loads(source) > 2 and (overlapping or shared or too_long or stretched)):
                cores.setdefault(source, source)
        inline_loads[value] = repeats * sum(map(loads, value.inputs))
        depth[value] = 1 + max(0 if x in cores else depth[x] for x in value.inputs)


def _reads(result: Value, stored: dict[Value, Value]) -> list[Value]:
    seen: dict[Value, None] = {}
    stack = list(result.inputs)
    while stack:
        if (value := stack.pop()) not in seen:
            seen[value] = None
            stack.extend(() if value in stored else value.inputs)
    return [value for value in seen if value in stored]
