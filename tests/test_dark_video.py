"""An output keeps a deep video's own samples, so a face in the lowest of them must be found."""

from itertools import islice

import av
import numpy as np
import pytest

import cast
from hardship import read_frames
from helpers import SOLID, command, decoded

FACE = (203, 38, 273, 135)


def luma(frame):
    return frame.to_ndarray(format="yuv420p10le")[: frame.height].astype(float)


@pytest.mark.parametrize(
    ("low", "high", "window"), [(0, 40, False), (64, 70, False), (64, 72, True), (0, 255, False)]
)
def test_a_face_in_the_low_bits_is_masked(data, tmp_path, low, high, window):
    with av.open(tmp_path / "in.mkv", "w") as file:
        stream = file.add_stream("ffv1", 12, width=480, height=270, pix_fmt="yuv420p10le")
        for picture in islice(read_frames(data / "video/man.mp4"), 2):
            planes = np.full((405, 480), 512, np.uint16)
            planes[:270] = (low + picture.mean(axis=2) / 255 * (high - low)).round()
            if window:
                planes[:270, :150] = 900
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p10le")))
        file.mux(stream.encode(None))
    output = tmp_path / "out.mkv"
    command("render", "anonymize", tmp_path / "in.mkv", "-o", output, "--codec", "ffv1", *SOLID)
    for frame in map(luma, decoded(output)):
        assert cast.covered(frame == 64, FACE) == 1
        assert frame[:, 400:].max() > low  # the rest is kept
