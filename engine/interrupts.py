"""Ctrl-C, SIGTERM and SIGHUP.

An exception at an arbitrary line can leave a lock held or a frame half drawn. So during work
the first signal is only noted, and acted on between frames. A second one does not wait.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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


def _hang_up(terminals: list[int], number: int, frame: FrameType | None) -> None:
    for descriptor in terminals:
        if not os.isatty(descriptor):  # it has gone, and printing to it would raise
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    if not _received:  # a closing terminal and its shell each send one
        _handle(number, frame)


def listen() -> None:
    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, _handle)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]
        signal.signal(signal.SIGHUP, partial(_hang_up, terminals))


@contextmanager
def deferred(on_first: Callable[[], None] = lambda: None) -> Iterator[None]:
    global _on_first
    outer, _on_first = _on_first, on_first
    try:
        yield
    finally:
        _on_first = outer


def received() -> bool:
    return _received
