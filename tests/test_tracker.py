"""Ids, smoothing, cuts and hindsight, on made-up detections."""

import itertools

import numpy as np
import pytest

from engine import Flag, Frame, Tracks, Tree
from engine_nodes.tracker import FaceTrackerNode
from engine_nodes.tracker.linker import Moment
from engine_nodes.tracker.logbook import Logbook
from engine_nodes.tracker.matching import assign, near_pairs
from engine_nodes.tracker.review import find_doubts
from engine_nodes.tracker.thumbnail import Thumbnail
from engine_nodes.tracker.timeline import Timeline
from helpers import Given, nested, records, texture

BACKDROP = texture(320, 240)


def box(x, y, side=40):
    return [x - side / 2, y - side / 2, x + side / 2, y + side / 2]


@pytest.fixture
def rig():
    given, tracker = Given(), FaceTrackerNode()
    with Tree(nested(given, tracker)) as tree:

        def see(*boxes, picture=BACKDROP, **fields):
            given.found = records(boxes, **fields)
            return tree.process(picture).faces

        see.tracker = tracker
        yield see


@pytest.mark.parametrize("seed", range(20))
def test_matching_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    points, others, reach = rng.random((5, 2)), rng.random((5, 2)), rng.random(5) * 0.7
    rows, columns, distances = near_pairs(points, reach, others)
    table = np.linalg.norm(points[:, None] - others, axis=2)
    assert sorted(zip(rows, columns, strict=True)) == list(
        zip(*np.nonzero(table <= reach[:, None]), strict=True)
    )
    gains = np.where(table <= reach[:, None], 1 - table, 0)
    best = max(gains[range(5), order].sum() for order in itertools.permutations(range(5)))
    assert gains[assign(rows, columns, distances, worth=1)].sum() == pytest.approx(best)


@pytest.mark.parametrize("seed", range(10))
def test_ids_survive_a_crossing(rig, seed):
    rng = np.random.default_rng(seed)
    speed, lift = rng.uniform(2, 6), rng.uniform(0, 8)
    for step in range(int(220 / speed)):
        a, b = 50 + speed * step, 270 - speed * step
        boxes = [box(a, 120), box(b, 120 + lift)][: 1 if abs(a - b) < 22 else 2]
        faces = rig(*(boxes + rng.normal(0, 0.7, (len(boxes), 4))))
        if abs(a - b) > 40:
            assert {face.id: round((face.center[0] - b) / (a - b)) for face in faces} == {
                1: 1,
                2: 0,
            }


def test_still_at_rest_and_no_lag_in_motion(rig):
    rng = np.random.default_rng(0)
    raw = box(100, 100, 80) + rng.normal(0, 0.6, (300, 4))
    smooth = np.array([rig(each)[0].box for each in raw])
    assert np.diff(smooth[60:], axis=0).std() < np.diff(raw, axis=0).std() / 5
    lags = [
        100 + 3 * n - rig(box(100 + 3 * n, 100, 80) + rng.normal(0, 0.6, 4))[0].center[0]
        for n in range(40)
    ]
    assert np.mean(lags) < 1
    assert max(lags) < 6


def test_signals_short_losses_and_weak_detections(rig):
    events = []
    rig.tracker.face_entered.connect(lambda face: events.append(("in", face.id)))
    rig.tracker.face_exited.connect(lambda face: events.append(("out", face.id)))
    rig.tracker.memory = 2
    assert rig(box(200, 100), scores=0.2, flags=Flag.WEAK) == []
    for _ in range(10):
        rig(box(100, 100))
    assert all([(face.id, face.bridged) for face in rig()] == [(1, True)] for _ in range(8))
    for _ in range(120):
        [face] = rig(box(100, 100), scores=0.2, flags=Flag.WEAK)
    assert (face.id, face.bridged, events) == (1, False, [("in", 1)])
    assert [rig() for _ in range(70)][-1] == []
    assert events == [("in", 1), ("out", 1)]


def test_a_cut_resets_but_a_blackout_a_flash_or_a_jump_does_not(rig):
    for _ in range(8):
        rig(box(100, 100))
    rig(picture=0 * BACKDROP)
    assert rig(box(100, 100), picture=BACKDROP // 2 + 127)[0].id == 1
    [carried] = rig(picture=np.roll(BACKDROP, 60, axis=1))
    assert carried.center == pytest.approx((160, 100), abs=5)
    assert [face.id for face in rig(box(160, 100), picture=texture(320, 240, seed=5))] == [2]


@pytest.mark.parametrize("veil", ["glare", "mesh"])
def test_glare_or_mesh_over_a_close_up_is_no_cut(rig, veil):
    close_up = np.full_like(BACKDROP, 150)
    close_up[30:210, 70:250] = texture(180, 180, seed=3)
    down, across = np.indices((200, 200))
    veiled = close_up.copy()
    veiled[20:220, 60:260] = {
        "glare": 255 - np.hypot(down - 100, across - 100) // 2,
        "mesh": 40 + 180 * ((down + across) // 15 % 2),
    }[veil][..., None]
    for _ in range(8):
        rig(box(160, 120, 110), picture=close_up)
    holes = [box(x, 60, 8) for x in (90, 150, 210)] * (veil == "mesh")
    assert all(1 in [face.id for face in rig(*holes, picture=veiled)] for _ in range(5))
    faces = rig(box(160, 120, 110), picture=close_up)
    assert [face.id for face in faces if not face.bridged] == [1]
    assert rig(picture=texture(320, 240, seed=5) // 3) == []  # a real cut, to a shot with no face


def test_a_restless_shot_after_a_calm_one_is_not_a_string_of_cuts(rig):
    for _ in range(6):
        rig(box(100, 100))
    ids, other = [], texture(320, 240, seed=5)
    for step in range(6):
        other[:, 130:] = texture(190, 240, seed=10 + step)
        ids += [face.id for face in rig(box(60, 100), picture=other.copy())]
    assert ids == [2] * 6


def test_a_half_hidden_face_is_followed_with_no_detection(rig):
    face, cover = texture(72, 72, seed=3), texture(84, 36, seed=4)
    for step in range(130):
        x, picture = 60 + int(80 * (1 - np.cos(step / 25))), BACKDROP.copy()
        picture[84:156, x - 36 : x + 36] = face
        if step >= 15:
            picture[120:156, x - 42 : x + 42] = cover
        [found] = rig(*[box(x, 120, 56)] * (step < 15), picture=picture)
        assert found.center == pytest.approx((x, 120), abs=10)


def with_hindsight(sightings, count, score=0.9, weak=(), cuts=(), dark=()):
    ids, tracks, logbook = itertools.count(1), Tracks(), Logbook()
    timeline = Timeline(tracks, 1.0, 8.0, lambda n: np.array([next(ids) for _ in range(n)]))
    for frame in range(count):
        tracks.add(Frame((320, 240), index=frame), records([]))
        found = records([sightings[frame]] if frame in sightings else [], score)
        found = records([box(250, 100)], 0.3, Flag.WEAK) if frame in weak else found
        black = Thumbnail(np.zeros((24, 32), np.uint8), (320, 240)) if frame in dark else None
        timeline.add(Moment(frame, frame / 25, found, black, frame in cuts))
    shown = []
    for frame in range(count):
        shown.append(timeline.take(frame))
        logbook.note(timeline.taken, 1 / 25, tracks[frame], (320, 240))
    return shown, find_doubts(logbook)


def test_hindsight_covers_before_the_first_detection_and_across_gaps():
    def true_box(frame):
        return box(100 + frame / 2, 100)

    shown, review = with_hindsight(
        {n: true_box(n) for n in [*range(40, 60), *range(160, 180)]}, 250
    )
    for frame in range(20, 200):
        [cover] = shown[frame]["cover"]
        assert (cover[:2] <= np.add(true_box(frame)[:2], 8)).all()
        assert (cover[2:] >= np.add(true_box(frame)[2:], -8)).all()
    assert len(shown[5]) == len(shown[240]) == 0
    assert sorted(map(str, review)) == [
        "review 0:00.00 to 0:00.60: late, id 1",
        "review 0:00.60 to 0:01.60: late, id 1",
        "review 0:02.40 to 0:06.40: bridged, id 1",
        "review 0:07.20 to 0:08.20: lost, id 1",
        "review 0:08.20 to 0:09.20: lost, id 1",
    ]
    assert sorted(round(each.start, 2) for each in review[:2]) == [0, 8.2]  # where there is no mask


def doubts_without(missing, **more):
    sightings = {n: box(100, 100, 60) for n in range(100) if n not in missing}
    found = with_hindsight(sightings, 100, **more)[1]
    return [(each.kind, round(25 * each.start), round(25 * each.end)) for each in found]


def test_doubts_are_ranked_and_a_calm_clip_has_none():
    assert doubts_without([]) == doubts_without([], cuts=[50]) == []
    assert doubts_without([10, *range(40, 60)]) == [("bridged", 40, 60), ("bridged", 10, 11)]
    glare = range(50, 60)
    assert [span for _, *span in doubts_without([10, *glare], cuts=[50, 60])] == [
        [50, 60],
        [10, 11],
    ]
    assert doubts_without(range(100)) == [("empty", 0, 100)]
    assert doubts_without(range(100), weak=range(20, 30))[0] == ("weak", 20, 30)
    assert doubts_without(range(100), dark=range(20, 30))[0] == ("dark", 20, 30)


def test_a_flicker_leaves_only_a_short_trace():
    shown, _ = with_hindsight({50: box(50, 50)}, 100, score=0.3)
    assert [frame for frame, rows in enumerate(shown) if len(rows)] == [48, 49, 50, 51, 52]


@pytest.mark.parametrize("side", [-1, 1])
def test_a_doubtful_box_round_part_of_a_face_leaves_the_rest_covered(rig, side):
    for _ in range(10):
        rig(box(160, 120, 60), scores=0.99)
    rig(box(160 + 8 * side, 120 + 8 * side, 44), scores=0.7)
    [cover] = rig.tracker.detections.records["cover"]
    assert (cover[:2] <= np.add(box(160, 120, 60)[:2], 1.5)).all()
    assert (cover[2:] >= np.subtract(box(160, 120, 60)[2:], 1.5)).all()
