"""What users of the last release have still works. released.zip has a README.txt."""

import os
import re
import runpy
import tomllib
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
from PIL import Image

import engine
from engine.document.reference import markdown
from engine.run.wiring import wiring_problems
from engine_nodes.model import ModelNode
from engine_nodes.timer import TimerNode
from helpers import (
    SOLID,
    Given,
    command,
    difference,
    lines,
    nested,
    play,
    records,
    rgb,
    scene_with,
    write,
)
from helpers import engine as run_engine
from marked import marked
from toy_models import picture_copier

pytestmark = pytest.mark.usefixtures("no_warnings")
ARCHIVE = Path(__file__).with_name("released.zip")
with ZipFile(ARCHIVE) as archive:
    SCENES = [name for name in archive.namelist() if name.endswith(".yaml")]
    PICTURES = [name for name in archive.namelist() if name.startswith("pictures/")]
WITHOUT_FACES = ("examples/particles/scene.yaml", "examples/plugin/scene.yaml")

# The names in its manual, besides those that its examples and tutorial use.
DOCUMENTED = {
    "engine": "Node export Signal Color InputEvent Face Tree load_scene Texture ImageTexture "
    "Buffer AppendBuffer DrawArguments DispatchArguments ComputeProgram DrawProgram GpuTimer "
    "live_objects TensorFormat",
    "node": "start update render input destroy describe name path parent children walk get_node "
    "add_child remove_child queue_free call_deferred add_to_group remove_from_group is_in_group "
    "provide find_input enabled picture_from detections_from faces",
    "node.tree": "time frame_count keys mouse nodes_in_group call_group quit process",
    "node.picture": "size frame.time frame.index frame.source texture canvas snapshot",
    "node.picture.canvas": "write read clear copy_from resize",
    "node.detections": "records buffer selected buffer.clear buffer.read_items",
    "face": "box center size score landmarks roll id bridged",
    "model": "arrays outputs",
    "signal": "connect emit",
    "engine.InputEvent": "kind position key button scroll modifiers",
    "engine.Buffer": "write read copy_from",
    "engine.DrawArguments": "copy_count",
    "engine.DispatchArguments": "copy_count",
    "engine.ComputeProgram": "run run_indirect",
    "engine.DrawProgram": "draw",
    "timer": "seconds __enter__",
}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with ZipFile(ARCHIVE) as archive:
        archive.extractall(folder)
    runpy.run_path(str(folder / "examples/own_detector/make_model.py"))
    return folder


@pytest.fixture(scope="module")
def photo(released):
    """The sample's three people."""
    sample, _ = play(scene_with(released), frames=1)
    Image.fromarray(sample).resize((480, 270)).save(released / "photo.jpg")
    return released / "photo.jpg"


@pytest.mark.parametrize("scene", [name for name in SCENES if name not in WITHOUT_FACES])
def test_its_scenes_find_faces_and_draw(scene, released, photo, models):
    assert not list(wiring_problems(engine.load_scene(released / scene)))
    picture, faces = play(released / scene, {"Source.source": photo}, 2)
    assert len(faces) >= (1 if "own_detector" in scene else 3)
    assert difference(picture, rgb(photo)) > 0.05


@pytest.mark.parametrize("picture", PICTURES)
def test_its_scenes_draw_what_they_drew(picture, released, plain):
    scene = Path(picture).with_suffix(".yaml").name.replace("-", "/")
    clip, found = released / "footage/clip.mp4", released / "detections/landmarks.jsonl"
    settings = {"Source.source": clip, "Detector.playback": found}
    then, bare = rgb(released / picture), play(plain, {"Source.source": clip})[0]
    assert difference(play(released / scene, settings)[0], then) < 0.3 * difference(bare, then)


def test_its_particles_fly(released):
    picture, _ = play(released / "examples/particles", frames=10)
    assert picture[400:, 540:740].mean() > 10


def test_its_plugin_is_found_and_draws(released, photo, tmp_path):
    plugin = released / "examples/plugin"
    project = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]
    [(group, points)] = project["entry-points"].items()
    listed = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    write(plugin / "clock-1.dist-info/entry_points.txt", "\n".join(listed))
    write(plugin / "clock-1.dist-info/METADATA", "Name: clock")
    path = os.pathsep.join([str(plugin), *filter(None, [os.environ.get("PYTHONPATH")])])
    run_engine("render", plugin, photo, "-o", tmp_path / "out.png", env={"PYTHONPATH": path})
    assert difference(rgb(tmp_path / "out.png")[40:80, 80:160], rgb(photo)[40:80, 80:160]) > 5


def test_its_programs_run(released, photo, models, monkeypatch):
    monkeypatch.chdir(released / "tutorial")
    Path("photo.jpg").write_bytes(photo.read_bytes())
    assert len(runpy.run_path("from_python.py")["result"].faces) == 3
    names = runpy.run_path(str(released / "manual/scripting.py"), {"rgb_array": rgb(photo)})
    assert (len(names["faces"]), names["image"].shape) == (3, (270, 480, 3))


def test_its_documented_names_exist(tmp_path):
    model, node = ModelNode(model=picture_copier(tmp_path / "m.onnx", (8, 8))), Given()
    node.found = records([[1, 1, 6, 6]])
    with engine.Tree(nested(model, node)) as tree, engine.GpuTimer() as timer:
        _, [face] = tree.process(np.zeros((8, 8, 3), np.uint8))
        things = SimpleNamespace(engine=engine, node=node, face=face, model=model, timer=timer)
        things.signal = TimerNode().timed_out
        for owner, names in DOCUMENTED.items():
            thing = attrgetter(owner)(things)
            for name in set(names.split()) - set(getattr(thing, "__dataclass_fields__", ())):
                attrgetter(name)(thing)


def test_its_node_types_keep_their_properties_and_signals(released):
    def names(page):
        sections = re.findall(r"^## (\w+)\n(.*?)(?=^## |\Z)", page, re.M | re.S)
        return {
            (kind, name)
            for kind, text in sections
            for line in re.findall(r"^\| `\w+`|^Signals: .*", text, re.M)
            for name in re.findall(r"`(\w+)`", line)
        }

    promised = names((released / "manual/nodes.md").read_text())
    assert ("FaceTrackerNode", "face_entered") in promised
    assert not promised - names(markdown())


@pytest.mark.parametrize(
    ("name", "footage", "scene"),
    [
        ("tracked", "clip.mp4", "anonymize"),
        ("played", "clip.mp4", "anonymize"),
        ("landmarks", "clip.mp4", "anonymize"),
        ("untracked", "clip.mp4", "face"),
        ("late", "late.ts", "anonymize"),
        ("still", "still.png", "anonymize"),
        ("album", "album", "anonymize"),
    ],
)
def test_its_detection_files_play_back_whole(name, footage, scene, released, tmp_path):
    file, log = released / f"detections/{name}.jsonl", tmp_path / "again.jsonl"
    options = ["--set", f"Detector.playback={file}", "--detections", log]
    options += SOLID * (scene == "anonymize")
    scene, footage = released / f"scenes/{scene}.yaml", released / "footage" / footage
    command("render", scene, footage, "-o", f"{tmp_path}/out/", *options)

    def faces(path):
        return {(line["source"], line["frame"]): line["faces"] for line in lines(path)}

    assert faces(log) == (
        {("still.png", 0): lines(file)[0]["faces"]} if name == "still" else faces(file)
    )
    for picture in tmp_path.glob("out/*.png"):
        assert marked(rgb(footage / picture.name if footage.is_dir() else footage), "red").any()
        assert not marked(rgb(picture), "red").any()
