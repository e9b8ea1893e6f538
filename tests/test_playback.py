"""Detection files, edited and played back."""

import json
import random

import numpy as np
import pytest

from engine import EngineError, Frame
from engine.flow.detections_file import DetectionsFile
from engine.flow.detections_line import format_line
from helpers import (
    SOLID,
    decoded,
    engine,
    exact_rgb,
    lines,
    make_video,
    records,
    write,
)
from test_scene_files import mutated
from test_tracker import box
from toy_models import with_red_squares


def test_detections_of_a_smaller_copy_are_refused(tmp_path):
    line = format_line(Frame((160, 120), source="a.png"), records([box(20, 20, 10)]))
    file = DetectionsFile(write(tmp_path / "d.jsonl", line))
    assert len(file.records(Frame((160, 120), source="a.png"))) == 1
    with pytest.raises(EngineError, match=r"of 160×120, and a\.png is 320×240"):
        file.records(Frame((320, 240), source="a.png"))


def test_a_miss_is_fixed_by_hand_and_played_back(spotter, tmp_path):
    frames = [with_red_squares((320, 240), [(40, 80)] * (not 10 <= n < 14), 32) for n in range(20)]
    video, log = make_video(tmp_path / "v.mp4", frames), tmp_path / "d.jsonl"
    summary = engine(
        "render",
        "anonymize",
        video,
        "-o",
        tmp_path / "1.mp4",
        "--set",
        f"Detector.model={spotter}",
        "--detections",
        log,
    )
    assert "review 0:00.40 to 0:00.56: bridged, id 1" in summary
    edited = lines(log)
    edited[7]["faces"].append({"box": box(250, 180)})
    log.write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, edited)).encode())
    engine(
        "render",
        "anonymize",
        video,
        "-o",
        tmp_path / "2.mp4",
        "--set",
        f"Detector.playback={log}",
        *SOLID,
    )
    for number, frame in enumerate(map(exact_rgb, decoded(tmp_path / "2.mp4"))):
        assert frame[96, 56].max() < 12
        assert (frame[180, 250].max() < 12) == (number == 7)
    log.write_text("\n".join(map(json.dumps, edited[:-1])))
    assert "no line for frame 19" in engine(
        "render",
        "anonymize",
        video,
        "-o",
        tmp_path / "3.mp4",
        "--set",
        f"Detector.playback={log}",
        status=1,
    )
    assert not (tmp_path / "3.mp4").exists()
    two = (
        "render",
        "anonymize",
        video,
        tmp_path / "1.mp4",
        "-o",
        tmp_path / "out",
        "--set",
        f"Detector.model={spotter}",
    )
    assert "someone else in each file" in engine(*two, "--set", "Mask.spare_ids=1", status=1)


def test_fuzzed_detection_files_are_read_or_refused(tmp_path):
    face = {"box": [1, 2, 30, 40], "score": 0.5, "id": 3, "landmarks": [[1, 2]] * 5}
    original = "".join(
        json.dumps({"source": "a", "frame": n, "time": n, "faces": [face]}) + "\n" for n in range(3)
    )
    rng, path, read = random.Random(3), tmp_path / "d.jsonl", 0
    for _ in range(1500):
        path.write_text(
            mutated(
                original, rng, [*'[]{}:,"-\n\0 9', "", "NaN", "1e999", "null", "9" * 30, "[" * 999]
            )
        )
        try:
            found = DetectionsFile(path).records(Frame((99, 99), source="a", index=1))
        except EngineError as error:
            assert str(error).startswith(f"{path}:")
        else:
            assert np.isfinite(found["cover"]).all()
            read += 1
    assert read > 5
