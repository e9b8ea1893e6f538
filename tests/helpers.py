import io
import json
import logging
import os
import subprocess
import sys
import textwrap
from contextlib import redirect_stdout
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
from PIL import Image

from engine import RECORD, EngineError, Run, Sensor, context, load_scene, to_faces
from engine.cli import app
from engine.flow.readout import read_shown
from engine.run.clocks import FrameClock
from engine.run.detections_output import final_records

ROOT = Path(__file__).parent.parent
ENGINE = [sys.executable, "-m", "engine"]
SOLID = ("--set", "Mask.mode=solid")


def engine(*arguments, status=0, env=None, **options):
    """Run the command as a user does, and give all that it printed."""
    environment = os.environ | (env or {})
    result = subprocess.run(
        [*ENGINE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=environment,
        timeout=200,
        **options,
    )
    output = result.stdout + result.stderr
    assert "Traceback" not in output, output
    assert result.returncode == status, output
    return output


def command(*arguments, status=0):
    """The same in this process, which is much quicker."""
    log, said = logging.getLogger("engine"), io.StringIO()
    handler, level = logging.StreamHandler(said), log.level
    log.addHandler(handler), log.setLevel(logging.INFO)
    try:
        context()  # the tests share one, and `play` would open another
        with redirect_stdout(said), patch("engine.gpu.context.open_context"):
            result = app(list(map(str, arguments)), standalone_mode=False)
    except EngineError as error:
        print(error, file=said)
        result = 1
    finally:
        log.removeHandler(handler), log.setLevel(level)
    assert result == status, said.getvalue()
    return said.getvalue()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def scene_with(folder, *children, root="name: Source, type: SourceNode, source: sample"):
    """A scene file from nodes in flow style."""
    return write(
        folder / "scene.yaml", f"version: 1\nroot: {{{root}, children: [{', '.join(children)}]}}\n"
    )


def play(scene, settings=None, frames=3):
    """The last picture and faces of a headless run."""
    with Run(load_scene(scene, settings)) as run:
        run.play(FrameClock(), [], frames)
        return read_shown(run.tree.picture)[..., :3], to_faces(final_records(run.tree))


def nested(*nodes):
    for parent, child in pairwise(nodes):
        parent.add_child(child)
    return nodes[0]


def records(boxes, scores=0.9, flags=0):
    made = np.zeros(len(boxes), RECORD)
    made["box"] = made["cover"] = np.reshape(boxes, (-1, 4))
    made["score"], made["flags"] = scores, flags
    return made


class Given(Sensor):
    """Provides whatever detections a test puts in `found`."""

    found = records([])

    def sense(self):
        return self.found


def iou(a, b):
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return common / (
        np.prod(np.subtract(a[2:], a[:2])) + np.prod(np.subtract(b[2:], b[:2])) - common
    )


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def texture(width, height, seed=0):
    """Smooth blotches, which survive compression and can be tracked."""
    return np.array(
        Image.fromarray(noise(width // 12, height // 12, seed)).resize(
            (width, height), Image.BICUBIC
        )
    )


def rgb(path):
    return np.asarray(Image.open(path).convert("RGB"))


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def make_video(
    path,
    pictures,
    times=None,
    rate=25,
    codec="libx264",
    audio=None,
    layout="yuv420p",
    tags=None,
    turn=None,
    **options,
):
    """`times` are in ms. `tags` are matrix, primaries, transfer and range."""
    with av.open(f"file:{path}", "w", options=options) as file:
        video = file.add_stream(
            codec, rate, {"crf": "8", "preset": "ultrafast"} if "264" in codec else {}
        )
        video.height, video.width = pictures[0].shape[:2]
        video.pix_fmt, coder = layout, video.codec_context
        if times:
            coder.time_base = video.time_base = Fraction(1, 1000)
        if tags:
            coder.colorspace, coder.color_primaries, coder.color_trc, coder.color_range = tags
        if turn:
            video.set_display_rotation(*turn)
        sound = audio and file.add_stream(audio, 48000, layout="mono")
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(
                picture, "rgba" if picture.shape[2] == 4 else "rgb24"
            )
            colors = (
                {"dst_colorspace": {6: 5}.get(tags[0], tags[0]), "dst_color_range": tags[3]}
                if tags
                else {}
            )
            frame = frame.reformat(format=layout, **colors)
            frame.pts, frame.time_base = (
                (times[number], Fraction(1, 1000)) if times else (number, 1 / Fraction(rate))
            )
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
        if sound:  # silence, with a beep from 0.4 s to 0.5 s
            seconds = np.arange(int(48000 * len(pictures) / rate)) / 48000
            samples = 0.8 * np.sin(2 * np.pi * 880 * seconds) * (np.abs(seconds - 0.45) < 0.05)
            frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
            file.mux([*sound.encode(frame), *sound.encode(None)])
    return path


def decoded(path):
    with av.open(f"file:{path}") as file:
        return list(file.decode(video=0))


def exact_rgb(frame):
    flags = av.video.reformatter.Interpolation
    return frame.to_ndarray(
        format="rgb24", interpolation=flags.POINT | flags.ACCURATE_RND | flags.FULL_CHR_H_INT
    )


def difference(a, b):
    return np.abs(np.asarray(a, float) - b).mean()


def is_black(image, x, y):
    return not image[y - 8 : y + 8, x - 8 : x + 8, :3].any()
