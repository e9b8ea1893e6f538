"""Paint, props, stickers and followers, on the standard face at poses that are known exactly."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from engine import EngineError, Tree, load_scene
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.mesh import FaceMeshNode, meshes_for
from engine_nodes.mesh.geometry import standard_face
from engine_nodes.mesh.paint import FacePaintNode
from engine_nodes.mesh.prop import MeshNode
from engine_nodes.node2d import SpriteNode
from engine_nodes.stickers import StickerNode
from helpers import ROOT, decoded, difference, nested, write
from marked import marked

pytestmark = pytest.mark.usefixtures("models", "no_warnings")
GREY = np.full((200, 240, 3), 90, np.uint8)


class Head:
    def __init__(self, yaw=0, pitch=0, roll=0, at=(120, 90), pixels_a_metre=600):
        self.pose = {"yaw": yaw, "pitch": pitch, "roll": roll}
        turn = Rotation.from_euler("ZYX", [-roll, yaw, -pitch], degrees=True).as_matrix()
        self.matrix, self.at = pixels_a_metre * np.diag([1, -1, -1]) @ turn, (*at, 0)
        self.mesh = self.place(np.vstack([standard_face().points, np.zeros((10, 3))]))

    def place(self, metres):
        return np.asarray(metres) @ self.matrix.T + self.at

    def face(self):
        box = [*self.mesh[:, :2].min(axis=0), *self.mesh[:, :2].max(axis=0)]
        return {"box": box, "mesh": self.mesh.tolist(), "pose": self.pose}


@pytest.fixture
def draw(tmp_path):
    def run(heads, *nodes, then=lambda: None):
        line = {"source": "array", "frame": 0, "faces": [head.face() for head in heads]}
        file, mesh = write(tmp_path / "d.jsonl", json.dumps(line)), FaceMeshNode()
        for node in nodes:
            mesh.add_child(node)
        with Tree(nested(FaceDetectorNode(playback=file), mesh)) as tree:
            image = tree.process(GREY).image
            then()
        return image

    return run


def middle(shown):
    return np.mean(np.nonzero(shown), axis=1)[::-1] + 0.5


def ball(colour, centre, radius=0.008):
    shape = trimesh.creation.icosphere(2, radius).apply_translation(centre)
    material = PBRMaterial(baseColorFactor=(0, 0, 0, 255), emissiveFactor=colour, metallicFactor=1)
    shape.visual = TextureVisuals(material=material)
    return shape


def saved(path, *shapes):
    path.write_bytes(trimesh.Scene(list(shapes)).export(file_type="glb"))
    return path


def test_the_pose_that_made_a_mesh_is_found_again(draw):
    poses = np.random.default_rng(0).uniform((-80, -70, -179), (80, 70, 179), (12, 3))
    heads = [Head(*pose, pixels_a_metre=200) for pose in poses]
    paint, rows = FacePaintNode(), []
    draw(heads, paint, then=lambda: rows.extend(meshes_for(paint).read(np.float32, 32 * 12, 16)))
    for row in np.reshape(rows, (12, 32)):
        number = np.float32(row[28]).view(np.int32)
        assert row[24:27] == pytest.approx(poses[number], abs=0.05)
        assert pytest.approx(heads[number].matrix, abs=0.1) == row[:12].reshape(3, 4)[:, :3].T


def test_paint_on_the_template_lands_on_that_part_of_the_face(draw, tmp_path):
    template = tmp_path / "template.png"
    command = [sys.executable, "-m", "engine_nodes.mesh", template, "--size", "256"]
    subprocess.run(command, check=True)
    assert "exists" in subprocess.run(command, capture_output=True, text=True).stderr
    lines, uvs = np.asarray(Image.open(template))[..., 3], standard_face().uvs
    assert lines[tuple((256 * uvs).astype(int).T[::-1])].min() > 50
    layer = np.zeros((256, 256, 4), np.uint8)
    for point, colour in ((50, (255, 0, 0, 255)), (280, (0, 255, 0, 255))):  # the cheeks
        x, y = (256 * uvs[point]).round().astype(int)
        layer[y - 7 : y + 7, x - 7 : x + 7] = colour
    Image.fromarray(layer).save(file := tmp_path / "paint.png")
    image = draw([head := Head(10, 10, 25)], FacePaintNode(texture=file))
    assert middle(marked(image, "red")) == pytest.approx(head.mesh[50, :2], abs=1.5)
    assert middle(marked(image, "green")) == pytest.approx(head.mesh[280, :2], abs=1.5)
    profile = draw([Head(85)], FacePaintNode(texture=file))
    assert (marked(profile, "red").any(), marked(profile, "green").any()) == (True, False)


def test_paint_leaves_the_eyes_open_unless_asked(draw, tmp_path):
    Image.new("RGB", (4, 4), "red").save(file := tmp_path / "red.png")
    x, y, _ = (head := Head()).mesh[[159, 145]].mean(axis=0).astype(int)
    for openings in (False, True):
        image = draw([head], FacePaintNode(texture=file, openings=openings))
        assert marked(image, "red")[[y, y + 12], x].tolist() == [openings, True]


@pytest.mark.parametrize(("yaw", "seen"), [(0, "red green"), (70, "red blue"), (-70, "green blue")])
def test_a_prop_turns_with_the_head_which_hides_its_far_side(yaw, seen, draw, tmp_path):
    places = {"red": (-0.095, 0, -0.08), "green": (0.095, 0, -0.08), "blue": (0, 0, -0.21)}
    balls = map(ball, np.eye(3), places.values())
    image = draw(
        [head := Head(yaw, 5, 10)], MeshNode(model=saved(tmp_path / "a.glb", *balls), ambient=0)
    )
    assert [colour for colour in places if marked(image, colour).any()] == seen.split()
    near = seen.split()[0]
    assert middle(marked(image, near)) == pytest.approx(head.place(places[near])[:2], abs=0.7)


def test_the_nearer_of_two_props_shows_whichever_is_drawn_first(draw, tmp_path):
    near = saved(tmp_path / "near.glb", ball((1, 0, 0), (0, 0, 0.06)))
    far = saved(tmp_path / "far.glb", ball((0, 1, 0), (0, 0, 0.03)))
    for files in ((near, far), (far, near)):
        assert marked(draw([Head()], *(MeshNode(model=file) for file in files)), "red")[90, 120]


def test_a_prop_is_textured_lit_and_fitted(draw, tmp_path):
    halves = Image.fromarray(np.repeat([[[255, 0, 0]], [[0, 0, 255]]], 8, axis=0).astype(np.uint8))
    shape = trimesh.creation.icosphere(3, 50).apply_translation((900, 0, 0))
    uvs = (shape.vertices[:, :2] - (900, 0)) / 110 + 0.5
    shape.visual = TextureVisuals(uvs, PBRMaterial(baseColorTexture=halves, metallicFactor=0))
    files = trimesh.exchange.gltf.export_gltf(trimesh.Scene([shape]))
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    node = MeshNode(model=tmp_path / "model.gltf", width=1, occlude=False, light=(-1, 0, 0.3))
    image = draw([Head()], node)
    assert (image[70, 120].argmax(), image[110, 120].argmax()) == (0, 2)
    assert image[70, 95, 0] > image[70, 145, 0] + 40
    assert (image[90] != 90).any(axis=1).sum() == pytest.approx(0.153 * 600, abs=2)
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(EngineError, match=r"\.bin is missing"):
        draw([Head()], MeshNode(model=tmp_path / "model.gltf"))


@pytest.mark.parametrize(
    "data", [b"", b"glTF\2\0\0\0", b'{"asset": {"version": "2.0"}}', b"o cube"]
)
def test_a_file_that_holds_no_prop_is_named(data, draw, tmp_path):
    (file := tmp_path / "a.glb").write_bytes(data)
    with pytest.raises(EngineError, match=r"a\.glb: (not a glTF|it has no triangles)"):
        draw([Head()], MeshNode(model=file))


@pytest.mark.parametrize("follow_pose", [False, True])
def test_stickers_and_followers_keep_to_a_point_and_a_pose(follow_pose, draw, tmp_path):
    Image.new("RGB", (8, 8), "red").save(file := tmp_path / "red.png")
    head, settings = Head(50, 20, 30), {"point": 152, "follow_pose": follow_pose}
    sticker = StickerNode(textures=[file], scale=0.5, offset=(0.2, 0), **settings)
    follower = nested(FaceFollowerNode(**settings), SpriteNode(color="red", position=(40, 0)))
    axes = (head if follow_pose else Head(roll=30)).matrix[:2, :2] * 0.1533
    for node in (sticker, follower):
        red = marked(draw([head], node), "red")
        assert middle(red) == pytest.approx(head.mesh[152, :2] + 0.2 * axes[:, 0], abs=0.7)
        assert red.sum() == pytest.approx(abs(np.linalg.det(axes)) / 4, rel=0.03)


def test_the_bundled_glasses_are_what_their_script_makes(tmp_path):
    script = write(tmp_path / "model.py", (ROOT / "assets/model_glasses.py").read_text())
    runpy.run_path(str(script))
    made, kept = (trimesh.load_scene(each / "glasses.glb") for each in (tmp_path, ROOT / "assets"))
    assert made.triangles == pytest.approx(kept.triangles, abs=1e-6)


@pytest.mark.parametrize("scene", ["mesh", ROOT / "examples/prop"])
def test_the_scenes_draw_on_the_eyes_of_a_real_face(scene, data):
    picture = decoded(data / "video/woman.mp4")[20].to_ndarray(format="rgb24")
    with Tree(load_scene(scene)) as tree:
        image, [face] = tree.process(picture)
    x, y = np.mean(face.landmarks[:2], axis=0).astype(int)
    around = np.s_[y - 5 : y + 5, x - 15 : x + 15]
    assert difference(image[around], picture[around]) > 15
    assert difference(image[200:], picture[200:]) == 0
