"""A slip in a detection file is refused by its line, and what the engine wrote still plays."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, Flag, Frame, Tree
from engine.flow.detections_file import DetectionsFile
from engine.flow.detections_line import format_line
from engine.run.detections_output import final_records
from engine_nodes.tracker import FaceTrackerNode
from helpers import SOLID, Given, command, make_video, nested, records, rgb, write

SIZE = (160, 120)
WHITE = np.full((120, 160, 3), 255, np.uint8)
FACE = {"box": [10.0, 10.0, 30.0, 30.0], "score": 0.9}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def line(frame, *faces, source="v.mp4", **more):
    return json.dumps({"source": source, "frame": frame, "faces": faces} | more)


def saved(*texts):
    return write(Path("d.jsonl"), "\n".join(texts))


def second_frame(text):
    return DetectionsFile(saved(line(0), text)).records(Frame(SIZE, source="v.mp4", index=1))


def played(verb, *arguments, status=0):
    settings = ("--set", "Detector.playback=d.jsonl", *SOLID)
    return command(verb, "anonymize", *arguments, *settings, status=status)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line(1, box=[1, 2, 30, 40]), 'box: unknown key here; each face is .* "faces"'),
        (line(1, Faces=[FACE]), "Faces: unknown key; did you mean 'faces'"),
        (line(1, {"bbox": [1, 2, 30, 40]}), "faces.0.bbox: unknown key; did you mean 'box'"),
        (line(1, FACE)[:-1] + ', "faces": []}', "'faces' is given twice"),
        (line(1, FACE).replace('"score": 0.9', '"box": [5, 5, 9, 9]'), "'box' is given twice"),
        (line(1, [1, 2, 30, 40]), "faces.0: each face is"),
        (line(1, FACE, {"box": [0.1, 0.2, 0.3, 1.02]}), "faces.1, .* from 0 to 1"),
        (line(1, {"box": [0.5, 0.5, 0.1, 0.2]}), "from 0 to 1"),
        (line(1, {"box": [0, 0, 1, 1], "cover": [0, 0, 50, 50]}), "from 0 to 1"),
        (line(1, {"box": [50, 50, 20, 20]}), "not x, y, width, height"),
        (line(1, {"box": [50, 50, 50, 70]}), "no area"),
        (line(1, {"box": [160, 10, 190, 40]}), "outside the picture, which is 160×120"),
        (line(1, {"box": [10, 130, 40, 160], "score": 1}, size=SIZE), "outside the picture"),
        (line(1, {"box": [-40, 10, -5, 40]}), "outside the picture"),
        (line(1, {"box": [10, -40, 40, -5]}), "outside the picture"),
        (line(1, FACE | {"box": [500, 10, 520, 30], "cover": [5, 5, 35, 35]}), "outside"),
        (line(1, {"box": [1, 2, 30, 40]}, source="v.MP4"), "did you mean 'v.mp4'"),
        (line(0, FACE), "already on line 1"),
        (line(1, FACE)[:-1], "one JSON object on one line"),
    ],
)
def test_a_slip_is_refused_by_its_line(text, cause):
    with pytest.raises(EngineError, match=rf"^d\.jsonl:2: .*{cause}"):
        second_frame(text)


@pytest.mark.parametrize(
    "face",
    [
        {"box": [70.0, 50.0, 80.0, 60.0], "cover": [-200.0, 45.5, 85.0, 300.0], "bridged": True},
        {"box": [-45.0, 10.0, -5.0, 50.0], "cover": [-54.0, 1.0, 4.0, 59.0], "bridged": True},
        {"box": [161.0, 10.0, 201.0, 50.0], "cover": [159.0, 9.0, 201.0, 51.0]},
        {"box": [-40.0, 10.0, 0.0, 50.0]},
    ],
)
def test_what_a_tracker_wrote_is_played_as_written(face):
    (record,) = second_frame(line(1, face | {"score": 0.4, "id": 3}, size=SIZE))
    assert record["box"].tolist() == face["box"]
    assert record["cover"].tolist() == face.get("cover", face["box"])


def test_a_box_that_was_nudged_keeps_its_cover_and_one_that_was_moved_does_not():
    old = {"cover": [5, 5, 35, 35], "landmarks": [[20, 20]] * 5, "id": 1}
    nudged, moved = second_frame(
        line(1, old | {"box": [20, 10, 40, 30]}, old | {"box": [120, 80, 140, 100]})
    )
    assert nudged["cover"].tolist() == [5, 5, 40, 35]
    assert moved["cover"].tolist() == [120, 80, 140, 100]
    assert [bool(each["flags"] & Flag.HAS_LANDMARKS) for each in (nudged, moved)] == [True, False]


def test_a_moved_box_gets_a_mask_of_its_own_size():
    Image.fromarray(WHITE).save("a.png")
    for name, left_behind in {"moved.png": {"cover": [5, 5, 35, 35]}, "new.png": {}}.items():
        saved(line(0, {"box": [120, 80, 140, 100], "id": 1} | left_behind, source="a.png"))
        played("render", "a.png", "-o", name)
    assert not rgb("moved.png")[80:100, 120:140].any()
    assert np.array_equal(rgb("moved.png"), rgb("new.png"))


def test_tracks_that_fly_off_the_picture_are_played_as_written():
    rng, given, written = np.random.default_rng(5), Given(), []
    with Tree(nested(given, FaceTrackerNode())) as tree:
        for number in range(120):
            if number % 20 == 0:
                centres, speeds = rng.uniform(20, 100, (4, 2)), rng.uniform(-9, 9, (4, 2))
            centres = centres + speeds
            seen = centres[((centres > 0) & (centres < SIZE)).all(axis=1) & (rng.random(4) < 0.9)]
            given.found = records(np.hstack([seen - 12, seen + 12]))
            tree.process(WHITE)
            written.append((tree.picture.frame, final_records(tree)))
    file = DetectionsFile(saved(*(format_line(*each) for each in written)))
    for frame, rows in written:
        assert np.allclose(file.records(frame)["cover"], rows["cover"], atol=0.01)
    boxes = np.concatenate([rows["box"] for _, rows in written])
    assert ((boxes[:, 2:] < 0) | (boxes[:, :2] > SIZE)).any()


@pytest.mark.parametrize(
    ("frames", "cause", "playable"),
    [
        (range(6), "d.jsonl:5: v.mp4 has no frame 4", 4),
        (range(3), "d.jsonl:3: no line for frame 3 of v.mp4; the file ends here", 3),
        ([0, 1, 3], "d.jsonl:2: no line for frame 2", 2),
    ],
)
def test_a_file_must_have_the_frames_of_its_footage(frames, cause, playable):
    make_video(Path("v.mp4"), [WHITE] * 4)
    saved(*(line(number, FACE) for number in frames))
    assert cause in played("render", "v.mp4", "-o", "o.mp4", status=1)
    assert not Path("o.mp4").exists()
    assert cause in played("play", "--headless", "--source", "v.mp4", status=1)
    played("play", "--headless", "--source", "v.mp4", "--frames", playable)


def test_a_still_takes_the_repeats_of_play_and_no_other_line():
    Image.fromarray(WHITE).save("a.png")
    repeats = [line(n, FACE, source="a.png", time=round(n / 30, 6)) for n in range(3)]
    saved(*repeats)
    played("render", "a.png", "-o", "o.png")
    assert not rgb("o.png")[20, 20].any()
    for extra in (
        line(3, FACE, source="a.png", time=0),
        line(3, {"box": [50, 50, 70, 70]}, source="a.png", time=0.1),
    ):
        saved(*repeats, extra)
        assert "d.jsonl:4: a.png is a still" in played("render", "a.png", "-o", "p.png", status=1)


def test_seeking_finds_the_line_whatever_time_the_file_starts_at():
    file = DetectionsFile(saved(*(line(n, *[FACE] * n, time=5000 + n / 25) for n in range(4))))
    file.records(Frame(SIZE, source="v.mp4"))
    assert len(file.records(Frame(SIZE, source="v.mp4", time=0.08, counted=False))) == 2


def test_a_name_that_is_not_utf8_is_played_back(spotter):
    Image.fromarray(WHITE).save(name := "caf\udce9.png")
    model = ("--set", f"Detector.model={spotter}")
    command("render", "anonymize", name, "-o", "o.png", "--detections", "d.jsonl", *model)
    assert "1 written" in played("render", name, "-o", "p.png")
