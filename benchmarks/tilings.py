"""Times many tilings of each layer of the tuned networks, and fits the cost model to them.

python benchmarks/tilings.py FILE SECONDS    on a GPU: compiles tilings for so long, and times them
python benchmarks/tilings.py FILE            fits again; both print COSTS for tiling.py
"""

import json
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import zoo
from engine.gpu.api import gl
from engine.gpu.buffers import Buffer
from engine.gpu.chain import DispatchChain
from engine.gpu.context import context
from engine.gpu.timer import _query
from engine.inference.glsl import tiling
from engine.inference.glsl.emit import Emitter
from engine.inference.glsl.fold import fold_constants
from engine.inference.glsl.fuse import fuse_kernels, merge_gates, merge_siblings
from engine.inference.glsl.lower import lower
from engine.inference.glsl.schedule import plan_memory, schedule
from engine.inference.glsl.tiling import COSTS, Layer, Tiling


def trials(model, shape, limits):
    """Tilings and their steps, layer after layer. Each is the best by some jumbled costs."""
    outputs = lower(fold_constants(model, shape))
    merge_gates(outputs)
    merge_siblings(outputs)
    layers, rng, seen = {}, np.random.default_rng(0), set()
    for halves in sorted({False, limits.halves}):  # half precision only where it would be picked
        kernels = fuse_kernels(outputs, replace(limits, halves=halves), True)
        places = dict.fromkeys(outputs, 0) | plan_memory(schedule(kernels, limits))[0]
        for kernel in kernels:
            if isinstance(kernel.sharing, Tiling) and kernel.sharing.layer not in layers:
                tiles = tiling.candidates(kernel.sharing.layer)
                work = tiling.work(tiles, limits.units)
                amounts = np.array(np.broadcast_arrays(*(work[k] * COSTS[k] for k in COSTS)))
                layers[tiles.layer] = kernel, places, tiles, amounts
    for turn in range(200):
        for kernel, places, tiles, amounts in layers.values():
            costs = rng.lognormal(0, min(turn, 1), len(COSTS)) @ amounts
            costs *= rng.lognormal(0, 0.06 * min(turn, 1), len(costs))
            tile = Tiling(tiles.layer, *map(int, tiles.where(costs.argmin())[1:]))
            if tile not in seen:
                seen.add(tile)
                yield tile, Emitter(places, limits).step([[replace(kernel, sharing=tile)]])


def step_times(chain, repeats=5):
    """Each step's microseconds, with its code as cold as it is in a network."""
    queries, times = gl.glGenQueries(len(chain.steps) + 1), []
    for _ in range(repeats):
        chain.run()  # keeps the GPU behind the host
        gl.glQueryCounter(queries[0], gl.GL_TIMESTAMP)
        for query, (handle, x, y) in zip(queries[1:], chain.steps, strict=True):
            gl.glUseProgram(handle)
            gl.glDispatchCompute(x, y, 1)
            gl.glMemoryBarrier(gl.GL_SHADER_STORAGE_BARRIER_BIT)
            gl.glQueryCounter(query, gl.GL_TIMESTAMP)
        times.append(np.diff([_query(query, gl.GL_QUERY_RESULT) for query in queries]))
    return (np.median(times, 0) / 1000).tolist()


def measure(seconds, name, in_turn):
    model, tensor = zoo.load(name)
    noise = np.random.default_rng(0).uniform(0.1, 1, 32 << 20).astype(np.float32)
    buffers = [Buffer(noise) for _ in range(4)] + [Buffer(1024)]
    deadline, chains = time.monotonic() + seconds, {}
    for tile, step in trials(model, tensor.shape, context().limits):
        if time.monotonic() > deadline:
            break
        chains[tile] = DispatchChain([step], buffers)
    whole = DispatchChain([], buffers)
    whole.steps = [chain.steps[0] for chain in chains.values()]
    with in_turn():
        return {"units": context().limits.units, "tiles": list(chains), "times": step_times(whole)}


def fit(results):
    rows, times, layers = [], [], []
    for found in results.values():
        for (layer, *sizes), taken in zip(found["tiles"], found["times"], strict=True):
            layers.append(Layer(*(tuple(n) if isinstance(n, list) else n for n in layer)))
            work = tiling.work(Tiling(layers[-1], *np.array(sizes)), found["units"])
            rows.append([*(work[kind] for kind in COSTS), 1])
            times.append(taken)
    rows, times = np.array(rows, float), np.array(times)
    costs = nnls(rows / times[:, None], np.ones(len(times)))[0]
    print(
        json.dumps(
            {kind: float(f"{c:.2g}") for kind, c in zip([*COSTS, "launch"], costs, strict=True)}
        )
    )
    groups = [np.array([each == layer for each in layers]) for layer in set(layers)]
    lost = [times[g][(rows[g] @ costs).argmin()] / times[g].min() for g in groups]
    print(
        f"{len(times)} tilings of {len(groups)} layers; picks take {np.mean(lost):.3f} of the best"
    )


if __name__ == "__main__":
    file = Path(sys.argv[1])
    if sys.argv[2:]:
        file.write_text(
            json.dumps(zoo.side_by_side(partial(measure, float(sys.argv[2])), zoo.TUNED))
        )
    fit(json.loads(file.read_text()))
