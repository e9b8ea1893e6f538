"""Masks, exemptions, failing closed, and the anonymiser's targets."""

import json
import random

import numpy as np
import pytest
from PIL import Image

import hardship
from engine import DetectionsFile, EngineError, Frame, InputEvent, Node, Tree, load_scene
from engine.flow.detections_file import format_line
from engine_nodes.mask import FaceMaskNode
from engine_nodes.tracker import FaceTrackerNode
from helpers import (
    Given,
    decoded,
    difference,
    engine,
    exact_rgb,
    lines,
    make_video,
    nested,
    noise,
    play,
    records,
    scene_with,
    texture,
    write,
)
from test_scene_files import mutated
from test_tracker import BACKDROP, box
from toy_models import picture_copier, with_red_squares

SOLID = ("--set", "Mask.mode=solid")


def masked(picture, boxes, **properties):
    given = Given()
    given.found = records(boxes)
    with Tree(nested(given, FaceMaskNode(**properties))) as tree:
        return tree.process(picture).image


def is_black(image, x, y):
    return not image[y - 8 : y + 8, x - 8 : x + 8, :3].any()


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

    rig.tree.keep_going = True
    assert rig(box(60, 60)).any()
    if fault == "bystander":
        rig.given.add_child(Faulty())
    elif fault == "detector":
        rig.given.detections.write = None
    elif fault == "stale":
        rig.given.detections.write = lambda *_: None
    elif fault == "freed":
        rig.given.children[0].queue_free()
    elif fault == "removed":
        rig.given.remove_child(rig.given.children[0])
    else:
        rig.given.children[0].enabled = False
    assert not rig(box(60, 60)).any()
    assert "blank" in rig.tree.blanked


def test_used_nodes_are_refused_and_not_run_as_an_empty_tree():
    root = nested(Given(), FaceMaskNode())
    with Tree(root) as tree:
        tree.process(BACKDROP)
    with pytest.raises(EngineError, match="closed"):
        tree.process(BACKDROP)
    with pytest.raises(EngineError, match="has been in a tree already"):
        Tree(root)


def test_an_instanced_anonymiser_masks_the_picture_that_is_shown(spotter, tmp_path):
    picture = with_red_squares((160, 120), [(60, 60)], 16)
    scene = scene_with(tmp_path, "{name: Hide, scene: anonymize}")
    settings = {"Detector.model": spotter, "Mask.mode": "solid"}
    with Tree(load_scene(scene, settings)) as tree:
        assert is_black(tree.process(picture).image, 68, 68)
    apart = load_scene(scene, settings | {"Hide.source": "sample"})
    with pytest.raises(EngineError, match="masks a second source"), Tree(apart) as tree:
        tree.process(picture)


def scene_of(folder, spotter, *children):
    """HIDE stands for a detector with a solid mask."""
    hide = f"type: FaceDetectorNode, model: {json.dumps(str(spotter))}, "
    hide += "children: [{name: Mask, type: FaceMaskNode, mode: solid}]"
    listed = ", ".join(f"{{{child}}}" for child in children).replace("HIDE", hide)
    text = f"version: 1\nroot: {{type: SourceNode, children: [{listed}]}}"
    return load_scene(write(folder / "s.yaml", text))


MIRRORS = {
    "mirror.frag": "void main() { COLOR = texture(PICTURE, vec2(1.0 - UV.x, UV.y)); }",
    "mirror.py": "from engine import Node\nclass Mirror(Node):\n def render(self):\n"
    "  self.picture.canvas.write(self.picture.canvas.read()[:, ::-1])",
}


@pytest.mark.parametrize("name", MIRRORS)
def test_a_mirror_before_the_mask_shows_no_face(name, spotter, tmp_path):
    shader = name.endswith(".frag")
    write(tmp_path / name, '#include "engine/effect.glsl"\n' * shader + MIRRORS[name])
    mirror = f"type: ShaderNode, shader: {name}" if shader else f"script: {name}"
    with Tree(scene_of(tmp_path, spotter, mirror, "HIDE")) as tree:
        image = tree.process(with_red_squares((160, 120), [(20, 20)], 16)).image
    assert is_black(image, 160 - 28, 28)
    assert is_black(image, 28, 28)
    assert not is_black(image, 80, 100)


@pytest.mark.parametrize("model_first", [True, False])
def test_a_model_cannot_repaint_a_masked_face(model_first, spotter, tmp_path):
    picture_copier(tmp_path / "copy.onnx", (160, 120))
    write(
        tmp_path / "paint.frag",
        """#include "engine/effect.glsl"
        layout(std430) readonly buffer Output0 { float red[]; };
        void main() {
            ivec2 mirrored = ivec2(vec2(1.0 - UV.x, UV.y) * RESOLUTION);
            COLOR = vec4(red[mirrored.y * 160 + mirrored.x], 0, 0, 1);
        }""",
    )
    model = "name: Copy, type: ModelNode, model: copy.onnx, "
    model += "children: [{type: ShaderNode, shader: paint.frag}]"
    with Tree(scene_of(tmp_path, spotter, *[model, "HIDE"][:: 1 if model_first else -1])) as tree:
        for y in (20, 70):
            image = tree.process(with_red_squares((160, 120), [(20, y)], 16)).image
            assert is_black(image, 160 - 28, y + 8)
            assert not is_black(image, 80, 100)
            [for_scripts] = tree.root.get_node("Copy").arrays().values()
            assert for_scripts[0, 0, y + 8, 28] > 0.9


def test_an_inset_of_a_masked_source_shows_no_face(spotter, tmp_path):
    face = with_red_squares((160, 120), [(20, 20)], 16)
    Image.fromarray(face).save(tmp_path / "b.png")
    write(
        tmp_path / "inset.py",
        "from engine import Node\nclass Inset(Node):\n def render(self):\n"
        "  self.tree.picture.canvas.copy_from(self.picture.canvas)",
    )
    second = "type: SourceNode, source: b.png, children: [{script: inset.py}, {HIDE}]"
    with Tree(scene_of(tmp_path, spotter, second, "HIDE")) as tree:
        image = tree.process(with_red_squares((160, 120), [], 16)).image
    assert is_black(image, 28, 28)
    assert not is_black(image, 80, 100)


def test_a_script_can_switch_a_mask_on_and_off(spotter, tmp_path):
    write(
        tmp_path / "blink.py",
        "from engine import Node\nclass Blink(Node):\n def update(self, dt):\n"
        "  self.get_node('../Detector/Mask').enabled = self.tree.frame_count % 3 > 0",
    )
    face = with_red_squares((160, 120), [(20, 20)], 16)
    with Tree(scene_of(tmp_path, spotter, "script: blink.py", "name: Detector, HIDE")) as tree:
        hidden = [is_black(tree.process(face).image, 28, 28) for _ in range(6)]
    assert hidden == [False, True, True] * 2


def test_detections_of_a_smaller_copy_are_refused(tmp_path):
    line = format_line(Frame((160, 120), source="a.png"), records([box(20, 20, 10)]))
    file = DetectionsFile(write(tmp_path / "d.jsonl", line))
    assert len(file.records(Frame((160, 120), source="a.png"))) == 1
    with pytest.raises(EngineError, match=r"of 160×120, and a\.png is 320×240"):
        file.records(Frame((320, 240), source="a.png"))


def test_an_overflow_masks_everything():
    given, mask = Given(), FaceMaskNode(mode="solid")
    given.found = records([box(20, 20, 10)])
    with Tree(nested(given, mask)) as tree:
        tree.process(BACKDROP)
        given.detections.buffer.write(np.array([1], np.uint32), 8)
        mask.render()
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
            found = DetectionsFile(path).records(Frame((1, 1), source="a", index=1))
        except EngineError as error:
            assert str(error).startswith(f"{path}:")
        else:
            assert np.isfinite(found["cover"]).all()
            read += 1
    assert read > 5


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
