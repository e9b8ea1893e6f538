"""The `cpu` backend: ONNX Runtime's CPU provider."""

from functools import lru_cache
from typing import Any

import numpy as np

from engine.gpu.context import context
from engine.gpu.resource import owned_by
from engine.inference.model import Model, ModelError, Shape
from engine.inference.network import Network, Tensor
from engine.inference.runtime import brief, open_session, session_options


@lru_cache(16)
def _session(model: Model, shape: tuple[int | None, ...]) -> Any:
    options = session_options(keep_quantised=model.computes_in_integers)
    options.enable_mem_pattern = None not in shape  # else it keeps a block for each size
    return open_session(model.path, model.with_input(shape), options, "CPUExecutionProvider")


class CpuNetwork(Network):
    backend = "cpu"

    def __init__(self, model: Model, shape: Shape) -> None:
        super().__init__(model, shape)
        self._model, self.all_on_host = model, not context().tuning.own_memory
        # One session serves every size that is not the model's own.
        free = (*shape[:1], *(size if size <= 4 else None for size in shape[1:]))
        if model.needs_batching(shape) or model.input_shape == (None, *shape[1:]):
            free = (None, *shape[1:])  # and one serves every batch
        self._session = _session(model, shape if shape == model.input_shape else free)

    def run(self) -> dict[str, Tensor]:
        with self.input.mapped() as data:
            inputs = {
                name: np.ndarray(tensor.shape, np.float32, data, tensor.offset)
                for name, tensor in self.inputs.items()
            }
            try:
                results = dict(
                    zip(self._model.output_names, self._session.run(None, inputs), strict=True)
                )
            except Exception as error:
                raise ModelError(f"{self._model.path} at {self.shape}: {brief(error)}") from None
        shapes = {name: np.shape(result) for name, result in results.items()}
        if shapes != {name: tensor.shape for name, tensor in self._outputs.items()}:
            with owned_by(None):
                self._allocate_outputs(shapes)
        for name, tensor in self._outputs.items():
            tensor.buffer.write(np.asarray(results[name], np.float32), tensor.offset)
        return self._outputs
