"""A model's bytes as ONNX, from an .onnx or .tflite file, which may be a member of a zip."""

import hashlib
import zipfile
from pathlib import Path

import numpy as np

from engine import limits
from engine.errors import EngineError, suggest
from engine.files import holding_file
from engine.inference.disk_cache import Arrays, remembered, version_of


class ModelError(EngineError):
    pass


def read_model(path: Path) -> bytes:
    file = holding_file(path)
    _check_size(path, file.stat().st_size)
    data = file.read_bytes() if file == path else _member(file, path.relative_to(file).as_posix())
    if data[4:8] == b"TFL3":
        version = version_of(Path(__file__).parent / "tflite")
        key = ("converted", version, hashlib.sha256(data).hexdigest())
        return remembered(key, lambda: _converted(path, data))["model"].tobytes()
    if file == path and b"PK\3\4" in data[:8]:  # MediaPipe puts two bytes in front
        return _member(file, "")
    if path.suffix.lower() == ".tflite":
        raise ModelError(f"{path}: not a TensorFlow Lite model")
    return data


def _check_size(path: Path, size: int) -> None:
    if size > limits.MODEL_BYTES:
        raise ModelError(f"{path}: larger than the limit of {limits.MODEL_BYTES >> 20} MB")


def _member(file: Path, name: str) -> bytes:
    try:
        with zipfile.ZipFile(file) as archive:
            models = [n for n in archive.namelist() if n.lower().endswith((".tflite", ".onnx"))]
            if not name:
                problem = f"a zip, so name a model in it, as {file.name}/NAME"
                raise ModelError(f"{file}: {problem}{suggest(name, models)}")
            if name not in archive.namelist():
                raise ModelError(f"{file} holds no {name}{suggest(name, models)}")
            entry = archive.getinfo(name)
            _check_size(file / name, entry.file_size)
            # The others unpack all that they are given, whatever size the entry states.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ModelError(f"{file / name}: packed in an unusual way; unpack it first")
            with archive.open(entry) as member:
                return member.read(entry.file_size + 1)
    except (ModelError, PermissionError):
        raise
    except Exception:  # zipfile and zlib have half a dozen kinds
        raise ModelError(f"{file}: not a zip, or a damaged or encrypted one") from None


def _converted(path: Path, data: bytes) -> Arrays:
    from engine.inference.tflite.convert import Unconvertible, convert

    try:
        return {"model": np.frombuffer(convert(data), np.uint8)}
    except Unconvertible as error:
        raise ModelError(f"{path}: {error}") from None
