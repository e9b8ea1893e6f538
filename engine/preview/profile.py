"""Each node's CPU and GPU time, measured only while the editor shows."""

import time
from collections import deque
from dataclasses import dataclass

from engine.gpu.resource import owned_by
from engine.gpu.timer import GpuTimer
from engine.tree.node import Node

_EASING = 0.1


@dataclass(slots=True)
class _Stopwatch:
    """For one hook of one node."""

    timer: GpuTimer | None = None
    began: float = 0.0
    this_frame: float = 0.0
    eased: float | None = None

    def __enter__(self) -> None:
        if self.timer:
            self.timer.__enter__()
        self.began = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.this_frame += 1000 * (time.perf_counter() - self.began)
        if self.timer:
            self.timer.__exit__()


class Profile:
    def __init__(self) -> None:
        self.frame_times: deque[float] = deque([0.0], maxlen=150)
        """The milliseconds that the nodes took on the CPU, for the latest frames."""
        self._watches: dict[tuple[Node, str], _Stopwatch] = {}
        self._asked: set[Node] = set()

    def measure(self, node: Node, hook: str) -> _Stopwatch:
        return self._watches.get((node, hook)) or self._watches.setdefault(
            (node, hook), _Stopwatch()
        )

    def end_frame(self) -> None:
        """Only the nodes in view keep a GPU timer, whose queries cost more than a sprite does."""
        self.frame_times.append(sum(watch.this_frame for watch in self._watches.values()))
        for key, watch in list(self._watches.items()):
            if not key[0].node_state.live:
                del self._watches[key]
            elif key[0] not in self._asked:
                watch.timer = watch.eased = None
            else:
                eased = watch.this_frame if watch.eased is None else watch.eased
                watch.eased = eased + _EASING * (watch.this_frame - eased)
                with owned_by(None):
                    watch.timer = watch.timer or GpuTimer()
            watch.this_frame = 0.0
        self._asked.clear()

    def times(self, node: Node) -> tuple[float, float] | None:
        """CPU and GPU milliseconds. They are kept from the frame after they are first asked for."""
        self._asked.add(node)
        watches = [*filter(None, (self._watches.get((node, h)) for h in ("update", "render")))]
        gpu = sum(1000 * watch.timer.seconds for watch in watches if watch.timer)
        return (sum(watch.eased or 0 for watch in watches), gpu) if watches else None
