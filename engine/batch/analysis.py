"""Keeping what the detectors found in a video, so that the next render need not find it again.

Only boxes, scores and landmarks are kept. Trackers and masks run afresh, so their settings are free
to change. A cache that is damaged, full or read-only costs only time.
"""

import hashlib
import inspect
import os
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np

from engine.batch.footage import analysis_folder, digest_of
from engine.document.property_values import files_named_by
from engine.errors import EngineError
from engine.files import ASSETS, SHADERS
from engine.flow.regions import RECORD, Records
from engine.gpu.context import context
from engine.media.frame import Frame
from engine.receipts import state_of
from engine.tree.node import Node
from engine.tree.sensor import Sensor

_USUAL_MEGABYTES = 1024
_FRAMES_A_COMMIT = 64
_PAGE_BYTES = 4096


def most_bytes() -> int:
    text = os.environ.get("ENGINE_ANALYSIS_MB") or str(_USUAL_MEGABYTES)
    if not text.isdecimal():
        raise EngineError(f"ENGINE_ANALYSIS_MB is a whole number of megabytes, not '{text}'")
    return int(text) << 20


def place_for(footage: str, nodes: list[Node], suffix: str) -> Path:
    """Named for the footage and for all else that the results of these nodes depend on."""
    files = [digest_of(file) for node in nodes for file in files_named_by(node)]
    code = [_code_of(type(node).__module__) for node in nodes]
    recipe = (footage, list(map(_settings_of, nodes)), files, code, context().renderer)
    return analysis_folder() / (hashlib.sha256(ascii(recipe).encode()).hexdigest() + suffix)


def prune() -> None:
    """The longest unused go first."""
    with suppress(OSError):
        room = most_bytes()
        files = [(file.stat(), file) for file in analysis_folder().iterdir()]
        for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime_ns):
            if (room := room - max(status.st_size, _PAGE_BYTES)) < 0:
                file.unlink()


def _settings_of(node: Node) -> list[object]:
    return [type(node).__qualname__, *((name, getattr(node, name)) for name in node.properties)]


@cache
def _code_of(module: str) -> list[str]:
    """The engine's files, and those of the package or script that the module is."""
    top = Path(inspect.getfile(sys.modules[module.partition(".")[0]]))
    folders = {Path(__file__).parent.parent, SHADERS, ASSETS}
    folders |= {top.parent} if top.name == "__init__.py" else set()
    files = {top, *(file for folder in folders for file in folder.rglob("*.*"))}
    return sorted(state_of(file) for file in files if "__pycache__" not in file.parts)


class KeptAnalysis:
    """For one pass over one video, from its first frame."""

    def __init__(self, footage: Path) -> None:
        self._footage = footage
        self._tables: dict[Sensor, _Table] = {}

    def _table(self, sensor: Sensor) -> "_Table | None":
        if not vars(type(sensor)).get("repeatable") or sensor.tracks.file:
            return None
        if sensor not in self._tables:
            table = self._tables[sensor] = _Table(_settings_of(sensor))
            with suppress(OSError):
                if most_bytes():
                    table.open(place_for(digest_of(self._footage), [sensor], ".db"))
        table = self._tables[sensor]
        return table if table.settings == _settings_of(sensor) else None  # a script may tune it

    def find(self, sensor: Sensor, frame: Frame) -> Records | None:
        return table.find(frame.index) if frame.counted and (table := self._table(sensor)) else None

    def add(self, sensor: Sensor, frame: Frame, records: Records) -> None:
        if frame.counted and records.dtype == RECORD and (table := self._table(sensor)):
            table.add(frame.index, records)

    def close(self) -> None:
        tables, self._tables = self._tables, {}
        if sum(table.close() for table in tables.values()):
            prune()


class _Table:
    def __init__(self, settings: object) -> None:
        self.settings = settings
        self._file: sqlite3.Connection | None = None
        self._waiting: list[tuple[int, bytes, int]] = []
        self._grown = self._full = False

    def open(self, path: Path) -> None:
        self._path = path
        path.touch()
        with self._attempt():
            self._file = sqlite3.connect(path, timeout=1)
            self._file.executescript(
                "pragma synchronous = off;"
                f"pragma max_page_count = {most_bytes() // _PAGE_BYTES};"
                "create table if not exists frames (number integer primary key, records, crc)"
            )

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError:  # full, locked or read-only
            self._full = True
        except sqlite3.Error:
            if self._file:
                self._file.close()
            self._file = None
            with suppress(OSError):
                self._path.unlink()

    def find(self, index: int) -> Records | None:
        with self._attempt():
            query = "select records, crc from frames where number = ?"
            for data, crc in self._file.execute(query, (index,)).fetchall() if self._file else ():
                if isinstance(data, bytes) and crc == zlib.crc32(data, index + 1):
                    return np.frombuffer(data, RECORD).copy()
        return None

    def add(self, index: int, records: Records) -> None:
        if self._file and not self._full:
            self._waiting.append((index, data := records.tobytes(), zlib.crc32(data, index + 1)))
            if len(self._waiting) == _FRAMES_A_COMMIT:
                self._commit()

    def _commit(self) -> None:
        rows, self._waiting = self._waiting, []
        if self._file and rows:
            self._grown = True
            with self._attempt(), self._file:
                self._file.executemany("replace into frames values (?, ?, ?)", rows)

    def close(self) -> bool:
        """Say whether anything was added."""
        self._commit()
        if self._file:
            self._file.close()
        return self._grown
