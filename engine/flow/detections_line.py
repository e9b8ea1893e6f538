"""One line of a detection file. People edit these, and a slip that passed would show a face."""

import json
from collections import Counter
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from engine import limits
from engine.errors import suggest
from engine.flow.keyframes import box_slip
from engine.flow.mesh_columns import EXPRESSIONS, MESH_COLUMNS, MESH_POINTS, mesh_column
from engine.flow.regions import Flag, Records
from engine.media.frame import Frame

_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
_Box = tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]
_Landmarks = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=5, max_length=5)]
_Mesh = Annotated[
    list[tuple[_Coordinate, _Coordinate, _Coordinate]],
    Field(min_length=MESH_POINTS, max_length=MESH_POINTS),
]
_Degrees = Annotated[float, Field(ge=-180, le=180)]
_ONE_OBJECT = "each frame is one JSON object on one line"
_ONE_FACE = 'each face is a {"box": [x1, y1, x2, y2]} of its own, in the one list of "faces"'


def format_line(frame: Frame, records: Records) -> str:
    faces = []
    columns = [
        records[name].astype(float).round(2).tolist() for name in ("box", "cover", "landmarks")
    ]
    columns += [records[name].tolist() for name in ("score", "id", "flags")]
    for box, cover, landmarks, score, number, flags in zip(*columns, strict=True):
        face: dict[str, Any] = {"box": box, "score": round(score, 4)}
        if flags & Flag.HAS_LANDMARKS:
            face["landmarks"] = landmarks
        if number:
            face["id"] = number
        if number and not flags & Flag.CERTAIN:
            face["uncertain"] = True
        if flags & Flag.BRIDGED:
            face["bridged"] = True
        if cover != box:
            face["cover"] = cover
        faces.append(face)
    if records.dtype.hasobject:
        _add_meshes(faces, records)
    line = {
        "source": frame.source,
        "frame": frame.index if frame.page is None else frame.page,
        "time": round(frame.time, 6),
        **({"stamp": round(frame.stamp, 6)} if frame.clock_offset else {}),
        "size": frame.size,
        "faces": faces,
    }
    return json.dumps(line, ensure_ascii=not frame.source.isprintable()) + "\n"


def _add_meshes(faces: list[dict[str, Any]], records: Records) -> None:
    columns = (mesh_column(records, name) for name in MESH_COLUMNS)
    for face, mesh, pose, expressions in zip(faces, *columns, strict=True):
        if pose:
            face["pose"] = {k: round(v, 2) for k, v in zip(_Pose.model_fields, pose, strict=True)}
        if expressions:
            face["expressions"] = {name: round(value, 4) for name, value in expressions.items()}
        if mesh is not None:
            face["mesh"] = mesh.astype(float).round(2).tolist()


def _holds(box: _Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _in_order(box: _Box) -> bool:
    return box[0] <= box[2] and box[1] <= box[3]


class _Pose(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    yaw: _Degrees
    pitch: _Degrees
    roll: _Degrees


class _Face(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    box: _Box
    score: Annotated[float, Field(ge=0, le=1)] = 1.0
    landmarks: _Landmarks | None = None
    id: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    uncertain: bool = False
    bridged: bool = False
    cover: _Box | None = None
    mesh: _Mesh | None = None
    pose: _Pose | None = None
    expressions: dict[str, Annotated[float, Field(ge=0, le=1)]] | None = None

    @property
    def typed(self) -> bool:
        """A person added it, since the engine always writes a score."""
        return "score" not in self.model_fields_set

    def slip(self, size: tuple[int, int] | None) -> str | None:
        """What is wrong with it, if anything."""
        box, cover = self.box, self.cover
        if slip := box_slip(box) or (cover and not _in_order(cover) and box_slip(cover)):
            return slip
        if unknown := (self.expressions or {}).keys() - EXPRESSIONS:
            return f"no expression is named '{min(unknown)}'{suggest(min(unknown), EXPRESSIONS)}"
        if size is None:
            return None
        # A tracked box may leave the picture before its cover does.
        tracked = cover and _holds(cover, *box[:2]) and _holds(cover, *box[2:])
        x1, y1, x2, y2 = cover if cover and tracked else box
        inside = min(x2, y2, size[0] - x1, size[1] - y1)
        # Rounding can leave the engine's own box just touching the edge.
        if inside < 0 or (inside == 0 and self.typed):
            return f"the box is wholly outside the picture, which is {size[0]}×{size[1]}"
        return None

    def record(self) -> tuple[Any, ...]:
        box, old, landmarks = self.box, self.cover or self.box, self.landmarks
        if _holds(old, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2):
            cover = (*map(min, box[:2], old[:2]), *map(max, box[2:], old[2:]))
        else:  # it was moved by hand, and what it left behind describes another place
            cover = box
            landmarks = landmarks if any(_holds(box, *at) for at in landmarks or ()) else None
        flags = Flag.HAS_LANDMARKS * bool(landmarks) | Flag.BRIDGED * self.bridged
        flags |= Flag.CERTAIN * bool(self.id and not self.uncertain)
        return box, cover, landmarks or 0, self.score, self.id or 0, flags, 0, 0

    def mesh_columns(self) -> tuple[Any, Any, Any]:
        """A box that was moved off its mesh by hand leaves them all behind."""
        mesh = np.array(self.mesh, np.float32) if self.mesh else None
        if mesh is not None:
            mesh.flags.writeable = False
            if not ((mesh[:, :2] >= self.box[:2]) & (mesh[:, :2] <= self.box[2:])).all(1).any():
                return None, None, None
        pose = self.pose and (self.pose.yaw, self.pose.pitch, self.pose.roll)
        return mesh, pose, self.expressions and dict.fromkeys(EXPRESSIONS, 0.0) | self.expressions


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    source: str
    frame: Annotated[int, Field(ge=0)]
    time: Annotated[float, Field(allow_inf_nan=False)] | None = None
    stamp: Annotated[float, Field(allow_inf_nan=False)] | None = None
    size: tuple[int, int] | None = None
    faces: Annotated[list[_Face], Field(max_length=limits.DETECTIONS)]

    @property
    def source_time(self) -> float | None:
        return self.time if self.stamp is None else self.stamp


def parse_line(text: str, size: tuple[int, int] | None = None) -> Line:
    """`size` is the picture's, for a line that gives none. A ValueError says what is wrong."""
    try:
        line = Line.model_validate(json.loads(text, object_pairs_hook=_without_repeats))
    except ValidationError as error:
        raise ValueError(_explain(error)) from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{_ONE_OBJECT}: {error.msg}, at character {error.pos + 1}") from None
    except RecursionError:
        raise ValueError(f"{_ONE_OBJECT}: its brackets nest too deeply") from None
    for number, face in enumerate(line.faces):
        if slip := face.slip(line.size or size):
            raise ValueError(f"faces.{number}, at {list(face.box)}: {slip}")
    return line


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"'{key}' is given twice, and one would be dropped; {_ONE_FACE}")
    return fields


def _explain(error: ValidationError) -> str:
    # A misspelt key is also a missing one, and the spelling is the more useful to hear of.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    if not (place := first["loc"]):
        return _ONE_OBJECT
    where = ".".join(map(str, place))
    if "pose" in place[2:3]:
        return f'{where}: a pose is {{"yaw": y, "pitch": p, "roll": r}}, from -180 to 180 degrees'
    if first["type"] == "model_type":
        return f"{where}: {_ONE_FACE}"
    if first["type"] != "extra_forbidden":
        return f"{where}: {first['msg']}"
    known = Line.model_fields if len(place) == 1 else _Face.model_fields
    if place[-1] in _Face.model_fields:
        return f"{where}: unknown key here; {_ONE_FACE}"
    return f"{where}: unknown key{suggest(str(place[-1]), known)}"
