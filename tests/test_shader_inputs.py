"""Shadertoy's inputs, PREVIOUS, and a model's outputs as textures."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, InputEvent, Node, Tree, load_scene
from engine.gpu.resource import file_resources
from engine.media.frame import array_frame
from engine_nodes.model import ModelNode
from engine_nodes.shader import ShaderNode
from helpers import ROOT, Given, command, difference, nested, noise, play, records, rgb, write
from marked import Eraser, Finder, marked, with_marks
from toy_models import Graph

NOISE, BLACK = noise(64, 48), np.zeros((48, 64, 3), np.uint8)
EFFECT = '#include "engine/effect.glsl"\n'


def toy(folder, body, before="", **properties):
    text = f"{before}\nvoid mainImage(out vec4 O, in vec2 U) {{ {body} }}"
    node = ShaderNode(shader=write(folder / "toy.glsl", text))
    for name, value in properties.items():
        node.set(name, value)
    return node


def drawn(root, picture=NOISE):
    with Tree(root) as tree:
        return tree.process(picture).image


@pytest.mark.parametrize("place", ["U", "gl_FragCoord.xy"])
def test_y_runs_upward_from_the_middle_of_the_first_pixel(place, tmp_path):
    image = drawn(toy(tmp_path, f"O = vec4(2.0 * {place}, 100.0 + 50.0 * dFdy(U.y), 0) / 255.0;"))
    rows, columns = np.mgrid[47:-1:-1, :64]
    assert (image == np.dstack([2 * columns + 1, 2 * rows + 1, 150 + 0 * rows])).all()


@pytest.mark.parametrize(
    "sample", ["texture(iChannel0, U / iResolution.xy)", "texelFetch(iChannel0, ivec2(U), 0)"]
)
def test_channel_0_is_the_picture_and_is_upright(sample, tmp_path):
    assert (drawn(toy(tmp_path, f"O = {sample};")) == NOISE).all()


@pytest.mark.parametrize("number", range(4))
def test_a_file_in_a_channel_is_upright_repeats_and_has_mipmaps(number, tmp_path):
    Image.fromarray(tile := noise(16, 16, 1)).save(tmp_path / "tile.png")
    name = f"iChannel{number}"
    given = {name: tmp_path / "tile.png"}
    tiled = toy(tmp_path, f"O = texture({name}, U / iChannelResolution[{number}].xy);", **given)
    assert np.abs(drawn(tiled) - np.tile(tile, (3, 4, 1)).astype(int)).max() <= 1
    mean = drawn(toy(tmp_path, f"O = textureLod({name}, U, 9.0);", **given))
    assert difference(mean, tile.mean(axis=(0, 1))) < 4


def test_a_channel_with_nothing_in_it_is_black(tmp_path):
    assert not drawn(toy(tmp_path, "O = texture(iChannel2, U);")).any()


def test_the_clock_counts_from_frame_0_and_stops_in_a_pause(tmp_path):
    body = "O = vec4(iFrame, 100.0 * iTime, U.x < 9.0 ? 100.0 * iTimeDelta : 100.0 * iDate.w, 0);"
    with Tree(toy(tmp_path, f"{body} O /= 255.0;")) as tree:
        images = [tree.process(NOISE, dt).image for dt in (0.1, 0.2, 0, 0.1)]
    assert [each[0, 0, :2].tolist() for each in images] == [[0, 10], [1, 30], [1, 30], [2, 40]]
    assert (images[1][0, 0, 2], images[1][0, 20, 2]) == (20, 30)


def test_the_mouse_is_shadertoys(tmp_path):
    with Tree(toy(tmp_path, "O = vec4((100.0 + iMouse[int(U.x) % 4]) / 255.0);")) as tree:

        def after(kind, position, button=""):
            tree.send_input(InputEvent(kind, position, button=button))
            return (tree.process(NOISE).image[0, :4, 0].astype(int) - 100).tolist()

        assert after("mouse_move", (5, 5)) == after("mouse_move", (6, 6)) == [0, 0, 0, 0]
        assert after("mouse_down", (10, 8), "left") == [10, 40, 10, 40]
        assert after("mouse_move", (20, 18)) == [20, 30, 10, -40]
        assert after("mouse_up", (20, 18), "left") == [20, 30, -10, -40]
        assert after("mouse_move", (1, 1)) == [20, 30, -10, -40]


def test_names_that_are_free_in_webgl_are_free_here(tmp_path):
    before = """
        precision highp float;  // für WebGL
        #define resolution iResolution
        #define TIME iTime
        #define uv (U / resolution.xy)
        #define rgb 3
        const float COLOR = 0.5;
        float noise2(vec2 p) { return COLOR; }
        float fma(float a, float b, float c) { return a * b + c; }
        uniform float gain = 1.0;
    """
    body = "float buffer = noise2(uv), shared = gain; O += fma(buffer, shared, 0.0 * TIME);"
    assert difference(drawn(toy(tmp_path, f"O *= 0.0; {body}", before, gain=0.4)), 51) == 0


def test_a_mistake_is_told_at_its_own_line_and_a_mended_file_is_taken_up(tmp_path):
    with pytest.raises(EngineError, match=r"toy\.glsl:3"):
        drawn(toy(tmp_path, "O = nothing;", "// one\n// two"))
    with Tree(node := toy(tmp_path, "O = vec4(0.0);")) as tree:
        tree.process(NOISE)
        toy(tmp_path, "O = vec4(1.0);")
        for resource in file_resources():
            if node.shader in resource.files:
                resource.reload()
        assert tree.process(NOISE).image.min() == 255


COUNTERS = {
    "a.frag": "void main() { COLOR = texture(PREVIOUS, UV) + 0.1 / 255.0; }",
    "a.comp": """layout(local_size_x = 8, local_size_y = 8) in;
    void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID.xy);
        if (at.x < 32) imageStore(CANVAS, at, texelFetch(PREVIOUS, at, 0) + 0.1 / 255.0);
    }""",
}


@pytest.mark.parametrize("name", COUNTERS)
def test_previous_starts_at_0_keeps_fractions_and_waits_in_a_pause(name, tmp_path):
    with Tree(ShaderNode(shader=write(tmp_path / name, EFFECT + COUNTERS[name]))) as tree:
        levels = [tree.process(NOISE).image[0, 0, 0] for _ in range(20)]
        for _ in range(10):
            tree.step(0)
        image = tree.picture.canvas.read()[..., :3]
        assert (levels[0], levels[9], levels[19], image[0, 0, 0]) == (0, 1, 2, 2)
        assert (image[:, 32:] == (NOISE[:, 32:] if name == "a.comp" else 2)).all()
        tree.step(0.1, replace(array_frame(NOISE, source="array"), jump=True))
        assert tree.picture.canvas.read()[0, 0, 0] == 0


def test_previous_over_faces(tmp_path):
    text = EFFECT + "void main() { COLOR = vec4(texture(PREVIOUS, UV).rgb + 0.2, 1.0); }"
    root = nested(Given(), ShaderNode(shader=write(tmp_path / "a.frag", text), over="faces"))
    root.found = records([[0, 0, 16, 16]])
    with Tree(root) as tree:
        images = [tree.process(NOISE).image for _ in range(2)]
    assert (images[1][:16, :16] == 102).all()
    assert (images[1][16:] == NOISE[16:]).all()


# It keeps for ever the first red that it sees, and moves it away from any mask.
HOARDER = """void main() {
    vec4 kept = texture(PREVIOUS, UV), above = texture(PICTURE, UV - vec2(0.0, 0.5));
    if (kept.r > 0.9) COLOR = kept;
    else if (UV.y > 0.5 && above.r > 0.9) COLOR = above;
}"""


class Sparer(Eraser):
    """It changes its mind with no change to its properties."""

    spares = False

    def cover(self, target):
        if not self.spares:
            super().cover(target)


@pytest.mark.parametrize("way", ["enabled", "added", "during", "found", "while off"])
def test_previous_carries_no_face_past_a_mask_that_appears_later(way, tmp_path):
    face, root = with_marks((64, 64), red=(4, 4)), Node()
    finder, mask = root.add_child(Finder()), Eraser()
    hoarder = root.add_child(ShaderNode(shader=write(tmp_path / "a.frag", EFFECT + HOARDER)))
    mask.enabled, mask.during = way not in ("enabled", "while off"), "0:01-" * (way == "during")
    finder.colour = "blue" if way == "found" else "red"
    if way != "added":
        finder.add_child(mask)
    with Tree(root) as tree:
        for _ in range(3):
            assert marked(tree.process(face).image, "red")[32:].any()
        if way == "added":
            finder.add_child(mask)
        mask.enabled, finder.colour, hoarder.enabled = True, "red", way != "while off"
        for _ in range(3):
            assert not marked(tree.process(face, dt=2).image, "red").any()
            hoarder.enabled = True


def test_previous_is_erased_under_a_mask_and_kept_elsewhere(tmp_path):
    trail = "void main() { COLOR = max(COLOR, texture(PREVIOUS, UV)); }"
    shader = ShaderNode(shader=write(tmp_path / "a.frag", EFFECT + trail))
    with Tree(nested(Finder(), mask := Sparer(), shader)) as tree:
        for mask.spares, y in ((True, 4), (False, 40)):
            image = tree.process(with_marks((64, 64), red=(4, 4), green=(40, y))).image
    assert not image[4:16, 4:16].any()
    assert image[8, 44, 1] == image[44, 44, 1] == 255


def test_previous_starts_afresh_in_each_file_of_a_batch(tmp_path):
    (tmp_path / "in").mkdir()
    for name, picture in (("a", NOISE), ("b", BLACK), ("c", BLACK)):
        Image.fromarray(picture).save(tmp_path / f"in/{name}.png")
    command("render", ROOT / "examples/trails", tmp_path / "in", "-o", f"{tmp_path}/out/")
    assert [rgb(tmp_path / f"out/{name}.png").any() for name in "abc"] == [True, False, False]


def test_the_example_of_trails(no_warnings):
    with Tree(load_scene(ROOT / "examples/trails")) as tree:
        images = [tree.process(picture).image for picture in [NOISE] + [BLACK] * 5]
    assert np.abs(images[-1] - NOISE * 0.9**5).max() <= 1


def test_the_example_from_shadertoy(no_warnings):
    settings = {"Source.source": "sample"}
    rippled, _ = play(ROOT / "examples/shadertoy", settings, 1)
    plain, _ = play(ROOT / "examples/shadertoy", settings | {"Toy.enabled": False}, 1)
    assert 0.2 < difference(rippled, plain) < 0.2 * difference(rippled, plain[::-1])


def sampled(folder, finish, name="OUTPUT0"):
    graph = Graph((1, 3, 12, 16))
    model = ModelNode(model=graph.save(folder / "m.onnx", finish(graph)))
    text = EFFECT + f"void main() {{ COLOR = texture({name}, MODEL_UV); }}"
    return drawn(nested(model, ShaderNode(shader=write(folder / "a.frag", text))))


@pytest.mark.parametrize(
    ("finish", "channels"),
    [
        (lambda g: g.op("Relu", "x"), [0, 1, 2]),
        (lambda g: g.op("Transpose", "x", perm=[0, 2, 3, 1]), [0, 1, 2]),
        (lambda g: g.op("Slice", "x", [1], [2], [1]), [1, 1, 1]),
        (lambda g: g.op("Reshape", g.op("Slice", "x", [2], [3], [1]), [12, 16]), [2, 2, 2]),
        (lambda g: g.op("Reshape", g.op("Slice", "x", [0], [1], [1]), [1, 12, 16, 1]), [0, 0, 0]),
    ],
)
def test_an_output_is_a_filtered_texture(finish, channels, tmp_path):
    expected = Image.fromarray(NOISE).reduce(4).resize((64, 48), Image.BILINEAR)
    assert np.abs(sampled(tmp_path, finish) - np.int16(expected)[..., channels]).max() <= 2


def test_an_output_that_is_no_picture_is_refused(tmp_path):
    with pytest.raises(EngineError, match=r"shape \[1, 6, 12, 16\], which is not a picture"):
        sampled(tmp_path, lambda g: g.op("Concat", "x", "x", axis=1))
    with pytest.raises(EngineError, match="has no output 1"):
        sampled(tmp_path, lambda g: g.op("Relu", "x"), "OUTPUT1")
