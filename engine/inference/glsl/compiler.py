"""The passes, in order."""

import json
import math

import numpy as np

from engine.gpu.context import DeviceLimits
from engine.inference.disk_cache import Arrays
from engine.inference.glsl.emit import Emitter
from engine.inference.glsl.fold import fold_constants
from engine.inference.glsl.fuse import fuse_kernels, merge_gates, merge_siblings
from engine.inference.glsl.lower import lower
from engine.inference.glsl.schedule import plan_memory, schedule
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, lay_out


def compile_model(model: Model, shape: Shape, limits: DeviceLimits, fuse: bool = True) -> Arrays:
    outputs = lower(fold_constants(model, shape))
    if fuse:
        merge_gates(outputs)
        merge_siblings(outputs)
    steps = schedule(fuse_kernels(outputs, limits, fuse), limits)
    places, arena_quads = plan_memory(steps)

    shapes = {output.params["name"]: output.shape for output in outputs}
    offsets, output_bytes = lay_out(shapes)
    places |= {output: offsets[output.params["name"]] // 4 for output in outputs}
    emitter = Emitter(places, limits)
    sources = [emitter.step(levels) for levels in steps]
    weights = emitter.weights.packed()
    needed = max(16 * arena_quads, weights.nbytes, output_bytes, 4 * math.prod(shape))
    if needed > limits.buffer_bytes:
        raise BackendUnavailable(
            f"it needs a buffer of {needed >> 20} MB, "
            f"and the driver allows {limits.buffer_bytes >> 20}"
        )
    plan = {"steps": sources, "arena_bytes": 16 * max(arena_quads, 1), "outputs": shapes}
    plan["progress_bytes"] = 128 * (max(map(len, steps)) + 1)
    return {"plan": np.frombuffer(json.dumps(plan).encode(), np.uint8), "weights": weights}
