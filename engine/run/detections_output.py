"""Where `--detections` goes: a file, or a pipe, a device or standard output."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from engine.destination import Destination
from engine.errors import EngineError
from engine.files import write_errors
from engine.flow.mesh_columns import MESH_COLUMNS, mesh_column
from engine.flow.regions import RECORD, Flag, Records, with_columns, without_added_columns
from engine.run.run import Output
from engine.tree.sensor import Sensor, final_regions
from engine.tree.tree import Tree

KIND = "detections"
Write = Callable[[bytes], object]
_STDOUT, _STDERR = 1, 2


class StreamClosed(EngineError):
    """The reader has gone, as `head` does."""


class _NoLines(Exception):
    """Discards the new file, which would otherwise replace an old one with nothing."""


def final_records(tree: Tree) -> Records:
    """Each tracker has its own ids, so in playback only the first one's may be spared."""
    final = final_regions(tree.root)
    whole = {regions.sensor: regions.records for regions in final}
    found = {sensor: without_added_columns(records) for sensor, records in whole.items()}
    for records in [records for sensor, records in found.items() if sensor.gives_ids][1:]:
        records["flags"] &= ~np.uint32(Flag.CERTAIN)
    joined = np.concatenate([np.zeros(0, RECORD), *found.values()])
    if all(records.dtype == RECORD for records in whole.values()):
        return joined
    columns = {
        name: [value for records in whole.values() for value in mesh_column(records, name)]
        for name in MESH_COLUMNS
    }
    return with_columns(joined, columns)


def detections_to(write: Write) -> Output:
    from engine.flow.detections_line import format_line

    def send(tree: Tree, new: bool) -> None:
        # With no line, playback stops here. An empty one would show the faces.
        if new and not any(isinstance(node, Sensor) for node in tree.errors):
            write(format_line(tree.picture.frame, final_records(tree)).encode())

    return send


@contextmanager
def detections_file(destination: Destination) -> Iterator[Write]:
    """The file appears if the block ends well, having written a line."""
    with suppress(_NoLines), destination.whole() as scratch, scratch.open("wb") as file:
        yield file.write
        if not file.tell():
            raise _NoLines


@contextmanager
def detections_target(name: str | None) -> Iterator[Path | Write | None]:
    """The path of a file, or else a function that sends a line down a stream at once."""
    if name is None:
        yield None
    elif name == "-" or _is_standard_output(Path(name)):
        # Whatever else is printed, by scripts and libraries too, goes to standard error.
        sys.stdout.flush()
        with _stream("standard output", descriptor := os.dup(_STDOUT)) as write:
            os.dup2(_STDERR, _STDOUT)
            try:
                yield write
            finally:
                with suppress(OSError):
                    sys.stdout.flush()
                os.dup2(descriptor, _STDOUT)
    elif Path(name).is_fifo() or Path(name).is_char_device():
        with write_errors(name):
            descriptor = os.open(name, os.O_WRONLY | getattr(os, "O_NOCTTY", 0))
        with _stream(name, descriptor) as write:
            yield write
    else:
        yield Path(name)


def _is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(_STDOUT))
    except OSError:
        return False


@contextmanager
def _stream(name: str, descriptor: int) -> Iterator[Write]:
    def write(line: bytes) -> None:
        with write_errors(name):
            try:
                while line:
                    line = line[os.write(descriptor, line) :]
            except BrokenPipeError:
                raise StreamClosed(f"stopped, because nothing reads {name} any more") from None

    try:
        yield write
    finally:
        os.close(descriptor)
