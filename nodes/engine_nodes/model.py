"""ModelNode: any ONNX model that takes a picture."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import (
    Backend,
    EngineError,
    Networks,
    Node,
    Preprocessor,
    Tensor,
    TensorFormat,
    Texture,
    View,
    export,
    find_file,
    load_model,
)


def _model_file(model: Path, folder: Path) -> Path:
    """The path may go on into a zip."""
    for holder in model.parents:
        with suppress(EngineError):
            return find_file(holder, folder) / model.relative_to(holder)
    return find_file(model, folder)


class ModelNode(Node):
    """Runs a model on the picture. Shaders below it read the outputs on the GPU."""

    model: Path | None = export(
        None,
        restart=True,
        resolve=_model_file,
        doc="An .onnx or .tflite file, or one in a zip: `bundle.task/model.tflite`.",
    )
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
            raise EngineError("it needs a model: give it an .onnx or .tflite file")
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
        # Scripts are trusted with the raw picture's outputs. What shaders draw must be safe.
        self._networks = {raw: Networks(self._model, self.backend) for raw in (True, False)}
        self._results: dict[bool, tuple[object, dict[str, Tensor]]] = {}
        self._summary = ""
        self.provide(ModelAbove(self))

    def update(self, dt: float) -> None:
        self._results.clear()
        if not self.picture.masked:  # otherwise it waits to learn which picture is asked for
            self._run(self.picture.texture)

    def _view(self) -> View:
        place = View.stretched if self.fit == "stretch" else View.fitted
        return place(self._size, self.picture.size)

    def _run(self, texture: Texture) -> dict[str, Tensor]:
        """Once for each picture, whether it is being drawn or read ahead."""
        raw, now = texture is self.picture.texture, (self.picture.serial, self.tree.frame_count)
        if self._results.get(raw, (None,))[0] != now:
            self._results[raw] = now, self.tree.call(self, self._infer, texture, raw) or {}
        return self._results[raw][1]

    def _infer(self, texture: Texture, raw: bool) -> dict[str, Tensor]:
        network = self._networks[raw].at(self._format.shape(self._size))
        self._preprocessor.reading(texture)(self._view(), network.input, network.all_on_host)
        outputs = network.run()
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in outputs.items())
        self._summary = f"on {network.backend}: {shapes}"
        return outputs

    @property
    def outputs(self) -> dict[str, Tensor]:
        """This frame's outputs on the GPU, by name."""
        return self._run(self.picture.texture)

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        """This frame's outputs, copied to the host."""
        return {name: tensor.read() for name, tensor in self.outputs.items()}

    def drawable(self) -> tuple[dict[str, Tensor], tuple[float, ...]]:
        """The safe picture's outputs, and the 3×3 matrix from its pixels to 0..1 in the input."""
        view = self._view()
        (x, y), (width, height) = view.origin, np.multiply(view.size, view.step).tolist()
        to_model = (1 / width, 0, -x / width, 0, 1 / height, -y / height, 0, 0, 1)
        return self._run(self.picture.safe), to_model

    def describe(self) -> str:
        return self._summary


class ModelAbove(NamedTuple):
    node: ModelNode
