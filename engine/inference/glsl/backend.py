"""Running a compiled plan. A plan from the cache needs neither onnx nor ONNX Runtime."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engine.files import SHADERS
from engine.gpu.buffers import Buffer
from engine.gpu.chain import DispatchChain
from engine.gpu.context import DeviceLimits, context
from engine.gpu.precompile import Precompilers
from engine.gpu.source import ShaderError
from engine.inference.disk_cache import Arrays, remembered, version_of
from engine.inference.glsl.probe import check_results, expected_results
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, Network, Tensor
from engine.machine import usable_cores

log = logging.getLogger("engine")

_MOST_PRECOMPILERS = 8
_SMALL_MODEL_BYTES = 100_000  # a toy, which compiles sooner than a process starts


def _compile(model: Model, shape: Shape, limits: DeviceLimits, fuse: bool) -> Arrays:
    """The plan, and its programs. It is made on other threads, so that a window stays alive."""
    log.info("compiling %s for input %s; later launches skip this", model.path.name, shape)
    tuning = context().tuning
    worth_it = tuning.compiles_apart and model.size > _SMALL_MODEL_BYTES
    checked = tuning.checks_networks and model.size > _SMALL_MODEL_BYTES
    precompilers = Precompilers(min(usable_cores(), _MOST_PRECOMPILERS) * worth_it)

    def work() -> Arrays:
        from engine.inference.glsl.compiler import compile_model

        stored = compile_model(model, shape, limits, fuse)
        expected = pool.submit(expected_results, model, shape) if checked else None
        binaries = precompilers.binaries([step[0] for step in _plan_of(stored)["steps"]])
        stored |= expected.result() if expected else {}
        return stored | {f"step{n}": np.frombuffer(data, "u1") for n, data in enumerate(binaries)}

    with ThreadPoolExecutor(2, "compile") as pool, precompilers:
        return context().wait_for(pool.submit(work), f"Compiling {model.path.name}")


def _plan_of(stored: Arrays) -> Any:
    return json.loads(stored["plan"].tobytes())


class GlslNetwork(Network):
    backend = "glsl"

    def __init__(self, model: Model, shape: Shape, fuse: bool = True) -> None:
        device = context()
        limits = replace(device.limits, halves=device.limits.halves and self.backend == "glsl-half")
        key = (
            version_of(Path(__file__).parent),
            version_of(SHADERS / "network", "*"),
            model.digest,
            shape,
            limits,
            fuse,
            device.renderer,
            device.version,
        )
        stored = remembered(key, lambda: _compile(model, shape, limits, fuse))
        plan = _plan_of(stored)
        binaries = [stored[f"step{n}"].tobytes() for n in range(len(plan["steps"]))]
        super().__init__(model, shape)
        weights, arena = Buffer(stored["weights"]), Buffer(plan["arena_bytes"], zeroed=False)
        results = self._allocate_outputs(
            {name: tuple(dims) for name, dims in plan["outputs"].items()}
        )
        # The order is that of the bindings in shaders/network.
        buffers = [self.input, weights, arena, arena, results, Buffer(plan["progress_bytes"])]
        try:
            self.chain = DispatchChain(plan["steps"], buffers, binaries)
        except ShaderError as error:
            raise BackendUnavailable(f"the driver refused a kernel: {error}") from None
        if "expected0" in stored:
            remembered((key, "checked"), lambda: check_results(self, stored))

    def run(self) -> dict[str, Tensor]:
        self.chain.run()
        return self._outputs


class HalfGlslNetwork(GlslNetwork):
    """Multiplies in half precision in the layers where that is faster, if the driver can."""

    backend = "glsl-half"
