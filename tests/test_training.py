"""The training code, briefly and on the CPU, on the drawn sample. It needs `.[training]`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from engine import Tree
from engine_nodes.detector import FaceDetectorNode
from helpers import ROOT, iou, play, rgb
from training.labels import add_landmarks, read_boxes


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training") / "photos"
    folder.mkdir()
    picture, faces = play("face", {"Source.source": "sample", "Overlay.enabled": False}, 1)
    Image.fromarray(picture[:640]).reduce(4).save(folder / "a.png")
    labels = [{"box": [n / 4 for n in (*f.box[:2], *f.size)], "level": "easy"} for f in faces]
    folder.with_suffix(".labels.json").write_text(json.dumps({"a.png": labels}))
    return folder


def test_the_teachers_put_landmarks_in_order_inside_each_box(models, photos):
    paths, faces = read_boxes(photos)
    add_landmarks(paths, faces, models)
    points, boxes = faces["points"], faces["box"][:, None]
    assert (faces["trust"] > 0).all()
    assert ((boxes[..., :2] < points) & (points < boxes[..., 2:])).all()
    assert (points[:, [0, 3], 0] < points[:, [1, 4], 0]).all()
    assert (np.diff(points[:, [0, 2, 3], 1]) > 0).all()


def test_training(photos, tmp_path):
    torch = pytest.importorskip("torch")
    check_a_seed_repeats_a_run_and_the_loss_falls(torch, photos)
    check_one_command_gives_models_that_the_engine_reads_as_pytorch_does(torch, photos, tmp_path)


def check_a_seed_repeats_a_run_and_the_loss_falls(torch, photos):
    from training.fit import Budget, fit
    from training.losses import candidates, losses
    from training.network import DESIGNS, Detector, cells
    from training.scenes import Scenes

    cpu = torch.device("cpu")
    scenes = Scenes(*read_boxes(photos), 64, cpu)

    def box_loss(seed, steps):
        torch.manual_seed(seed)
        pixels, truth = scenes.batch(16)
        network = Detector(DESIGNS["builtin"])
        fit({"builtin": network}, scenes, 64, Budget(steps, batch=4), cpu)
        values = torch.cat(network(pixels), 1).detach()
        return losses(values, values, cells(64, 64, cpu), truth, *candidates(truth, 64))[1].item()

    assert box_loss(0, 2) == box_loss(0, 2) != box_loss(1, 2)
    assert box_loss(0, 40) < 0.9 * box_loss(0, 1)


def check_one_command_gives_models_that_the_engine_reads_as_pytorch_does(torch, photos, tmp_path):
    from training.network import DESIGNS, Detector
    from training.validation import detect

    np.save(tmp_path / "faces.npy", read_boxes(photos)[1])  # so that it needs no teachers
    for name, design in DESIGNS.items():  # fresh weights would find nothing to compare
        torch.manual_seed(0)
        network = Detector(design)
        torch.nn.init.constant_(network.predictors[2].bias[:1], -1)
        torch.nn.init.normal_(network.predictors[2].weight, std=0.05)
        torch.save(network.state_dict(), tmp_path / f"{name}.pt")
    brief = ["--steps", "2", "--batch", "4", "--side", "64"]
    command = [sys.executable, "-m", "training", photos, photos, tmp_path, *brief]
    subprocess.run(command, check=True, cwd=ROOT)
    picture = rgb(photos / "a.png").copy()
    for name, design in DESIGNS.items():
        network = Detector(design)
        network.load_state_dict(torch.load(tmp_path / f"{name}.pt"))
        with Tree(FaceDetectorNode(model=tmp_path / f"{name}.onnx", threshold=0.05)) as tree:
            faces = tree.process(picture).faces
        best = detect(network, picture)[0][0]
        assert max(iou(np.array(face.box), best) for face in faces) > 0.95
