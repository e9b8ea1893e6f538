"""BackgroundNode, on pictures in which the person is red and the room has no red at all."""

import random
import sys
from types import SimpleNamespace

import av
import imagecodecs
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from engine import EngineError, Node, Run, Tree, live_objects, load_scene
from engine.document.document import Document
from engine.inference.model import ModelError
from engine.preview.session import Session
from engine.run.clocks import WallClock
from engine_nodes.background import BackgroundNode
from engine_nodes.background.matte import Segmenter
from engine_nodes.shader import ShaderNode
from helpers import (
    Given,
    command,
    decoded,
    difference,
    make_video,
    nested,
    noise,
    records,
    rgb,
    scene_with,
    write,
)
from marked import Eraser
from test_redaction import meddle
from toy_models import Graph

WIDTH, HEIGHT = 320, 180
PERSON = (230, 60, 60)
ROOM = np.s_[:, :40]
SHOW_MATTE = """#include "engine/effect.glsl"
void main() { COLOR = vec4(vec3(texture(PERSON, UV).r), 1.0); }"""


def scene(x=160, size=(WIDTH, HEIGHT)):
    """A disc before a room of fine checks, and where the disc is."""
    rows, columns = np.mgrid[: size[1], : size[0]]
    inside = np.hypot(columns - x, rows - size[1] / 2) < size[1] / 3
    picture = np.zeros((*inside.shape, 3), np.uint8)
    picture[..., 1], picture[..., 2] = 100 + 60 * ((rows // 2 + columns // 2) % 2), 130
    picture[inside] = PERSON
    return picture, inside


PICTURE, INSIDE = scene()
DEEP_INSIDE = ndimage.binary_erosion(INSIDE, iterations=6)


def detail(pixels):
    """How much of the room's checks, which are 60 levels deep, is left."""
    return np.abs(np.diff(pixels[ROOM][..., 1].astype(float), axis=1)).max()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It finds red, as coarsely as a real matte finds people."""
    graph = Graph((1, 3, 256, 256))
    red = graph.op("Conv", "x", np.array([1.1, 0, 0]).reshape(1, 3, 1, 1))
    coarse = graph.op("AveragePool", red, kernel_shape=[2, 2], strides=[2, 2])
    soft = graph.op("AveragePool", coarse, kernel_shape=[3, 3], pads=[1] * 4)
    return graph.save(tmp_path_factory.mktemp("matte") / "red.onnx", soft)


def background(folder, model, more=""):
    return scene_with(folder, f"{{name: B, type: BackgroundNode, model: '{model}', {more}}}")


def tamper(monkeypatch, change):
    """Change each matte that the network gives."""
    run = Segmenter.run

    def tampered(self, small):
        found = run(self, small)
        found.buffer.write(np.float32(change(found.read())), found.offset)
        return found

    monkeypatch.setattr(Segmenter, "run", tampered)


def drawn(picture=PICTURE, **properties):
    with Tree(BackgroundNode(**properties)) as tree:
        return tree.process(picture).image


@pytest.mark.parametrize("blur", [0.008, 0.015, 0.1])
def test_the_blur_hides_the_room_and_has_no_halo(blur, model):
    image = drawn(model=model, blur=blur)
    assert (image[DEEP_INSIDE] == PERSON).all()
    assert detail(image) <= 3
    outside = ~ndimage.binary_dilation(INSIDE, iterations=2)
    plain_blur = ndimage.gaussian_filter(PICTURE[..., 0].astype(float), blur * WIDTH)
    assert image[outside][:, 0].max() <= 3 < 40 < plain_blur[outside].max()


def test_the_blur_is_a_gaussian_of_its_radius(model):
    picture = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    picture[40:120, 100:170, 1:] = 255
    expected = ndimage.gaussian_filter(picture.astype(float), (9.6, 9.6, 0), mode="nearest")
    assert np.abs(drawn(picture, model=model, blur=0.03) - expected).max() < 14


@pytest.mark.parametrize("shift", [0, 0.4])
def test_the_outline_is_the_pictures_and_not_the_coarse_mattes(shift, model, monkeypatch):
    mattes = []
    tamper(monkeypatch, lambda m: mattes.append(ndimage.shift(m, shift, order=1)) or mattes[-1])
    picture, inside = scene(480, (960, 540))
    alpha = drawn(picture, model=model, mode="remove")[..., 3] / 255
    coarse = np.asarray(Image.fromarray(mattes[0]).resize((960, 540), Image.BILINEAR))
    assert np.abs(alpha - inside).sum() < 0.25 * np.abs(coarse - inside).sum()
    assert not alpha[~ndimage.binary_dilation(inside, iterations=3)].any()


def test_a_still_outline_does_not_flicker_and_a_moving_one_does_not_lag(model, monkeypatch):
    rng, alphas = np.random.default_rng(0), {}
    tamper(monkeypatch, lambda m: m + rng.normal(0, 0.25) * 4 * m * (1 - m))
    faint = np.where(INSIDE[..., None], PERSON, 0)
    for name, dt in (("steadied", 1 / 30), ("each alone", 100)):
        with Tree(BackgroundNode(model=model, mode="remove")) as tree:
            grainy = (np.uint8(faint + rng.integers(0, 4, faint.shape)) for _ in range(16))
            alphas[name] = [tree.process(each, dt).image[..., 3].astype(int) for each in grainy]
            for x in (170, 173, 220):
                picture, inside = scene(x)
                wrong = (tree.process(picture, dt).image[..., 3] > 127) != inside
                assert not ndimage.binary_erosion(wrong).any()
    steadied, alone = (np.abs(np.diff(each, axis=0)).mean() for each in alphas.values())
    assert steadied < 0.3 * alone


def test_replace_with_a_colour_a_picture_and_a_node(model, tmp_path):
    assert (drawn(model=model, mode="replace", color="#0000ff80")[ROOM] == (0, 0, 255)).all()
    tall = np.zeros((400, 100, 3), np.uint8)
    tall[150:250] = (9, 99, 199)
    Image.fromarray(tall).save(tmp_path / "tall.png")
    image = drawn(model=model, mode="replace", texture=tmp_path / "tall.png")
    assert (image[ROOM] == (9, 99, 199)).all()
    assert (image[DEEP_INSIDE] == PERSON).all()
    paint = "{type: SpriteNode, size: [999, 999], color: yellow}"
    other = f"{{name: O, type: SourceNode, source: tall.png, children: [{paint}]}}"
    node = f"{{name: B, type: BackgroundNode, model: '{model}', mode: replace, texture: ../O}}"
    with Tree(root := load_scene(scene_with(tmp_path, other, node))) as tree:
        assert (tree.process(PICTURE).image[ROOM] == (255, 255, 0)).all()
        root.get_node("B").texture = "."
        assert detail(tree.process(PICTURE).image) == 0


def test_a_cut_out_second_source_lies_over_the_first(model, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "me.png")
    cut = f"{{type: BackgroundNode, model: '{model}', mode: remove}}"
    me = f"{{name: Me, type: SourceNode, source: me.png, children: [{cut}]}}"
    file = scene_with(tmp_path, me, "{type: SpriteNode, texture: ../Me, pivot: [0, 0]}")
    command("check", file, status=None)
    with Tree(load_scene(file)) as tree:
        image = tree.process(np.full_like(PICTURE, 77)).image
    assert (image[ROOM] == 77).all()
    assert (image[DEEP_INSIDE] == PERSON).all()


def test_shaders_below_get_the_matte(model, tmp_path):
    shader = write(tmp_path / "a.frag", SHOW_MATTE)
    with Tree(nested(BackgroundNode(model=model), ShaderNode(shader=shader))) as tree:
        for x in (100, 200):
            matte = tree.process(scene(x)[0]).image[..., 0]
            assert difference(matte, drawn(scene(x)[0], model=model, mode="remove")[..., 3]) < 0.1
    with Tree(ShaderNode(shader=shader)) as tree, pytest.raises(EngineError, match="above it"):
        tree.process(PICTURE)


def fail(matte):
    raise ModelError("out of memory")


@pytest.mark.parametrize("fault", [fail, lambda m: m * np.nan, lambda m: m + np.inf])
def test_with_no_matte_the_whole_picture_is_blurred(fault, model, monkeypatch, caplog):
    striped = PICTURE.copy()
    striped[::2, 140:180, 2] = 255
    with Tree(BackgroundNode(model=model)) as tree:
        good = tree.process(striped).image
        with monkeypatch.context() as patch:
            tamper(patch, fault)
            for _ in range(2):
                image = tree.process(striped).image
                assert np.abs(np.diff(image[60:120, 150:170].astype(int), axis=0)).max() <= 3
                assert detail(image) <= 3 < image[ROOM][..., 1].min()
        assert (tree.process(striped, dt=2).image[DEEP_INSIDE] == good[DEEP_INSIDE]).all()
    assert caplog.text.count("hides the whole picture: out of memory") == (fault is fail)


def test_a_missing_model_is_told_with_its_address(tmp_path, monkeypatch):
    (tmp_path / "selfie_segmenter.tflite").write_bytes(b"cut off")
    monkeypatch.setenv("ENGINE_MODEL_DIR", str(tmp_path))
    with Tree(BackgroundNode()) as tree:
        with pytest.raises(EngineError, match=r"https://.*selfie_segmenter"):
            tree.process(PICTURE)
        assert not tree.picture.canvas.read()[..., :3].any()


@pytest.mark.parametrize("mode", ["blur", "remove", "matte"])
def test_nothing_of_a_masked_face_shows_in_the_blur_the_outline_or_the_matte(mode, model, tmp_path):
    images = []
    for seed in range(2):
        picture, root = PICTURE.copy(), Node()
        picture[60:120, 70:130, 1:] = noise(60, 60, seed)[..., 1:]
        picture[88:92, 90 + 4 * seed : 110] = PERSON  # a nose
        node = root.add_child(BackgroundNode(model=model, mode=mode.replace("matte", "blur")))
        if mode == "matte":
            node.add_child(ShaderNode(shader=write(tmp_path / "a.frag", SHOW_MATTE)))
        root.add_child(nested(Given(), Eraser())).found = records([[70, 60, 130, 120]])
        with Tree(root) as tree:
            images.append(tree.process(picture).image)
    assert np.abs(images[0].astype(int) - images[1]).max() <= 1
    assert images[0][90, 200, 0] >= PERSON[0]


@pytest.mark.parametrize("texture", ["blue.png", "../Inset"])
def test_a_pixelated_region_takes_the_colours_of_the_new_room(texture, model, tmp_path):
    Image.new("RGB", (32, 18), (0, 40, 250)).save(tmp_path / "blue.png")
    path = scene_with(
        tmp_path,
        "{name: Inset, type: SourceNode, source: blue.png}",
        f"{{type: BackgroundNode, model: '{model}', mode: replace, texture: {texture}}}",
        "{type: RegionMaskNode, mode: pixelate, region: [10, 10, 70, 70]}",
        root="type: SourceNode",
    )
    with Tree(load_scene(path)) as tree:
        _, image = (tree.process(PICTURE).image for _ in range(2))
        assert not tree.picture.coverage()[DEEP_INSIDE].any()
    assert np.abs(image[:, :80].astype(int) - (0, 40, 250)).max() <= 2
    assert (image[DEEP_INSIDE] == PERSON).all()


@pytest.mark.parametrize("seed", range(6))
def test_no_edit_or_failure_shows_the_room(seed, model, tmp_path):
    rng, (picture, _) = random.Random(seed), scene(100, (200, 64))
    write(tmp_path / "nodes.py", "from marked import Copier")
    node = f"type: BackgroundNode\n      model: '{model}'\n      blur: 0.05"
    copier = "    - {script: nodes.py, type: Copier, way: safe}\n"
    text = f"version: 1\nroot:\n  children:\n{copier}  " + f"  - {node}\n{copier}"
    document = Document(write(tmp_path / "scene.yaml", text), {})
    with Run(document.first_root, interactive=True) as run:
        session, lit = Session(run, WallClock(False), document), []
        for _ in range(14):
            image = run.tree.process(picture).image
            assert max(detail(image), detail(image[:, ::-1])) <= 3
            lit.append(image.any())
            meddle(rng, run.tree, session)
    assert lit[0]


def test_it_makes_nothing_new_as_it_runs(model):
    with Tree(BackgroundNode(model=model)) as tree:
        counts = [tree.process(PICTURE) and live_objects() for _ in range(3)]
    assert counts[0] == counts[2]


def first_rgba(path):
    if path.suffix != ".webm":
        return decoded(path)[0].to_ndarray(format="rgba")
    with av.open(str(path)) as file:  # FFmpeg's own VP9 decoder drops alpha
        decoder = av.CodecContext.create("libvpx-vp9", "r")
        return decoder.decode(next(file.demux(video=0)))[0].to_ndarray(format="rgba")


@pytest.mark.parametrize(
    ("name", "room"),
    [
        *[(f"b.{kind}", None) for kind in ("png", "webp", "gif", "tif", "avif", "heic")],
        *[(f"b.{kind}", None) for kind in ("webm", "mov", "mkv")],
        ("b.jpg", 255),
        ("b.mp4", 0),
    ],
)
def test_remove_keeps_alpha_where_it_can_and_the_room_nowhere(name, room, model, tmp_path):
    Image.fromarray(PICTURE).save(source := tmp_path / "a.png")
    if video := name.endswith(("webm", "mov", "mkv", "mp4")):
        source = make_video(tmp_path / "a.mp4", [PICTURE] * 2)
    command("render", background(tmp_path, model, "mode: remove"), source, "-o", tmp_path / name)
    out = tmp_path / name
    pixels = first_rgba(out) if video else np.asarray(Image.open(out).convert("RGBA"))
    assert difference(pixels[DEEP_INSIDE], (*PERSON, 255)) < 4
    assert np.ptp(pixels[ROOM][..., :3]) <= 2
    if room is None:
        assert pixels[ROOM][..., 3].max() <= 1
    else:
        assert difference(pixels[ROOM], (room, room, room, 255)) < 1


def test_a_recording_keeps_alpha(model, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    files = ["--source", tmp_path / "a.png", "--record", tmp_path / "b.webm"]
    command(
        "play", background(tmp_path, model, "mode: remove"), "--headless", "--frames", 2, *files
    )
    alpha = first_rgba(tmp_path / "b.webm")[..., 3]
    assert alpha[ROOM].max() < 3 < 250 < alpha[DEEP_INSIDE].min()


def test_no_colour_is_left_under_alpha_0_and_little_room_under_any(model):
    pixels = drawn(soft := ndimage.gaussian_filter(PICTURE, (1, 1, 0)), model=model, mode="remove")
    assert not pixels[pixels[..., 3] == 0].any()
    faint = (pixels[..., 3] > 0) & (pixels[..., 3] < 64)
    assert pixels[faint][:, 0].mean() > 180 > 120 > soft[faint][:, 0].mean()


@pytest.mark.parametrize("mode", ["blur", "replace", "remove"])
def test_a_dark_room_keeps_none_of_its_sixteen_bits(mode, model, tmp_path):
    deep = np.random.default_rng(0).integers(1, 120, (HEIGHT, WIDTH, 3), np.uint16)
    deep[INSIDE] += np.uint16(PERSON) * 257
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    file = background(tmp_path, model, f"mode: {mode}, color: black")
    command("render", file, tmp_path / "a.png", "-o", tmp_path / "b.png")
    result = imagecodecs.png_decode((tmp_path / "b.png").read_bytes())
    assert result.shape[2] == 3 + (mode == "remove")
    assert not result[ROOM].any()
    assert (result[DEEP_INSIDE][:, :3] == deep[DEEP_INSIDE]).all()
    assert (result[DEEP_INSIDE][:, 3:] == 65535).all()


@pytest.mark.parametrize("mode", ["blur", "remove"])
def test_a_dark_room_keeps_none_of_its_ten_bits(mode, model, tmp_path):
    frame = av.VideoFrame.from_ndarray(PICTURE * INSIDE[..., None]).reformat(format="yuv420p10le")
    luma = np.frombuffer(frame.planes[0], np.uint16).reshape(HEIGHT, -1)
    luma[:, :40] = 63 + 2 * (np.arange(40) % 2)
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("ffv1", 25, width=WIDTH, height=HEIGHT, pix_fmt="yuv420p10le")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    file = background(tmp_path, model, f"mode: {mode}")
    command("render", file, tmp_path / "a.mkv", "-o", tmp_path / "b.mkv")
    [result] = decoded(tmp_path / "b.mkv")
    assert result.format.components[0].bits == 10
    assert np.ptp(np.frombuffer(result.planes[0], np.uint16).reshape(HEIGHT, -1)[ROOM]) == 0
    alpha = result.to_ndarray(format="rgba")[..., 3]
    assert (alpha[ROOM].max(), alpha[DEEP_INSIDE].min()) == (255 * (mode == "blur"), 255)


@pytest.mark.parametrize("mode", ["blur", "remove"])
def test_a_call_gets_the_person_and_not_the_room(mode, model, tmp_path, monkeypatch):
    sent = []
    camera = SimpleNamespace(device="a stand-in", send=sent.append, close=int)
    monkeypatch.setitem(sys.modules, "pyvirtualcam", SimpleNamespace(Camera=lambda *_, fps: camera))
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    shot = ["--screenshot", tmp_path / "b.png", "--source", tmp_path / "a.png"]
    file = background(tmp_path, model, f"mode: {mode}")
    command("play", file, "--headless", "--frames", 2, "--virtual-camera", *shot)
    assert len(sent) == 2
    over_black = np.asarray(Image.open(tmp_path / "b.png").convert("RGBA").convert("RGBa"))
    for pixels in sent:
        assert detail(pixels) <= 3
        assert difference(pixels[DEEP_INSIDE], PERSON) == 0
    assert np.abs(sent[-1].astype(int) - over_black[..., :3]).max() <= 1


def test_a_person_whose_face_is_masked_is_still_found(models, data):
    picture = decoded(data / "video/man.mp4")[0].to_ndarray(format="rgb24")
    root = load_scene("anonymize", {"Mask.mode": "solid"})
    root.add_child(BackgroundNode(mode="remove"))
    with Tree(root) as tree:
        image, [face, *_] = tree.process(picture)
    assert image[round(face.center[1]), round(face.center[0])].tolist() == [0, 0, 0, 255]
    assert (image[-20, round(face.center[0]), 3], image[20, 20, 3]) == (255, 0)


def test_the_scene_on_a_real_person(models, data, tmp_path, no_warnings):
    picture = decoded(data / "video/man.mp4")[0].to_ndarray(format="rgb24")
    Image.fromarray(picture).save(tmp_path / "a.png")
    green = ["--set", "Background.mode=replace", "--set", "Background.color=lime"]
    command("render", "background", tmp_path / "a.png", "-o", tmp_path / "b.png", *green)
    image = rgb(tmp_path / "b.png")
    blue_shirt = ndimage.binary_erosion(picture[..., 2] > 1.4 * picture[..., 0], iterations=5)
    assert blue_shirt.sum() > 2000
    assert (image[blue_shirt] == picture[blue_shirt]).mean() > 0.99
    assert (image[:, :60] == (0, 255, 0)).all()
