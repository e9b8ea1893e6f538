"""A network on each face: the crops are chosen, cut and run as a batch, all on the GPU."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine import (
    RECORD,
    AppendBuffer,
    Backend,
    ComputeProgram,
    EngineError,
    Model,
    Networks,
    Node,
    Records,
    Regions,
    Run,
    Tensor,
    TensorFormat,
    Texture,
    shader_path,
)

MOST_FACES = 32
CROP = np.dtype([("to_picture", "f4", (3, 4)), ("face", "i4"), ("unused", "i4", 3)])
"""`struct Crop` of shaders/crops.glsl. The matrix is stored by columns, each padded to four."""
Arrays = dict[str, NDArray[np.float32]]


class Framing(NamedTuple):
    """Where a face's crop lies: a shader that defines `mat3 place(Detection)`, and its inputs."""

    shader: str
    inputs: Mapping[str, Any]
    extend_edges: bool = False
    """Otherwise what lies outside the picture is black."""

    @classmethod
    def on_box(cls, scale: float = 1.5, upright: bool = True) -> "Framing":
        """So many boxes across, and turned so that the eyes are level."""
        return cls("engine/crops/on_box.glsl", {"scale": scale, "upright": upright})

    @classmethod
    def on_landmarks(cls, targets: ArrayLike, scale: float = 1.0) -> "Framing":
        """The five landmarks land near these pixels of the input. Without any, it is `on_box`."""
        inputs = {"targets": tuple(np.ravel(targets).tolist()), "scale": scale, "upright": False}
        return cls("engine/crops/on_landmarks.glsl", inputs)


class FaceNetwork:
    """Runs a model on crops of `size`, for up to `max_faces` faces at a time."""

    def __init__(
        self,
        model: Model,
        format: TensorFormat,
        size: tuple[int, int],
        framing: Framing,
        max_faces: int = 8,
        backend: Backend = "auto",
    ) -> None:
        if not 1 <= max_faces <= MOST_FACES:
            raise EngineError(f"max_faces is from 1 to {MOST_FACES}, not {max_faces}")
        self.model, self.max_faces = model, max_faces
        self.framing_inputs = framing.inputs
        self.crops = AppendBuffer(CROP, max_faces)
        """Those of the last run, for a shader's `Crops`."""
        self.batch = 1
        """The rows in the last run's outputs. Those past the crops are of a black picture."""
        self._size, self._item = size, format.shape(size)[1:]
        self._networks = Networks(model, backend)
        self._networks.prepare(max_faces, self._item)
        self.backend = self._networks.for_batch(1, self._item).backend
        self._choose = ComputeProgram(
            "engine/crops/choose.comp", {"FRAMING": shader_path(framing.shader)}
        )
        self._choose.set(Crops=self.crops)
        if self._choose.uses("crop_size"):
            self._choose.set(crop_size=size)
        defines = {"CHANNELS": format.channels, "CHANNELS_LAST": format.channels_last}
        defines["EXTEND_EDGES"] = framing.extend_edges
        self._cut = ComputeProgram("engine/crops/cut.comp", defines)
        self._cut.set(Crops=self.crops, size=size, mean=format.mean, deviation=format.deviation)
        self._cut.set(bgr=format.bgr)
        self._of_no_face: dict[str, Tensor] | None = None
        self._given = AppendBuffer(RECORD, max_faces)

    def run(self, picture: Texture, detections: AppendBuffer, room: int) -> dict[str, Tensor]:
        """Run on the largest detections, in a batch that has `room` for so many."""
        network = self._networks.for_batch(min(room, self.max_faces), self._item)
        self.batch = network.shape[0]
        most = min(self.batch, self.max_faces) if room else 0
        self._choose.run(1, Detections=detections, most=most, **self.framing_inputs)
        if not room and self._of_no_face:
            return self._of_no_face
        self._cut.run(*self._size, self.batch, picture=picture, Tensor=network.input)
        outputs = network.run()
        self._of_no_face = None if room else outputs
        return outputs

    def shape_of_row(self, tensor: Tensor) -> tuple[int, ...]:
        """An output's shape for one face, without the batch's axis."""
        if tensor.shape[:1] == (self.batch,):
            return tensor.shape[1:]
        if self.batch > 1:
            raise EngineError(f"{self.model.path}: each output's first axis must be the batch")
        return tensor.shape

    def read(self, outputs: Mapping[str, Tensor]) -> dict[int, Arrays]:
        """The last run's outputs on the host, by each face's index in the detections."""
        faces = self.crops.read_items()["face"].tolist()
        rows = {
            name: tensor.read().reshape(self.batch, *self.shape_of_row(tensor))
            for name, tensor in outputs.items()
        }
        return {face: {name: rows[name][n] for name in rows} for n, face in enumerate(faces)}

    def arrays(self, picture: Texture, records: Records) -> list[Arrays]:
        """The outputs for each of these records, however many, on the host and in their order."""
        results = []
        for first in range(0, len(records), self.max_faces):
            part = records[first : first + self.max_faces][list(RECORD.names or ())]
            self._given.write(np.array([len(part), len(part), 0, 0], np.uint32))
            self._given.write(part.astype(RECORD), self._given.HEADER)
            found = self.read(self.run(picture, self._given, len(part)))
            results += [found[index] for index in range(len(part))]
        return results


def room_for(found: Regions, node: Node) -> int:
    """How many faces to make room for. A live picture does not wait for the GPU to say.

    So there, a further face may get its crop a frame late.
    """
    run, frame = node.find_input(Run), node.picture.frame
    if run and run.interactive and not (frame.still or frame.jump):
        return found.likely_count()
    return found.count()
