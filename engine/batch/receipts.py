"""Knowing whether an existing output is what this very command would make."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from engine.files import cache_folder


class Receipts:
    """An empty file in the cache for each output, named for all that went into it.

    Nothing is put beside the outputs, which may be handed on. With no receipt, an output is
    treated as someone else's.
    """

    def __init__(self, settings: object, files: Iterable[Path]) -> None:
        contents = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
        self._recipe = repr((version("facestage"), settings, contents))

    def _path(self, *files: Path) -> Path:
        states = [(each.st_size, each.st_mtime_ns) for each in map(Path.stat, files)]
        sources = [str(file.resolve()) for file in files[:-1]]
        name = hashlib.sha256(ascii((self._recipe, sources, states)).encode()).hexdigest()
        return cache_folder() / "receipts" / name

    def has(self, *sources_and_output: Path) -> bool:
        with suppress(OSError):
            return self._path(*sources_and_output).exists()
        return False

    def add(self, *sources_and_output: Path) -> None:
        """The output may still have its scratch name: renaming keeps its size and time."""
        with suppress(OSError):
            path = self._path(*sources_and_output)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
