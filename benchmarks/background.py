"""A frame of background.yaml, from decoded in host memory to composited and finished.

It is 1080p on a GPU and 720p without one, where a whole `engine play` is timed as well.
"""

import itertools
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from common import ENGINE, FRAMES, command, data_path, looped_video, row, show, stepper, timed
from engine import Networks, context, load_model
from engine.gpu.tuning import SOFTWARE
from engine.inference.runtime import open_session, session_options
from engine_nodes.background import MODELS
from peers import has_cuda


def usual_script(pictures):
    """The same network on ONNX Runtime, and OpenCV's quickest ways. It does not refine edges."""
    model = load_model(MODELS["person matte"].fetch())
    data = model.with_input(model.input_shape)
    session = open_session(model.path, data, session_options(), "CPUExecutionProvider")
    frames, size = itertools.cycle(pictures), pictures[0].shape[1::-1]

    def run():
        small = cv2.resize(picture := next(frames), (256, 256))
        [matte] = session.run(None, {model.input_name: small[None] / np.float32(255)})
        person = cv2.resize(matte[0], size)
        room = cv2.resize(cv2.GaussianBlur(small, (0, 0), 4, sigmaY=7), size)
        return cv2.blendLinear(picture, room, person, 1 - person)

    return run


def network_alone():
    model = load_model(MODELS["person matte"].fetch())
    networks = Networks(model)
    return lambda: (networks.at(model.input_shape).run(), context().finish())


def main(folder):
    software = context().tuning is SOFTWARE
    width, height = (1280, 720) if software else (1920, 1080)
    with av.open(str(data_path("video/man.mp4"))) as file:
        frames = itertools.islice(file.decode(video=0), FRAMES)
        pictures = [f.to_ndarray(format="rgb24", width=width, height=height) for f in frames]
    video = looped_video(folder / "talk.mp4", pictures, 330)
    cv2.imwrite(str(beach := folder / "beach.jpg"), pictures[0][::-1])
    settings = {"blur": {}} | ({"blur, on cuda": {"backend": "cuda"}} if has_cuda() else {})
    settings |= {"a picture": {"mode": "replace", "texture": beach}, "remove": {"mode": "remove"}}
    runs = {
        label: stepper("background", {f"Background.{k}": v for k, v in each.items()}, video, True)
        for label, each in settings.items()
    }
    runs["no node"] = stepper("background", {"Background.enabled": False}, video, True)
    runs["the network alone"] = network_alone()
    runs["usual script"] = usual_script(pictures)
    figures = timed(*runs.values(), runs=120)
    print(f"{context().renderer}; {width}×{height}; ms, median (99th percentile)")
    for label, each in zip(runs, figures, strict=True):
        row(label, show(each), f"{figures[-1][0] / each[0]:.2f}×")
    if software:
        play = [*ENGINE, "play", "background", "--headless", "--source", video, "--frames"]
        short, long = (command(*play, count)[0] for count in (30, 330))
        print(f"engine play, with decoding: {300 / (long - short):.0f} frames a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
