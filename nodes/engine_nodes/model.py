"""ModelNode: any ONNX model that takes a picture."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from engine import (
    Backend,
    EngineError,
    Face,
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
from engine_nodes.crops import MOST_FACES, Arrays, FaceNetwork, Framing, room_for
from engine_nodes.memory import Memory


def _model_file(model: Path, folder: Path) -> Path:
    """The path may go on into a zip."""
    written = Path(str(model).replace("\\", "/"))
    for holder in written.parents:
        with suppress(EngineError):
            return find_file(holder, folder) / written.relative_to(holder)
    return find_file(model, folder)


class ModelNode(Node):
    """Runs a model on the picture or on each face. Shaders below read the outputs on the GPU."""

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
    over: Literal["frame", "faces"] = export("frame", restart=True)
    face_scale: float = export(1.5, min=0.1, max=10, doc="A face's crop, in boxes.")
    upright: bool = export(True, doc="Turns a face's crop so that the eyes are level.")
    max_faces: int = export(
        8, min=1, max=MOST_FACES, restart=True, doc="How many get a crop, the largest first."
    )
    inputs: dict[str, float | list[float]] = export(
        {}, restart=True, doc="Fixed values for the model's further inputs, by name."
    )
    state: dict[str, str] = export(
        {},
        restart=True,
        doc="Inputs that start as zeros, and the output that each gets next frame.",
    )

    def start(self) -> None:
        if self.model is None:
            raise EngineError("it needs a model: give it an .onnx or .tflite file")
        self._model = load_model(self.model).with_constants(self.inputs)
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
        self._networks = {
            raw: Networks(self._model, self.backend, self.state) for raw in (True, False)
        }
        if unfed := [name for name in list(self._model.inputs)[1:] if name not in self.state]:
            raise EngineError(f"{self.model} also takes {unfed}; name each in inputs or in state")
        if self.state and self.over == "faces":
            raise EngineError("state needs over: frame, since a crop is not always the same face")
        self._memories = {raw: Memory(self.state) for raw in (True, False)}
        self._results: dict[bool, tuple[object, dict[str, Tensor]]] = {}
        self._croppers: dict[str, FaceNetwork] = {}
        self._on_host: dict[int, Arrays] = {}
        self._summary = ""
        self.provide(ModelAbove(self))

    def update(self, dt: float) -> None:
        self._results.clear()
        for memory in self._memories.values():
            memory.notice(self.picture)
        if not (self.picture.masked or self.state):  # otherwise it waits to learn who asks
            self._run(self.picture.texture)

    def _view(self) -> View:
        place = View.stretched if self.fit == "stretch" else View.fitted
        return place(self._size, self.picture.size)

    def _run(self, texture: Texture, drawn: bool = False) -> dict[str, Tensor]:
        """Once for each picture, whether it is being drawn or read ahead."""
        # Even with no mask on, the scripts' state may remember a face that was hidden.
        raw = texture is self.picture.texture and not (drawn and self.state)
        # The masks may change on a paused picture. The raw outputs last past the frame's end.
        now = self.picture.serial, raw or self.tree.frame_count
        if self._results.get(raw, (None,))[0] != now:
            self._results[raw] = now, self.tree.call(self, self._infer, texture, raw) or {}
        return self._results[raw][1]

    def _infer(self, texture: Texture, raw: bool) -> dict[str, Tensor]:
        if self.over == "faces":
            cropper, found = self._cropper("raw" if raw else "safe"), self.detections
            outputs = cropper.run(texture, found.buffer, room_for(found, self))
            backend, self._on_host = cropper.backend, {} if raw else self._on_host
        else:
            network = self._networks[raw].at(self._format.shape(self._size))
            self._preprocessor.reading(texture)(self._view(), network.input, network.all_on_host)
            self._memories[raw].recall(network, self.picture)
            outputs, backend = network.run(), network.backend
        shapes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in outputs.items())
        self._summary = f"on {backend}: {shapes}"
        return outputs

    def _cropper(self, use: str) -> FaceNetwork:
        framing, most = Framing.on_box(self.face_scale, self.upright), self.max_faces
        if use not in self._croppers:
            self._croppers[use] = FaceNetwork(
                self._model, self._format, self._size, framing, most, self.backend
            )
        self._croppers[use].framing_inputs = framing.inputs
        return self._croppers[use]

    @property
    def outputs(self) -> dict[str, Tensor]:
        """This frame's outputs on the GPU, by name. Over faces, they have a row for each crop."""
        return self._run(self.picture.texture)

    def arrays(self, face: Face | None = None) -> Arrays:
        """This frame's outputs, copied to the host. Over faces, give one of `self.faces`."""
        if (face is None) != (self.over == "frame"):
            call = "arrays(face)" if face is None else "arrays()"
            raise EngineError(f"{self.path} has over: {self.over}, so call {call}")
        if face is None:
            return {name: tensor.read() for name, tensor in self.outputs.items()}
        boxes = [each.box for each in self.faces]
        if face.box not in boxes:
            raise EngineError(f"{self.path} has outputs only for this frame's faces")
        return self.tree.call(self, self._arrays_of, boxes.index(face.box)) or {}

    def _arrays_of(self, index: int) -> Arrays:
        outputs = self.outputs
        known = self._on_host = self._on_host or self._croppers["raw"].read(outputs)
        if index not in known:  # a smaller face is run when asked for
            record = self.detections.records[index : index + 1]
            [known[index]] = self._cropper("further").arrays(self.picture.texture, record)
        return known[index]

    def shader_inputs(self) -> dict[str, Any]:
        """The safe picture's outputs, with their shapes and their place in the picture."""
        safe, view = self.picture.safe, self._view()
        outputs = self._run(safe, drawn=True)
        (x, y), (width, height) = view.origin, np.multiply(view.size, view.step).tolist()
        to_model = (1 / width, 0, -x / width, 0, 1 / height, -y / height, 0, 0, 1)
        inputs: dict[str, Any] = {"TO_MODEL": to_model}
        if cropper := self._croppers.get("raw" if safe is self.picture.texture else "safe"):
            inputs["Crops"] = cropper.crops
        for number, (name, tensor) in enumerate(outputs.items()):
            shape = cropper.shape_of_row(tensor) if cropper else tensor.shape
            for block in (re.sub(r"\W", "_", name), f"Output{number}"):
                inputs.setdefault(block, tensor.range)
                inputs[f"{block}_shape"] = (1, 1, 1, 1, *shape)[-4:]
        return inputs

    def safe_output(self, number: int) -> Tensor:
        outputs = list(self._run(self.picture.safe).values())
        if self.over == "faces" or number >= len(outputs):
            raise EngineError(f"{self.path} has no output {number} for the whole picture")
        return outputs[number]

    def describe(self) -> str:
        return self._summary


class ModelAbove(NamedTuple):
    node: ModelNode
