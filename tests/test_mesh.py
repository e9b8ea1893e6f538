"""The face mesh on real faces. benchmarks/mesh_accuracy.py compares it with MediaPipe."""

import json
import re
from itertools import islice

import av
import cv2
import numpy as np
import pytest

from engine import EXPRESSIONS, EngineError, Face, Node, Tree, context, load_scene, make_records
from engine.gpu.linking import Program
from engine.inference.cpu import CpuNetwork
from engine.media.frame import array_frame
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.mask import FaceMaskNode
from engine_nodes.mesh import FaceMeshNode, meshes_for
from engine_nodes.mesh.gestures import Gestures
from engine_nodes.mesh.paint import FacePaintNode
from engine_nodes.mesh.prop import MeshNode
from engine_nodes.node2d import SpriteNode
from engine_nodes.shader import ShaderNode
from engine_nodes.stickers import StickerNode
from engine_nodes.tracker import FaceTrackerNode
from helpers import (
    ROOT,
    Given,
    command,
    decoded,
    difference,
    lines,
    make_video,
    nested,
    scene_with,
    texture,
    write,
)
from marked import marked

pytestmark = pytest.mark.usefixtures("models", "no_warnings")
BOX = np.array([62, 36, 120, 104])


@pytest.fixture(scope="module")
def talk(data):
    """A man whose mouth is wide open in frame 60."""
    with av.open(str(data / "video/carphone.mp4")) as file:
        return [frame.to_ndarray(format="rgb24") for frame in islice(file.decode(video=0), 76)]


def given(*boxes):
    node = Given()
    node.found = make_records(boxes)
    return node


def detector():
    return FaceDetectorNode(threshold=0.5)


def apart(a, b):
    """In heights of the face."""
    return np.hypot(*(a - b)[:, :2].T).mean() / np.linalg.norm(a[10] - a[152])


def test_it_agrees_with_another_detector_and_turns_with_the_picture(talk):
    picture = cv2.resize(talk[0], None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    turn = cv2.getRotationMatrix2D((176, 144), -40, 0.8)
    with Tree(nested(FaceDetectorNode(model="yunet"), FaceMeshNode())) as tree:
        [face] = tree.process(picture).faces
    with Tree(nested(detector(), FaceMeshNode())) as tree:
        [turned] = tree.process(cv2.warpAffine(picture, turn, (352, 288))).faces
    five = face.mesh[[468, 473, 1, 61, 291], :2]
    assert np.abs(five - face.landmarks).max() < 0.06 * face.size[1]
    assert (
        apart(turned.mesh, np.c_[face.mesh[:, :2] @ turn[:, :2].T + turn[:, 2], [0] * 478]) < 0.015
    )
    assert np.subtract(turned.pose, face.pose) == pytest.approx([0, 0, 40], abs=3)
    assert (face.mesh.shape, tuple(face.expressions)) == ((478, 3), EXPRESSIONS)


def test_the_largest_faces_get_meshes_and_what_is_no_face_gets_none(talk):
    small = np.pad(cv2.resize(talk[0], (132, 108)), ((0, 36), (0, 44), (0, 0)))
    picture = np.hstack([small, texture(176, 144), talk[0]])
    boxes = [0.75 * BOX, BOX + (176, 0, 190, 10), BOX + (352, 0, 352, 0)]
    for most, expected in [(2, [False, False, True]), (3, [True, False, True])]:
        with Tree(nested(given(*boxes), FaceMeshNode(max_faces=most))) as tree:
            faces = tree.process(picture).faces
        assert [face.mesh is not None for face in faces] == expected
        assert (faces[1].yaw, faces[1].expressions) == (None, None)


def followed(pictures, boxes, **settings):
    finder = given()
    with Tree(nested(finder, FaceMeshNode(**settings))) as tree:
        for picture, box in zip(pictures, boxes, strict=True):
            finder.found = make_records([box])
            yield tree.process(picture).faces[0].mesh


def test_it_is_steady_at_rest_and_does_not_lag(talk):
    rng = np.random.default_rng(0)
    shifts = [0] * 12 + [1, 3, 7, 15, 40]
    noisy = [np.roll(talk[0], x, 1) + rng.normal(0, 3, talk[0].shape) for x in shifts]
    pictures = [picture.clip(0, 255).astype(np.uint8) for picture in noisy]
    boxes = [BOX + (x, 0, x, 0) + rng.normal(0, 1.5, 4) for x in shifts]
    smooth, raw = (np.array(list(followed(pictures, boxes, smoothing=n))) for n in (1, 0))
    tremor = [np.abs(np.diff(meshes[2:12, :, :2], axis=0)).mean() for meshes in (smooth, raw)]
    assert tremor[0] < 0.4 * tremor[1]
    moved = (smooth[12:, :, 0] - smooth[11, :, 0]).mean(axis=1)
    assert moved == pytest.approx(shifts[12:], abs=0.6)


def test_a_paused_frame_keeps_its_mesh(talk):
    with Tree(nested(given(BOX), node := FaceMeshNode())) as tree:
        [face] = [tree.process(picture).faces[0] for picture in talk[:2]][1:]
        tree.step(0)
        assert (node.faces[0].mesh == face.mesh).all()


def test_each_network_runs_once_and_only_if_it_is_used(talk, monkeypatch):
    ran, run = [], CpuNetwork.run
    monkeypatch.setattr(CpuNetwork, "run", lambda self: ran.append(self.shape) or run(self))
    with Tree(nested(finder := given(BOX), FaceMeshNode(backend="cpu"), FacePaintNode())) as tree:
        tree.process(talk[0])
        ran.clear()
        tree.process(talk[1])
        tree.step(1 / 30, array_frame(talk[2], source="array", time=0.1))
        assert ran == [(1, 256, 256, 3), (1, 146, 2), (1, 256, 256, 3)]
        finder.found = make_records([])
        tree.process(talk[3])
        ran.clear()
        tree.process(talk[3])
        assert not ran


class Asker(Node):
    def render(self):
        self.values = meshes_for(self).expressions()


def test_another_face_compiles_nothing_and_a_gpu_reads_nothing_back(talk, monkeypatch):
    pair, finder, asker = np.hstack([talk[60], talk[0]]), given(BOX), Asker()
    with Tree(nested(given(BOX), FaceMeshNode(backend="cpu"))) as tree:
        [expected] = tree.process(pair).faces
    node = FaceMeshNode(max_faces=2)
    with Tree(nested(finder, node, FacePaintNode(), asker)) as tree:
        [face] = tree.process(pair).faces
        monkeypatch.setattr(Program, "__init__", lambda *_: pytest.fail("it compiled a shader"))
        finder.found, before = make_records([BOX, BOX + (176, 0, 176, 0)]), context().readbacks
        tree.step(1 / 30, array_frame(pair, source="array", time=0.1))
        assert context().readbacks == before or not context().tuning.own_memory
        jaws = asker.values.read()[:, EXPRESSIONS.index("jawOpen")]
    assert apart(face.mesh, expected.mesh) < 0.003
    assert jaws[0] > 0.5 > 0.2 > jaws[1]


def test_the_mouth_example_hears_and_sees_one_open_mouth(talk):
    with Tree(load_scene(ROOT / "examples/fire_breath", {"Counter.opacity": 0})) as tree:
        heard, burning = [], []
        tree.root.get_node("%Mesh").mouth_closed.connect(lambda _: heard.append(tree.frame_count))
        for picture in talk[52::2]:
            image = tree.process(picture, 1 / 15).image
            burning.append(((image[..., 0] > 250) & (image[..., 2] < 30)).sum() > 30)
        assert tree.root.get_node("Counter").text == "Breaths of fire: 1"
    assert (burning[0], burning[4], burning[-1]) == (False, True, False)
    assert len(heard) == 1
    assert heard[0] > 4


def test_gestures_have_hysteresis_and_belong_to_one_face():
    def face(x, **values):
        return Face((x, 0, x + 50, 50), 1, expressions=dict.fromkeys(EXPRESSIONS, 0) | values)

    gestures, wink, both = Gestures(), {"eyeBlinkLeft": 1}, {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}
    frames = [
        [face(0, jawOpen=jaw), face(200, **eyes)][:: (-1) ** n]
        for n, (jaw, eyes) in enumerate(
            [(0.3, wink), (0.4, {}), (0.3, both), (0.4, both), (0.1, {}), (0.3, {}), (0.9, {})]
        )
    ]
    changes = [
        (n, name, began, who.box[0])
        for n, faces in enumerate(frames + [[]] * 4)
        for name, began, who in gestures.changes(faces, n / 10)
    ]
    assert changes == [
        (1, "mouth", True, 0),
        (2, "blink", True, 200),
        (4, "mouth", False, 0),
        (4, "blink", False, 200),
        (6, "mouth", True, 0),
        (9, "mouth", False, 0),
    ]


def test_shaders_know_the_expressions_by_the_same_names():
    named = re.findall(r"(\w+) = (\d+)", (ROOT / "shaders/expressions.glsl").read_text())
    assert [(name.replace("_", ""), int(number)) for name, number in named] == [
        (name.replace("_", "").upper(), number) for number, name in enumerate(EXPRESSIONS)
    ]


@pytest.mark.parametrize("order", ["M", "TM", "MT"])
def test_a_render_and_its_playback_draw_the_same(order, talk, tmp_path):
    node = "{type: FacePaintNode, color: red}, {type: StickerNode, point: 4}"
    for kind in order[::-1]:
        node = (
            f"{{type: {'FaceMeshNode' if kind == 'M' else 'FaceTrackerNode'}, children: [{node}]}}"
        )
    scene = scene_with(tmp_path, f"{{name: D, type: FaceDetectorNode, children: [{node}]}}")
    clip, found = make_video(tmp_path / "a.mp4", talk[57:62]), tmp_path / "d.jsonl"
    command("render", scene, clip, "-o", tmp_path / "b.mp4", "--detections", found)
    faces = [line["faces"][0] for line in lines(found)]
    assert faces[3]["expressions"]["jawOpen"] > 0.5
    assert all(len(face["mesh"]) == 478 and len(face["pose"]) == 3 for face in faces)
    # On a blank clip, the mesh can come only from the file.
    blank = [np.zeros_like(talk[0])] * 5
    (tmp_path / "other").mkdir()
    clip, again = make_video(tmp_path / "other/a.mp4", blank), tmp_path / "e.jsonl"
    playback = ("--set", f"D.playback={found}", "--detections", again)
    command("render", scene, clip, "-o", tmp_path / "c.mp4", *playback)
    assert [line["faces"][0] for line in lines(again)] == faces
    first, second = (
        decoded(tmp_path / n)[3].to_ndarray(format="rgb24") for n in ("b.mp4", "c.mp4")
    )
    painted = second[..., 0] > 200
    assert painted.sum() > 300
    assert difference(first[painted], second[painted]) < 25


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"mesh": [[1, 2, 3]]}, "faces.0.mesh: List should have at least 478"),
        ({"pose": [0, 0, 0]}, 'a pose is {"yaw"'),
        ({"expressions": {"jawopen": 1}}, "did you mean 'jawOpen'"),
    ],
)
def test_a_slip_in_a_mesh_line_is_named(more, cause, tmp_path):
    line = {"source": "array", "frame": 0, "faces": [{"box": [5, 5, 20, 20], **more}]}
    file = write(tmp_path / "d.jsonl", json.dumps(line))
    with (
        pytest.raises(EngineError, match=re.escape(cause)),
        Tree(FaceDetectorNode(playback=file)) as tree,
    ):
        tree.start()


DOTS = """#include "engine/effect.glsl"
#include "engine/mesh.glsl"
#include "engine/expressions.glsl"
void main() {
    if (distance(UV * RESOLUTION, mesh_point(0, 152).xy) < 5.0) COLOR = vec4(1.0);
    if (mesh_count > 0u) COLOR.r += expression(0, JAW_OPEN);
}"""


@pytest.mark.parametrize("mask_first", [True, False])
def test_nothing_drawn_depends_on_a_masked_face(mask_first, talk, tmp_path):
    shader = write(tmp_path / "dots.frag", DOTS)

    def drawn(face, masked):
        picture, inside = talk[0].copy(), np.s_[30:110, 56:126]
        picture[inside] = talk[face][inside]
        mask, mesh = FaceMaskNode(mode="solid", shape="box", enabled=masked), FaceMeshNode()
        for node in (
            FacePaintNode(),
            MeshNode(),
            StickerNode(follow_pose=True),
            nested(FaceFollowerNode(follow_pose=True), SpriteNode()),
            nested(FaceFollowerNode(point=152), SpriteNode()),
            ShaderNode(shader=shader),
        ):
            mesh.add_child(node)
        root = given(BOX)
        root.add_child(mesh)
        (root if mask_first else mesh).add_child(mask)
        with Tree(root) as tree:
            results = [tree.process(picture) for _ in range(2)]
        assert results[1].faces[0].mesh is not None  # scripts are trusted
        return np.array([result.image for result in results])

    assert (drawn(0, True) == drawn(12, True)).all()
    assert difference(drawn(0, False), drawn(12, False)) > 0.5


def test_a_spared_face_keeps_its_paint_and_its_followers(talk):
    mask = FaceMaskNode(mode="solid", spare_region=(0, 0, 176, 144))
    nodes = mask, FacePaintNode(color="red"), FaceFollowerNode(point=4), SpriteNode(color="blue")
    with Tree(nested(given(BOX), FaceTrackerNode(), FaceMeshNode(), *nodes)) as tree:
        image, [face] = tree.process(talk[0])
    assert marked(image, "red").sum() > 50
    nose = np.mean(np.nonzero(marked(image, "blue")), axis=1)[::-1] + 0.5
    assert nose == pytest.approx(face.mesh[4, :2], abs=1)


@pytest.mark.parametrize("node", [FacePaintNode, MeshNode, lambda: FaceFollowerNode(point=1)])
def test_with_no_mesh_above_it_says_so(node, talk):
    with Tree(nested(given(BOX), node())) as tree, pytest.raises(EngineError, match="FaceMeshNode"):
        tree.process(talk[0])
