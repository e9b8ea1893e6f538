"""ModelNode: any ONNX model that takes a picture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine import (
    Backend,
    EngineError,
    Node,
    Preprocessor,
    Tensor,
    TensorFormat,
    Texture,
    View,
    export,
    load_model,
    load_network,
    owned_by,
)


@dataclass
class ModelOutputs:
    drawable: Callable[[], dict[str, Tensor]]
    """Outputs that are safe to draw: from the masked picture, if it has a mask."""
    tensors: dict[str, Tensor] = field(default_factory=dict)
    to_model: tuple[float, ...] = ()
    """A 3×3 matrix from the picture's pixels to 0..1 across the model's input."""


class ModelNode(Node):
    """Runs a model on the picture. Shaders below it read the outputs on the GPU."""

    model: Path | None = export(None, restart=True, doc="An .onnx file with one float32 input.")
    backend: Backend = export("auto", restart=True)
    size: tuple[int, int] | None = export(
        None, min=1, max=8192, restart=True, doc="Width and height. By default the model's own."
    )
    layout: Literal["auto", "nchw", "nhwc"] = export("auto", restart=True)
    channels: Literal["rgb", "bgr"] = export("rgb", restart=True, doc="One channel gets grey.")
    mean: tuple[float, float, float] = export(
        (0, 0, 0), restart=True, doc="The input is (v - mean) / deviation, for v from 0 to 255."
    )
    deviation: tuple[float, float, float] = export((255, 255, 255), min=1e-6, restart=True)
    fit: Literal["stretch", "contain"] = export("stretch", doc="`contain` adds black bars.")

    def start(self) -> None:
        if self.model is None:
            raise EngineError("it needs a model: give it an .onnx file")
        self._model = load_model(self.model)
        shape = self._model.input_shape
        if len(shape) != 4:
            raise EngineError(f"{self.model} takes shape {shape}, and a picture has four axes")
        last = self.layout == "nhwc" or (
            self.layout == "auto" and shape[1] not in (1, 3) and shape[3] in (1, 3)
        )
        channels, height, width = (shape[3], *shape[1:3]) if last else shape[1:]
        if channels not in (1, 3, None):
            raise EngineError(
                f"{self.model} takes shape {shape}; that is not 1 or 3 channels in this layout"
            )
        size = self.size or (width, height)
        if size[0] is None or size[1] is None:
            raise EngineError(f"{self.model} takes any size, so set size: [width, height]")
        self._size = (size[0], size[1])
        self._format = TensorFormat(
            self.mean, self.deviation, self.channels == "bgr", last, channels or 3
        )
        self._preprocessor = Preprocessor(self._format)
        self._results = self.provide(ModelOutputs(self._drawable))
        self._masked: tuple[int, dict[str, Tensor]] = -1, {}
        self._backend_in_use = ""

    def update(self, dt: float) -> None:
        self._results.tensors = self._run(self.picture.texture, self.path)

    def _drawable(self) -> dict[str, Tensor]:
        if not self.picture.covers:
            return self.outputs
        if self._masked[0] != self.tree.frame_count:
            with owned_by(self):  # it is the shader that asks
                tensors = self._run(self.picture.masked(), f"{self.path}, masked")
            self._masked = self.tree.frame_count, tensors
        return self._masked[1]

    def _run(self, picture: Texture, user: str) -> dict[str, Tensor]:
        view = (View.stretched if self.fit == "stretch" else View.fitted)(self._size, picture.size)
        network = load_network(self._model, self._format.shape(self._size), self.backend, user)
        self._preprocessor.reading(picture)(view, network.input, network.all_on_host)
        self._backend_in_use = network.backend
        (x, y), (width, height) = view.origin, np.multiply(view.size, view.step).tolist()
        self._results.to_model = (1 / width, 0, -x / width, 0, 1 / height, -y / height, 0, 0, 1)
        return network.run()

    @property
    def outputs(self) -> dict[str, Tensor]:
        """This frame's outputs on the GPU, by name."""
        return self._results.tensors

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        """This frame's outputs, copied to the host."""
        return {name: tensor.read() for name, tensor in self.outputs.items()}

    def describe(self) -> str:
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in self.outputs.items())
        return f"on {self._backend_in_use}: {shapes}"
