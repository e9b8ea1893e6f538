"""Pass 3: decide which values are stored. All others are computed where they are read.

That one rule fuses a depthwise convolution, its activation, a pool and an add into the next
convolution's loads, and turns Concat, Reshape and Transpose into addressing.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.gpu.context import DeviceLimits
from engine.inference.glsl.graph import (
    Value,
    Window,
    consumers_of,
    in_order,
    padded_to_quads,
    slice_of,
    terms_of,
)
from engine.inference.glsl.tiling import (
    COSTS,
    THREADS,
    Sharing,
    Tiling,
    choose_sharing,
    choose_tiling,
)

_MOST_INLINE_TERMS, _MOST_INLINE_TAPS = 8, 25  # a longer reduction is shared among threads
_MOST_INLINE_LOADS = 64  # code runs cold, so long code is slow code
_MOST_INLINE_DEPTH = 24
_MOST_RECOMPUTING_READERS = 3
_LEVEL_MICROSECONDS = 2.5
_GATES = {"Sigmoid": "Gate", "HardSigmoid": "HardGate"}


@dataclass(eq=False)
class Kernel:
    result: Value
    """What it stores."""
    core: Value
    """The convolution or reduction that its work groups share, or else `result`."""
    reads: list[Value]
    """The stored values that it loads."""
    sharing: Tiling | Sharing | None

    @property
    def groups(self) -> int:
        if self.sharing:
            return int(self.sharing.groups)
        result = self.result
        return -(
            -(result.size if result.op == "output" else result.pixels * result.quads) // THREADS
        )


def merge_gates(outputs: list[Value]) -> None:
    """x times a sigmoid of x becomes one function, which reads x once."""
    for value in in_order(outputs):
        if value.params.get("function") != "Mul" or value.op != "pointwise":
            continue
        for x, gate in (value.inputs, value.inputs[::-1]):
            if gate.params.get("function") in _GATES and gate.inputs[0] is x:
                value.params["function"] = _GATES[gate.params["function"]]
                value.inputs = list(gate.inputs)


def merge_siblings(outputs: list[Value]) -> None:
    """Convolutions with one input and window become one, which gathers that input once."""
    values = in_order(outputs)
    families: dict[tuple[Value, Window, tuple[int, ...]], list[Value]] = defaultdict(list)
    for value in values:
        if value.op == "convolve" and value.params["weights"].shape[1] == value.inputs[0].shape[1]:
            families[value.inputs[0], value.params["window"], value.shape[2:]].append(value)
    for (source, window, size), siblings in families.items():
        if len(siblings) == 1:
            continue
        params = {
            name: np.concatenate([padded_to_quads(each.params[name]) for each in siblings])
            for name in ("weights", "bias")
        }
        shape = (source.shape[0], len(params["bias"]), *size)
        merged, first = Value("convolve", shape, [source], params | {"window": window}), 0
        for sibling in siblings:
            part = slice_of(merged, 1, range(first, first + sibling.shape[1]))
            sibling.op, sibling.inputs, sibling.params = part.op, part.inputs, part.params
            first += 4 * sibling.quads


def needs_work_group(value: Value) -> bool:
    if value.op in ("reduce", "pool"):
        return terms_of(value)[1] > (
            _MOST_INLINE_TAPS if value.op == "pool" else _MOST_INLINE_TERMS
        )
    return value.op == "convolve"


def fuse_kernels(outputs: list[Value], limits: DeviceLimits, fuse: bool) -> list[Kernel]:
    values = [value for value in in_order(outputs) if value.op not in ("input", "constant")]
    cores = {value: value for value in values if needs_work_group(value) or value.op == "output"}
    cores |= {value: value for value in values if value.params.get("stored")}
    if fuse:
        loads = _store_costly_values(values, cores, _absorb_epilogues(values, cores), limits)
    else:
        cores, loads = {value: value for value in values}, lambda _: 1

    def sharing(core: Value) -> Tiling | Sharing | None:
        if core.op == "convolve":
            return choose_tiling(core, loads(core.inputs[0]), limits)[1]
        if needs_work_group(core):
            return choose_sharing(core.pixels * core.quads, terms_of(core)[1], limits)
        return None

    stored = (value for value in values if value in cores)
    return [Kernel(x, cores[x], _reads(x, cores), sharing(cores[x])) for x in stored]


def _absorb_epilogues(values: list[Value], cores: dict[Value, Value]) -> set[Value]:
    """Let each convolution or long reduction store the result of the pointwise work after it."""
    consumers, rank = consumers_of(values), {value: n for n, value in enumerate(values)}
    depth: dict[Value, int] = defaultdict(int)
    for value in values:
        depth[value] = max(depth[x] for x in value.inputs) + needs_work_group(value)
    absorbed: set[Value] = set()
    # Of two convolutions that meet in an add, the later one must take it.
    for core in sorted(filter(needs_work_group, values), key=lambda v: -depth[v]):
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
    values: list[Value], cores: dict[Value, Value], epilogues: set[Value], limits: DeviceLimits
) -> Callable[[Value], float]:
    """Returns what tells how many loads it then takes to read a value."""
    consumers = consumers_of(values)
    inline_loads: dict[Value, float] = {}
    depth: dict[Value, int] = defaultdict(int)

    def loads(value: Value) -> float:
        if value.op == "constant":
            return 0.25 * (value.size > 1)
        return 1 if value in cores or value in epilogues else inline_loads.get(value, 1)

    def slows(conv: Value, source: Value) -> bool:
        """Each slice of a convolution computes its input again, so storing it may be quicker."""
        computing = (
            loads(source)
            * COSTS["computed loads"]
            * max(source.size / 4 / THREADS / limits.units, 0.5)
        )
        apart = choose_tiling(conv, 1, limits)[0] + _LEVEL_MICROSECONDS + computing
        return choose_tiling(conv, loads(source), limits)[0] > apart

    for value in values:
        window = value.params.get("window", Window())
        overlapping = window.taps > math.prod(window.stride)
        once = needs_work_group(value) or value.op == "unfold"
        repeats = 1 if once else terms_of(value)[1] if value.op == "reduce" else window.taps
        combine = max if value.op == "concat" else sum
        for source in sorted(value.inputs, key=loads, reverse=True):
            readers = 1 if value.op == "reduce" else _MOST_RECOMPUTING_READERS  # it has few threads
            shared = len(consumers[source]) > readers and loads(source) > 8
            too_long = repeats * sum(map(loads, value.inputs)) > _MOST_INLINE_LOADS
            too_deep = depth[source] > _MOST_INLINE_DEPTH and source not in epilogues
            stretched = value.size > 4 * source.size and value.op == "pointwise"
            repeated = (
                slows(value, source)
                if value.op == "convolve" and loads(source) > 2
                else overlapping
            )
            if too_deep or (loads(source) > 2 and (repeated or shared or too_long or stretched)):
                cores.setdefault(source, source)
        inline_loads[value] = repeats * combine(map(loads, value.inputs))
        depth[value] = 1 + max(0 if x in cores else depth[x] for x in value.inputs)
    return loads


def _reads(result: Value, stored: dict[Value, Value]) -> list[Value]:
    seen: dict[Value, None] = {}
    stack = list(result.inputs)
    while stack:
        if (value := stack.pop()) not in seen:
            seen[value] = None
            stack.extend(() if value in stored else value.inputs)
    return [value for value in seen if value in stored]
