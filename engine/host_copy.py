"""Copying a frame on several cores, because one core cannot use the memory's whole bandwidth."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.machine import usable_cores

_MOST_THREADS = 4
_LEAST_PART = 1 << 19  # bytes; for less, waking a thread costs more than it saves

Array = NDArray[Any]
# An executor's futures take as long as the copy of a 1080p frame does, so these are bare queues.
_parts: SimpleQueue[tuple[Array, Array, SimpleQueue[None]]] = SimpleQueue()


def _copy_part(target: Array, source: Array, done: SimpleQueue[None]) -> None:
    try:
        if source.ndim == 3 and not source[0].flags.c_contiguous:
            for channel in range(source.shape[2]):  # as in bgr[..., ::-1]; NumPy would go by pixel
                target[..., channel] = source[..., channel]
        else:
            target[...] = source
    finally:
        done.put(None)


def _help() -> None:
    while True:
        _copy_part(*_parts.get())


@cache
def _thread_count() -> int:
    count = min(usable_cores(), _MOST_THREADS)
    for _ in range(count - 1):
        threading.Thread(target=_help, name="copy", daemon=True).start()
    return count


def copy_quickly(targets: Sequence[Array], sources: Sequence[Array]) -> None:
    """Copy each source to the target of its shape. Busy helpers leave the work to the caller."""
    share = max(sum(source.nbytes for source in sources) / _thread_count(), _LEAST_PART)
    done, count = SimpleQueue[None](), 0
    for target, source in zip(targets, sources, strict=True):
        rows = -(-len(source) // max(round(source.nbytes / share), 1))
        for top in range(0, len(source), rows):
            _parts.put((target[top : top + rows], source[top : top + rows], done))
            count += 1
    with suppress(Empty):
        while True:
            _copy_part(*_parts.get_nowait())
    for _ in range(count):
        done.get()


def contiguous_copy(source: Array) -> Array:
    target = np.empty(source.shape, source.dtype)
    copy_quickly([target], [source])
    return target
