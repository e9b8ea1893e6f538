"""What the benchmarks share: timing, reporting and inputs."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["ENGINE_ANALYSIS_MB"] = "0"  # or a repeated render would be timed without its detector

import av
import numpy as np
import psutil

from engine import Tree, context, load_scene
from engine.flow.picture import device_wants
from engine.media.sources import open_reader
from engine_nodes.families import MODELS, model_file


def timed(*functions, runs=600, rounds=6):
    """Each function's median and 99th percentile in ms. They take turns, to share any drift.

    A function's `prepare` attribute, if it has one, runs before each call and is not timed.
    """
    samples = [[] for _ in functions]
    for _ in range(rounds):
        for function, kept in zip(functions, samples, strict=True):
            for run in range(-max(runs // rounds // 5, 1), max(runs // rounds, 1)):
                getattr(function, "prepare", int)()
                began = time.perf_counter()
                function()
                if run >= 0:
                    kept.append(1000 * (time.perf_counter() - began))
    return [np.percentile(kept, [50, 99]) for kept in samples]


FRAMES = 24


def stepper(scene, settings, video, staged):
    """A function that takes the next decoded frame through a scene, and waits for the GPU.

    With `staged`, the frame is already in mapped host memory, where the decoder's thread puts it.
    """
    tree, wants = Tree(load_scene(scene, settings)), device_wants()
    decoded = list(islice(open_reader(video, wants._replace(stage=tuple)).frames(), FRAMES))
    decoder = ThreadPoolExecutor(1)

    def run():
        tree.step(1 / 30, run.frame)
        context().finish()

    def prepare():
        number = tree.frame_count
        planes = decoded[number % len(decoded)].planes
        planes = decoder.submit(wants.stage, planes).result() if staged else planes
        run.frame = replace(decoded[0], planes=planes, index=number, time=number / 30)

    run.prepare, run.tree = prepare, tree
    return run


def show(figures):
    return f"{figures[0]:.3f} ({figures[1]:.3f})"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def model_path(name):
    return model_file(name) if name in MODELS else Path(os.environ["ENGINE_MODEL_DIR"]) / name


def data_path(name):
    if "ENGINE_TEST_DATA" not in os.environ:
        raise SystemExit("Set ENGINE_TEST_DATA to a folder with photos/ and video/.")
    return Path(os.environ["ENGINE_TEST_DATA"]) / name


ENGINE = [sys.executable, "-m", "engine"]


def command(*arguments):
    """Run a whole command. Gives its seconds and its peak memory in MB."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdout=log, stderr=log)
        peak, watched = 0, psutil.Process(process.pid)
        with suppress(psutil.Error):  # getrusage would report this process's own peak
            while process.poll() is None:
                peak = max(peak, watched.memory_info().rss)
                time.sleep(0.005)
        if process.wait():
            log.seek(0)
            raise SystemExit(log.read())
        return time.perf_counter() - began, peak / 2**20


def looped_video(path, pictures, count):
    """Encodes a few pictures once, and repeats their packets to make a long file quickly."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast", "crf": "22", "bf": "0"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.thread_type = "AUTO"
        packets = [
            p for picture in pictures for p in stream.encode(av.VideoFrame.from_ndarray(picture))
        ]
        packets = [(bytes(p), p.is_keyframe) for p in [*packets, *stream.encode(None)]]
        for number in range(count):
            data, key = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.is_keyframe, packet.stream = key, stream
            packet.pts = packet.dts = number
            packet.duration, packet.time_base = 1, Fraction(1, 30)
            file.mux(packet)
    return path


def street(size, count=40, format="rgb24"):
    with av.open(str(data_path("video/facenet_street.mp4"))) as file:
        frames = islice(file.decode(video=0), count)
        return [frame.to_ndarray(format=format, width=size[0], height=size[1]) for frame in frames]


SIZES = {"360p": (640, 360), "1080p": (1920, 1080), "4K": (3840, 2160)}
