"""16-bit PNG through libpng, because imageio and Pillow keep only 8 bits of its colours."""

import logging
import struct
import zlib

import imagecodecs
import numpy as np
from numpy.typing import NDArray

_HEADER_END = 33  # the signature and the IHDR chunk
_METRES_AN_INCH = 0.0254

logging.getLogger("imagecodecs").addHandler(logging.NullHandler())  # remarks on interlacing


def decode(data: bytes) -> NDArray[np.uint16]:
    return np.atleast_3d(imagecodecs.png_decode(data))


def encode(
    values: NDArray[np.uint16], profile: bytes | None, dpi: tuple[float, float] | None
) -> bytes:
    data = bytes(imagecodecs.png_encode(np.ascontiguousarray(values), level=3))
    chunks = b""
    if profile:
        chunks += _chunk(b"iCCP", b"ICC\0\0" + zlib.compress(profile))
    if dpi:
        chunks += _chunk(
            b"pHYs", struct.pack(">IIB", *(round(n / _METRES_AN_INCH) for n in dpi), 1)
        )
    return data[:_HEADER_END] + chunks + data[_HEADER_END:]


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
