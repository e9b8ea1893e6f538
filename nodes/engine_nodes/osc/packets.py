"""Faces as OSC packets, and packets as messages."""

from collections.abc import Iterable, Iterator
from typing import Any

from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage, ParseError
from pythonosc.osc_message_builder import build_msg

from engine import Face

LONGEST_PACKET = 8192
MOST_FACES = 32
_BUNDLE_HEADER = 16


def messages_in(packet: bytes) -> Iterator[tuple[str, list[Any]]]:
    """Bundles are opened here, because python-osc never returns from one with a negative size."""
    parts = [packet]
    while parts:
        if OscBundle.dgram_is_bundle(part := parts.pop()):
            parts += reversed(list(_elements(part)))
            continue
        try:
            if not OscMessage.dgram_is_message(part):
                raise ParseError
            message = OscMessage(part)
        except (ParseError, ValueError, OverflowError):
            raise ValueError("it is not OSC") from None
        yield message.address, message.params


def _elements(bundle: bytes) -> Iterator[bytes]:
    start = _BUNDLE_HEADER
    while start < len(bundle):
        end = start + 4 + int.from_bytes(bundle[start : start + 4], "big")
        if end > len(bundle):
            raise ValueError("it is cut off")
        yield bundle[start + 4 : end]
        start = end


def face_packets(faces: list[Face], size: tuple[int, int], with_mesh: bool) -> Iterator[bytes]:
    """Each is under 8 KB, which every system sends."""
    faces = sorted(faces, key=lambda face: -face.size[0] * face.size[1])[:MOST_FACES]
    faces.sort(key=lambda face: face.id or 0)  # so that a tracked face keeps its number
    yield _bundle("", [("picture/size", size), ("faces", [len(faces)])])
    for number, face in enumerate(faces, 1):
        yield _bundle(f"/face/{number}", _facts(face))
        if with_mesh and face.mesh is not None:
            yield build_msg(f"/face/{number}/mesh", face.mesh.ravel().tolist()).dgram


def _facts(face: Face) -> Iterator[tuple[str, Iterable[float]]]:
    yield "id", [face.id or 0]
    yield "score", [face.score]
    yield "box", face.box
    yield "center", face.center
    if face.landmarks:
        yield "landmarks", [number for point in face.landmarks for number in point]
    if face.pose:
        yield "pose", map(float, face.pose)
    for name, value in (face.expressions or {}).items():
        yield f"expression/{name}", [float(value)]


def _bundle(prefix: str, facts: Iterable[tuple[str, Iterable[float]]]) -> bytes:
    bundle = OscBundleBuilder(IMMEDIATELY)
    for name, values in facts:
        bundle.add_content(build_msg(f"{prefix}/{name}", list(values)))
    return bundle.build().dgram
