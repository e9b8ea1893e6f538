"""The bundled anonymiser with the real model, against its targets."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import hardship
from engine import Tree, load_scene
from engine.media.frame import array_frame
from engine_nodes.detector import FaceDetectorNode
from helpers import SOLID, command, decoded, engine, exact_rgb, make_video, play, rgb


def test_faces_upside_down_or_drawn_in_the_alpha(tmp_path):
    sample, faces = play("face", {"Source.source": "sample", "Overlay.enabled": False}, 1)
    ink = np.dstack([0 * sample, 255 - sample.max(axis=2)])
    Image.fromarray(ink).save(tmp_path / "ink.png")
    make_video(tmp_path / "over.mp4", [sample[::-1, ::-1].copy()] * 6)
    engine(
        "render",
        "anonymize",
        tmp_path / "ink.png",
        tmp_path / "over.mp4",
        "-o",
        tmp_path / "out",
        *SOLID,
    )
    alpha = np.asarray(Image.open(tmp_path / "out/ink.png"))[..., 3]
    for x, y in (map(round, face.center) for face in faces):
        assert alpha[y - 30 : y + 30, x - 30 : x + 30].min() == 255
        assert all(exact_rgb(f)[-y, -x].max() < 12 for f in decoded(tmp_path / "out/over.mp4"))


@pytest.fixture(scope="module")
def sample():
    """The drawn sample at half size, and its faces as x, y, width and height."""
    picture, faces = play("face", {"Source.source": "sample", "Overlay.enabled": False}, 1)
    boxes = np.array([(*face.box[:2], *face.size) for face in faces]) / 2
    assert len(boxes) == 3
    return np.asarray(Image.fromarray(picture).reduce(2)), boxes


def covered(picture, settings=None, **fields):
    with Tree(load_scene("anonymize", {"Mask.mode": "solid"} | (settings or {}))) as tree:
        tree.step(frame=array_frame(picture, **fields))
        return tree.picture.coverage()


@pytest.mark.parametrize("still", [True, False], ids=["photo", "video"])
@pytest.mark.parametrize("hardness", hardship.HARD_PHOTOS)
def test_turned_and_dark_faces_are_hidden(sample, hardness, still):
    picture, boxes = hardship.HARD_PHOTOS[hardness](*sample)
    visible, stray = hardship.judge_cover(covered(picture, still=still), boxes)
    assert visible == [False] * 3
    assert stray < 0.1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_yunet_is_still_shown_each_turn(models, sample, turns):
    picture, boxes = hardship.turned(*sample, 90 * turns)
    cover = covered(picture, {"Detector.model": "yunet"}, still=True)
    assert hardship.judge_cover(cover, boxes)[0] == [False] * 3


@pytest.mark.parametrize("still", [True, False], ids=["photo", "video"])
def test_a_close_up_of_the_eyes_alone_is_hidden(data, still):
    photo = rgb(data / "photos/13_Interview_Interview_Sequences_13_33.jpg")
    with Tree(FaceDetectorNode()) as tree:
        box = tree.process(photo).faces[0].box
    eyes = hardship.eyes_alone(photo, (*box[:2], *np.subtract(box[2:], box[:2])), 1280)
    assert covered(eyes, still=still).mean() > 0.9


def beside_a_lamp(values):
    values[:40, :200] = 65535
    return values


DEEP = {
    "low.png": lambda rgb: rgb // 4,
    "lamp.png": lambda rgb: beside_a_lamp(rgb // 4),
    "flat.png": lambda rgb: 30000 + rgb // 4,
    "grey.tif": lambda rgb: beside_a_lamp(rgb[..., 1] // 4),
    "float.tif": lambda rgb: beside_a_lamp(rgb[..., 1].astype(np.float32)),
}


@pytest.mark.parametrize("name", DEEP)
def test_a_face_that_only_the_deep_values_show_is_hidden(sample, tmp_path, name):
    picture, boxes = sample
    values, source = DEEP[name](picture.astype(np.uint16)), tmp_path / name
    imagecodecs.imwrite(source, values)
    command("render", "anonymize", source, "-o", tmp_path / "out" / name, *SOLID)
    written = np.atleast_3d(imagecodecs.imread(tmp_path / "out" / name))
    assert hardship.judge_cover(~written.any(axis=2), boxes)[0] == [False] * 3
    assert (written == np.atleast_3d(values)).mean() > 0.5


def test_the_anonymiser_meets_its_targets_on_photos(data, tmp_path):
    engine("render", "anonymize", data / "photos", "-o", tmp_path, *SOLID)
    (_, easy_or_medium, missed), stray = hardship.judge_photos(data / "photos", tmp_path)
    assert missed <= 40
    assert easy_or_medium <= 7
    assert stray <= 6.9


@pytest.mark.parametrize("kinds", ["", "occluders jumps blackouts", "heavy occluders", "tilts"])
def test_no_frame_of_the_labelled_clip_is_left_visible(data, tmp_path, kinds):
    frames, boxes = hardship.harder(*hardship.labelled_clip(data / "video"), kinds, seed=11)
    if kinds:  # benchmarks/anonymize.py takes these whole
        frames, boxes = frames[:200], boxes[:200]
    engine(
        "render",
        "anonymize",
        hardship.write_frames(tmp_path / "in.mp4", frames),
        "-o",
        tmp_path / "out.mp4",
        *SOLID,
    )
    shown, stray = hardship.judge_clip(tmp_path / "out.mp4", boxes)
    assert shown == []
    assert kinds or stray <= 9.5
