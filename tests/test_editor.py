"""What the editor does to a scene, and its widgets, without a window."""

import random
import sys
from contextlib import ExitStack, suppress

import numpy as np
import pytest
import yaml
from imgui_bundle import imgui
from PIL import Image

import probe
from engine import ASSETS, EngineError, Run, load_scene
from engine.document.document import Document
from engine.document.loader import find_scene
from engine.document.property_values import files_read_by
from engine.files import SCENES
from engine.preview.dialogs import matching_types
from engine.preview.editor import Editor
from engine.preview.inspector import Inspector
from engine.preview.session import Session
from engine.preview.theme import apply_theme
from engine.run.clocks import WallClock
from helpers import write
from toy_models import with_red_squares

PICTURE = with_red_squares((160, 120), [(60, 60)], 16)
MASKED = """\
version: 1
root:
  name: Source
  type: SourceNode
  source: sample
  children:
    - {{name: Blind, type: FaceDetectorNode, model: {0}, threshold: 1}}
    - name: Detector
      type: FaceDetectorNode
      model: {0}
      children:
        - name: Tracker
          type: FaceTrackerNode
          children:
            - {{name: Group, children: [{1}]}}
"""
MASK = "{name: Mask, type: FaceMaskNode, mode: solid}"
MAKER = """
    from engine import Node
    from engine_nodes.mask import FaceMaskNode

    class Maker(Node):
        def start(self):
            self.add_child(FaceMaskNode("Mask", mode="solid"))
"""


class Bench(Editor):
    def node(self, name):
        return self.session.tree.root.get_node(f"%{name}")

    def frame(self):
        image = self.session.tree.process(PICTURE).image
        self.session.after_frame(True)
        return image

    def written(self):
        return yaml.safe_load(self.session.document.text)["root"]


@pytest.fixture
def open_editor(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.document.registry._script_folders", set())
    monkeypatch.setattr("sys.path", list(sys.path))
    with ExitStack() as stack:

        def opened(text="version: 1\nroot: {name: Scene}\n"):
            document = Document(write(tmp_path / "scene.yaml", text))
            run = stack.enter_context(Run(document.first_root, interactive=True))
            editor = Bench(Session(run, WallClock(False), document))
            editor.session.inspecting = True
            editor.frame()
            return editor

        yield opened


@pytest.mark.parametrize("mask", [MASK, "{script: maker.py}"])
def test_a_mask_keeps_its_detector_and_tracker(open_editor, spotter, tmp_path, mask):
    write(tmp_path / "maker.py", MAKER)
    editor = open_editor(MASKED.format(spotter, mask))
    node, session, text = editor.node, editor.session, editor.session.document.text
    for edit in (
        lambda: editor.move(node("Group"), node("Blind"), "inside"),
        lambda: editor.move(node("Group"), node("Tracker"), "after"),
        lambda: editor.move(node("Tracker"), node("Blind"), "inside"),
        lambda: session.tune(node("Group"), "detections_from", "%Blind"),
        lambda: (editor.select(node("Tracker")), editor.attach_script()),
        lambda: (editor.select(node("Group")), editor.delete()),
    ):
        with pytest.raises(EngineError, match=r"this edit would .* a mask, Mask"):
            edit()
        image = editor.frame()
        assert (image[60:76, 60:76].any(), image[0, 0, 0]) == (False, 90)
    assert (session.document.text, (tmp_path / "tracker.py").exists()) == (text, False)
    editor.select(node("Source"))
    with pytest.raises(EngineError, match="put it under a detector"):
        editor.add("FaceMaskNode")


@pytest.mark.parametrize("seed", range(2))
def test_no_run_of_edits_undos_and_redos_shows_a_face(open_editor, spotter, seed):
    editor, rng, lit = open_editor(MASKED.format(spotter, MASK)), random.Random(seed), 0
    session, kinds = editor.session, ["Node", "Node2D", "FaceTrackerNode", "FaceMaskNode"]
    for number in range(30):
        node, other = rng.choices(list(session.tree.root.walk()), k=2)
        editor.select(node)
        action, *arguments = rng.choice(
            [
                *[(editor.move, node, other, place) for place in ("before", "inside", "after")],
                *[[each] for each in (editor.delete, editor.duplicate, editor.attach_script)],
                *[[session.undo], [session.undo], [session.redo]],
                (editor.add, rng.choice(kinds)),
                (editor.rename, node, f"N{number}"),
                (session.tune, node, "detections_from", other.path),
            ]
        )
        with suppress(EngineError):
            action(*arguments)
        image = editor.frame()
        assert image[62:74, 62:74, 0].max() < 200, session.document.text
        lit += image.any()
    assert lit > 15


def test_each_type_can_be_added_and_given_a_script(open_editor, spotter, models):
    text = f"version: 1\nroot:\n  name: Group\n  type: FaceDetectorNode\n  model: {spotter}\n"
    editor = open_editor(text)
    document = editor.session.document
    for kind in matching_types(""):
        editor.select(editor.node("Group"))
        editor.add(kind)
        node, base = editor.selected, type(editor.selected)
        editor.attach_script()
        assert (editor.selected, type(node).__base__) == (node, base)
        editor.session.tune(node, "enabled", False)
        editor.delete()
        assert document.text == text
    editor.select(editor.node("Group"))
    editor.add("ShaderNode")
    assert "switched off, because it needs a shader" in editor.session.message
    editor.attach_shader()
    assert editor.frame()[0, 0, 0] < editor.frame()[40, 80, 0]


@pytest.mark.parametrize("name", ['x"""; import os #', "猫", "2 up", "none", "random", "Node"])
def test_any_name_gives_a_script_that_runs_and_replaces_nothing(open_editor, tmp_path, name):
    editor = open_editor()
    for _ in range(2):
        editor.select(None)
        editor.add("Node")
        editor.rename(editor.selected, name)
        editor.attach_script()
        assert (editor.selected.name, editor.selected.amount) == (name, 1)
        editor.delete()
    stems = {path.stem for path in tmp_path.glob("*.py")}
    assert (len(stems), stems & sys.stdlib_module_names) == (2, set())


def test_a_dropped_picture_is_a_sprite_a_sticker_or_the_source(open_editor, spotter, tmp_path):
    editor, file = open_editor(MASKED.format(spotter, "")), tmp_path / "my art.png"
    Image.new("RGB", (400, 100), "lime").save(file)
    editor.select(editor.node("Source"))
    editor.add("Node2D")
    editor.session.tune(editor.selected, "rotation", 70)
    editor.drop([str(file)], (100, 20))
    rows, columns = (editor.frame()[..., 1] > 200).nonzero()
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (60, 139, 10, 29)
    editor.select(editor.node("Group"))
    editor.drop([str(file)], None)
    assert (type(editor.selected).__name__, editor.selected.textures) == ("StickerNode", [file])
    with pytest.raises(EngineError, match=r"bad\.png"):
        editor.drop([str(write(tmp_path / "bad.png", "no"))], None)
    for dropped, selected in ((write(tmp_path / "a.mp4", ""), editor.selected), (file, None)):
        editor.select(selected)
        editor.drop([str(dropped)], None)
        assert editor.node("Source").source == str(dropped)


def test_save_as_keeps_every_path_and_the_history(open_editor, tmp_path):
    for name in ("a.png", "b.png", "elsewhere/deep/crown.png"):
        Image.new("RGB", (4, 4)).save(write(tmp_path / name, ""))
    (tmp_path / "link").symlink_to(tmp_path / "elsewhere/deep")
    write(tmp_path / "mine.py", "from engine import Node\nclass Mine(Node): ...")
    write(tmp_path / "part.yaml", "version: 1\nroot: {children: [{name: S, type: SpriteNode}]}")
    text = """\
version: 1
root:
  type: SourceNode
  source: a.png  # mine
  children:
    - {script: mine.py}
    - {name: Part, scene: part.yaml, overrides: {S.texture: {file: b.png, columns: 2}}}
    - {type: StickerNode, enabled: false, textures: [crown.png, ../Part, a.png]}
"""
    editor, new = open_editor(text), tmp_path / "link/new.yaml"
    session, files = editor.session, {tmp_path / name for name in ("a.png", "b.png", "mine.py")}
    session.play_file(str(tmp_path / "b.png"))
    editor.add("TextNode")
    for bad, cause in (("part.yaml", "choose another"), ("a.png/b", "cannot"), ("x" * 300, "long")):
        with pytest.raises(EngineError, match=cause):
            editor.save_to(tmp_path / bad)
    editor.save_to(new)
    assert (session.tree.root.source, session.document.modified) == (str(tmp_path / "b.png"), False)
    session.undo()
    editor.save()
    root = load_scene(new)
    expected = files | {new.resolve(), tmp_path / "part.yaml", ASSETS / "crown.png"}
    assert {file.resolve() for file in files_read_by(root)} == expected
    assert (len(root.children), "# mine" in new.read_text()) == (3, True)
    assert (tmp_path / "scene.yaml").read_text() == text


@pytest.mark.parametrize("name", sorted(path.stem for path in SCENES.glob("*.yaml")))
def test_a_bundled_scene_works_from_its_new_folder(name, tmp_path):
    Document(find_scene(name)).save_as(tmp_path / "new/scene.yaml")
    nodes = zip(load_scene(name).walk(), load_scene(tmp_path / "new").walk(), strict=True)
    assert all(getattr(a, key) == getattr(b, key) for a, b in nodes for key in a.properties)


def test_edits_outlast_a_run_that_ends_without_asking(open_editor, tmp_path):
    editor = open_editor()
    editor.session.keep_unsaved()
    editor.add("TimerNode")
    for _ in range(2):
        editor.session.keep_unsaved()
    editor.discard()
    editor.session.keep_unsaved()
    kept = [path.read_text() for path in tmp_path.glob("scene-unsaved*.yaml")]
    assert kept == [editor.session.document.text] * 2


class Panel:
    """The inspector, given Dear ImGui's own events."""

    def __init__(self, editor):
        self.editor, self.inspector, self.io = editor, Inspector(editor), imgui.get_io()

    def settle(self):
        for _ in range(3 + len(imgui.get_current_context().input_events_queue)):
            probe.boxes.clear()
            imgui.new_frame()
            imgui.set_next_window_size((400, 900))
            imgui.begin("inspector")
            self.inspector.draw()
            imgui.end()
            imgui.render()
        self.editor.session.finish_tuning()

    def click(self, *names):
        for name in names:
            self.settle()
            box = next(box for path, box in probe.boxes.items() if path.endswith(name))
            self.io.add_mouse_pos_event(*np.reshape(box, (2, 2)).mean(0))
            for down in (True, False):
                self.settle()
                self.io.add_mouse_button_event(0, down)
        self.settle()

    def enter(self, text):
        self.io.add_input_characters_utf8(text)
        self.settle()
        for down in (True, False):
            self.io.add_key_event(imgui.Key.enter, down)
        self.settle()


@pytest.fixture
def panel_of(monkeypatch):
    context = imgui.create_context()
    io = imgui.get_io()
    io.set_ini_filename("")
    io.display_size, io.delta_time = (1000, 1000), 0.1
    io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
    io.config_drag_click_to_input_text = True
    apply_theme(1)
    probe.watch_widgets(monkeypatch.setattr)
    yield Panel
    imgui.destroy_context(context)


def test_lists_files_and_node_paths_have_widgets(open_editor, panel_of, tmp_path):
    Image.new("RGB", (4, 4)).save(write(tmp_path / "art/dot.png", ""))
    editor = open_editor(
        "version: 1\nroot:\n  name: Scene\n  children:\n"
        "    - {name: Hat, type: StickerNode, enabled: false}\n"
        "    - {name: v1.0, type: RegionMaskNode, enabled: false}\n"
    )
    panel = panel_of(editor)
    panel.click("textures/new", "/art", "/dot.png", "textures/1/Move up")
    panel.click("textures/new")
    panel.enter("v1")
    panel.click("textures/1/Remove")
    panel.click("textures/0/value", "Cut into a sprite sheet", "0/loop/value")
    panel.click("Wiring", "picture_from/value")
    panel.enter("v1")
    hat = editor.written()["children"][0]
    assert hat["textures"] == [{"file": "art/dot.png", "loop": False}, "%v1.0"]
    assert editor.node("Hat").node_state.links["picture_from"] == hat["picture_from"] == "%v1.0"
    editor.rename(editor.node("v1.0"), "Zone")
    assert editor.written()["children"][0]["textures"][1] == "%Zone"
    panel.click("textures/Back to the default")
    assert editor.node("Hat").textures == [ASSETS / "sunglasses.png"]

    editor.select(editor.node("Zone"))
    panel.click("keyframes/new")
    panel.enter("0:02")
    for corner in "23":
        panel.click(f"keyframes/{corner}")
        panel.enter("40")
    panel.click("keyframes/OK")
    assert editor.written()["children"][1]["keyframes"] == {"0:02": [0, 0, 40, 40]}


def test_every_property_of_every_type_is_shown_and_left_as_it_is(open_editor, panel_of):
    types = matching_types("")
    entries = ", ".join(f"{{type: {kind}, enabled: false}}" for kind in types)
    editor = open_editor(f"version: 1\nroot: {{children: [{entries}]}}")
    panel = panel_of(editor)
    for node in editor.session.tree.root.children:
        editor.select(node)
        panel.settle()
        shown = {path.rpartition("/")[2] for path in probe.boxes}
        assert set(node.properties) - shown == {"enabled", "picture_from", "detections_from"}
    assert (editor.session.document.modified, editor.session.message) == (False, "")
