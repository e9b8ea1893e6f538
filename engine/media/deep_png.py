"""16-bit colour PNG through FFmpeg, because Pillow has no such mode."""

import struct
import zlib

import av
import numpy as np
from numpy.typing import NDArray

_HEADER_END = 33  # the signature and the IHDR chunk


def decode(data: bytes) -> NDArray[np.uint16]:
    codec = av.CodecContext.create("png", "r")
    frame = [*codec.decode(av.Packet(data)), *codec.decode(None)][0]
    channels = len(frame.format.components)
    plane = frame.planes[0]
    rows = np.frombuffer(memoryview(plane), ">u2").reshape(frame.height, -1)
    stored = rows[:, : frame.width * channels].reshape(frame.height, frame.width, channels)
    rgba = np.full((frame.height, frame.width, 4), 65535, np.uint16)
    rgba[..., :3] = stored[..., :3] if channels > 2 else stored[..., :1]
    if channels % 2 == 0:
        rgba[..., 3] = stored[..., -1]
    return rgba


def encode(pixels: NDArray[np.uint16], profile: bytes | None) -> bytes:
    codec = av.CodecContext.create("png", "w")
    codec.height, codec.width, channels = pixels.shape
    layout = codec.pix_fmt = "rgba64be" if channels == 4 else "rgb48be"
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), layout)
    data = b"".join(bytes(packet) for packet in [*codec.encode(frame), *codec.encode(None)])
    if profile is None:
        return data
    chunk = b"iCCPICC\0\0" + zlib.compress(profile)
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return data[:_HEADER_END] + chunk + data[_HEADER_END:]
