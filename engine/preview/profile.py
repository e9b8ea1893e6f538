"""Each node's CPU and GPU time, measured only while the inspector shows."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from engine.gpu.resource import owned_by
from engine.gpu.timer import GpuTimer
from engine.tree.node import Node

_EASING = 0.1
_MOST_GPU_TIMERS = 200  # beyond this the queries would cost more than the nodes


class Profile:
    def __init__(self) -> None:
        self.frame_times: deque[float] = deque([0.0], maxlen=150)
        """The milliseconds that the nodes took on the CPU, for the latest frames."""
        self._cpu: dict[tuple[Node, str], float] = {}
        self._timers: dict[tuple[Node, str], GpuTimer] = {}
        self._this_frame = 0.0

    @contextmanager
    def measure(self, node: Node, hook: str) -> Iterator[None]:
        key = (node, hook)
        if key not in self._timers and len(self._timers) < _MOST_GPU_TIMERS:
            with owned_by(None):
                self._timers[key] = GpuTimer()
        with self._timers.get(key) or nullcontext():
            began = time.perf_counter()
            yield
            spent = 1000 * (time.perf_counter() - began)
        self._cpu[key] = (1 - _EASING) * self._cpu.get(key, spent) + _EASING * spent
        self._this_frame += spent

    def end_frame(self) -> Callable[[Node, str], AbstractContextManager[object]] | None:
        self.frame_times.append(self._this_frame)
        self._this_frame = 0.0
        for key in [key for key in self._cpu if not key[0].node_state.live]:
            del self._cpu[key]
            self._timers.pop(key, None)
        return self.measure

    def times(self, node: Node) -> tuple[float, float] | None:
        """CPU and GPU milliseconds."""
        keys = [key for key in ((node, "update"), (node, "render")) if key in self._cpu]
        gpu = sum(1000 * self._timers[key].seconds for key in keys if key in self._timers)
        return (sum(self._cpu[key] for key in keys), gpu) if keys else None
