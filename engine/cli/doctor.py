import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import typer

from engine.errors import EngineError

Finding = tuple[Literal["ok", "--", "FAIL"], str, str]
MODELS_ENTRY_POINT_GROUP = "engine.models"


def doctor() -> None:
    """Report on OpenGL, backends, models and cameras, with the fix for whatever is missing."""
    failed = False
    for part in (_graphics, _models, _cameras):
        for mark, subject, text in part():
            typer.echo(f"{mark:>4}  {subject:<16}{text}")
            failed |= mark == "FAIL"
    raise typer.Exit(int(failed))


def _graphics() -> Iterator[Finding]:
    from engine.gpu.context import context, has_display
    from engine.inference.cuda import cuda_problem

    if has_display():
        yield "ok", "display", "found"
    else:
        yield "--", "display", "none; use --headless, or set DISPLAY"
    try:
        device = context()
    except EngineError as error:
        yield "FAIL", "OpenGL", str(error)
        return
    yield "ok", "OpenGL", f"{device.version} on {device.renderer}"
    first = device.tuning.backends[0]
    if first != "glsl":
        yield "--", "backend glsl", "slow on a software renderer; with a GPU, install its driver"
    else:
        yield "ok", "backend glsl", "auto picks this"
    problem = cuda_problem()
    yield "--" if problem else "ok", "backend cuda", problem or "ready"
    from engine.inference.runtime import onnxruntime

    picked = "; auto picks this" if first == "cpu" else ""
    yield "ok", "backend cpu", f"ONNX Runtime {onnxruntime.__version__}{picked}"


def _models() -> Iterator[Finding]:
    from importlib.metadata import entry_points

    for entry in entry_points(group=MODELS_ENTRY_POINT_GROUP):
        for name, model in entry.load().items():
            if isinstance(model, Path):
                if model.is_file():
                    yield "ok", name, "in the package"
                else:
                    yield "FAIL", name, f"{model} is missing; install the package again"
                continue
            try:
                path = model.find()
            except EngineError as error:
                yield "FAIL", name, str(error)
                continue
            later = f"downloads on first use; offline, put {model.url} in {model.cached.parent}"
            yield "ok" if path else "--", name, str(path or later)


def _cameras() -> Iterator[Finding]:
    from importlib.util import find_spec

    from engine.media.sources import camera_names
    from engine.media.virtual_camera import DRIVER_STEP, LIBRARY_STEP

    names = camera_names()
    for number, name in enumerate(names):
        yield "ok", f"camera:{number}", name
    if not names:
        access = "join the group 'video'" if sys.platform == "linux" else "allow camera access"
        yield "--", "cameras", f"none, so auto plays the sample; plug one in, or {access}"
    if find_spec("pyvirtualcam"):
        yield "ok", "virtual camera", f"pyvirtualcam is installed; for its driver: {DRIVER_STEP}"
    else:
        yield "--", "virtual camera", f"to use it: {LIBRARY_STEP}"
