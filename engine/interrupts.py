"""Ctrl-C and SIGTERM. ctypes and some libraries turn KeyboardInterrupt into other errors."""

import signal
import threading

_received = threading.Event()


def listen() -> None:
    def interrupted(*_: object) -> None:
        _received.set()
        raise KeyboardInterrupt

    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, interrupted)


def raise_if_received() -> None:
    if _received.is_set():
        raise KeyboardInterrupt
