"""Ctrl-C and SIGTERM.

An exception at an arbitrary line can leave a lock held or a frame half drawn. So during work
the first signal is only noted, and acted on between frames. A second one does not wait.
"""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

SCRIPT_MODULE_PREFIX = "script_"
_received = False
_on_first: Callable[[], None] | None = None


def _handle(number: int, frame: FrameType | None) -> None:
    global _received
    again, _received = _received, True
    # A script may be stuck, and is a safe place to stop.
    in_script = frame and frame.f_globals.get("__name__", "").startswith(SCRIPT_MODULE_PREFIX)
    if again or in_script or _on_first is None:
        raise KeyboardInterrupt
    _on_first()


def listen() -> None:
    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, _handle)


@contextmanager
def deferred(on_first: Callable[[], None] = lambda: None) -> Iterator[None]:
    global _on_first
    _on_first = on_first
    try:
        yield
    finally:
        _on_first = None


def received() -> bool:
    return _received
