"""The networks that the compiler is measured on."""

import multiprocessing
import os
import tempfile
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from engine.files import ASSETS
from engine.inference.model import load_model

# Each file's input, and the largest value in it.
FILES = {
    "builtin": (ASSETS / "builtin.onnx", (1, 3, 384, 640), 255),
    "builtin-large": (ASSETS / "builtin-large.onnx", (1, 3, 384, 640), 255),
    "UltraFace": ("version-RFB-320.onnx", (1, 3, 240, 320), 1),
    "YuNet": ("face_detection_yunet_2023mar.onnx", (1, 3, 384, 640), 255),
    "YuNet, 1080p": ("face_detection_yunet_2023mar.onnx", (1, 3, 1088, 1920), 255),
    "Mesh": ("face_landmarker.task/face_landmarks_detector.tflite", (1, 256, 256, 3), 1),
    "Expressions": ("face_landmarker.task/face_blendshapes.tflite", (1, 146, 2), 255),
    "Matte": ("selfie_segmenter.tflite", (1, 256, 256, 3), 1),
    "SFace": ("face_recognition_sface_2021dec_int8bq.onnx", (1, 3, 112, 112), 255),
    "YOLOX-nano": ("yolox_nano.onnx", (1, 3, 416, 416), 255),
}
TUNED = [*FILES, "MobileNetV2", "MobileNetV3", "ResNet-18", "U-Net", "Style transfer"]
UNTUNED = ["EfficientNet-B0", "SqueezeNet", "RegNetX-400MF", "ESPCN"]


def load(name):
    """The model, and a random input for it."""
    if name in FILES:
        file, shape, largest = FILES[name]
        model = load_model(Path(os.environ["ENGINE_MODEL_DIR"]) / file)
    else:
        from architectures import build

        with tempfile.TemporaryDirectory() as folder:
            model = load_model(build(name, folder))
        shape, largest = model.input_shape, 1
    return model, np.random.default_rng(0).uniform(0, largest, shape).astype(np.float32)


@contextmanager
def _in_turn(everyone, turn):
    everyone.wait()
    with turn:
        yield
    everyone.wait()


def side_by_side(measure, names):
    """Runs `measure(name, in_turn)` in a process each. Inside `with in_turn():` all others rest."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(len(names), spawn) as pool:
        everyone = manager.Barrier(len(names))
        in_turn = partial(_in_turn, everyone, manager.Lock())
        futures = [pool.submit(measure, name, in_turn) for name in names]
        if failed := next(filter(Future.exception, as_completed(futures)), None):
            everyone.abort()
            failed.result()
        return {name: future.result() for name, future in zip(names, futures, strict=True)}
