"""Theora stores a frame that repeats the one before as an empty packet."""

import subprocess
from contextlib import closing

import av
import numpy as np
import pytest

from engine.media.frame import Wants
from engine.media.sources import open_reader
from helpers import decoded

# It ends on a change, as FFmpeg's muxer drops some repeats at the end.
LEVELS = np.repeat([40, 120, 200, 60], [10, 10, 9, 1])


@pytest.fixture
def theora(tmp_path):
    path = tmp_path / "a.ogv"
    raw = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "32x32", "-r", "25", "-i", "-"]
    frames = np.repeat(LEVELS.astype(np.uint8), 32 * 32).tobytes()
    command = ["ffmpeg", "-v", "error", *raw, "-c:v", "libtheora", "-q:v", "10", "-g", "99", path]
    subprocess.run(command, input=frames, check=True)
    with av.open(path) as file:
        assert sum(not packet.size for packet in file.demux()) > 20
    return path


@pytest.mark.parametrize(("start", "first"), [(None, 0), (0.6, 15)])
def test_repeated_frames_are_read_at_their_times(theora, start, first):
    with closing(open_reader(theora, Wants())) as reader:
        frames = list(reader.frames(start))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(first, 30) / 25)
    assert [frame.planes[0][9, 9, 0] for frame in frames] == pytest.approx(LEVELS[first:], abs=3)


def test_every_read_gives_the_same_pixels(theora):
    for _ in range(200):  # with frame threads, about one read in a hundred went wrong
        with closing(open_reader(theora, Wants())) as reader:
            levels = [int(frame.planes[0][9, 9, 0]) for frame in reader.frames(None)]
        assert levels == pytest.approx(LEVELS.tolist(), abs=3)


def test_it_is_rendered_at_full_length(theora, render, tmp_path):
    assert len(decoded(render(theora, tmp_path / "o.mp4"))) == 30
