"""Choosing a backend, and keeping loaded networks for whoever asks next."""

import logging
from collections import OrderedDict
from importlib import import_module
from typing import Literal

from engine.gpu.context import context
from engine.gpu.resource import owned_by
from engine.inference.model import Model, Shape
from engine.inference.network import BackendUnavailable, Network

log = logging.getLogger("engine")

Backend = Literal["auto", "glsl", "cuda", "cpu"]
_FASTEST_FIRST = {
    "glsl": ("engine.inference.glsl.backend", "GlslNetwork"),
    "cuda": ("engine.inference.cuda", "CudaNetwork"),
    "cpu": ("engine.inference.cpu", "CpuNetwork"),
}
_MOST_KEPT = 24
_MOST_INPUT_BYTES = 160 << 20
_kept: OrderedDict[tuple[object, ...], Network] = OrderedDict()
_announced: set[str] = set()


def load_network(model: Model, shape: Shape, backend: Backend = "auto", user: str = "") -> Network:
    """A network for this input shape. Ask each frame: it is kept while it is in use.

    Callers share a network, and so its outputs, unless they give different `user` names.
    """
    key = (model.digest, shape, backend, user)
    if key in _kept:
        _kept.move_to_end(key)
        return _kept[key]
    while len(_kept) >= _MOST_KEPT or (
        len(_kept) > 8 and sum(kept.input.size for kept in _kept.values()) > _MOST_INPUT_BYTES
    ):
        _kept.popitem(last=False)[1].close()
    if release_networks not in context().on_close:
        context().on_close.append(release_networks)
    with owned_by(None):
        network = _kept[key] = (
            _choose(model, shape) if backend == "auto" else _named(backend, model, shape)
        )
    return network


def latest_backend() -> str | None:
    """The backend of the network that was asked for last."""
    return next(reversed(_kept.values())).backend if _kept else None


def release_networks() -> None:
    while _kept:
        _kept.popitem()[1].close()


def _build(backend: str, model: Model, shape: Shape) -> Network:
    module, name = _FASTEST_FIRST[backend]
    network: Network = getattr(import_module(module), name)(model, shape)
    return network


def _named(backend: str, model: Model, shape: Shape) -> Network:
    try:
        return _build(backend, model, shape)
    except BackendUnavailable as error:
        raise BackendUnavailable(
            f"backend {backend} cannot run {model.path.name}: {error}"
        ) from None


def _choose(model: Model, shape: Shape) -> Network:
    reasons = []
    if context().software:
        reasons.append(f"{context().renderer} is a software renderer")
    for backend in ("cpu",) if context().software else _FASTEST_FIRST:
        try:
            network = _build(backend, model, shape)
            break
        except BackendUnavailable as error:
            reasons.append(f"not {backend}: {error}")
    why = "; ".join(reasons) or f"the fastest on {context().renderer}"
    if (
        message := f"{model.path.name} runs on backend {network.backend} ({why})"
    ) not in _announced:
        _announced.add(message)
        log.info("%s", message)
    return network
