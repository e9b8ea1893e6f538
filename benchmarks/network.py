"""The network alone, submit to finish: the glsl backend beside ONNX Runtime CUDA at its best.

Each network has a process, so that they compile side by side. They are timed one at a time.
"""

import sys
from itertools import product
from statistics import geometric_mean

import numpy as np

import zoo
from common import row, timed
from engine import Networks, context
from engine.inference.glsl.fold import fold_constants
from peers import OrtCuda, has_cuda, on_cpu


def ours(model, tensor, backend):
    network = Networks(model, backend).at(tensor.shape)
    network.input.write(tensor)

    def run():
        network.run()
        context().finish()

    run.outputs = [output.read() for output in network.run().values()]
    return run


def peers(proto, tensor):
    found = {}
    for nhwc, half in product((False, True), repeat=2):
        name = f"{'NHWC' if nhwc else 'NCHW'}, fp{16 if half else 32}"
        try:
            found[name] = OrtCuda(proto, tensor, nhwc, half).run
        except Exception as error:
            print(f"no peer in {name}: {str(error)[-200:]}", file=sys.stderr)
    return found


def error_of(outputs, expected):
    pairs = zip(outputs, expected, strict=True)
    return max(np.abs(a - b).max() / max(np.abs(b).max(), 1e-3) for a, b in pairs)


def measure(name, in_turn):
    context().tuning = context().tuning._replace(compiles_apart=False)
    model, tensor = zoo.load(name)
    proto = fold_constants(model, tensor.shape)
    runs = [ours(model, tensor, backend) for backend in ("glsl", "glsl-half")]
    expected = on_cpu(proto, tensor)
    # A CUDA context holds the card's clocks up, so glsl is also timed before there is one.
    with in_turn():
        found = {"alone": timed(runs[0], runs=120, rounds=1)[0][0]}
    theirs = peers(proto, tensor) if has_cuda() else {}
    with in_turn():
        times = [median for median, _ in timed(*runs, *theirs.values(), runs=90, rounds=3)]
    best = min(zip(times[2:], theirs, strict=True), default=(np.nan, "none"))
    errors = [error_of(run.outputs, expected) for run in runs]
    return found | {"full": times[0], "half": times[1], "peer": best, "errors": errors}


def report(results):
    row("Network", "`glsl`", "ONNX Runtime", "Ratio", "`glsl-half`", "Ratio", "No CUDA", "Errors")
    ratios = []
    for name, found in results.items():
        peer, setting = found["peer"]
        ratios.append((peer / found["full"], peer / found["half"]))
        full, half, alone = (f"{found[kind]:.3f}" for kind in ("full", "half", "alone"))
        full_ratio, half_ratio = (f"{ratio:.2f}×" for ratio in ratios[-1])
        errors = ", ".join(f"{error:.0e}" for error in found["errors"])
        row(name, full, f"{peer:.3f} ({setting})", full_ratio, half, half_ratio, alone, errors)
    full, half = (f"{geometric_mean(each):.2f}×" for each in zip(*ratios, strict=True))
    row("Geometric mean", "", "", full, "", half, "", "")


if __name__ == "__main__":
    results = zoo.side_by_side(measure, sys.argv[1:] or zoo.TUNED + zoo.UNTUNED)
    print(f"{context().renderer}; median ms")
    for names in (zoo.TUNED, zoo.UNTUNED):
        if chosen := {name: results[name] for name in names if name in results}:
            report(chosen)
