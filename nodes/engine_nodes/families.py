"""Detector families, and the named models. A family is a description and a decode shader."""

from dataclasses import dataclass
from pathlib import Path

from engine import ASSETS, HubModel, TensorFormat


@dataclass(frozen=True)
class Family:
    name: str
    outputs: tuple[str, ...]
    """The model's outputs, in the order that the decode shader numbers them."""
    decoder: str | Path
    """A GLSL file that defines `anchor_score` and `decode`."""
    format: TensorFormat
    anchor_outputs: int = 1
    """How many of the first outputs list the anchors, along their axis 1."""
    stride: int | None = None
    """If set, the model runs at any multiple of this, and so at the frame's own size and aspect."""
    any_angle: bool = False
    """It was trained on turned, tiny and cut faces, so `thorough` needs fewer views."""


BUILTIN = Family(
    "Facestage",
    outputs=("faces_8", "faces_16", "faces_32"),
    decoder="engine/face/builtin.glsl",
    format=TensorFormat(),
    anchor_outputs=3,
    stride=32,
    any_angle=True,
)
ULTRAFACE = Family(
    "UltraFace",
    outputs=("scores", "boxes"),
    decoder="engine/face/ultraface.glsl",
    format=TensorFormat(mean=(127, 127, 127), deviation=(128, 128, 128)),
)
YUNET = Family(
    "YuNet",
    outputs=tuple(f"{kind}_{n}" for kind in ("cls", "obj", "bbox", "kps") for n in (8, 16, 32)),
    decoder="engine/face/yunet.glsl",
    format=TensorFormat(bgr=True),
    anchor_outputs=3,
    stride=32,
)

MODELS: dict[str, Path | HubModel] = {
    "builtin": ASSETS / "builtin.onnx",
    "builtin-large": ASSETS / "builtin-large.onnx",
    "ultraface-320": HubModel(
        "onnxmodelzoo/version-RFB-320",
        "version-RFB-320.onnx",
        "34cd7e60aeff28744c657de7a3dc64e872d506741de66987f3426f2b79f88017",
        revision="6fd293d22b523ec88959f104b8eef5395e3adfbc",
    ),
    "ultraface-640": HubModel(
        "onnxmodelzoo/version-RFB-640",
        "version-RFB-640.onnx",
        "8f4c659275977e7a3bfbfa339a9c769ad793df50f9c0baa8c14b11baa1646430",
        revision="c39647011b1d0eb48037ce3051438e51b19e2b11",
    ),
    "yunet": HubModel(
        "opencv/face_detection_yunet",
        "face_detection_yunet_2023mar.onnx",
        "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
        revision="3cc26e7f1014a5ee5d74a42acee58bafc9d0a310",
    ),
}


def model_file(model: str) -> Path:
    """The file of a named model, downloaded if need be. Anything else is a path."""
    found = MODELS.get(model, Path(model))
    return found if isinstance(found, Path) else found.fetch()
