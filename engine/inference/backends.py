"""Choosing a backend, and lending out networks so that they outlast a tree."""

import logging
from collections import deque
from collections.abc import Mapping
from importlib import import_module
from typing import Literal

from engine import limits
from engine.errors import EngineError
from engine.gpu.context import context
from engine.gpu.resource import Resource, owned_by
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, Network
from engine.inference.recurrence import check_state, with_state

log = logging.getLogger("engine")

Backend = Literal["auto", "glsl", "glsl-half", "cuda", "cpu"]
_CLASSES = {
    "glsl": ("engine.inference.glsl.backend", "GlslNetwork"),
    "glsl-half": ("engine.inference.glsl.backend", "HalfGlslNetwork"),
    "cuda": ("engine.inference.cuda", "CudaNetwork"),
    "cpu": ("engine.inference.cpu", "CpuNetwork"),
}
_MOST_KEPT = 24
_MOST_INPUT_BYTES = 160 << 20
_open: dict[Network, tuple[object, ...]] = {}
_idle: deque[Network] = deque()
_announced: set[str] = set()


class Networks(Resource):
    """A model at whatever input shapes are asked for. No one else is given their buffers."""

    def __init__(
        self, model: Model, backend: Backend = "auto", state: Mapping[str, str] | None = None
    ) -> None:
        """`state` names the inputs that are to be fed back, each with its output."""
        super().__init__()
        self._model, self._backend, self._state = model, backend, dict(state or {})
        check_state(model, self._state)
        self._chosen: dict[Shape, str] = {}
        held: dict[Shape, Network] = {}
        self._held = held
        self._hold(lambda: _give_back(held, len(held)))

    def at(self, shape: Shape) -> Network:
        """Ask each frame, since one that has long been unused is given back."""
        shape = tuple(shape)
        if (network := self._held.pop(shape, None)) is None:
            network = self._borrow(shape)
            network.reset()  # of what its last user left
        self._held[shape] = network
        return network

    def for_batch(self, count: int, item: Shape) -> Network:
        """A network for at least `count` items. Rows past `count` hold anything, in and out.

        Those that are compiled for each size come in powers of two, so that there are few.
        """
        if not 0 <= count <= limits.BATCH:
            raise EngineError(f"a batch of {count} is outside the limits, 0 to {limits.BATCH}")
        if (item := tuple(item)) not in self._chosen:
            self._chosen[item] = self.at((1, *item)).backend
        count = max(count, 1)
        return self.at((count if self._chosen[item] == "cpu" else _bucket(count), *item))

    def prepare(self, most: int, item: Shape) -> None:
        """Compile now all that `for_batch` needs for up to `most` items."""
        if self.for_batch(1, item).backend == "cpu":
            most = min(most, 2)  # one session serves every larger batch
        for count in sorted({_bucket(count) for count in range(1, most + 1)}):
            network = self.for_batch(count, item)
            network.inputs[self._model.input_name].write(0)
            network.run()  # a driver may compile only at the first run

    def _borrow(self, shape: Shape) -> Network:
        _give_back(self._held, _too_many(list(self._held.values())))
        model = with_state(self._model, shape, self._state)
        key = (model.digest, shape, self._backend, context().tuning)
        if network := next((each for each in _idle if _open[each] == key), None):
            _idle.remove(network)
            return network
        while _idle and _too_many(list(_open)):
            del _open[oldest := _idle.popleft()]
            oldest.close()
        if _close_all not in context().on_close:
            context().on_close.append(_close_all)
        with owned_by(None):
            network = _build(model, shape, self._backend)
        _open[network] = key
        return network


def _bucket(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _too_many(networks: list[Network]) -> bool:
    heavy = len(networks) > 8 and sum(each.input.size for each in networks) > _MOST_INPUT_BYTES
    return heavy or len(networks) >= _MOST_KEPT


def _give_back(held: dict[Shape, Network], count: int) -> None:
    _idle.extend(filter(_open.__contains__, map(held.pop, list(held)[:count])))


def _close_all() -> None:
    _idle.clear()
    while _open:
        _open.popitem()[0].close()


def backends_in_use() -> list[str]:
    return sorted({network.backend for network in _open if network not in _idle})


def _build(model: Model, shape: Shape, wanted: Backend) -> Network:
    device, reasons = context(), []
    for backend in device.tuning.backends if wanted == "auto" else [wanted]:
        module, name = _CLASSES[backend]
        try:
            network: Network = getattr(import_module(module), name)(model, shape)
            break
        except BackendUnavailable as error:
            reasons.append(f"backend {backend} cannot run {model.path.name}: {error}")
    else:
        raise BackendUnavailable("; ".join(reasons))
    why = "; ".join(reasons) or f"the fastest on {device.renderer}"
    message = f"{model.path.name} runs on backend {network.backend} ({why})"
    if wanted == "auto" and message not in _announced:
        _announced.add(message)
        log.info("%s", message)
    return network
