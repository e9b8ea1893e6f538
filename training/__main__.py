"""python -m training PHOTOS VALIDATION OUT: label, train, calibrate and export the detectors."""

import argparse
import os
from pathlib import Path

import numpy as np
import torch

from training.export import export
from training.fit import Budget, fit
from training.labels import add_landmarks, read_boxes
from training.network import DESIGNS, Detector
from training.scenes import Scenes
from training.validation import validate


def main() -> None:
    parser = argparse.ArgumentParser("python -m training", description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder, with FOLDER.labels.json beside it")
    parser.add_argument("validation", type=Path, help="another, which calibrates the scores")
    parser.add_argument("out", type=Path, help="for landmarks, weights and .onnx files")
    parser.add_argument("--steps", type=int, default=40_000, help="0 exports the weights in OUT")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="or stop after this")
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--side", type=int, default=384, help="of a training picture")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    out: Path = options.out
    validation = read_boxes(options.validation)  # a slip here should not wait for the training
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(options.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

    networks = {name: Detector(design) for name, design in DESIGNS.items()}
    for name, network in networks.items():
        if (weights := out / f"{name}.pt").exists():
            print(f"going on from {weights}")
            network.load_state_dict(torch.load(weights, "cpu"))
    if options.steps:
        photos, faces = read_boxes(options.photos)
        if not (labelled := out / "faces.npy").exists():
            add_landmarks(photos, faces, Path(os.environ.get("ENGINE_MODEL_DIR", ".")))
            np.save(labelled, faces)
        scenes = Scenes(photos, np.load(labelled), options.side, device)
        budget = Budget(options.steps, options.seconds, options.batch)
        fit(networks, scenes, options.side, budget, device)
        for name, network in networks.items():
            torch.save(network.state_dict(), out / f"{name}.pt")
    for name, network in networks.items():
        precision, calibration = validate(network, *validation)
        export(network, out / f"{name}.onnx", calibration)
        print(f"{out / name}.onnx: average precision {precision:.3f}, calibration {calibration}")


if __name__ == "__main__":
    main()
