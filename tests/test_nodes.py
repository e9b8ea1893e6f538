"""ShaderNode, ModelNode, the 2D nodes, stickers, labels and the virtual camera operator."""

import cv2
import numpy as np
import pytest
from PIL import Image

from engine import Color, EngineError, Flag, Node, Tree
from engine_nodes.autoframe import AutoFrameNode
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.labels import FaceLabelNode
from engine_nodes.model import ModelNode
from engine_nodes.node2d import Node2D, SpriteNode
from engine_nodes.shader import ShaderNode
from engine_nodes.stickers import StickerNode
from engine_nodes.text import TextNode
from engine_nodes.timer import TimerNode
from helpers import Given, difference, nested, noise, play, records, write
from toy_models import Graph

pytestmark = pytest.mark.usefixtures("no_warnings")
BLACK = np.zeros((200, 300, 3), np.uint8)


def drawn(root, picture=BLACK, frames=1):
    with Tree(root) as tree:
        return [tree.process(picture).image for _ in range(frames)][-1]


def bounds(image):
    return cv2.boundingRect((image.max(axis=2) > 127).astype(np.uint8))


def shader(folder, name, body, **properties):
    return ShaderNode(
        shader=write(folder / name, f'#include "engine/effect.glsl"\n{body}'), **properties
    )


def given(*boxes):
    node = Given()
    node.found = records(boxes)
    return node


def test_effects_chain_and_uniforms_are_properties(tmp_path):
    flip = shader(
        tmp_path, "flip.frag", "void main() { COLOR = texture(PICTURE, vec2(1.0 - UV.x, UV.y)); }"
    )
    dim = shader(
        tmp_path,
        "dim.comp",
        """layout(local_size_x = 8, local_size_y = 8) in;
        uniform float gain = 1.0;  // min=0 max=2 How bright.
        /* uniform float gone; */
        uniform vec3 tint = vec3(1);
        uniform int first = 1, second = 2;
        uniform bool on = true;
        void main() {
            ivec2 at = ivec2(gl_GlobalInvocationID.xy);
            imageStore(CANVAS, at, texelFetch(PICTURE, at, 0) * vec4(gain * tint, 1));
        }""",
        gain=0.5,
        tint="yellow",
    )
    own = {
        name: prop for name, prop in dim.properties.items() if name not in ShaderNode.node_exports
    }
    assert {name: prop.default for name, prop in own.items()} == {
        "gain": 1,
        "tint": Color(1, 1, 1),
        "first": 1,
        "second": 2,
        "on": True,
    }
    assert (own["gain"].max, own["gain"].doc) == (2, "How bright.")
    picture = noise(50, 30)
    assert difference(drawn(nested(flip, dim), picture), picture[:, ::-1] * [0.5, 0.5, 0]) < 0.5


def test_a_shader_gets_time_and_textures(tmp_path):
    Image.new("RGB", (2, 2), (0, 200, 0)).save(tmp_path / "t.png")
    body = (
        "uniform sampler2D paper;\nvoid main() { COLOR = "
        "texture(paper, UV) + vec4(TIME, 0, 0, 0); }"
    )
    assert drawn(shader(tmp_path, "s.frag", body, paper=tmp_path / "t.png"), frames=6)[
        0, 0
    ].tolist() == [51, 200, 0]


def test_shaders_over_each_face(tmp_path):
    fragment = shader(
        tmp_path, "f.frag", "void main() { COLOR = vec4(FACE.score); }", over="faces", face_scale=2
    )
    assert bounds(drawn(nested(given([100, 50, 120, 80]), fragment))) == (90, 35, 40, 60)
    body = (
        "layout(local_size_x = 1) in;\nvoid main() { "
        "imageStore(CANVAS, ivec2(FACE.box.xy), vec4(1)); }"
    )
    image = drawn(
        nested(
            given([100, 50, 120, 80], [7, 9, 20, 20]),
            shader(tmp_path, "f.comp", body, over="faces"),
        )
    )
    assert np.argwhere(image[..., 0]).tolist() == [[9, 7], [50, 100]]


def test_a_uniform_cannot_take_a_nodes_own_name(tmp_path):
    with pytest.raises(EngineError, match="'render' means something to this node"):
        shader(tmp_path, "s.frag", "uniform float render; void main() {}")


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_a_model_feeds_scripts_and_shaders(tmp_path, backend, layout):
    graph = Graph((1, 3, "h", "w") if layout == "nchw" else (1, "h", "w", 3))
    planar = "x" if layout == "nchw" else graph.op("Transpose", "x", perm=[0, 3, 1, 2])
    graph.op("Conv", planar, np.array([1.0, 0, 0]).reshape(1, 3, 1, 1), to="first/channel")
    path = graph.save(tmp_path / "m.onnx", graph.op("Neg", "x"), "first/channel")
    model = ModelNode(
        model=path,
        backend=backend,
        size=(40, 20),
        channels="bgr",
        mean=(5, 0, 0),
        deviation=(250, 1, 1),
    )
    body = """layout(std430) readonly buffer first_channel { float values[]; };
        uniform ivec4 first_channel_shape;
        void main() {
            ivec2 at = ivec2((TO_MODEL * vec3(UV * RESOLUTION, 1)).xy * first_channel_shape.wz);
            COLOR = vec4(values[at.y * first_channel_shape.w + at.x]);
        }"""
    picture = noise(40, 20)
    with Tree(nested(model, shader(tmp_path, "s.frag", body))) as tree:
        image = tree.process(picture).image
        expected = (picture[..., 2] - 5.0) / 250
        np.testing.assert_allclose(model.arrays()["first/channel"][0, 0], expected, atol=1e-5)
    assert difference(image[..., 0], np.clip(expected, 0, 1) * 255) < 0.5


def test_transforms_are_inherited():
    sprite = SpriteNode(size=(20, 10), position=(30, 0))
    image = drawn(
        nested(Node2D(position=(100, 50), rotation=90, scale=(2, 2), opacity=0.8), Node(), sprite)
    )
    assert bounds(image) == (90, 90, 20, 40)
    assert image.max() == 204


@pytest.mark.parametrize(
    ("font", "texts"), [("DejaVuSans", ("eee", "éèê")), ("wqy-microhei.ttc", ("人脸", "你好"))]
)
def test_text_in_a_named_font(font, texts):
    first, second = (drawn(TextNode(text=text, font=font, position=(150, 100))) for text in texts)
    x, y, width, height = bounds(second)
    assert (x + width / 2, y + height / 2) == pytest.approx((150, 100), abs=4)
    assert difference(first, second) > 1


def test_letters_that_a_font_lacks_are_named(caplog):
    drawn(TextNode(text="a人"))
    assert "its font has no 人" in caplog.text
    caplog.clear()


@pytest.mark.parametrize(("repeat", "expected"), [(True, [3, 6, 9]), (False, [3])])
def test_timers(repeat, expected):
    timer, fired = TimerNode(wait=0.3, repeat=repeat), []
    with Tree(timer) as tree:
        timer.timed_out.connect(lambda: fired.append(tree.frame_count + 1))
        for _ in range(10):
            tree.step(0.1)
    assert fired == expected


def tilted_face():
    """Lying on its side: the eyes are one above the other."""
    node = given([100, 50, 200, 150])
    node.found["landmarks"] = [(170, 80), (170, 120), (150, 100), (126, 85), (126, 115)]
    node.found["flags"] = Flag.HAS_LANDMARKS
    return node


def test_children_follow_a_face_and_vanish_without_one():
    def follower():
        return nested(FaceFollowerNode(anchor="mouth"), SpriteNode(size=(80, 20)))

    assert bounds(drawn(nested(tilted_face(), follower()))) == (121, 80, 10, 40)
    assert not drawn(nested(given(), follower())).any()


@pytest.mark.parametrize(
    ("anchor", "centre"), [("eyes", 170), ("nose", 150), ("mouth", 126), ("head", 225)]
)
def test_stickers_follow_anchor_roll_and_scale(tmp_path, anchor, centre):
    Image.new("RGB", (40, 10), "white").save(tmp_path / "bar.png")
    x, y, width, height = bounds(
        drawn(nested(tilted_face(), StickerNode(textures=[tmp_path / "bar.png"], anchor=anchor)))
    )
    assert (x + width / 2, y + height / 2, width, height) == pytest.approx(
        (centre, 100, 22, 88), abs=1
    )


@pytest.mark.parametrize("anchor", ["eyes", "nose", "mouth", "head"])
@pytest.mark.parametrize("face", [tilted_face, lambda: given([100, 60, 180, 160])])
def test_stickers_and_followers_agree_on_each_anchor(tmp_path, anchor, face):
    Image.new("RGB", (10, 10), "white").save(tmp_path / "dot.png")
    sticker = StickerNode(textures=[tmp_path / "dot.png"], anchor=anchor, scale=0.2)
    follower = nested(FaceFollowerNode(anchor=anchor), SpriteNode(size=(20, 20)))
    places = np.array([bounds(drawn(nested(face(), each))) for each in (sticker, follower)])
    np.testing.assert_allclose(*(places[:, :2] + places[:, 2:] / 2), atol=1)


def test_each_id_keeps_its_sprite_and_label(tmp_path):
    for color in ("red", "lime"):
        Image.new("RGB", (8, 8), color).save(tmp_path / f"{color}.png")
    faces = given(*([20 + 100 * n, 20, 80 + 100 * n, 80] for n in range(3)))
    faces.found["id"] = 2, 1, 113
    stickers = StickerNode(textures=[tmp_path / "red.png", tmp_path / "lime.png"])
    image = drawn(nested(faces, stickers, FaceLabelNode(size=0.08)))
    assert image[45, 50::100].argmax(axis=1).tolist() == [1, 0, 0]
    widths = [bounds(image[82:, 100 * n : 100 * n + 100])[2] for n in range(3)]
    assert 0 < widths[0] == widths[1] < widths[2]


def test_autoframe_moves_smoothly_then_rests_on_its_subject():
    faces, views = given([40, 60, 70, 90], [220, 60, 250, 90]), []
    with Tree(nested(faces, AutoFrameNode())) as tree:
        tree.process(BLACK)
        assert tree.picture.view[0] < 40 < 250 < tree.picture.view[2]
        faces.found["id"] = 1, 2
        faces.detections.selected = 2
        for step in range(120):
            faces.found["box"][1, ::2] = np.array([220, 250]) + step % 2
            picture = BLACK.copy()
            picture[60:90, 220:250] = 255
            image = tree.process(picture).image
            views.append(tree.picture.view)
    moves = np.abs(np.diff(views, axis=0)).max(axis=1)
    assert moves.max() < 12
    assert moves[-10:].max() < 0.01
    x, _, width, height = bounds(image)
    assert (x + width / 2, width, height) == pytest.approx((150, 72, 72), abs=3)


@pytest.mark.parametrize("scene", ["face", "anonymize", "stickers", "autoframe"])
def test_bundled_scenes(scene):
    picture, faces = play(scene, {"Source.source": "sample"}, 10)
    bare, _ = play(
        scene,
        {
            "Source.source": "sample",
            "Detector.enabled": False,
            **({"Mask.enabled": False} if scene == "anonymize" else {}),
        },
        10,
    )
    assert sum(face.score > 0.8 for face in faces) == 3
    for face in (face for face in faces if face.score > 0.8):
        x1, y1, x2, y2 = map(round, face.box)
        assert difference(picture[y1:y2, x1:x2], bare[y1:y2, x1:x2]) > 5
