"""The wheel, the examples and the manual."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

from engine import Run, Tree, api, load_scene
from engine.document.reference import markdown
from engine.run import clocks
from helpers import ROOT, difference, engine, lines, nested, play, rgb, write

pytestmark = pytest.mark.usefixtures("no_warnings")
SAMPLE = {"Source.source": "sample"}


@pytest.fixture
def bare(plain):
    return play(plain, frames=5)[0]


def build_wheel(project, folder):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, project],
        check=True,
        capture_output=True,
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_and_a_plugin_work_from_any_folder(tmp_path):
    wheels = [
        build_wheel(ROOT, tmp_path / "a"),
        build_wheel(ROOT / "examples/plugin", tmp_path / "b"),
    ]
    assert {name.split("/")[0].partition("-")[0] for name in ZipFile(wheels[0]).namelist()} == {
        "engine",
        "engine_nodes",
        "facestage",
    }
    needed = {"engine/py.typed", "engine_nodes/py.typed", "engine/assets/builtin-large.onnx"}
    assert needed <= set(ZipFile(wheels[0]).namelist())
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            python,
            "install",
            "-q",
            "--no-deps",
            "--no-index",
            *wheels,
        ],
        check=True,
    )
    # The libraries are borrowed from this environment, but not its link to the checkout.
    write(
        next((tmp_path / "env").glob("lib/*/site-packages")) / "libraries.pth",
        sysconfig.get_path("purelib"),
    )
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}

    def run(*command):
        return subprocess.run(
            [tmp_path / "env/bin" / command[0], *command[1:]],
            check=True,
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        ).stdout

    assert str(tmp_path) in run("python", "-c", "import engine; print(engine.ASSETS)")
    common = ["--headless", "--source", "sample", "--screenshot"]
    run("engine", "play", "face", "--detections", "faces.jsonl", *common, "face.png")
    assert len(lines(tmp_path / "faces.jsonl")[-1]["faces"]) == 3
    run("engine", "play", ROOT / "examples/plugin", *common, "clock.png")
    assert (
        difference(
            rgb(tmp_path / "face.png")[40:80, 80:160], rgb(tmp_path / "clock.png")[40:80, 80:160]
        )
        > 10
    )
    assert "ClockNode" in run("engine", "nodes")


def test_new_makes_a_working_project_and_overwrites_nothing(tmp_path, bare):
    engine("new", tmp_path / "my project")
    assert "no problems" in engine("check", tmp_path / "my project/scene.yaml")
    picture, faces = play(tmp_path / "my project", SAMPLE, 5)
    assert len(faces) == 3
    assert picture[:50].mean() < 0.6 * bare[:50].mean()
    assert "nothing was written" in engine("new", tmp_path / "my project", status=1)


def test_nodes_and_doctor():
    assert "FaceDetectorNode" in engine("nodes")
    assert "threshold = 0.7  (number, 0.01 to 1)" in engine("nodes", "FaceDetectorNode")
    assert "did you mean 'TextNode'" in engine("nodes", "Text", status=1)
    report = engine("doctor")
    assert all(
        word in report
        for word in ("OpenGL", "backend glsl", "backend cuda", "backend cpu", "yunet", "camera")
    )


def test_help_loads_nothing_heavy():
    script = (
        "import sys, engine.cli; print({'numpy', 'av', 'OpenGL', "
        "'pyglet', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_index_of_examples_matches_the_folder():
    listed = re.findall(r"^\| \[(\w+)\]", (ROOT / "examples/README.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(path.parent.name for path in ROOT.glob("examples/*/scene.yaml"))


def test_own_mask():
    picture, faces = play(ROOT / "examples/own_mask", SAMPLE)
    middles = [picture[round(face.center[1]), round(face.center[0])].tolist() for face in faces]
    assert middles == [[255, 209, 51]] * 3


def test_own_sensor():
    _, [face] = play(ROOT / "examples/own_sensor", SAMPLE)
    assert (face.id, round(face.center[0] / 640)) == (1, 1)


def test_particles():
    picture, _ = play(ROOT / "examples/particles", frames=20)
    assert picture[400:, 540:740].mean() > 20
    assert not picture[:100].any()


def test_the_game_can_be_won():
    with Run(
        load_scene(ROOT / "examples/game", SAMPLE | {"Timer.wait": 0.04, "Game.fall_speed": 1500})
    ) as run:
        run.play(clocks.FrameClock(), [], 45)
        assert int(run.tree.root.get_node("%Score").text) > 0


def test_the_face_shader(bare):
    picture, _ = play(ROOT / "examples/face_shader", SAMPLE, 5)
    assert difference(picture[300:450, 520:660], bare[300:450, 520:660]) > 10
    assert difference(picture[:100], bare[:100]) == 0


def test_a_detector_family_of_ones_own_is_tracked_and_masked(tmp_path):
    folder = shutil.copytree(ROOT / "examples/own_detector", tmp_path / "example")
    runpy.run_path(str(folder / "make_model.py"))
    picture, found = play(folder, SAMPLE | {"Mask.mode": "solid"}, 5)
    assert found
    assert all(
        face.id and face.center[0] < 500 and face.center[1] > 480 for face in found
    )  # the yellow shirt
    assert not any(picture[int(face.center[1]), int(face.center[0])].any() for face in found)


def code_blocks(page):
    return re.findall(
        r"```(\w+)(?: title=\"(.*?)\")?\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL
    )


def test_the_tutorial_works_at_each_step(tmp_path, bare, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures = [bare]
    for _, name, code in code_blocks("tutorial.md"):
        if name:
            write(tmp_path / name, code)
        if name == "scene.yaml":
            pictures.append(play(tmp_path / name, SAMPLE, 5)[0])
            assert difference(*pictures[-2:]) > 0.05
    assert len(pictures) == 4
    cv2.imwrite("photo.jpg", bare[..., ::-1])
    assert len(runpy.run_path("from_python.py")["result"].faces) == 3


def test_the_node_reference_is_current():
    assert (ROOT / "docs/nodes.md").read_text().strip() == markdown(), (
        "run: engine nodes --markdown > docs/nodes.md"
    )


def test_every_export_is_documented():
    page = (ROOT / "docs/scripting.md").read_text()
    code = " ".join(re.findall(r"```.*?```|`.*?`", page, re.DOTALL))
    assert not set(api.__all__) - set(re.findall(r"\w+", code))


def test_the_manuals_own_mask_and_sensor_work():
    names = {name: getattr(api, name) for name in api.__all__}
    for _, _, code in code_blocks("scripting.md"):
        if code.startswith(("class TopBar", "class BrightSpot")):
            exec(code, names)
    picture = np.full((120, 160, 3), 50, np.uint8)
    picture[80, 100] = 255
    with Tree(nested(names["BrightSpot"](), names["TopBar"]())) as tree:
        image, [face] = tree.process(picture)
    assert (face.center, face.score) == ((100, 80), 1)
    assert not image[:40].any()
    assert np.array_equal(image[40:], picture[40:])


def test_the_table_of_imports_is_the_one_that_is_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    contracts = settings["tool"]["importlinter"]["contracts"]
    layers = next(each["layers"] for each in contracts if each["type"] == "layers")
    rows = re.findall(r"^\| (`engine[._].*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert [row.replace("`", "").replace(",", " |") for row in rows] == layers


def test_links_in_the_manual_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), ROOT / "examples/README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
