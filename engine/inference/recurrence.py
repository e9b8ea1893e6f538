"""Recurrent models: finding the shapes of the inputs that outputs are fed back to."""

from collections.abc import Mapping

import numpy as np

from engine.errors import suggest
from engine.inference.disk_cache import Arrays, remembered
from engine.inference.model import Model, ModelError, Shape


def check_state(model: Model, state: Mapping[str, str]) -> None:
    others, outputs = list(model.inputs)[1:], model.output_names
    for name, output in state.items():
        if name not in others:
            raise ModelError(f"{model.path} has no state input '{name}'{suggest(name, others)}")
        if output not in outputs:
            raise ModelError(f"{model.path} has no output '{output}'{suggest(output, outputs)}")


def with_state(model: Model, shape: Shape, state: Mapping[str, str]) -> Model:
    """The model with each state input in the shape of its output."""
    if not state:
        return model
    shape = (1, *shape[1:]) if model.needs_batching(shape) else shape
    key = ("state", model.digest, shape, tuple(state.items()))
    found = remembered(key, lambda: _settled(model, shape, state))
    return model.with_shapes({name: found[str(n)].tolist() for n, name in enumerate(state)})


def _settled(model: Model, shape: Shape, state: Mapping[str, str]) -> Arrays:
    """Such models mostly take a single zero as their first state, and broadcast it."""
    shapes = {name: tuple(size or 1 for size in model.inputs[name]) for name in state}
    try:
        given = _given(model.with_shapes(shapes), shape, state)
    except ModelError:  # so a free axis may be the picture's
        shapes = {
            name: tuple(size or (*shape, 1)[min(n, len(shape))] for n, size in enumerate(declared))
            for name, declared in model.inputs.items()
            if name in state
        }
        given = _given(model.with_shapes(shapes), shape, state)
    for name, output in state.items():
        declared = model.inputs[name]
        pairs = zip(declared, given[name], strict=False)
        if len(declared) != len(given[name]) or any(a not in (None, b) for a, b in pairs):
            problem = f"output '{output}' is {given[name]}, and input '{name}' takes {declared}"
            raise ModelError(f"{model.path}: {problem}")
    if given != shapes and _given(model.with_shapes(given), shape, state) != given:
        raise ModelError(f"{model.path}: its state changes shape from frame to frame")
    return {str(n): np.array(given[name], np.int64) for n, name in enumerate(state)}


def _given(model: Model, shape: Shape, state: Mapping[str, str]) -> dict[str, Shape]:
    from engine.inference.runtime import brief, open_session, session_options

    data = model.with_input(shape)
    session = open_session(model.path, data, session_options(), "CPUExecutionProvider")
    zeros = {name: np.zeros(each, np.float32) for name, each in model.input_shapes(shape).items()}
    try:
        results = dict(zip(model.output_names, session.run(None, zeros), strict=True))
    except Exception as error:
        raise ModelError(f"{model.path} at {shape}: {brief(error)}") from None
    return {name: results[output].shape for name, output in state.items()}
