"""Compiling compute shaders side by side, in other processes. A driver does one at a time."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from subprocess import DEVNULL, PIPE
from threading import Thread
from typing import Any

from engine.gpu.context import context
from engine.gpu.linking import Program
from engine.gpu.source import ShaderSource


class Precompilers(ExitStack):
    """The processes start at once, so that they are ready when the texts are."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self._idle: SimpleQueue[Any] = SimpleQueue()
        command = [sys.executable, "-P", "-m", __name__]  # -P: no module from the user's folder
        with suppress(OSError):
            for _ in range(count):
                worker = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
                self.callback(_stop, worker)
                self._idle.put(worker)

    def binaries(self, texts: Sequence[str]) -> list[bytes]:
        """An empty one stands for any failure: the caller then compiles the text, and sees why."""
        if self._idle.empty():
            return [b""] * len(texts)
        with ThreadPoolExecutor(self._idle.qsize(), "compile") as pool:
            longest_first = sorted(texts, key=len, reverse=True)
            found = dict(zip(longest_first, pool.map(self._binary, longest_first), strict=True))
        return [found[text] for text in texts]

    def _binary(self, text: str) -> bytes:
        worker = self._idle.get()
        try:
            pickle.dump(text, worker.stdin)
            worker.stdin.flush()
            return bytes(pickle.load(worker.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return b""
        finally:
            self._idle.put(worker)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    """Waiting for a driver to let go of a process takes long, so a thread does it."""
    worker.kill()
    Thread(target=worker.communicate, name="compile").start()


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print too
    context()
    while True:
        program = Program([ShaderSource.generated(pickle.load(sys.stdin.buffer), "a step")])
        pickle.dump(program.binary(), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
