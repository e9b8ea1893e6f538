"""Choosing a Linux camera's mode, before FFmpeg opens it.

A V4L2 driver refuses no size or rate: it answers with the nearest that it has. FFmpeg tells
neither that answer nor the colour coding without starting the camera, which is slow.
"""

import errno
import itertools
import os
import struct
import sys
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from engine.media.frame import ColorCoding

RATE = 30
# Largest first, for drivers that list no sizes.
USUAL_SIZES = ((1920, 1080), (1280, 720), (960, 540), (800, 600), (640, 480), (320, 240))
_MOST_PIXELS = 1920 * 1080
# With FFmpeg's names. MJPEG wins a tie, as it leaves room on the bus for a second camera.
_FORMATS = {
    b"MJPG": "mjpeg",
    b"YUYV": "yuyv422",
    b"UYVY": "uyvy422",
    b"NV12": "nv12",
    b"YU12": "yuv420p",
}

# From linux/videodev2.h: each request's number, and its structure.
_Request = tuple[int, struct.Struct]
_SET_FORMAT = 5, struct.Struct("I0P2I4s9I152x")
_SET_RATE = 22, struct.Struct("5I184x")
_LIST_SIZE = 74, struct.Struct("I4s3I24x")
_CAPTURE = _DISCRETE = _FULL_RANGE = 1
_JPEG_COLOR_SPACE = 7
# To H.273's matrices. All others are BT.601.
_MATRIX_OF_ENCODING = {2: 1, 4: 1, 6: 9, 7: 10, 8: 7}
_MATRIX_OF_COLOR_SPACE = {2: 7, 3: 1, 10: 9, 12: 1}
_BT601 = 6


class Mode(NamedTuple):
    fourcc: bytes
    width: int
    height: int
    rate: Fraction
    coding: ColorCoding

    @property
    def merit(self) -> tuple[int, int]:
        """Keeping the rate comes first, and then size up to 1080p."""
        pixels = self.width * self.height
        return min(round(self.rate), RATE), pixels if pixels <= _MOST_PIXELS else -pixels

    @property
    def options(self) -> dict[str, str]:
        options = {"video_size": f"{self.width}x{self.height}", "framerate": str(self.rate)}
        return options | ({"input_format": _FORMATS[self.fourcc]} if self.known else {})

    @property
    def known(self) -> bool:
        """If not, FFmpeg looks for a pixel format."""
        return self.fourcc in _FORMATS


def best_mode(device: str) -> Mode:
    descriptor = os.open(device, os.O_RDWR)
    try:
        modes = [mode for fourcc in _FORMATS for mode in _modes(descriptor, fourcc)]
    finally:
        os.close(descriptor)
    if not modes:
        raise OSError(errno.EINVAL, "it offers no video format")
    return max(modes, key=lambda mode: (mode.known, mode.merit))


def _modes(descriptor: int, fourcc: bytes) -> Iterator[Mode]:
    """From the largest down, until one keeps the rate."""
    listed = [size for size in _sizes(descriptor, fourcc) if size[0] * size[1] <= _MOST_PIXELS]
    for size in sorted(listed, key=lambda size: -size[0] * size[1]) or USUAL_SIZES:
        if (mode := _nearest_mode(descriptor, fourcc, size)) is None:
            return
        yield mode
        if mode.merit[0] == RATE or (mode.known and mode.fourcc != fourcc):
            return


def _sizes(descriptor: int, fourcc: bytes) -> Iterator[tuple[int, int]]:
    for index in itertools.count():
        answer = _ask(descriptor, _LIST_SIZE, index, fourcc, 0, 0, 0)
        if answer is None or answer[2] != _DISCRETE:
            return
        yield answer[3], answer[4]


def _nearest_mode(descriptor: int, fourcc: bytes, size: tuple[int, int]) -> Mode | None:
    if (answer := _ask(descriptor, _SET_FORMAT, _CAPTURE, *size, fourcc, *[0] * 9)) is None:
        return None
    _, width, height, fourcc, _, _, _, color_space, _, _, encoding, quantization, _ = answer
    interval = _ask(descriptor, _SET_RATE, _CAPTURE, 0, 0, 1, RATE)
    rate = Fraction(interval[4], interval[3]) if interval and all(interval[3:]) else Fraction(RATE)
    matrix = (
        _MATRIX_OF_ENCODING.get(encoding) if encoding else _MATRIX_OF_COLOR_SPACE.get(color_space)
    )
    full = quantization == _FULL_RANGE if quantization else color_space == _JPEG_COLOR_SPACE
    return Mode(fourcc, width, height, rate, ColorCoding(matrix or _BT601, full_range=full))


def _ask(descriptor: int, request: _Request, *fields: int | bytes) -> tuple[Any, ...] | None:
    """The driver's answer, or None if it has none to such a question."""
    assert sys.platform != "win32"
    import fcntl

    number, layout = request
    code = 3 << 30 | layout.size << 16 | ord("V") << 8 | number  # _IOWR
    try:
        return layout.unpack(fcntl.ioctl(descriptor, code, layout.pack(*fields)))
    except OSError as error:
        if error.errno in (errno.EINVAL, errno.ENOTTY):
            return None
        raise
