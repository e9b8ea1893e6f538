"""No arrangement of nodes carries a face past its mask."""

import json

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, Run, Tree, load_scene
from engine.document.document import Document
from engine.preview.session import Session
from engine.run.clocks import WallClock
from helpers import (
    command,
    is_black,
    scene_with,
    write,
)
from toy_models import picture_copier, with_red_squares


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
    entries = (f"{{{child.replace('HIDE', hide)}}}" for child in children)
    return load_scene(scene_with(folder, *entries, root="type: SourceNode"))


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
    assert not is_black(image, 28, 28)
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


INSET = "{name: Inset, type: SourceNode, source: inset.png, children: [MASK]}"
REGION = "{name: Mask, type: RegionMaskNode, mode: solid, region: [0, 0, 16, 32]}"


def inset_scene(folder, *children):
    Image.new("RGB", (32, 32), "white").save(folder / "inset.png")
    return scene_with(folder, INSET.replace("MASK", REGION), *children, root="type: SourceNode")


def test_an_inset_may_have_the_only_mask_while_a_texture_names_it(tmp_path):
    scene = inset_scene(
        tmp_path, "{name: Show, type: SpriteNode, texture: ../Inset, pivot: [0, 0]}"
    )
    command("check", scene, status=None)
    game = np.full((64, 64, 3), 77, np.uint8)
    with Tree(load_scene(scene)) as tree:
        assert tree.process(game).image[16, [8, 24, 48], 0].tolist() == [0, 255, 77]
        tree.root.get_node("Show").texture = None
        with pytest.raises(EngineError, match="masks a second source"):
            tree.process(game)


def test_an_insets_mask_gives_no_black_matte(tmp_path):
    scene = inset_scene(tmp_path, "{type: SpriteNode, texture: ../Inset}")
    Image.new("RGB", (64, 64)).save(source := tmp_path / "a.png")
    said = command("render", scene, source, "-o", tmp_path / "o.png", "--matte", status=1)
    assert "has none on the input" in said


def test_an_edit_cannot_move_a_mask_to_an_inset(tmp_path):
    Image.new("RGB", (32, 32)).save(tmp_path / "inset.png")
    inset, sprite = INSET.replace("MASK", "{}"), "{type: SpriteNode, texture: ../Inset}"
    document = Document(scene_with(tmp_path, inset, sprite, REGION), {})
    ids = {node.name: identity for identity, node in document.scene.nodes.items()}
    with Run(document.first_root, interactive=True) as run:
        run.tree.process(np.zeros((64, 64, 3), np.uint8))
        Session(run, WallClock(False), document)
        with pytest.raises(EngineError, match="to a second source"):
            document.move(ids["Mask"], ids["Inset"])
