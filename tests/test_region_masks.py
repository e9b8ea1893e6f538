"""Regions, and time ranges on masks."""

from dataclasses import replace

import numpy as np
import pytest

from engine import EngineError, Tree
from engine.flow.readout import read_shown
from engine.media.frame import array_frame
from engine.media.times import Span, clock, parse_spans, parse_time
from engine_nodes.mask import FaceMaskNode
from engine_nodes.region_mask import RegionMaskNode
from helpers import Given, nested, noise, records

PICTURE = noise(120, 80) | 1


def hidden_boxes(root, times, still=False):
    """For each time, the box round all that was changed."""
    boxes = []
    with Tree(root) as tree:
        for time in times:
            tree.step(0.04, replace(array_frame(PICTURE), time=time, duration=40, still=still))
            ys, xs = np.nonzero((read_shown(tree.picture)[..., :3] != PICTURE).any(axis=2))
            boxes.append((xs.min(), ys.min(), xs.max() + 1, ys.max() + 1) if len(xs) else None)
    return boxes


@pytest.mark.parametrize("mode", ["blur", "pixelate", "solid"])
def test_a_region_is_drawn_as_a_face_of_that_shape_is(mode):
    given = Given()
    given.found = records([(20, 10, 80, 58)])
    face = nested(given, FaceMaskNode(mode=mode, shape="box", scale=1, padding=0))
    with Tree(face) as a, Tree(RegionMaskNode(mode=mode, region=(20, 10, 80, 58))) as b:
        image = b.process(PICTURE).image
        assert np.array_equal(image, a.process(PICTURE).image)
    assert image[10:58, 20:80].std() < 0.2 * PICTURE.std()


def test_keyframes_are_interpolated_and_rest_at_their_ends():
    keyframes = {"0:03": (60, 20, 100, 60), 1: (0, 0, 20, 20)}
    assert hidden_boxes(RegionMaskNode(mode="solid", keyframes=keyframes), [0, 1, 2, 9]) == [
        (0, 0, 20, 20),
        (0, 0, 20, 20),
        (30, 10, 60, 40),
        (60, 20, 100, 60),
    ]


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({}, "either a region or keyframes"),
        ({"region": (0, 0, 9, 9), "keyframes": {0: (0, 0, 9, 9)}}, "either a region or keyframes"),
        ({"region": (0.1, 0.1, 0.5, 0.5)}, "fractions"),
        ({"region": (50, 50, 20, 20)}, "width, height"),
        ({"region": (500, 0, 600, 20)}, "outside the picture, which is 120×80"),
        ({"keyframes": {"1:00": (0, 0, 9, 9), "60": (0, 0, 9, 9)}}, "two boxes at 1:00"),
        ({"keyframes": {"soon": (0, 0, 9, 9)}}, "not a time"),
        ({"region": (0, 0, 9, 9), "during": "20-10"}, "ends before it starts"),
        ({"region": (0, 0, 9, 9), "during": "10, 20"}, "not a range"),
    ],
)
def test_a_region_that_would_hide_nothing_is_refused(properties, words):
    with pytest.raises(EngineError, match=words):
        hidden_boxes(RegionMaskNode(**properties), [0])


def test_a_range_takes_in_every_frame_that_it_touches_and_every_photo():
    def mask():
        given = Given()
        given.found = records([(40, 30, 60, 50)])
        return nested(given, FaceMaskNode(mode="solid", during="0.1-0.2, 0:01 to"))

    times = [0, 0.04, 0.08, 0.12, 0.2, 0.24, 0.96, 1, 99]
    hidden = [time for time, box in zip(times, hidden_boxes(mask(), times), strict=True) if box]
    assert hidden == [0.08, 0.12, 0.2, 1, 99]
    assert hidden_boxes(mask(), [0], still=True)[0]


def test_times_as_people_type_them():
    for text in ("83.5", " 83,5 ", "1:23.5", "01:23.50", "0:01:23,500", "1m23.5s", "1 min 23.5 s"):
        assert parse_time(text) == 83.5
    assert (parse_time("1h"), parse_time("90:00"), parse_time("90S")) == (3600, 5400, 90)
    for text in ("", "-1", "1:75", "1:61:00", "1,500", "nan", "1e9", "1.2.3", "1:2:3:4"):
        with pytest.raises(ValueError):
            parse_time(text)
    assert parse_spans("-5; 1:00 \N{EN DASH} 1:10") == (Span(0, 5), Span(60, 70))
    for seconds in [59.999, 3599.996, *np.random.default_rng(0).uniform(0, 9000, 200)]:
        assert parse_time(clock(seconds)) == pytest.approx(seconds, abs=0.00501)
