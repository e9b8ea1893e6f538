"""From a picture and its detections to meshes, poses and expressions, with nothing read back."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from engine import (
    EXPRESSIONS,
    MESH_POINTS,
    AppendBuffer,
    Backend,
    Buffer,
    ComputeProgram,
    Face,
    Frame,
    Networks,
    Picture,
    Tensor,
    TensorFormat,
    Texture,
    load_model,
)
from engine_nodes.crops import MOST_FACES, FaceNetwork, Framing
from engine_nodes.mesh.geometry import BUNDLE, standard_face

_MESH = np.dtype(
    [
        ("head", "f4", (4, 4)),
        ("box", "f4", 4),
        ("next_crop", "f4", 4),
        ("pose", "f4", 3),
        ("width", "f4"),
        ("face", "i4"),
        ("id", "i4"),
        ("unused", "i4", 2),
    ]
)
"""`struct FaceMesh` of shaders/mesh/layout.glsl."""
_POINTS_AT = AppendBuffer.HEADER + MOST_FACES * _MESH.itemsize
_POINTS_BYTES = 16 * MESH_POINTS
_SUBSET = """
0 1 4 5 6 7 8 10 13 14 17 21 33 37 39 40 46 52 53 54 55 58 61 63 65 66 67 70 78 80 81 82 84 87 88 91
93 95 103 105 107 109 127 132 133 136 144 145 146 148 149 150 152 153 154 155 157 158 159 160 161
162 163 168 172 173 176 178 181 185 191 195 197 234 246 249 251 263 267 269 270 276 282 283 284 285
288 291 293 295 296 297 300 308 310 311 312 314 317 318 321 323 324 332 334 336 338 356 361 362 365
373 374 375 377 378 379 380 381 382 384 385 386 387 388 389 390 397 398 400 402 405 409 415 454 466
468 469 470 471 472 473 474 475 476 477
"""
_LONGEST_GAP = 0.5  # seconds after which the last mesh says nothing of the next
_SECONDS_AT_REST = 0.25


class Meshes(AppendBuffer):
    """`Meshes` of shaders/mesh.glsl, with the means to get their expressions."""

    def __init__(self, most: int) -> None:
        super().__init__(np.uint8, _POINTS_AT - self.HEADER + most * _POINTS_BYTES)
        self.write(np.zeros(self.size, np.uint8))  # a shader can read past the count
        self.room = 0
        """At least the count, as far as the host knows."""
        self.expressions: Callable[[], Tensor]
        """Their network runs only in a frame where this is called."""

    def columns(self, records: int) -> dict[str, list[Any]]:
        """Each of so many detections' mesh, pose and expressions. This waits for the GPU."""
        columns: dict[str, list[Any]] = {
            name: [None] * records for name in ("mesh", "pose", "expressions")
        }
        if self.room:
            values = self.expressions().read().reshape(-1, len(EXPRESSIONS)).clip(0, 1)
            data = self.read(np.uint8, _POINTS_AT + self.room * _POINTS_BYTES)
            data.flags.writeable = False
            points = data[_POINTS_AT:].view(np.float32).reshape(-1, MESH_POINTS, 4)[..., :3]
            count = data[:4].view(np.uint32)[0]
            for number, mesh in enumerate(data[self.HEADER : _POINTS_AT].view(_MESH)[:count]):
                face = mesh["face"]
                columns["mesh"][face] = points[number]
                columns["pose"][face] = tuple(mesh["pose"].tolist())
                columns["expressions"][face] = dict(
                    zip(EXPRESSIONS, values[number].tolist(), strict=True)
                )
        return columns


def _pose_program() -> ComputeProgram:
    basis = standard_face().basis()
    program = ComputeProgram("engine/mesh/pose.comp", {"BASIS_POINTS": len(basis)})
    program.set(Basis=Buffer(basis))
    return program


class Mesher:
    """Follows the faces of one stream of pictures."""

    def __init__(self, max_faces: int, backend: Backend) -> None:
        bundle = BUNDLE.fetch()
        self.network = FaceNetwork(
            load_model(bundle, "face_landmarks_detector.tflite"),
            TensorFormat(deviation=(255, 255, 255), channels_last=True),
            (256, 256),
            Framing("engine/mesh/framing.glsl", {}, extend_edges=True),
            max_faces,
            backend,
        )
        self._finish, self._pose = ComputeProgram("engine/mesh/finish.comp"), _pose_program()
        self._expressions = _Expressions(max_faces, backend)
        self.meshes, self._before = Meshes(max_faces), Meshes(max_faces)
        self._serial, self._dt = -1, math.inf
        self._last: tuple[object, float] = None, 0.0

    def run(
        self,
        picture: Picture,
        texture: Texture,
        faces: AppendBuffer,
        room: int,
        threshold: float,
        smoothing: float,
    ) -> Meshes:
        if picture.serial != self._serial:  # a paused picture starts from the same meshes again
            self._serial, self._dt = picture.serial, self._seconds_since_last(picture.frame)
            self.meshes, self._before = self._before, self.meshes
        if self._dt > _LONGEST_GAP:
            # With no mesh to follow, a first try finds the crop for a second.
            self._pass(texture, faces, room, False, min(threshold, 0.01), 0.0)
            self.meshes, self._before, smoothing = self._before, self.meshes, 0.0
        self._pass(texture, faces, room, True, threshold, smoothing)
        self._pose.run(MOST_FACES, Meshes=self.meshes)
        self.meshes.room = min(self.network.batch, self.network.max_faces) if room else 0
        self.meshes.expressions = cache(partial(self._expressions.run, self.meshes))
        return self.meshes

    def _seconds_since_last(self, frame: Frame) -> float:
        (stream, time), self._last = self._last, ((frame.source, frame.size), frame.time)
        broken = frame.still or frame.jump or stream != self._last[0] or frame.time < time
        return math.inf if broken else frame.time - time

    def _pass(
        self,
        texture: Texture,
        faces: AppendBuffer,
        room: int,
        continues: bool,
        threshold: float,
        smoothing: float,
    ) -> None:
        network, shared = self.network, {"Before": self._before, "continues": continues}
        network.framing_inputs = {"scale": 1.5, "upright": True, **shared}
        outputs = network.run(texture, faces, room)
        self._finish.run(
            128 * network.batch,
            Points=outputs["Identity"].range,
            Presence=outputs["Identity_1"].range,
            Detections=faces,
            Crops=network.crops,
            Meshes=self.meshes,
            least_logit=math.log(threshold / (1 - threshold)),
            gain_at_rest=1 - math.exp(-max(self._dt, 1e-3) / _SECONDS_AT_REST),
            smoothing=smoothing,
            **shared,
        )


class _Expressions:
    def __init__(self, max_faces: int, backend: Backend) -> None:
        subset = np.array(_SUBSET.split(), np.int32)
        self._item, self._to_prepare = (len(subset), 2), max_faces
        self._networks = Networks(load_model(BUNDLE.fetch(), "face_blendshapes.tflite"), backend)
        defines = {"SUBSET_POINTS": len(subset)}
        self._gather = ComputeProgram("engine/mesh/expression_input.comp", defines)
        self._gather.set(Subset=Buffer(subset))

    def run(self, meshes: Meshes) -> Tensor:
        if self._to_prepare:  # not at the start, since many scenes never ask
            self._networks.prepare(self._to_prepare, self._item)
            self._to_prepare = 0
        network = self._networks.for_batch(meshes.room, self._item)
        self._gather.run(self._item[0], network.shape[0], Meshes=meshes, Tensor=network.input)
        [values] = network.run().values()
        return values


class Restorer:
    """Puts meshes that are on the host back on the GPU: those played back or read ahead."""

    def __init__(self) -> None:
        self.meshes, self._pose = Meshes(MOST_FACES), _pose_program()
        shape = (MOST_FACES, len(EXPRESSIONS))
        values = self._values = Tensor(Buffer(4 * math.prod(shape)), 0, shape)
        self.meshes.expressions = lambda: values

    def run(self, faces: list[Face]) -> Meshes:
        meshed = [(n, face, face.mesh) for n, face in enumerate(faces) if face.mesh is not None]
        meshed.sort(key=lambda each: -math.prod(each[1].size))
        count = self.meshes.room = min(len(meshed), MOST_FACES)
        rows, points = np.zeros(MOST_FACES, _MESH), np.ones((count, MESH_POINTS, 4), np.float32)
        values = np.zeros(self._values.shape)
        for number, (index, face, mesh) in enumerate(meshed[:count]):
            rows["face"][number], rows["id"][number] = index, face.id or 0
            rows["box"][number], points[number, :, :3] = face.box, mesh
            values[number] = [(face.expressions or {}).get(name, 0) for name in EXPRESSIONS]
        parts = np.array([count, 0, 0, 0], np.uint32), rows, points
        self.meshes.write(np.frombuffer(b"".join(part.tobytes() for part in parts), np.uint8))
        self._values.write(values)
        self._pose.run(MOST_FACES, Meshes=self.meshes)
        return self.meshes
