"""What a mask draws, whom it spares, and failing closed."""

import numpy as np
import pytest

import hardship
from engine import EngineError, InputEvent, Node, Tree
from engine_nodes.mask import FaceMaskNode
from engine_nodes.tracker import FaceTrackerNode
from helpers import (
    Given,
    decoded,
    difference,
    engine,
    exact_rgb,
    is_black,
    nested,
    noise,
    records,
    texture,
    write,
)
from test_tracker import BACKDROP, box


def masked(picture, boxes, **properties):
    given = Given()
    given.found = records(boxes)
    with Tree(nested(given, FaceMaskNode(**properties))) as tree:
        return tree.process(picture).image


@pytest.mark.parametrize("mode", ["blur", "pixelate", "solid"])
@pytest.mark.parametrize("side", [24, 400])
def test_no_detail_comes_through_at_any_size(mode, side):
    """Two faces that differ in stripes a twelfth of their width give the same mask."""
    stripes = np.where(np.arange(2 * side) * 24 // side % 2, 200, 50).astype(np.uint8)
    first = np.broadcast_to(stripes[None, :, None], (2 * side, 2 * side, 3)).copy()
    inside = np.s_[side // 2 : -side // 2, side // 2 : -side // 2]
    results = [
        masked(each, [box(side, side, side)], mode=mode)[inside] for each in (first, 250 - first)
    ]
    assert difference(*results) < 0.2 * difference(first, 250 - first)
    assert np.abs(np.diff(results[0].astype(int), axis=1)).mean() < 6


def test_a_solid_mask_is_an_opaque_black_oval_even_on_transparency():
    picture = np.dstack([noise(200, 200) | 1, np.full((200, 200), 9, np.uint8)])
    image = masked(picture, [box(100, 100, 50)], mode="solid", color="#00000010")
    radius = np.hypot(*(np.mgrid[0:200, 0:200] - 99.5))
    assert (image[radius < 51.9] == (0, 0, 0, 255)).all()
    assert (image == picture)[radius > 52.1].all()


def test_a_face_wholly_in_the_spared_region_is_shown():
    image = masked(
        BACKDROP, [box(50, 50), box(125, 160)], mode="solid", spare_region=(0, 0, 130, 240)
    )
    assert (is_black(image, 50, 50), is_black(image, 125, 160)) == (False, True)


@pytest.fixture
def rig():
    given, tracker, mask = Given(), FaceTrackerNode(), FaceMaskNode(mode="solid", spare_ids=[1])
    with Tree(nested(given, tracker, mask)) as tree:

        def see(*boxes, picture=BACKDROP):
            given.found = records(boxes)
            return tree.process(picture).image

        see.tree, see.given, see.mask = tree, given, mask
        yield see


def with_people(*places):
    picture = BACKDROP.copy()
    for person, x in places:
        picture[96:144, x - 24 : x + 24] = texture(48, 48, seed=20 + person)
    return picture


@pytest.mark.parametrize("doubt", ["crossing", "gap", "swap", "dissolve", "cut"])
def test_an_exemption_never_passes_to_another_person(rig, doubt):
    def show(*places):
        return rig(*(box(x, 120) for _, x in places), picture=with_people(*places))

    for _ in range(10):
        image = show((0, 60), (1, 260))
    assert (is_black(image, 60, 120), is_black(image, 260, 120)) == (False, True)
    if doubt == "crossing":
        for x in [*range(260, 60, -5), 62]:
            assert is_black(show((0, 60), (1, x)), x, 120)
    for _ in range(20 * (doubt == "gap")):
        show()
    for share in np.linspace(0, 1, 20 * (doubt == "dissolve")):
        mixed = (1 - share) * with_people((0, 60)) + share * with_people((1, 60))
        rig(box(60, 120), picture=mixed.astype(np.uint8))
    picture = with_people((0 if doubt == "gap" else 1, 60))
    for _ in range(5):
        assert is_black(
            rig(box(60, 120), picture=picture[::-1].copy() if doubt == "cut" else picture), 60, 120
        )


def test_clicking_a_face_spares_it(rig):
    rig.mask.spare_ids = []
    for expected in (True, False, True):
        assert is_black(rig(box(60, 120), box(200, 120)), 200, 120) == expected
        rig.tree.send_input(InputEvent("mouse_down", (205, 125), button="left"))


def test_smoothing_never_uncovers_a_fast_face(rig):
    rig.mask.spare_ids, rng = [], np.random.default_rng(0)
    for _ in range(60):
        x, y = rng.integers(130, 190), rng.integers(90, 150)
        visible, _ = hardship.judge(rig(box(x, y)), [(x - 20, y - 20, 40, 40)])
        assert visible == [False]


@pytest.mark.parametrize(
    "fault", ["bystander", "detector", "stale", "switched off", "freed", "removed"]
)
def test_any_failure_blanks_the_picture(rig, fault):
    class Faulty(Node):
        def update(self, dt):
            raise ValueError

    rig.tree._on_error = lambda error: None
    assert rig(box(60, 60)).any()
    if fault == "bystander":
        rig.given.add_child(Faulty())
    elif fault == "detector":
        rig.given.sense = None
    elif fault == "stale":
        rig.given.analyse = lambda store: None
    elif fault == "freed":
        rig.given.children[0].queue_free()
    elif fault == "removed":
        rig.given.remove_child(rig.given.children[0])
    else:
        rig.given.children[0].enabled = False
    assert not rig(box(60, 60)).any()
    assert rig.tree.picture.withheld


def test_used_nodes_are_refused_and_not_run_as_an_empty_tree():
    root = nested(Given(), FaceMaskNode())
    with Tree(root) as tree:
        tree.process(BACKDROP)
    with pytest.raises(EngineError, match="closed"):
        tree.process(BACKDROP)
    with pytest.raises(EngineError, match="has been in a tree already"):
        Tree(root)


def test_an_overflow_masks_everything():
    given, mask = Given(), FaceMaskNode(mode="solid")
    given.found = records([box(20, 20, 10)])
    with Tree(nested(given, mask)) as tree:
        tree.process(BACKDROP)
        given.detections.buffer.write(np.array([1], np.uint32), 8)
        mask.cover(tree.picture.canvas)
        assert not tree.picture.canvas.read()[..., :3].any()


def test_a_recording_ends_blank_when_a_node_fails(spotter, tmp_path):
    write(
        tmp_path / "fail.py",
        "from engine import Node\nclass Fail(Node):\n def "
        "render(self): assert self.picture.frame.index < 3",
    )
    scene = write(
        tmp_path / "s.yaml",
        "version: 1\nroot: {scene: anonymize, source: sample, children: [{script: fail.py}]}",
    )
    engine(
        "play",
        scene,
        "--headless",
        "--set",
        f"Detector.model={spotter}",
        "--record",
        tmp_path / "r.mp4",
        status=1,
    )
    frames = [exact_rgb(frame) for frame in decoded(tmp_path / "r.mp4")]
    assert (frames[0].max() > 100, frames[-1].max() < 5) == (True, True)
