"""What the benchmarks share: timing, reporting and inputs."""

import os
import time
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np

from engine_nodes.families import MODELS


def timed(*functions, runs=600, rounds=6):
    """Each function's median and 99th percentile in ms. They take turns, to share any drift."""
    samples = [[] for _ in functions]
    for _ in range(rounds):
        for function, kept in zip(functions, samples, strict=True):
            for run in range(-max(runs // rounds // 5, 1), max(runs // rounds, 1)):
                began = time.perf_counter()
                function()
                if run >= 0:
                    kept.append(1000 * (time.perf_counter() - began))
    return [np.percentile(kept, [50, 99]) for kept in samples]


def show(figures):
    return f"{figures[0]:.3f} ({figures[1]:.3f})"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def model_path(name):
    return MODELS[name].fetch() if name in MODELS else Path(os.environ["ENGINE_MODEL_DIR"]) / name


def data_path(name):
    if "ENGINE_TEST_DATA" not in os.environ:
        raise SystemExit("Set ENGINE_TEST_DATA to a folder with photos/ and video/.")
    return Path(os.environ["ENGINE_TEST_DATA"]) / name
