"""Knowing whether an existing output is what this very command would make."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from engine.receipts import Receipt, state_of

_LARGEST_HASHED = 64 << 20


def _fingerprint(file: Path) -> str:
    if file.stat().st_size > _LARGEST_HASHED:
        return state_of(file)
    return hashlib.sha256(file.read_bytes()).hexdigest()


class Recipe:
    """All that goes into a batch's files, besides each one's own source."""

    def __init__(self, settings: object, files: Iterable[Path]) -> None:
        self._fingerprint = cache(_fingerprint)
        self._shared = (version("facestage"), settings, list(map(self._fingerprint, sorted(files))))

    def receipt(self, kind: str, *sources: Path, also_used: Iterable[Path] = ()) -> Receipt:
        parts = (self._shared, [(str(file.resolve()), state_of(file)) for file in sources])
        used = {str(file): self._fingerprint(file) for file in also_used}
        return Receipt(kind, hashlib.sha256(ascii(parts).encode()).hexdigest(), used)

    def made(self, found: Receipt | None, kind: str, *sources: Path) -> bool:
        if found is None:
            return False
        try:
            return found == self.receipt(kind, *sources, also_used=map(Path, found.also_used))
        except OSError:
            return False
