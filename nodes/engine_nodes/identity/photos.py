"""The photos that name people."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from engine import EngineError, ImageTexture, find_file
from engine_nodes.identity.recogniser import Recogniser
from engine_nodes.tracker.boxes import Array

_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp")
_LEAST_CLARITY = 0.1


class Portrait(NamedTuple):
    vector: Array
    clarity: float


def find_photos(names: list[Path], folder: Path) -> list[Path]:
    """Each name is a photo, or a folder of them."""
    photos = []
    for name in names:
        if name == Path():
            raise ValueError("one of its names is empty")
        place = folder / os.path.expanduser(name)  # noqa: PTH111 (an unknown user raises)
        if not os.path.isdir(place):  # noqa: PTH112 (a long name raises)
            photos.append(find_file(name, folder))
        elif inside := [f for f in place.glob("[!.]*") if f.suffix.lower() in _SUFFIXES]:
            photos += sorted(file.absolute() for file in inside)
        else:
            raise ValueError(f"there is no photo in {place}")
    return list(dict.fromkeys(photos))


def portrait_of(photo: Path, recogniser: Recogniser) -> Portrait:
    status = photo.stat()
    known = _remembered(photo, status.st_mtime_ns, status.st_size)
    if not known:
        known.append(_examine(photo, recogniser))
    return known[0]


@lru_cache(256)
def _remembered(*state: object) -> list[Portrait]:
    """A batch starts its scene afresh for each file, with the same photos."""
    return []


def _examine(photo: Path, recogniser: Recogniser) -> Portrait:
    texture = ImageTexture(photo)
    try:
        faces = recogniser.finder.in_photo(texture)
        if not len(faces):
            raise EngineError(f"{photo}: no face was found in it; use a clear photo of one person")
        if len(faces) > 1:
            raise EngineError(f"{photo}: it has {len(faces)} faces; crop it to the one you mean")
        [vector], [clarity] = recogniser.examine(texture, faces["box"])
    finally:
        texture.release()
    if clarity < _LEAST_CLARITY:
        raise EngineError(f"{photo}: its face is too small, blurred or turned to be recognised")
    return Portrait(vector, float(clarity))
