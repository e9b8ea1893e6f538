"""The editor in the real window, with real mouse and key events."""

import numpy as np
import pytest
import yaml
from PIL import Image

from desktop import ProbedWindow, until
from engine.files import SCENES
from helpers import play, write

EMPTY = "# Mine.\nversion: 1\nroot:\n  name: Scene  # all of it\n"


def children(window):
    return yaml.safe_load(window.state["text"])["root"].get("children", [])


def grip(window, name, arm=(0, 0)):
    grips = window.state["grips"]
    return next(at for kind, at, each in grips if kind == name and (np.sign(each) == arm).all())


def test_build_a_scene_from_nothing_undo_and_redo_it_all_save_and_play(display, tmp_path):
    scene = write(tmp_path / "scene.yaml", EMPTY)
    Image.new("RGB", (200, 100), "lime").save(tmp_path / "leaf.png")
    mine = write(tmp_path / "shader.frag", "// mine")
    with ProbedWindow(display, tmp_path, scene) as window:
        texts = [EMPTY]

        def edited():
            until(lambda: window.state["text"] != texts[-1])
            texts.append(window.state["text"])
            return children(window)

        window.do("windowsize", window.id, 1000, 600)  # a pixel here is two of the picture's
        window.keys("Tab", "ctrl+a")
        window.enter("spri")
        assert edited() == [{"name": "Sprite", "type": "SpriteNode", "position": [640, 360]}]
        window.wait_for(*map(round, window.in_picture(660, 380)), (255, 255, 255))
        window.keys("F2")
        window.enter("Leaf")
        assert edited()[0]["name"] == "Leaf"
        window.press("texture/value")
        window.press("leaf.png")
        assert edited()[0]["texture"] == "leaf.png"

        window.drag(window.in_picture(600, 340), window.in_picture(260, 280))
        assert edited()[0]["position"] == pytest.approx((300, 300), abs=4)
        window.drag(grip(window, "scale", (1, 1)), window.in_picture(500, 400))
        assert edited()[0]["scale"] == pytest.approx((2, 2), abs=0.06)
        window.drag(grip(window, "rotation"), window.in_picture(700, 300))
        assert edited()[0]["rotation"] == pytest.approx(90, abs=1)

        window.keys("ctrl+d")
        assert [child["name"] for child in edited()] == ["Leaf", "Leaf2"]
        window.drag(window.in_picture(330, 330), window.in_picture(930, 330))
        assert edited()[1]["position"] == pytest.approx((900, 300), abs=7)
        window.drag(window.find("opacity/value", 0.9), window.find("opacity/value"))
        assert edited()[1]["opacity"] == pytest.approx(0.5, abs=0.02)
        window.drag(window.find("Leaf2"), window.find("Leaf", down=0))
        assert [child["name"] for child in edited()] == ["Leaf2", "Leaf"]
        window.drag(window.find("Leaf2"), window.find("Leaf"))
        assert edited()[0]["children"][0]["position"] == pytest.approx((0, -300), abs=12)

        window.press(window.in_picture(300, 420))
        assert window.state["selected"] == "Leaf"
        window.press("Attach a new script")
        assert (edited()[0]["script"], children(window)[0]["type"]) == ("leaf.py", "Leaf")
        window.keys("ctrl+d")
        edited()
        window.keys("Delete")
        assert len(edited()) == 1
        window.press("Scene", button=3)
        window.press("menu_item/Attach a new shader")
        assert edited()[1] == {"name": "Shader", "type": "ShaderNode", "shader": "shader-2.frag"}

        for chord, expected in (("ctrl+z", texts[-2::-1]), ("ctrl+shift+z", texts[1:])):
            for text in expected:
                window.xdo("key", chord)
                until(lambda text=text: window.state["text"] == text)
        window.keys("ctrl+s")
        assert scene.read_text() == texts[-1]
        window.keys("Tab")
        window.xdo("key", "Escape")
        assert window.process.wait(30) == 0
    assert (texts[-1].startswith(EMPTY), mine.read_text()) == (True, "// mine")
    # Both leaves are 200 wide and 400 tall now, and the shader darkens towards the corners.
    green = play(scene, frames=2)[0][..., 1]
    expected = np.zeros_like(green, bool)
    expected[100:500, 200:400] = expected[100:500, 800:1000] = True
    assert ((green > 20) != expected).sum() < 0.08 * expected.sum()
    assert 240 < green[360, 390] > green[120, 210] + 30
    assert green[360, 810] == pytest.approx(128, abs=8)


def test_a_bundled_scene_is_saved_elsewhere_and_no_click_shows_a_face(display, tmp_path, spotter):
    picture = np.full((90, 160, 3), 90, np.uint8)
    picture[37:53, 72:88] = (255, 0, 0)
    Image.fromarray(picture).save(tmp_path / "face.png")
    taken, bundled = write(tmp_path / "taken.yaml", "mine"), (SCENES / "anonymize.yaml").read_text()
    given = [f"Detector.model={spotter}", "Detector.thorough=false", "Detector.overlap=0"]
    given.append("Mask.mode=solid")
    arguments = ["--source", "face.png", *(f"--set={each}" for each in given)]
    with ProbedWindow(display, tmp_path, "anonymize", *arguments) as window:
        window.do("windowsize", window.id, 700, 720)
        window.keys("Tab")
        face = [*map(round, window.in_picture(80, 45))]
        window.press(face)
        window.press("Mask")
        window.keys("Delete")
        assert "would remove a mask" in window.state["message"]
        assert window.shows(*face, (0, 0, 0))
        window.press("spare_ids/new")  # it asks which, and spares no one meanwhile
        assert window.shows(*face, (0, 0, 0))
        window.keys("Escape", "i")
        window.press(face)
        window.wait_for(*face, (255, 0, 0))
        window.keys("F2")
        window.enter("Veil")
        window.keys("Escape", "Escape")
        window.press("Cancel")
        window.keys("Escape", "Return")
        window.enter("taken")
        assert [name for name in window.state["boxes"] if "taken.yaml exists" in name]
        window.xdo("type", "shows/mine")
        window.xdo("key", "Return")
        assert window.process.wait(30) == 0
    assert (tmp_path / "shows/mine.yaml").read_text() == bundled.replace("e: Mask", "e: Veil")
    assert (taken.read_text(), (SCENES / "anonymize.yaml").read_text()) == ("mine", bundled)
    assert not list(tmp_path.glob("*unsaved*"))
