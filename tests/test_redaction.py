"""The one mechanism that keeps hidden faces hidden."""

import json
import random
from contextlib import suppress

import imagecodecs
import numpy as np
import pytest
import trimesh
import yaml
from PIL import Image

from engine import EngineError, Mask, Node, Run, Sensor, Tree, load_model, make_records
from engine.document.document import Document
from engine.flow.readout import Readout
from engine.preview.session import Session
from engine.run.clocks import WallClock
from engine.run.detections_output import detections_to
from engine.tree.sensor import sensor_above
from engine_nodes.mask import FaceMaskNode
from engine_nodes.source import SourceNode
from helpers import command, engine, nested, noise, scene_with, write
from marked import CHANNELS, Copier, Eraser, Finder, marked, with_marks
from test_masks import masked
from toy_models import picture_copier, red_mesher

SIZE = (64, 64)
FACES = with_marks(SIZE, red=(4, 4), green=(40, 8))


def showing(pixels):
    return {colour for colour in CHANNELS if marked(pixels, colour).any()}


def two_detectors():
    root = Node()
    for colour in ("red", "green"):
        root.add_child(nested(Finder(colour, colour=colour), Eraser("Mask")))
    return root


def test_freeing_one_of_two_detectors_shows_no_face():
    with Tree(root := two_detectors()) as tree:
        assert showing(tree.process(FACES).image) == set()
        root.get_node("red").queue_free()
        with pytest.raises(EngineError, match="Mask was removed"):
            tree.process(FACES)
        assert not tree.picture.canvas.read()[..., :3].any()


def test_a_mask_that_is_switched_off_first_may_go():
    with Tree(root := two_detectors()) as tree:
        tree.process(FACES)
        root.get_node("red/Mask").enabled = False
        root.get_node("red").queue_free()
        assert showing(tree.process(FACES).image) == {"red"}


def test_freeing_the_root_shows_no_face():
    with Tree(root := two_detectors()) as tree:
        root.queue_free()
        with pytest.raises(EngineError, match="was removed"):
            tree.process(FACES)


def test_a_mask_never_falls_back_on_another_detector():
    outer = nested(Finder(colour="green"), Finder("Red", enabled=False))
    outer.add_child(Eraser(detections_from="../Red"))
    with Tree(outer) as tree, pytest.raises(EngineError, match="Red, are not this frame's"):
        tree.process(FACES)


def test_a_restart_may_make_its_mask_again():
    class Maker(Finder):
        def start(self):
            super().start()
            self.add_child(Eraser())

    with Tree(maker := Maker()) as tree:
        for maker.knob in range(3):
            assert showing(tree.process(FACES).image) == {"green"}


def test_a_mask_that_is_added_in_a_frame_counts_in_that_frame():
    class Adder(Node):
        def update(self, dt):
            if not self.children:
                self.add_child(nested(Finder(), Eraser()))

    with Tree(Adder()) as tree:
        assert [showing(tree.process(FACES).image) for _ in range(2)] == [set(), {"green"}]


def test_a_plugins_mask_comes_before_all_drawing():
    root = Node()
    root.add_child(Copier())
    root.add_child(nested(Finder(), Eraser()))
    with Tree(root) as tree:
        image = tree.process(FACES).image
    assert (showing(image), showing(image[32:])) == ({"green"}, {"green"})


@pytest.mark.parametrize("mask", ["type: FaceMaskNode, mode: solid", "script: m.py, type: Eraser"])
def test_a_dark_face_keeps_none_of_its_sixteen_bits(mask, tmp_path):
    deep = np.random.default_rng(0).integers(1, 256, (64, 64, 3), np.uint16)
    deep[60:] = 40_000
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    write(tmp_path / "m.py", "from marked import Eraser")
    line = {"source": "a.png", "frame": 0, "faces": [{"box": [20, 20, 36, 36]}]}
    write(tmp_path / "d.jsonl", json.dumps(line))
    detector = f"{{type: FaceDetectorNode, playback: d.jsonl, children: [{{{mask}}}]}}"
    command("render", scene_with(tmp_path, detector), tmp_path / "a.png", "-o", tmp_path / "b.png")
    result = imagecodecs.png_decode((tmp_path / "b.png").read_bytes())
    assert not result[20:36, 20:36].any()
    assert (result[48:] == deep[48:]).all()


@pytest.mark.parametrize("step", [1, 16])
def test_a_face_is_found_in_a_png_that_uses_few_of_its_sixteen_bits(step, tmp_path):
    deep = FACES.astype(np.uint16) * step
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    write(tmp_path / "m.py", "from marked import Eraser, Finder")
    finder = "{script: m.py, type: Finder, children: [{script: m.py, type: Eraser}]}"
    command("render", scene_with(tmp_path, finder), tmp_path / "a.png", "-o", tmp_path / "b.png")
    deep[4:16, 4:16] = 0
    assert np.array_equal(imagecodecs.png_decode((tmp_path / "b.png").read_bytes()), deep)


@pytest.mark.parametrize("mode", ["blur", "pixelate"])
@pytest.mark.parametrize("seed", range(3))
def test_where_masks_overlap_the_coarsest_wins(mode, seed):
    rng, picture, large = np.random.default_rng(seed), noise(240, 240), [70, 70, 170, 170]
    corners = rng.integers(70, 150, (70, 2))
    boxes = np.hstack([corners, corners + rng.choice([6, 12, 20], (70, 1))]).tolist()
    boxes.insert(rng.integers(70), large)
    inside = np.s_[60:180, 60:180]
    together, alone = (masked(picture, each, mode=mode) for each in (boxes, [large]))
    assert (together[inside] == alone[inside]).all()


def test_every_one_of_many_equal_masks_is_drawn():
    boxes = [[x, y, x + 4, y + 4] for x in range(6, 240, 16) for y in range(6, 240, 16)]
    picture = noise(240, 240)
    image = masked(picture, boxes, mode="pixelate", cells=1)
    assert (image[8::16, 8::16] == image[9::16, 7::16]).all()


def test_a_failed_frame_gets_no_line_of_detections():
    finder, written = Finder(), []
    with Tree(finder, lambda error: None) as tree:
        for finder.fails_in in ("", "update"):
            tree.process(FACES)
            detections_to(written.append)(tree, True)
    assert len(written) == 1


DETECTOR, MASK = "name: D, type: FaceDetectorNode", "{type: FaceMaskNode}"
INSET = "name: Inset, type: SourceNode, source: sample"


@pytest.mark.parametrize(
    ("children", "cause"),
    [
        (f"{{{DETECTOR}}}, {MASK}", "it gets no detections"),
        (f"{{type: FaceTrackerNode, children: [{MASK}]}}", "it gets no detections"),
        (f"{{{DETECTOR}, enabled: no, children: [{MASK}]}}", "/Source/D is switched off"),
        (
            f"{{{DETECTOR}, enabled: no}}, {{type: FaceMaskNode, detections_from: ../D}}",
            "D is switched",
        ),
        (f"{{type: FaceTrackerNode, detections_from: ../D}}, {{{DETECTOR}}}", "must be earlier"),
        (f"{{{DETECTOR}, children: [{{{INSET}, children: [{MASK}]}}]}}", "of another picture"),
        (f"{{{INSET}, children: [{{{DETECTOR}, children: [{MASK}]}}]}}", "masks a second source"),
    ],
)
def test_check_finds_the_wiring_that_would_fail(children, cause, spotter, tmp_path):
    scene = scene_with(tmp_path, children.replace(DETECTOR, f"{DETECTOR}, model: '{spotter}'"))
    report = engine("check", scene, status=1)
    assert cause in report
    assert "scene.yaml:2" in report
    with pytest.raises(EngineError), Tree(Document(scene, {}).first_root) as tree:
        tree.process(FACES)


REPAINT = """#include "engine/effect.glsl"
layout(std430) readonly buffer Output0 { float planes[]; };
void main() {
    int at = int(UV.y * 64.0) * 64 + int(UV.x * 64.0);
    COLOR = vec4(planes[at], planes[4096 + at], planes[8192 + at], 1.0);
    if (COLOR.rgb == vec3(0.0)) discard;
}"""

TRAIL = """#include "engine/effect.glsl"
void main() { if (UV.y > 0.75) COLOR = texture(PREVIOUS, UV - vec2(0.0, 0.75)); }"""
TOY = """void mainImage(out vec4 color, vec2 at) {
    color = max(texture(iChannel0, at / 64.0), texture(iChannel1, at / 64.0));
}"""
MESHED = """#include "engine/effect.glsl"
#include "engine/mesh.glsl"
void main() { if (mesh_count > 0u) COLOR = vec4(1.0, 0.0, 0.0, 1.0); }"""

SHOW = """#include "engine/effect.glsl"
uniform sampler2D other;
void main() { if (UV.x > 0.5 && UV.y > 0.5) COLOR = texture(other, 2.0 * UV - 1.0); }"""


def random_scene(rng, meshes=False):
    def script(kind, **values):
        return {"script": "nodes.py", "type": kind, **values}

    def drawers():
        repaint = {"type": "ShaderNode", "shader": "repaint.frag"}
        kinds = [script("Copier", way=way) for way in ("canvas", "snapshot", "safe")]
        kinds += [{"type": "ModelNode", "model": "copy.onnx", "children": [repaint]}, {}]
        on_faces = {"type": "ModelNode", "model": "copy.onnx", "over": "faces", "max_faces": 1}
        kinds.append(script("Finder", children=[on_faces | {"children": [repaint]}]))
        for path in ("/Source", "/Source/Inset", "."):
            corner = {"position": [16, 48], "size": [32, 32], "picture_from": "/Source"}
            kinds.append({"type": "SpriteNode", "texture": path, **corner})
        kinds.append({"type": "ShaderNode", "shader": "show.frag", "other": "/Source/Inset"})
        kinds.append({"type": "ShaderNode", "shader": "trail.frag"})
        kinds.append({"type": "ShaderNode", "shader": "toy.frag", "iChannel1": "/Source/Inset"})
        kinds.append(script("EarlyTaker", texture=rng.choice(["/Source", "/Source/Inset"])))
        return [json.loads(json.dumps(rng.choice(kinds))) for _ in range(rng.randrange(2))]

    def among_drawers(*nodes):
        return [*drawers(), *rng.sample(nodes, len(nodes)), *drawers()]

    def among_painters(node):
        """They draw red wherever a mesh is, and there is one only where red was seen."""
        spot = {"type": "SpriteNode", "color": "red"}
        painters = [
            {"type": "FacePaintNode", "color": "red", "line_width": 4},
            {"type": "MeshNode", "model": "red.glb", "occlude": False},
            {"type": "StickerNode", "textures": ["red.png"], "point": 10},
            {"type": "FaceFollowerNode", "point": 10, "children": [spot]},
            {"type": "ShaderNode", "shader": "meshed.frag"},
        ]
        return rng.sample([node, *painters], 6)

    def hider(colour):
        node = rng.choice([script("Eraser"), {"type": "FaceMaskNode", "mode": "solid"}])
        for _ in range(rng.randrange(3)):
            node = rng.choice([{"type": "FaceTrackerNode"}, {}]) | {"children": among_drawers(node)}
        if meshes and colour == "red":
            node = {"type": "FaceMeshNode", "max_faces": 1, "children": among_painters(node)}
        return script("Finder", colour=colour, children=among_drawers(node))

    inset = {"name": "Inset", "type": "SourceNode", "source": "blue.png"}
    inset["children"] = [script("Copier"), *among_drawers(hider("blue"))]
    others = [inset, *[hider("green")] * rng.randrange(2)]
    return {
        "name": "Source",
        "type": "SourceNode",
        "source": "sample",
        "children": among_drawers(hider("red"), *others),
    }


def meddle(rng, tree, session):
    """Anything but switching off a mask, which is the one way to show faces."""
    nodes, document = list(tree.root.walk()), session.document
    node, other = rng.choice(nodes[1:] or nodes), rng.choice(nodes)
    place, elsewhere = (rng.choice(list(document.scene.nodes)) for _ in range(2))
    fault = rng.choice(["start", "update", "render", ""])
    lines = document.path.read_text().splitlines(keepends=True)
    lost = rng.randrange(len(lines))

    def reload(text):
        write(document.path, text)
        document.reload()

    def move():
        node.parent.remove_child(node)
        other.add_child(node)

    def mend():
        for each in nodes:
            each.fails_in, each.enabled = "", True
        tree.retry()

    edits = [
        node.queue_free,
        lambda: node.parent.remove_child(node),
        move,
        lambda: node.set("enabled", isinstance(node, Mask)),
        lambda: node.set(rng.choice(["picture_from", "detections_from"]), other),
        lambda: document.remove(place),
        lambda: document.move(place, elsewhere),
        lambda: document.set(place, "enabled", False),
        lambda: reload("".join(lines[:lost] + lines[lost + 1 :])),
        *[lambda: setattr(node, "fails_in", fault), lambda: tree.restart(node)] * 3,
        *[document.undo, mend, lambda: reload("".join([*lines, "# again\n"]))] * 3,
    ]
    if node.parent is not None:
        with suppress(EngineError):
            rng.choice(edits)()


def sought(mask):
    sensor = sensor_above(mask)
    return sensor and getattr([sensor, *sensor.upstream()][-1], "colour", None)


class Sink:
    yuv = None

    def write(self, planes, timing):
        self.pixels = planes[0]


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    folder = tmp_path_factory.mktemp("props")
    write(folder / "nodes.py", "from marked import Copier, EarlyTaker, Eraser, Finder")
    for name, text in {"show": SHOW, "trail": TRAIL, "toy": TOY}.items():
        write(folder / f"{name}.frag", text)
    write(folder / "repaint.frag", REPAINT)
    picture_copier(folder / "copy.onnx", SIZE)
    Image.fromarray(with_marks(SIZE, blue=(20, 10))).save(folder / "blue.png")
    return folder


@pytest.mark.parametrize("seed", range(40))
def test_no_marked_pixel_reaches_any_output(seed, props):
    meddle_and_look(random.Random(seed), props)


@pytest.mark.parametrize("seed", range(8))
def test_no_mesh_of_a_masked_face_reaches_any_output(seed, props, models, monkeypatch):
    toy = load_model(red_mesher(props / "mesher.onnx"))
    monkeypatch.setattr(
        "engine_nodes.mesh.pipeline.load_model",
        lambda path, member: toy if "landmarks" in member else load_model(path, member),
    )
    write(props / "meshed.frag", MESHED)
    Image.new("RGB", (4, 4), "red").save(props / "red.png")
    ball = trimesh.creation.icosphere(1, 9)
    ball.visual.vertex_colors = (255, 0, 0, 255)
    ball.export(props / "red.glb")
    meddle_and_look(random.Random(seed), props, meshes=True)


def meddle_and_look(rng, props, meshes=False):
    text = yaml.safe_dump({"version": 1, "root": random_scene(rng, meshes)})
    document = Document(write(props / "scene.yaml", text), {})
    with Run(document.first_root, interactive=True) as run:
        tree, session, sink = run.tree, Session(run, WallClock(False), document), Sink()
        duties = {node: sought(node) for node in tree.root.walk() if isinstance(node, Mask)}
        readout, lit = Readout(sink, (48, 48), overlap=False), []
        for _ in range(14):
            places = {
                "red": (rng.randrange(16), rng.randrange(16)),
                "green": (40, rng.randrange(16)),
            }
            faces = with_marks(SIZE, **{c: at for c, at in places.items() if c in duties.values()})
            image = tree.process(faces).image
            readout.send(tree.picture, tree.picture.frame)
            # Wiring a mask to a detector of something else is a choice, and no failure.
            hidden = {own for mask, own in duties.items() if sought(mask) in (own, None)}
            for output in (image, sink.pixels, tree.picture.safe.read()):
                assert not showing(output) & hidden
            lit.append(image.any())
            meddle(rng, tree, session)
    assert lit[0]


def test_a_mask_that_is_switched_off_first_may_move_to_another_source(props):
    root, inset = two_detectors(), SourceNode(source=props / "blue.png")
    root.add_child(SourceNode())
    root.add_child(nested(inset, blue := Finder(colour="blue")))
    with Tree(root) as tree:
        tree.process(FACES)
        mask = root.get_node("red/Mask")
        mask.enabled = False
        mask.parent.remove_child(mask)
        blue.add_child(mask)
        tree.process(FACES)
        mask.enabled = True
        assert showing(tree.process(FACES).image) == {"red"}
        assert showing(inset.picture.safe.read()) == set()


def test_a_mask_that_fails_when_asked_what_it_covers_covers_all():
    with Tree(nested(Finder(), mask := Eraser()), on_error=lambda error: None) as tree:
        tree.process(FACES)
        assert tree.picture.coverage().sum() == 12 * 12
        mask.fails_in = "render"
        assert tree.picture.coverage().all()


def test_a_script_may_stop_being_a_mask_once_it_is_off(tmp_path):
    script = "from engine import *\nclass Mine(BASE):\n    def cover(self, target): target.clear()"
    write(tmp_path / "mine.py", script.replace("BASE", "Mask"))
    document = Document(scene_with(tmp_path, "{script: mine.py}"))
    with Run(document.first_root, interactive=True) as run:
        session, [node] = Session(run, WallClock(False), document), run.tree.root.children
        assert not run.tree.process(FACES).image.any()
        session.tune(node, "enabled", False)
        write(tmp_path / "mine.py", script.replace("BASE", "Node").partition("def")[0] + "pass")
        document.reload()
        session.tune(node, "enabled", True)
        assert showing(run.tree.process(FACES).image) == {"red", "green"}


def test_a_tracker_that_is_put_back_gives_a_spared_id_to_no_one_else(tmp_path):
    write(tmp_path / "nodes.py", "from marked import Finder")
    mask = "{type: FaceMaskNode, mode: solid, spare_ids: [1]}"
    tracker = f"{{type: FaceTrackerNode, children: [{mask}]}}"
    scenes = [f"{{script: nodes.py, type: Finder, children: [{n}]}}" for n in (tracker, mask)]
    document = Document(scene_with(tmp_path, scenes[0]))
    with Run(document.first_root, interactive=True) as run:
        Session(run, WallClock(False), document)
        assert "red" in showing(run.tree.process(FACES).image)
        scene_with(tmp_path, scenes[1])
        running = run.tree.root.get_node("%FaceMaskNode")
        running.enabled = False
        document.reload()
        document.undo()
        running.enabled = True
        image = run.tree.process(with_marks(SIZE, red=(44, 44))).image
        assert (image.any(), showing(image)) == (True, set())


def test_a_box_that_a_sensor_moves_is_masked_where_it_now_is():
    class Mover(Sensor):
        refines = True

        def sense(self):
            found = self.above.records
            found["box"] = (40, 8, 52, 20)
            return found

    with Tree(nested(Finder(), Mover(), FaceMaskNode(mode="solid"))) as tree:
        assert "green" not in showing(tree.process(FACES).image)


@pytest.mark.parametrize("box", [[40, 8, 12, 12], [4, 4, np.nan, 16], [4, 4, np.inf, 16]])
def test_a_box_that_would_hide_nothing_is_refused(box):
    with pytest.raises(EngineError, match="x1, y1, x2, y2"):
        make_records([[1, 1, 2, 2], box])
