"""One run on noise beside ONNX Runtime, so that a driver's mistake cannot cost a face its mask."""

import numpy as np
from numpy.typing import NDArray

from engine.inference.disk_cache import Arrays
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, Network

_SAMPLES = 4096
# Loose enough for half precision, and for the few results that rounding flips, as in ArgMax.
_TOLERANCE, _MOST_ASTRAY = 0.02, 0.05


def _noise(shape: Shape) -> NDArray[np.float32]:
    return np.random.default_rng(0).random(shape, np.float32)


def _sampled(output: NDArray[np.float32]) -> NDArray[np.float32]:
    places = np.random.default_rng(0).integers(output.size, size=_SAMPLES)
    return output.ravel()[places].astype(np.float32)


def expected_results(model: Model, shape: Shape) -> Arrays:
    from engine.inference.runtime import open_session, session_options

    if model.computes_in_integers:  # its rounding can move every result
        return {}
    data = model.with_input(shape)
    session = open_session(model.path, data, session_options(), "CPUExecutionProvider")
    inputs = {name: _noise(each) for name, each in model.input_shapes(shape).items()}
    try:
        results = session.run(None, inputs)
    except Exception:  # it may refuse noise, and its errors share no base class
        return {}
    return {f"expected{number}": _sampled(each) for number, each in enumerate(results)}


def check_results(network: Network, stored: Arrays) -> Arrays:
    for tensor in network.inputs.values():
        tensor.write(_noise(tensor.shape))
    for number, (name, tensor) in enumerate(network.run().items()):
        expected = stored[f"expected{number}"]
        if (finite := np.isfinite(expected)).any():
            found, expected = _sampled(tensor.read())[finite], expected[finite]
            close = np.abs(found - expected) <= _TOLERANCE * np.abs(expected).max() + 1e-4
            if close.mean() < 1 - _MOST_ASTRAY:
                raise BackendUnavailable(f"on this driver, '{name}' differs from ONNX Runtime's")
    return {}
