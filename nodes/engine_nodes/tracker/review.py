"""The stretches of a video that a person should look at, and how likely each is to show a face."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from engine import Doubt
from engine_nodes.tracker.boxes import Array, centres, lengths, overlaps, sides, union
from engine_nodes.tracker.logbook import Logbook, Track

_UNEXPLAINED_SECONDS = 2.0  # how much of an absence is put down to a face being missed
_RETURN_SECONDS = 4.0
_JOIN_SECONDS = 0.3
_FACE_SIDES = (12, 48)  # from too small to be recognised to plain


def find_doubts(logbook: Logbook, shot_end: float | None = None) -> list[Doubt]:
    """The most urgent first. `shot_end` is for a render that stops before its last shot does."""
    if not len(logbook.frames):
        return []
    review = _Review(logbook)
    found = [*review.gaps(), *review.ends(), *review.hints(), *review.faceless()]
    found += review.short_shots(shot_end or logbook.end)
    return _distinct(sorted(found, key=lambda doubt: (-doubt.urgency, doubt.start)))


def _distinct(ranked: list[Doubt]) -> list[Doubt]:
    """Leave out each that a more urgent one all but repeats."""
    starts, ends = np.reshape([doubt[:2] for doubt in ranked], (-1, 2)).T
    kept = np.zeros(len(ranked), bool)
    for rank, doubt in enumerate(ranked):
        shared = np.minimum(ends[:rank], doubt.end) - np.maximum(starts[:rank], doubt.start)
        rivals = np.flatnonzero(kept[:rank] & (shared >= 0.9 * (doubt.end - doubt.start)))
        kept[rank] = True
        for rival in rivals:
            other = ranked[rival]
            if other.box and doubt.box:
                kept[rank] &= _distance(np.array(other.box), np.array(doubt.box)) >= 0.7
            elif not doubt.box:
                kept[rank] = False
            elif shared[rival] >= 0.9 * (other.end - other.start):  # this one also says where
                ranked[rival], kept[rank] = doubt._replace(urgency=other.urgency), False
    return [doubt for doubt, wanted in zip(ranked, kept, strict=True) if wanted]


def _runs(marks: Array, join: int = 0) -> list[range]:
    """Of true values, across holes of up to `join`."""
    places = np.flatnonzero(marks)
    parts = np.split(places, np.flatnonzero(np.diff(places) > join + 1) + 1)
    return [range(part[0], part[-1] + 1) for part in parts if len(part)]


def _distance(boxes: Array, box: Array) -> Array:
    """In faces."""
    result: Array = lengths(centres(boxes) - centres(box)) / sides(box)
    return result


class _Review:
    def __init__(self, logbook: Logbook) -> None:
        self._log, self._frames, self._tracks = logbook, logbook.frames, logbook.tracks
        self._times = np.append(self._frames["time"], logbook.end)
        self._rate = len(self._frames) / max(self._times[-1] - self._times[0], 1e-3)
        self._cuts = np.unique([0, *np.flatnonzero(self._frames["cut"]), len(self._frames)])
        self._masks = np.zeros(len(self._frames), int)
        """Of real faces."""
        for track in self._tracks:
            self._masks[track.masked.start : track.masked.stop] += 1
        self._starts = np.array([track.seen.start for track in self._tracks], int)
        self._stops = np.array([track.seen.stop for track in self._tracks], int)
        self._firsts = np.reshape([track.first_box for track in self._tracks], (-1, 4))
        self._lasts = np.reshape([track.last_box for track in self._tracks], (-1, 4))

    def _doubt(
        self, kind: str, frames: range, urgency: float, reason: str, box: Array | None = None
    ) -> Doubt:
        place = None
        if box is not None:
            urgency *= float(np.interp(sides(box), _FACE_SIDES, (0.3, 1)))
            place = tuple(box.astype(float).round(1).tolist())
        start, end = self._times[[frames.start, frames.stop]].tolist()
        return Doubt(start, end, reason, place, kind, round(min(float(urgency), 1), 3))

    def _guesswork(self, frames: range) -> float:
        """The urgency of frames in which a mask is placed without a detection."""
        hint = self._frames["hint"][frames.start : frames.stop].mean()
        return 0.1 + 0.25 * min(len(frames) / self._rate, 1) + float(hint) / 2

    def gaps(self) -> Iterator[Doubt]:
        """A face that flickers makes one doubt, as urgent as its longest gap."""
        joined: dict[int, list[Doubt]] = {}
        for gap in (gap for gap in self._log.gaps if gap.track.real):
            moved = min(float(_distance(*gap.boxes)), 1)
            reason = f"bridged, id {gap.track.number}"
            urgency = self._guesswork(gap.frames) + 0.1 * moved
            new = self._doubt("bridged", gap.frames, urgency, reason, union(*gap.boxes))
            earlier = joined.setdefault(gap.track.number, [])
            close = earlier and new.start - earlier[-1].end <= _JOIN_SECONDS
            if close and abs(new.urgency - earlier[-1].urgency) < 0.1:
                last = earlier.pop()
                new = max(last, new, key=lambda each: each.urgency)._replace(
                    start=last.start, end=new.end
                )
            earlier.append(new)
        return (doubt for doubts in joined.values() for doubt in doubts)

    def ends(self) -> Iterator[Doubt]:
        reach = round(_UNEXPLAINED_SECONDS * self._rate)
        for track in self._tracks:
            start, stop = track.seen.start, track.seen.stop
            # Another track that takes up near there is probably the same face.
            resumed = self._starts[
                (self._starts >= stop) & (_distance(self._firsts, track.last_box) < 2)
            ]
            left = self._stops[
                (self._stops <= start) & (_distance(self._lasts, track.first_box) < 2)
            ]
            cut = self._cuts[np.searchsorted(self._cuts, stop)]
            returns = resumed.min(initial=len(self._frames) + 1)
            if after := range(stop, min(stop + reach, cut, returns)):
                yield from self._end("lost", track, after, track.last_box)
            begun = self._cuts[np.searchsorted(self._cuts, start, "right") - 1]
            if before := range(max(start - reach, begun, left.max(initial=0)), start):
                yield from self._end("late", track, before, track.first_box)
            if cut < returns <= min(stop + _RETURN_SECONDS * self._rate, len(self._frames)):
                yield from self._absence(track, range(cut, returns))

    def _end(self, kind: str, track: Track, frames: range, box: Array) -> Iterator[Doubt]:
        """A mask that has nothing to aim for is a worse guess than one in a gap. None is worst."""
        middle, margin = centres(box), 0.3 * sides(box)
        leaving = (middle < margin).any() or (middle > self._log.size - margin).any()
        masked = np.array([frame in track.masked for frame in frames])
        for marks, more in ((masked, 0.0), (~masked, 0.45)):
            for run in _runs(marks):
                part = frames[run.start : run.stop]
                urgency = (1.3 * self._guesswork(part) + more) * (0.6 if leaving else 1)
                yield self._doubt(kind, part, urgency, f"{kind}, id {track.number}", box)

    def _absence(self, track: Track, frames: range) -> Iterator[Doubt]:
        """Glare or a passer-by can look like a cut to another shot and back."""
        faces = self._frames["plain"]
        usual = min(faces[track.seen.stop - 1], faces[frames.stop])
        between = self._frames[frames.start : frames.stop]
        if np.median(between["plain"]) < usual:
            urgency = (
                0.3 + 0.2 * np.mean(self._masks[frames] < usual) + 1.5 * between["hint"].mean()
            )
            reason = f"lost, id {track.number}, at what may not be a cut"
            yield self._doubt("lost", frames, urgency, reason, track.last_box)

    def hints(self) -> Iterator[Doubt]:
        scores, boxes = self._frames["hint"], self._frames["hint_box"]
        least = np.where(self._masks > 0, 0.2, 0)
        for run in _runs(scores > least, round(_JOIN_SECONDS * self._rate)):
            part = scores[run.start : run.stop]
            box = boxes[run.start + part.argmax()]
            steady = part * (overlaps(boxes[run.start : run.stop], box[None])[:, 0] > 0.1)
            if (steady.sum() >= 1 and steady.mean() >= 0.1) or part.max() >= 0.4:
                alone = np.mean(self._masks[run] == 0)
                urgency = (0.1 + steady.mean()) * (1 + alone)
                yield self._doubt(
                    "weak", run, urgency, "weak, something like a face is not masked", box
                )

    def faceless(self) -> Iterator[Doubt]:
        frames = self._frames
        if not frames["faces"].any():
            reason = "empty, no face was found" + " for sure" * bool(frames["masked"].any())
            yield self._doubt("empty", range(len(frames)), 0.4, reason)
        for run in _runs(frames["dark"] & (frames["faces"] == 0)):
            unmasked = np.mean(self._masks[run] == 0)
            yield self._doubt("dark", run, 0.3 + 0.5 * unmasked, "dark, with no face seen")

    def short_shots(self, last_end: float) -> Iterator[Doubt]:
        """A very short one, or one with few faces, may be the same shot with its view blocked."""
        for start, stop in pairwise(self._cuts if self._tracks and len(self._cuts) > 2 else ()):
            shot, seconds = range(start, stop), (stop - start) / self._rate
            if stop == len(self._frames):
                seconds += last_end - self._log.end
            sparse = np.mean(self._frames["plain"][shot] == 0) > 0.25
            if seconds < (_RETURN_SECONDS if sparse else 1):
                urgency = 0.55 - 0.3 * seconds / _RETURN_SECONDS + self._frames["hint"][shot].mean()
                urgency += 0.15 * np.mean(self._masks[shot] == 0)
                yield self._doubt("brief", shot, urgency, "brief, a shot that may not be one")
