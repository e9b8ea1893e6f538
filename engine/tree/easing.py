"""Curves from a share of the time to a share of the way, by the names that animators know."""

import math
from collections.abc import Callable

Curve = Callable[[float], float]


def _bounce(t: float) -> float:
    """Four arcs under one gravity, each half as long as the one after it, and the last cut off."""
    x, half = 2.75 * t, 0.125
    while x > 2 * half and half < 1:
        x, half = x - 2 * half, 2 * half
    return x * (2 * half - x)


_STARTS: dict[str, Curve] = {
    "sine": lambda t: 1 - math.cos(t * math.pi / 2),
    "quad": lambda t: t * t,
    "cubic": lambda t: t * t * t,
    "expo": lambda t: (1024**t - 1) / 1023,
    "back": lambda t: t * t * (2.70158 * t - 1.70158),  # it overshoots by a tenth
    "elastic": lambda t: (1024**t - 1) / 1023 * math.cos((1 - t) * math.tau / 0.3),
    "bounce": _bounce,
}


def _family(name: str, start: Curve) -> dict[str, Curve]:
    return {
        f"in_{name}": start,
        f"out_{name}": lambda t: 1 - start(1 - t),
        f"in_out_{name}": lambda t: start(2 * t) / 2 if t < 0.5 else 1 - start(2 - 2 * t) / 2,
    }


EASES: dict[str, Curve] = {"linear": lambda t: t}
for _name, _start in _STARTS.items():
    EASES |= _family(_name, _start)
