"""Running a compiled plan. A plan from the cache needs neither onnx nor ONNX Runtime."""

import hashlib
import json
import logging
from functools import cache
from pathlib import Path

from engine.files import SHADERS
from engine.gpu.buffers import Buffer
from engine.gpu.chain import DispatchChain
from engine.gpu.context import context
from engine.gpu.source import ShaderError
from engine.inference.disk_cache import Arrays, remembered
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, Network, Tensor

log = logging.getLogger("engine")


@cache
def _compiler_version() -> str:
    files = sorted([*Path(__file__).parent.glob("*.py"), *(SHADERS / "network").iterdir()])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class GlslNetwork(Network):
    backend = "glsl"

    def __init__(self, model: Model, shape: Shape, fuse: bool = True) -> None:
        limits = context().limits

        def compile_plan() -> Arrays:
            from engine.inference.glsl.compiler import compile_model

            log.info("compiling %s for input %s; later launches skip this", model.path.name, shape)
            return compile_model(model, shape, limits, fuse)

        stored = remembered((_compiler_version(), model.digest, shape, limits, fuse), compile_plan)
        plan = json.loads(stored["plan"].tobytes())
        super().__init__(model, shape)
        weights, arena = Buffer(stored["weights"]), Buffer(plan["arena_bytes"], zeroed=False)
        results = self._allocate_outputs(
            {name: tuple(dims) for name, dims in plan["outputs"].items()}
        )
        try:
            # The order is that of the bindings in shaders/network/step.comp.
            self.chain = DispatchChain(plan["steps"], [self.input, weights, arena, arena, results])
        except ShaderError as error:
            raise BackendUnavailable(f"the driver refused a kernel: {error}") from None

    def run(self) -> dict[str, Tensor]:
        self.chain.run()
        return self._outputs
