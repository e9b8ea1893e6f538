"""Knowing whether an existing output is what this very command would make."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from engine.files import cache_folder

_LARGEST_HASHED = 64 << 20


def _state(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _fingerprint(file: Path) -> str:
    if file.stat().st_size > _LARGEST_HASHED:
        return _state(file)
    return hashlib.sha256(file.read_bytes()).hexdigest()


class Receipts:
    """A small file in the cache for each output, named for all that went into it.

    Nothing is put beside the outputs, which may be handed on. With no receipt, an output is
    treated as someone else's.
    """

    def __init__(self, settings: object, files: Iterable[Path]) -> None:
        self._fingerprint = cache(_fingerprint)
        self._recipe = repr((version("facestage"), settings, sorted(map(self._fingerprint, files))))

    def _path(self, *files: Path) -> Path:
        parts = (self._recipe, [str(file.resolve()) for file in files[:-1]], [*map(_state, files)])
        return cache_folder() / "receipts" / hashlib.sha256(ascii(parts).encode()).hexdigest()

    def has(self, *sources_and_output: Path) -> bool:
        with suppress(OSError, ValueError):
            also_used = json.loads(self._path(*sources_and_output).read_bytes())
            return all(self._fingerprint(Path(file)) == mark for file, mark in also_used.items())
        return False

    def add(self, *sources_and_output: Path, also_used: Iterable[Path] = ()) -> None:
        """`also_used` are files that only the run showed to be needed, such as includes.

        The output may still have its scratch name: renaming keeps its size and time.
        """
        with suppress(OSError):
            path = self._path(*sources_and_output)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({str(file): self._fingerprint(file) for file in also_used}))
