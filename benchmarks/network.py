"""The network alone, submit to finish: the glsl backend beside ONNX Runtime CUDA at its best."""

import numpy as np

from common import model_path, row, show, timed
from engine import Networks, context, load_model
from peers import OrtCuda, has_cuda

CASES = [
    ("ultraface-320", 320, 240),
    ("yunet", 640, 384),
    ("yunet", 1920, 1088),
    ("ultraface-640", 640, 480),
    ("yunet_n_dynamic.onnx", 928, 544),
]


def ours(model, tensor, backend):
    network = Networks(model, backend).at(tensor.shape)
    network.input.write(tensor)

    def run():
        network.run()
        context().finish()

    return run


def main():
    print(f"{context().renderer}; ms, median (99th percentile)")
    row("Model", "glsl, alone", "glsl", "ONNX Runtime CUDA", "Ratio")
    cases = []
    for name, width, height in CASES:
        tensor = np.random.default_rng(0).uniform(0, 1, (1, 3, height, width)).astype(np.float32)
        model = load_model(model_path(name))
        # A CUDA context raises the card's clocks, so glsl is also timed before there is one.
        cases.append(
            (f"{name} {width}×{height}", model, tensor, timed(ours(model, tensor, "glsl"))[0])
        )
    for label, model, tensor, alone in cases:
        if not has_cuda():
            row(label, show(alone))
            continue
        peers = [OrtCuda(model, tensor, nhwc).run for nhwc in (False, True)]
        glsl, *theirs = timed(ours(model, tensor, "glsl"), *peers)
        best = min(theirs, key=lambda figures: figures[0])
        row(label, show(alone), show(glsl), show(best), f"{best[0] / glsl[0]:.2f}×")


if __name__ == "__main__":
    main()
