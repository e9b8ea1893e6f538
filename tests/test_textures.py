"""Stills, animations, videos, sprite sheets and other nodes' pictures, wherever a texture goes."""

import threading

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, SpriteSheet, Tree, live_objects, load_scene
from engine.document.document import Document
from engine.flow import animations
from engine_nodes.node2d import SpriteNode
from engine_nodes.stickers import StickerNode
from helpers import (
    ROOT,
    Given,
    command,
    decoded,
    difference,
    exact_rgb,
    make_video,
    nested,
    play,
    records,
    scene_with,
    write,
)

SAMPLE = {"Source.source": "sample"}
GREY = np.full((32, 32, 3), 90, np.uint8)
COLOURS = np.array([[250, 0, 0], [0, 250, 0], [0, 0, 250], [250, 250, 0]], np.uint8)
SPRITE = "type: SpriteNode, position: [16, 16], texture"
USERS = {
    "sprite": f"{SPRITE}: @",
    "overlay": "type: SpriteOverlayNode, texture: @",
    "sticker": "type: StickerNode, anchor: nose, scale: 3, textures: [@]",
    "stickers": "type: StickerNode, anchor: nose, scale: 3, textures: [@, crown.png]",
    "sampler": "type: ShaderNode, shader: show.frag, paper: @",
}
SOURCES = {
    "gif": "a.gif",
    "webp": "a.webp",
    "video": "a.mp4",
    "sheet": "{file: sheet.png, columns: 2, rows: 2, fps: 10}",
    "node": "/Source/Inset",
}


@pytest.fixture(scope="module")
def art(tmp_path_factory):
    """Four colours in turn, a tenth of a second each, in every form."""
    folder = tmp_path_factory.mktemp("art")
    cells = [np.full((16, 16, 3), colour) for colour in COLOURS]
    first, *rest = map(Image.fromarray, cells)
    for name in ("a.gif", "a.webp"):
        first.save(folder / name, append_images=rest, duration=100, lossless=True)
    first.save(folder / "uneven.gif", append_images=rest, duration=[50, 150, 50, 100])
    make_video(folder / "a.mp4", cells, rate=10)
    sheet = np.vstack([np.hstack(cells[:2]), np.hstack(cells[2:])])
    Image.fromarray(sheet).save(folder / "sheet.png")
    show = "uniform sampler2D paper;\nvoid main() { COLOR = texture(paper, UV); }"
    write(folder / "show.frag", f'#include "engine/effect.glsl"\n{show}')
    write(folder / "given.py", "from helpers import Given")
    return folder


def colours_shown(tree, count, dt=0.05):
    middles = np.array([tree.process(GREY, dt).image[16, 16] for _ in range(count)], int)
    distances = np.abs(middles[:, None] - COLOURS).max(axis=2)
    assert distances.min(axis=1).max() < 8, middles
    return distances.argmin(axis=1).tolist()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("user", USERS)
def test_every_source_plays_and_loops_in_every_node(user, source, art):
    inset = "{name: Inset, type: SourceNode, source: a.gif}"
    shower = USERS[user].replace("@", SOURCES[source])
    face = f"{{name: Face, script: given.py, type: Given, children: [{{{shower}}}]}}"
    root = load_scene(scene_with(art, inset, face))
    root.get_node("Face").found = records([[8, 8, 24, 24]])
    with Tree(root) as tree:
        assert colours_shown(tree, 11) == [0, 0, 1, 1, 2, 2, 3, 3, 0, 0, 1]


@pytest.mark.parametrize("most_kept", [10**6, 0])
def test_an_animation_keeps_its_own_delays_however_long_it_is(most_kept, art, monkeypatch):
    monkeypatch.setattr(animations, "_MOST_KEPT_PIXELS", most_kept)
    with Tree(SpriteNode(texture=art / "uneven.gif", position=(16, 16))) as tree:
        assert colours_shown(tree, 9) == [0, 1, 1, 1, 2, 3, 3, 0, 1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"first": 1, "frames": 2}, [1, 2, 1, 2]),
        ({"first": 2, "loop": False}, [2, 3, 3, 3]),
        ({"first": 3, "fps": 0}, [3, 3, 3, 3]),
    ],
)
def test_part_of_a_sheet(options, expected, art):
    sheet = SpriteSheet(file=art / "sheet.png", columns=2, rows=2, **{"fps": 10} | options)
    with Tree(SpriteNode(texture=sheet, position=(16, 16), size=(32, 32))) as tree:
        assert colours_shown(tree, 4, 0.1) == expected
        corners = tree.picture.canvas.read()[::31, ::31, :3]
        assert (corners == COLOURS[expected[-1]]).all()  # no neighbouring cell bleeds in


def test_a_new_texture_starts_at_its_first_frame_and_the_old_one_is_let_go(art):
    threads = threading.active_count()
    with Tree(sprite := SpriteNode(texture=art / "a.gif", position=(16, 16))) as tree:
        counts = []
        for sprite.texture in [art / "a.mp4", art / "a.gif"] * 2:
            assert colours_shown(tree, 3, 0.1) == [0, 1, 2]
            counts.append(live_objects())
        assert counts[1] == counts[3]
        sprite.texture = art / "a.mp4"
        colours_shown(tree, 1)
    assert threading.active_count() <= threads


@pytest.mark.parametrize("source", ["gif", "video", "sheet"])
def test_a_part_of_a_render_shows_what_the_whole_does(source, art, tmp_path):
    video = make_video(tmp_path / "in.mp4", [GREY] * 140, rate=10)
    scene = scene_with(art, f"{{{USERS['sampler'].replace('@', SOURCES[source])}}}")
    command("render", scene, video, "-o", tmp_path / "part.mp4", "--start", "13.5")
    middles = [exact_rgb(frame)[16, 16] for frame in decoded(tmp_path / "part.mp4")]
    assert difference(middles, COLOURS[[3, 0, 1, 2, 3]]) < 8


def test_stickers_take_a_node_itself():
    face = nested(Given(), stickers := StickerNode())
    stickers.textures = [face, "crown.png"]
    assert stickers.textures[0] is face


def test_a_nodes_picture_has_its_drawing_and_its_alpha(tmp_path):
    Image.new("RGBA", (32, 32), (200, 0, 0, 128)).save(tmp_path / "glass.png")
    dot = "{type: SpriteNode, size: [8, 8], position: [4, 4], color: blue}"
    inset = f"{{name: Inset, type: SourceNode, source: glass.png, children: [{dot}]}}"
    with Tree(load_scene(scene_with(tmp_path, inset, f"{{{SPRITE}: ../Inset}}"))) as tree:
        image = tree.process(GREY).image
        assert image[4, 4].tolist() == [0, 0, 255]
        assert difference(image[20, 20], [145, 45, 45]) <= 1
        tree.root.get_node("Inset").enabled = False
        assert (tree.process(GREY).image == GREY).all()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("../Inst", "names no file, and no node at '../Inst'"),
        ("b.gif", "there is no file"),
        ("{file: sheet.png, colums: 2}", "colums: Extra inputs"),
        ("{file: sheet.png, columns: 0}", "columns: it should be greater"),
        ("{file: sheet.png, columns: 2, frames: 3}", "past its 2 cells"),
        ("{file: sheet.png, columns: 4000, rows: 4000}", "past the limit"),
        ("[a.gif]", "it should be a file, a sprite sheet or a node's path"),
    ],
)
def test_check_names_a_wrong_texture(value, cause, art, capsys):
    command("check", scene_with(art, f"{{{SPRITE}: {value}}}"), status=1)
    assert cause in capsys.readouterr().err


def test_check_names_a_wrong_texture_in_a_list(art, capsys):
    command("check", scene_with(art, "{type: StickerNode, textures: [crown]}"), status=1)
    assert "scene.yaml:2: a texture names no file" in capsys.readouterr().err


def test_a_sheet_that_does_not_divide_is_refused(art):
    sprite = SpriteNode(texture={"file": art / "sheet.png", "columns": 3})
    with Tree(sprite) as tree, pytest.raises(EngineError, match="32×32, which does not divide"):
        tree.process(GREY)


def test_a_document_writes_sheets_and_follows_a_renamed_node(art):
    scene = scene_with(art, "{name: Inset}", f"{{name: S, {SPRITE}: ../Inset}}")
    document = Document(scene, {})
    ids = {node.name: identity for identity, node in document.scene.nodes.items()}
    document.rename(ids["Inset"], "Guest")
    document.save()
    assert "texture: ../Guest" in scene.read_text()
    document.set(ids["S"], "texture", sheet := SpriteSheet(file=art / "sheet.png", rows=2))
    document.save()
    assert str(art) not in scene.read_text()
    assert load_scene(scene).get_node("S").texture == sheet


def test_the_example_of_picture_in_picture(no_warnings):
    picture, _ = play(ROOT / "examples/picture_in_picture", SAMPLE, 2)
    whole, _ = play(ROOT / "examples/picture_in_picture", SAMPLE | {"Corner.enabled": False}, 2)
    small = Image.fromarray(whole).resize((384, 216), Image.BOX)
    assert difference(picture[24:240, 24:408], small) < 2
    assert (picture[240:] == whole[240:]).all()
