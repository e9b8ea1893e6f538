"""The training loop. All networks see the same batches, and the small ones imitate the large."""

import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from training.losses import candidates, losses
from training.network import TEACHER, Detector, cells
from training.optimiser import Optimiser
from training.scenes import Scenes

_PEAK_RATE, _WARM_UP, _DECAYING = 5e-3, 0.02, 0.7
_STEPS_BETWEEN_LINES = 1000


class Budget(NamedTuple):
    """Training ends with whichever runs out first."""

    steps: int
    seconds: float = float("inf")
    batch: int = 64


def fit(
    networks: dict[str, Detector], scenes: Scenes, side: int, budget: Budget, device: torch.device
) -> list[dict[str, list[float]]]:
    """Returns each network's losses, now and then along the way."""
    on_gpu = torch.backends.cudnn.benchmark = device.type == "cuda"
    rate, at = torch.zeros((), device=device), cells(side, side, device)
    weights = torch.ones(4, device=device)  # of the losses; imitation grows with the teacher
    for network in networks.values():
        network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = {name: Optimiser(network, rate) for name, network in networks.items()}
    averages = {name: torch.zeros(4, device=device) for name in networks}
    measure = torch.compile(losses) if on_gpu else losses

    def step() -> None:
        pixels, truth = scenes.batch(budget.batch)
        pixels, taught = pixels.contiguous(memory_format=torch.channels_last), None
        near = candidates(truth, side)
        for name in sorted(networks, key=lambda name: name != TEACHER):
            with torch.autocast("cuda", torch.float16, on_gpu, cache_enabled=False):
                values: Tensor = torch.cat(networks[name](pixels), 1).float()
            taught = values.detach().clone() if taught is None else taught
            terms = measure(values, taught, at, truth, *near)
            torch.autograd.backward((terms * weights).sum() * optimisers[name].loss_scale)
            optimisers[name].step()
            averages[name].lerp_(terms.detach().nan_to_num(), 0.02)

    run = _graphed(step) if on_gpu else step
    history, began, count = [], time.monotonic(), 0
    while (done := max(count / budget.steps, (time.monotonic() - began) / budget.seconds)) < 1:
        rate.fill_(_PEAK_RATE * min(done / _WARM_UP, 1, (1 - done) / _DECAYING))
        weights[3:].fill_(min(5 * done, 1))
        run()
        count += 1
        if count % 20 == 0:
            rate.item()  # keeps the clock level with the GPU
        if count % _STEPS_BETWEEN_LINES == 0 or count in (100, budget.steps):
            history.append(
                {name: [round(v, 3) for v in a.tolist()] for name, a in averages.items()}
            )
            print(f"step {count}, {time.monotonic() - began:.0f} s: {history[-1]}", flush=True)
    print(f"{count} steps")
    return history


def _graphed(step: Callable[[], None]) -> Callable[[], None]:
    """A step is some thousand small kernels, and launching them takes longer than running them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        step()
    replay: Callable[[], None] = graph.replay
    return replay
