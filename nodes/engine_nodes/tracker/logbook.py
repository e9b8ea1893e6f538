"""What a render keeps of each frame and each track, to work out its doubts from at the end."""

from dataclasses import dataclass

import numpy as np

from engine import Flag, Records
from engine_nodes.tracker.boxes import Array, centres, sides
from engine_nodes.tracker.linker import Moment

_SURE_SCORE, _PLAIN_SCORE = 0.5, 0.85
_REAL_EVIDENCE = 1.5  # less is a flicker, which would bury the real doubts
_SMALLEST_HINT = 20
FRAME = np.dtype(
    [
        ("time", "f8"),
        ("cut", "?"),
        ("dark", "?"),
        ("faces", "i4"),  # those seen for sure
        ("plain", "i4"),  # those beyond doubt
        ("masked", "?"),
        ("hint", "f4"),  # the best score of a detection that is not masked
        ("hint_box", "f4", 4),
    ]
)


@dataclass
class Track:
    """Frames are counted from the logbook's first, and a range does not include its stop."""

    number: int
    masked: range
    seen: range
    """From its first sure detection to its last."""
    first_box: Array
    last_box: Array
    evidence: float = 0.0
    sightings: int = 0

    @property
    def real(self) -> bool:
        return self.evidence >= _REAL_EVIDENCE or self.sightings >= 8


@dataclass
class Gap:
    track: Track
    frames: range
    boxes: tuple[Array, Array]


class Logbook:
    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self.size, self.end = (0, 0), 0.0
        self._frames = bytearray()
        self._masked_since: dict[int, int] = {}
        self._open: dict[int, Track] = {}
        self._closed: list[Track] = []

    @property
    def frames(self) -> Array:
        return np.frombuffer(bytes(self._frames), FRAME)

    @property
    def tracks(self) -> list[Track]:
        return [track for track in (*self._closed, *self._open.values()) if track.real]

    def note(self, moment: Moment, length: float, rows: Records, size: tuple[int, int]) -> None:
        """`rows` include the tracks that are remembered but no longer masked."""
        now, ids = len(self._frames) // FRAME.itemsize, rows["id"].tolist()
        self.size, self.end = size, moment.time + length
        self._masked_since = {number: self._masked_since.get(number, now) for number in ids}
        ended = [self._open.pop(number) for number in self._open.keys() - ids]
        self._closed += [track for track in ended if track.real]
        masked = rows.compress(rows["flags"] & Flag.WEAK == 0)
        sure = (masked["flags"] & Flag.BRIDGED == 0) & (masked["score"] >= _SURE_SCORE)
        columns = masked["id"][sure].tolist(), masked["box"][sure], masked["score"][sure].tolist()
        for number, box, score in zip(*columns, strict=True):
            self._see(now, number, box, score)
        for number in self._open.keys() & masked["id"].tolist():
            self._open[number].masked = range(self._masked_since[number], now + 1)
        hint, box = _best_hint(moment.unclaimed, masked["cover"])
        dark = bool(moment.thumbnail and moment.thumbnail.dark)
        counts = np.count_nonzero(sure), np.count_nonzero(masked["score"][sure] >= _PLAIN_SCORE)
        entry = moment.time, moment.cut, dark, *counts, len(masked) > 0, hint, box
        self._frames += np.array(entry, FRAME).tobytes()

    def _see(self, now: int, number: int, box: Array, score: float) -> None:
        if (track := self._open.get(number)) is None:
            track = self._open[number] = Track(number, range(0), range(now, now), box, box)
        if track.seen.stop < now:
            self.gaps.append(Gap(track, range(track.seen.stop, now), (track.last_box, box)))
        track.seen, track.last_box = range(track.seen.start, now + 1), box
        track.evidence += score**4
        track.sightings += 1


def _best_hint(weak: Records, masks: Array) -> tuple[float, Array]:
    weak = weak.compress(sides(weak["box"]) >= _SMALLEST_HINT)
    middle = centres(weak["box"])[:, None]
    hidden = np.any(np.all((middle >= masks[:, :2]) & (middle <= masks[:, 2:]), axis=2), axis=1)
    if not len(weak := weak.compress(~hidden)):
        return 0.0, np.zeros(4)
    best = weak[weak["score"].argmax()]
    return float(best["score"]), best["box"]
