"""Knowing footage: by its content, whatever it is called, and by its length."""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.files import cache_folder
from engine.media.feeds import Reader
from engine.media.kinds import video_format

_SLOW_TO_READ = 16 << 20


def analysis_folder() -> Path:
    folder = cache_folder() / "analysis"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def known_end(file: Path, reader: Reader) -> float | None:
    """A time that no frame is after, if the header tells. A broadcast's clock may jump."""
    if reader.duration and video_format(file) not in ("mpegts", "vob"):
        return reader.start + reader.duration
    return None


def digest_of(file: Path) -> str:
    """Of every byte: a new export in a codec of fixed rate may differ in one shot alone."""
    status = file.stat()
    state = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if status.st_size < _SLOW_TO_READ:
        return _read(file)
    return _remembered(os.path.realpath(file), state)


@lru_cache(64)
def _remembered(path: str, state: tuple[int, ...]) -> str:
    name = hashlib.sha256(ascii((path, state)).encode()).hexdigest() + ".digest"
    with suppress(OSError, ValueError):
        if len(known := (analysis_folder() / name).read_text()) == 64:
            return known
    digest = _read(Path(path))
    with suppress(OSError):
        (analysis_folder() / name).write_text(digest)
    return digest


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
