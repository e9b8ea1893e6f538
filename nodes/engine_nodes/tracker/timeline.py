"""The frames between the one being shown and the newest one seen, and what hindsight adds to them.

Live, that is one frame, and nothing is added.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from engine import Flag, Records, Tracks
from engine_nodes.tracker.boxes import Array, centres, union
from engine_nodes.tracker.cuts import Cuts, may_be_a_veil
from engine_nodes.tracker.linker import Linker, Moment, TrackTable
from engine_nodes.tracker.thumbnail import Thumbnail

_SETTLING_SECONDS = 1.0  # how long a new track has to earn trust before it is traced back


class Timeline:
    """It edits a tracker's `tracks`. Records that are not to be shown have the flag WEAK."""

    def __init__(
        self, tracks: Tracks, hold: float, memory: float, new_ids: Callable[[int], Array]
    ) -> None:
        self._rows = tracks
        self.linker = Linker(hold, memory, new_ids)
        self.moments: deque[Moment] = deque()
        self.taken: Moment | None = None
        self._last: Moment | None = None
        self._reference: Thumbnail | None = None
        self._cuts = Cuts()
        self._evidence: dict[int, float] = {}

    def add(self, moment: Moment) -> None:
        last, thumbnail, time = self._last, moment.thumbnail, moment.time
        moment.cut |= bool(last and time < last.time)
        if thumbnail and not thumbnail.blank:
            if self._reference and not moment.cut:
                self._compare(moment, thumbnail, self._reference)
            self._reference = thumbnail
        else:
            self._cuts.interrupt()
        if moment.cut:
            self.linker.reset()
        dt = max(time - last.time, 1e-3) if last else 1 / 30
        self._rows[moment.index] = self.linker.step(moment, dt, moment.shift)
        if self.moments and last:
            self._bridge(moment, last)
            tracks = self.linker.tracks
            self._evidence.update(zip(tracks.id.tolist(), tracks.evidence.tolist(), strict=True))
        self.moments.append(moment)
        self._last = moment

    def _compare(self, moment: Moment, now: Thumbnail, earlier: Thumbnail) -> None:
        """In doubt about a cut, the tracks go on, but no longer vouch for who they are."""
        found, tracks = moment.unclaimed, self.linker.tracks
        moment.shift, moment.cut = self._cuts.compare(now, earlier, found)
        if now.picture_size != earlier.picture_size:
            moment.cut = True
        elif moment.cut and may_be_a_veil(now, earlier, moment.shift, found, tracks):
            moment.cut = False
            tracks.flags &= ~np.uint32(Flag.CERTAIN)

    @property
    def shot_end(self) -> float | None:
        """When the shot last taken ends, as far as it has been read. None if nothing is ahead."""
        if not self.moments:
            return None
        unbroken = self.moments[-1].time if self._rows.complete else np.inf
        return next((moment.time for moment in self.moments if moment.cut), unbroken)

    def rename(self, old: int, new: int) -> None:
        """From the newest frame on, a track is someone else's."""
        rows, tracks = self._rows[self.moments[-1].index], self.linker.tracks
        rows["flags"][rows["id"] == old] |= Flag.CERTAIN
        tracks.flags[tracks.id == old] |= Flag.CERTAIN
        rows["id"][rows["id"] == old] = tracks.id[tracks.id == old] = new

    def take(self, index: int) -> Records:
        """This frame's records, which are now final. Its moment becomes `taken`."""
        if len(self.moments) > 1:
            self._trace_back()
        while self.moments and self.moments[0].index <= index:
            self.taken = self.moments.popleft()
        rows = self._rows[index]
        shown: Records = rows.compress(rows["flags"] & Flag.WEAK == 0)
        return shown

    def _bridge(self, now: Moment, last: Moment) -> None:
        """Show each face that has just been found again all through its gap."""
        missed = self._rows[last.index][self._rows[last.index]["flags"] & Flag.BRIDGED != 0]
        seen = self._rows[now.index][self._rows[now.index]["flags"] & Flag.BRIDGED == 0]
        ids, in_missed, in_seen = np.intersect1d(missed["id"], seen["id"], return_indices=True)
        errors = seen["box"][in_seen] - missed["box"][in_missed] - np.tile(now.shift, 2)
        gap: list[tuple[Moment, Array, Array]] = []
        open_gaps, began = np.arange(len(ids)), np.full(len(ids), last.time)
        for moment in reversed(self.moments):
            if not len(open_gaps):
                break
            began[open_gaps] = moment.time
            then = self._rows[moment.index]
            _, slots, rows = np.intersect1d(ids[open_gaps], then["id"], return_indices=True)
            bridged = then["flags"][rows] & Flag.BRIDGED != 0
            open_gaps = open_gaps[slots[bridged]]
            gap.append((moment, rows[bridged], open_gaps))
        for moment, rows, which in gap:
            part = self._rows[moment.index][rows]
            share = (moment.time - began[which]) / np.maximum(now.time - began[which], 1e-6)
            correction = errors[which] * share[:, None]
            part["box"] += correction
            part["landmarks"] += (correction[:, None, :2] + correction[:, None, 2:]) / 2
            # The face may have made that move at any time in the gap, so both ends are covered.
            part["cover"] = union(union(part["cover"], part["cover"] + errors[which]), part["box"])
            part["flags"] &= ~np.uint32(Flag.WEAK)
            self._rows[moment.index][rows] = part

    def _trace_back(self) -> None:
        """Follow new tracks backwards from their first detections, a second's worth at a time."""
        moments = self.moments
        waiting = [n for n, moment in enumerate(moments) if len(moment.born)]
        if not waiting:
            return
        span, newest = moments[-1].time - moments[0].time, moments[-1].time
        settled = newest - min(_SETTLING_SECONDS, span / 3)
        if self._rows.complete:  # nothing more will be learnt
            settled = newest
        elif moments[waiting[0]].time > newest - min(2 * _SETTLING_SECONDS, 2 * span / 3):
            return
        start = max(n for n in waiting if moments[n].time <= settled)
        back = Linker(self.linker.hold, self.linker.memory, None)
        for number in range(start, -1, -1):
            moment = moments[number]
            if len(back.tracks):
                later = moments[number + 1]
                rows = back.step(moment, max(later.time - moment.time, 1e-3), -later.shift)
                shown = rows["flags"] & Flag.WEAK == 0
                rows["flags"] &= ~np.uint32(Flag.CERTAIN)
                self._rows[moment.index], back.tracks = (
                    np.concatenate([self._rows[moment.index], rows[shown]]),
                    back.tracks[shown],
                )
            back.thumbnail = moment.thumbnail
            born, moment.born = moment.born, TrackTable()
            born.evidence[:] = [self._evidence.get(n, 0) for n in born.id.tolist()]
            if len(born) and number + 1 < len(moments):
                later = moments[min(number + 3, len(moments) - 1)]
                seconds = later.time - moment.time
                born.velocity[:] = _backward_velocity(born, self._rows[later.index], seconds)
            back.tracks.extend(born)
            if moment.cut:
                back.reset()
        unborn = {n for moment in moments for n in moment.born.id.tolist()}
        self._evidence = {n: value for n, value in self._evidence.items() if n in unborn}


def _backward_velocity(born: TrackTable, later: Records, seconds: float) -> Array:
    velocity = np.zeros((len(born), 2))
    _, slots, rows = np.intersect1d(born.id, later["id"], return_indices=True)
    moved = born.centre[slots] - centres(later["box"][rows])
    velocity[slots] = moved / max(seconds, 1e-3)
    return velocity
