"""The bundled anonymiser with the real model, against its targets."""

import numpy as np
import pytest
from PIL import Image

import hardship
from helpers import (
    SOLID,
    decoded,
    engine,
    exact_rgb,
    make_video,
    play,
)


def test_faces_upside_down_or_drawn_in_the_alpha(models, tmp_path):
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


def test_the_anonymiser_meets_its_targets_on_photos(models, data, tmp_path):
    engine("render", "anonymize", data / "photos", "-o", tmp_path, *SOLID)
    missed, stray = hardship.judge_photos(tmp_path, data / "photos.labels.json")
    assert len(missed) <= 54
    assert sum(level != "hard" for level in missed) <= 12
    assert stray <= 7.2


@pytest.mark.parametrize("kinds", ["", "occluders jumps blackouts", "heavy occluders", "tilts"])
def test_no_frame_of_the_labelled_clip_is_left_visible(models, data, tmp_path, kinds):
    frames, boxes = hardship.harder(*hardship.labelled_clip(data / "video"), kinds, seed=11)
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
    assert kinds or stray <= 9
