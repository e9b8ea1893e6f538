"""Live reload and saving, without a window."""

import sys

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, Run, live_objects, load_scene
from engine.document.document import Document
from engine.preview import reload
from engine.preview.session import Session
from engine.run.clocks import WallClock
from helpers import write
from toy_models import with_red_squares

SCENE = """\
# A comment that stays.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Paint
      type: ShaderNode   # so does this one
      shader: paint.frag
      red: 0.2  # and this
    - {name: Mine, script: mine.py}
    - name: Logo
      type: SpriteNode
      texture: logo.png
      position:
        - 4
        - 4
"""
SHADER = """#include "engine/effect.glsl"
#include "blue.glsl"
uniform float red = 0.0;  // min=0 max=1
void main() { COLOR = vec4(red, 0.0, BLUE, 1.0); }
"""
SCRIPT = """from engine import Run, Node, export
import helper_of_mine

class Mine(Node):
    speed: float = export(1.0)

    def start(self):
        self.add_child(Node("Made"))

    def update(self, dt):
        self.said = "one" + helper_of_mine.WORD
"""


class Project:
    def __init__(self, folder, scene, settings):
        self.folder = folder
        self.path = write(folder / "scene.yaml", scene)
        self.document = Document(self.path, settings)
        self.running = Run(self.document.first_root, interactive=True)
        self.tree = self.running.tree
        self.session = Session(self.running, WallClock(False), self.document)
        self.picture = with_red_squares((160, 120), [(60, 60)], 16)
        self.shown = []
        self.run()

    def run(self):
        for _ in range(4):
            self.shown.append(self.tree.process(self.picture).image)
            self.session.after_frame(True)
        return self.shown[-1][60, 68].tolist()

    def edit(self, name, old, new):
        """Save as many editors do, by renaming a new file into place."""
        text = (self.folder / name).read_text()
        assert old in text
        write(self.folder / "swap", text.replace(old, new)).replace(self.folder / name)
        return self.run()

    def node(self, name):
        return self.tree.root.get_node(f"%{name}")


@pytest.fixture
def open_project(tmp_path, monkeypatch):
    monkeypatch.setattr(reload, "_SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr("engine.document.registry._script_folders", set())
    monkeypatch.setattr("sys.path", list(sys.path))
    write(tmp_path / "paint.frag", SHADER)
    write(tmp_path / "blue.glsl", "const float BLUE = 0.0;")
    write(tmp_path / "mine.py", SCRIPT)
    write(tmp_path / "helper_of_mine.py", "WORD = '!'")
    Image.new("RGB", (8, 8), "lime").save(tmp_path / "logo.png")
    opened = []
    yield (
        lambda scene, settings=None: opened.append(Project(tmp_path, scene, settings)) or opened[-1]
    )
    for each in opened:
        each.tree.close()
    sys.modules.pop("helper_of_mine", None)


@pytest.fixture
def project(open_project):
    return open_project(SCENE)


def test_shaders_and_includes_reload_and_keep_tuned_values(project):
    project.session.tune(project.node("Paint"), "red", 1.0)
    assert project.edit("blue.glsl", "0.0", "1.0") == [255, 0, 255]
    assert project.edit("paint.frag", "0.0, BLUE", "oops, BLUE") == [255, 0, 255]
    assert "paint.frag:4:" in project.session.problems[0]
    assert project.edit("paint.frag", "void main", "uniform float oops = 0.4;\nvoid main") == [
        255,
        102,
        255,
    ]
    assert (project.session.problems, project.node("Paint").oops) == ([], 0.4)


def test_textures_reload(project):
    (project.folder / "logo.png").write_bytes(b"half a file")
    project.run()
    assert "logo.png" in project.session.problems[0]
    assert project.shown[-1][4, 4].tolist() == [0, 255, 0]
    Image.new("RGB", (6, 6), "white").save(project.folder / "logo.png")
    project.run()
    assert (project.shown[-1][4, 4].tolist(), project.session.problems) == ([255] * 3, [])


def test_scripts_reload_and_a_broken_one_leaves_the_last_good(project):
    mine = project.node("Mine")
    mine.speed = 7
    project.edit("mine.py", '"one"', '"two"')
    assert (project.node("Mine"), mine.said, mine.speed, len(mine.children)) == (mine, "two!", 7, 1)
    project.edit("helper_of_mine.py", "!", "?")
    assert mine.said == "two?"
    for good, bad, line in (
        ("def update(self, dt):", "def update(self, dt)", 10),
        ('Node("Made")', "nope", 8),
    ):
        project.edit("mine.py", good, bad)
        mine.said = ""
        project.run()
        assert mine.said == "two?"
        assert f"mine.py:{line}" in project.session.problems[0]
        project.edit("mine.py", bad, good)
        assert project.session.problems == []


def test_an_exception_stops_the_node_until_it_is_mended(project):
    assert project.edit("mine.py", '"one"', "1 / 0") == [51, 0, 0]
    assert list(project.tree.errors) == [project.node("Mine")]
    project.edit("mine.py", "1 / 0", '"three"')
    assert (project.node("Mine").said, project.session.problems) == ("three!", [])


def test_scene_edits_keep_the_nodes_that_stay(project):
    source, paint, mine = map(project.node, ("Source", "Paint", "Mine"))
    mine.speed, feed, effect = 7, project.running.feed, paint._effect
    assert project.edit("scene.yaml", "red: 0.2", "red: 0.6") == [153, 0, 0]
    assert project.edit("scene.yaml", "red: 0.6", "red: 6") == [153, 0, 0]
    assert "scene.yaml:10" in project.session.problems[0]
    project.edit("scene.yaml", "      red: 6  # and this\n", "")
    project.edit("scene.yaml", "name: Paint", "name: Wash")
    project.edit(
        "scene.yaml",
        "{name: Mine, script: mine.py}",
        "{name: Group, children: [{name: Mine, script: mine.py}]}",
    )
    assert [node.name for node in source.walk()] == [
        "Source",
        "Wash",
        "Group",
        "Mine",
        "Made",
        "Logo",
    ]
    assert (project.tree.root, project.running.feed, paint._effect, paint.red, mine.speed) == (
        source,
        feed,
        effect,
        0,
        7,
    )
    project.edit(
        "scene.yaml", "{name: Group, children: [{name: Mine, script: mine.py}]}", "{name: Empty}"
    )
    assert mine.node_state.freed


def test_reloading_does_not_leak(project):
    def cycle():
        for name, a, b in (
            ("blue.glsl", "0.0", "0.5"),
            ("scene.yaml", "SpriteNode", "SpriteNode\n      size: [3, 3]"),
        ):
            project.edit(name, a, b)
            project.edit(name, b, a)
        return live_objects()

    first = cycle()
    assert all(count <= first[kind] for _ in range(3) for kind, count in cycle().items())


def test_no_reload_or_error_shows_a_face(open_project, spotter):
    mask = "        - {name: Mask, type: FaceMaskNode, mode: solid}\n"
    project = open_project(
        f"version: 1\nroot:\n  type: SourceNode\n  children:\n    - {{script: mine.py}}\n"
        f"    - name: Detector\n      type: FaceDetectorNode\n   "
        f"   model: {spotter}\n      children:\n{mask}"
    )
    write(project.folder / "bad.onnx", "not a model")
    for name, good, bad in [
        ("scene.yaml", mask, "        # cut off\n"),
        ("scene.yaml", "mode: solid", "mode: solid, enabled: no"),
        ("scene.yaml", "mode: solid", "mode: [solid"),
        ("scene.yaml", str(spotter), "bad.onnx"),
        ("scene.yaml", "name: Detector", "name: Detector\n      enabled: false"),
        ("mine.py", '"one"', "1 / 0"),
    ]:
        project.edit(name, good, bad)
        assert project.session.problems
        project.edit(name, bad, good)
        assert (project.session.problems, project.shown[-1][0, 0, 0]) == ([], 90)
    assert not np.array(project.shown)[:, 60:76, 60:76].any()
    project.session.tune(project.node("Mask"), "enabled", False)
    project.session.save()
    assert "enabled" not in project.path.read_text()


def test_a_file_that_was_missing_and_a_helper_in_a_subfolder(project):
    project.edit("scene.yaml", "script: mine.py", "script: later.py")
    assert "there is no file" in project.session.problems[0]
    write(project.folder / "words_of_mine" / "some.py", "WORD = '1'")
    write(
        project.folder / "later.py",
        SCRIPT.replace("import helper", "import words_of_mine.some as helper"),
    )
    project.run()
    assert (project.session.problems, project.node("Mine").said) == ([], "one1")
    project.edit("words_of_mine/some.py", "1", "2")
    assert project.node("Mine").said == "one2"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_saving_changes_only_the_tuned_values(open_project, newline):
    project = open_project(SCENE)
    project.path.write_bytes(("\ufeff" + SCENE).replace("\n", newline).encode())
    project.run()
    for name, key, value in [
        ("Paint", "red", 0.699999988),
        ("Mine", "speed", 3),
        ("Logo", "position", (5, 6)),
        ("Logo", "color", "red"),
        ("Logo", "texture", "crown.png"),
    ]:
        project.session.tune(project.node(name), key, value)
    project.node("Logo").rotation = 45  # as a script would, so not saved
    project.session.save()
    expected = SCENE.replace("red: 0.2", "red: 0.7").replace("mine.py}", "mine.py, speed: 3.0}")
    expected = expected.replace("logo.png", "crown.png").replace(
        ":\n        - 4\n        - 4", ': [5.0, 6.0]\n      color: "#ff0000"'
    )
    assert project.path.read_bytes() == ("\ufeff" + expected).replace("\n", newline).encode()


def test_saving_never_overwrites_an_edit(project):
    project.session.tune(project.node("Mine"), "speed", 3)
    edited = SCENE + "# typed just now\n"
    project.path.write_text(edited)
    with pytest.raises(EngineError, match="nothing was saved"):
        project.session.save()
    assert project.path.read_text() == edited
    project.run()
    project.session.save()
    assert project.path.read_text() == edited.replace("mine.py}", "mine.py, speed: 3.0}")


@pytest.mark.parametrize("text", ["a: b # c", "null", '"\\\n}', "猫\u2028", "", "- x"])
def test_saving_into_an_instance_keeps_text_as_text(open_project, tmp_path, text):
    write(
        tmp_path / "part.yaml",
        "version: 1\nroot: {children: [{name: T, type: TextNode, text: old, enabled: no}]}",
    )
    project = open_project(
        "version: 1\nroot:\n  children:\n    - name: P\n      scene: part.yaml\n"
    )
    for size in (10, 20):
        project.session.tune(project.node("T"), "text", text)
        project.session.tune(project.node("T"), "size", size)
        project.session.save()
        saved = load_scene(project.path).get_node("P/T")
        assert (saved.text, saved.size) == (text, size)


def test_a_drag_is_one_step_and_a_failed_value_is_taken_back(project):
    session, paint = project.session, project.node("Paint")
    session.dragging = True
    for red in (0.4, 0.6, 0.8):
        session.tune(paint, "red", red)
        assert project.run() == [round(255 * red), 0, 0]
    session.dragging = False
    project.run()
    assert project.document.text == SCENE.replace("0.2", "0.8")
    session.undo()
    assert (project.run(), project.document.modified) == ([51, 0, 0], False)
    broken = write(project.folder / "broken.frag", SHADER.replace("BLUE,", "oops,"))
    with pytest.raises(EngineError, match=r"broken.frag:4"):
        project.document.set(session.live.id_of(paint), "shader", broken)
    assert (project.run(), project.document.text) == ([51, 0, 0], SCENE)


def test_a_uniform_that_is_gone_is_not_saved(project):
    paint = project.node("Paint")
    project.edit("paint.frag", "void main", "uniform float gain = 0.0;\nvoid main")
    project.session.tune(paint, "gain", 2)
    project.edit("paint.frag", "uniform float gain = 0.0;", "")
    project.session.tune(project.node("Mine"), "speed", 3)
    project.session.save()
    assert project.path.read_text() == SCENE.replace("mine.py}", "mine.py, speed: 3.0}")
    other = write(project.folder / "other.frag", '#include "engine/effect.glsl"\nvoid main() {}')
    project.session.tune(paint, "shader", other)
    project.session.save()
    assert load_scene(project.path).get_node("Paint").shader == other
    project.session.undo()
    assert project.run() == [51, 0, 0]


def test_tuning_goes_on_while_a_script_is_broken_and_leaves_what_scripts_did(project):
    project.edit("mine.py", "def start(self):", "def start(self)")
    project.node("Logo").queue_free()
    project.run()
    project.session.tune(project.node("Paint"), "red", 1.0)
    project.session.save()
    assert project.path.read_text() == SCENE.replace("0.2", "1.0")
    assert [node.name for node in project.tree.root.children] == ["Paint", "Mine"]


def test_no_edit_takes_away_a_mask_that_is_switched_on(open_project, spotter):
    project = open_project(
        f"version: 1\nroot: {{type: FaceDetectorNode, model: {spotter}}}\n",
    )
    document, [root] = project.document, project.document.scene.nodes
    group = document.add(root, {"name": "Group"})
    mask = document.add(group, {"name": "Mask", "type": "FaceMaskNode", "mode": "solid"})
    project.shown.clear()
    for edit in (
        document.undo,
        lambda: document.remove(group),
        lambda: document.set(mask, "enabled", False),
    ):
        with pytest.raises(EngineError, match="would remove a mask"):
            edit()
        project.run()
    document.move(mask, root)
    project.run()
    assert not np.array(project.shown)[:, 60:76, 60:76].any()
    project.session.tune(project.node("Mask"), "enabled", False)
    project.run()
    document.remove(mask)
    assert (project.run(), project.session.problems) == (project.picture[60, 68].tolist(), [])
