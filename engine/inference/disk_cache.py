"""Results that are slow to work out, kept between launches."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.files import cache_folder, whole_file

Arrays = dict[str, NDArray[Any]]
_MOST_ENTRIES = 256


@cache
def version_of(folder: Path, pattern: str = "*.py") -> str:
    """A checksum of the code in a folder, for the keys of what that code works out."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob(pattern))))).hexdigest()


def remembered(key: object, compute: Callable[[], Arrays]) -> Arrays:
    """A damaged entry fails its checksum and is made again. A read-only cache only costs time."""
    path = cache_folder() / "compiled" / f"{hashlib.sha256(repr(key).encode()).hexdigest()}.npz"
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays: Any = compute()
    with suppress(EngineError, OSError):
        with whole_file(path) as scratch, scratch.open("wb") as new:
            np.savez(new, **arrays)
        for old in sorted(path.parent.iterdir(), key=lambda p: -p.stat().st_mtime)[_MOST_ENTRIES:]:
            old.unlink()
    return dict(arrays)
