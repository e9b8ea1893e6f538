"""Stand-in webcams for FFmpeg's real V4L2 code: plain files, which webcam.c answers for."""

import io
import mmap
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

COLOR = (200, 40, 90)
BT601, BT709 = (0.299, 0.114), (0.2126, 0.0722)
_SETTINGS = "silent error lists_sizes color_space encoding quantization corrupt"
_MODE = [
    ("fourcc", "S4"),
    *((name, "u4") for name in ["width", "height", "rate", "offset", "bytes"]),
]
_DEVICE = np.dtype(
    [
        ("magic", "S8"),
        *((name, "u4") for name in f"{_SETTINGS} chosen starts sent mode_count".split()),
        ("modes", _MODE, 16),
    ]
)


def build_driver(folder):
    library = folder / "webcam.so"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-Wall", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


def _picture(fourcc, width, height, weights, full_range):
    if fourcc == "MJPG":
        Image.new("RGB", (width, height), COLOR).save(file := io.BytesIO(), "JPEG", subsampling=1)
        return file.getvalue()
    if fourcc == "BGR3":
        return bytes(COLOR[::-1]) * (width * height)
    (r, g, b), (red, blue) = np.divide(COLOR, 255), weights
    luma = red * r + (1 - red - blue) * g + blue * b
    black, span, swing = (0, 255, 255) if full_range else (16, 219, 224)
    y, u, v = (
        bytes([round(value)])
        for value in (
            black + span * luma,
            128 + swing * (b - luma) / (2 - 2 * blue),
            128 + swing * (r - luma) / (2 - 2 * red),
        )
    )
    quarter = width * height // 4
    return {
        "YUYV": (y + u + y + v) * 2 * quarter,
        "NV12": y * 4 * quarter + (u + v) * quarter,
        "YU12": y * 4 * quarter + u * quarter + v * quarter,
    }[fourcc]


def plug_in(path, modes, weights=BT601, full_range=False, **settings):
    """A camera that sees COLOR, in modes such as "MJPG 1280 720 30". Gives its live state."""
    device = np.zeros((), _DEVICE)
    device["magic"], device["mode_count"] = b"webcam\n", len(modes)
    for name, value in settings.items():
        device[name] = value
    with path.open("wb") as file:
        for number, mode in enumerate(modes):
            fourcc, *numbers = mode.split()
            width, height, rate = map(int, numbers)
            picture = _picture(fourcc, width, height, weights, full_range)
            offset = file.seek((file.tell() // mmap.PAGESIZE + 1) * mmap.PAGESIZE)
            device["modes"][number] = fourcc, width, height, rate, offset, len(picture)
            file.write(picture + bytes(64))
        file.seek(0)
        file.write(device.tobytes())
    return np.memmap(path, _DEVICE, "r+", shape=(1,))[0]
