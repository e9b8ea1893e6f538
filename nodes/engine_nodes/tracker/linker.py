"""Following faces from one frame to the next. It runs forwards, and for hindsight backwards."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from engine import Flag, Records
from engine_nodes.tracker.boxes import Array, around, centres, lengths, sides, sizes, union
from engine_nodes.tracker.matching import assign, near_pairs
from engine_nodes.tracker.thumbnail import DESCRIPTOR_SAMPLES, Thumbnail, standardised

_TRACK_FIELDS = {
    "id": (np.int32, ()),
    "centre": (np.float32, (2,)),
    "size": (np.float32, (2,)),
    "velocity": (np.float32, (2,)),
    "offsets": (np.float32, (5, 2)),  # of the landmarks from the centre
    "descriptor": (np.float32, (DESCRIPTOR_SAMPLES,)),
    "unrest": (np.float32, ()),  # how much its descriptor has changed between frames, of late
    "score": (np.float32, ()),
    "flags": (np.uint32, ()),
    "evidence": (np.float32, ()),
    "sightings": (np.int32, ()),
    "unseen": (np.float32, ()),  # seconds since a detection
    "unheld": (np.float32, ()),  # seconds since a detection, or since its patch was found
}
_FULL_EVIDENCE = 4.0
_MOST_FOLLOWED = 3
_LONGEST_SURE_GAP = 0.4
_PLAIN_SCORE = 0.8
_LIKE_ITSELF = 0.75


class TrackTable:
    """A table of tracks, as one array for each column."""

    def __init__(self, count: int = 0) -> None:
        for name, (kind, shape) in _TRACK_FIELDS.items():
            setattr(self, name, np.zeros((count, *shape), kind))

    id: Array
    centre: Array
    size: Array
    velocity: Array
    offsets: Array
    descriptor: Array
    unrest: Array
    score: Array
    flags: Array
    evidence: Array
    sightings: Array
    unseen: Array
    unheld: Array

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, chosen: Array) -> "TrackTable":
        part = TrackTable()
        vars(part).update({name: column[chosen] for name, column in vars(self).items()})
        return part

    def extend(self, other: "TrackTable") -> None:
        for name, column in vars(other).items():
            setattr(self, name, np.concatenate([getattr(self, name), column]))

    @property
    def boxes(self) -> Array:
        return around(self.centre, self.size)

    @property
    def trust(self) -> Array:
        """From 0 to 1. A flicker in the leaves earns a short memory, and a real face a long one."""
        trust: Array = np.minimum(self.evidence / _FULL_EVIDENCE, 1)
        return trust


@dataclass(eq=False)
class Moment:
    """One frame, as the tracker keeps it."""

    index: int
    time: float
    unclaimed: Records
    """The detections that no track has taken."""
    thumbnail: Thumbnail | None = None
    cut: bool = False
    shift: Array = field(default_factory=lambda: np.zeros(2))
    """How far the camera moved the picture since the frame before."""
    born: TrackTable = field(default_factory=TrackTable)


def _pick(descriptors: Array | None, chosen: Array) -> Array | None:
    return None if descriptors is None else descriptors.take(chosen, 0)


class Linker:
    def __init__(self, hold: float, memory: float, new_ids: Callable[[int], Array] | None) -> None:
        self.hold, self.memory, self._new_ids = hold, memory, new_ids
        self.tracks = TrackTable()
        self._patches: dict[int, Array] = {}
        self.thumbnail: Thumbnail | None = None

    def reset(self) -> None:
        self.tracks, self._patches = TrackTable(), {}

    def step(self, moment: Moment, dt: float, shift: Array) -> Records:
        """Advance to this frame, take the detections that fit, and give a record for each track."""
        tracks, found, thumbnail = self.tracks, moment.unclaimed, moment.thumbnail
        before = tracks.boxes
        tracks.centre += tracks.velocity * dt + shift
        tracks.unseen += dt
        tracks.unheld += dt
        expected = tracks.boxes
        crowded = self._crowded(sides(expected))
        weak = found["flags"] & Flag.WEAK != 0
        free, rows = np.ones(len(found), bool), np.zeros(len(tracks), found.dtype)
        rows["box"] = rows["cover"] = expected

        descriptors = thumbnail.descriptors(found["box"]) if thumbnail else None
        for wanted in (~weak, weak):
            missing = tracks.unseen > 0
            if wanted is weak:
                self._follow(missing & ~crowded, before, thumbnail, rows)
                tracks.velocity[missing & ~crowded] *= np.exp(-dt / 0.25)
            who, which = self._match(
                np.flatnonzero(missing), found, np.flatnonzero(wanted), descriptors, wanted is weak
            )
            if not len(who):
                continue
            taken = found.take(which)
            replaced = who[:0]
            if wanted is not weak and descriptors is not None:
                replaced = self._replaced(who, taken, descriptors[which], before, moment, dt)
            self._update(who, taken, _pick(descriptors, which), crowded[who], wanted is weak)
            if self._new_ids and len(replaced):
                tracks.id[replaced] = self._new_ids(len(replaced))
                tracks.flags[replaced] |= Flag.CERTAIN
            rows[who] = taken
            # A half-hidden face gives a box that is too small, so the track's own counts too.
            # The less sure the box, the likelier that all the hidden part lies to one side.
            hidden = np.maximum(tracks.size[who] - sizes(taken["box"]), 0)
            whole = tracks.size[who] + hidden * (1 - taken["score"][:, None] ** 8)
            rows["cover"][who] = union(taken["cover"], around(tracks.centre[who], whole))
            free[which] = False

        tracks.flags[crowded | (tracks.unseen > _LONGEST_SURE_GAP)] &= ~np.uint32(Flag.CERTAIN)
        trust = tracks.trust
        alive = tracks.unseen <= np.maximum(self.memory * trust**2, self._hold(trust))
        if not alive.all():
            self.tracks, rows = tracks[alive], rows[alive]
        if self._new_ids and (fresh := free & ~weak).any():
            moment.born = self._born(found[fresh], _pick(descriptors, np.flatnonzero(fresh)))
            self.tracks.extend(moment.born)
            rows, free = np.concatenate([rows, found[fresh]]), free & ~fresh
        moment.unclaimed = found[free]
        self.thumbnail = thumbnail if thumbnail and not thumbnail.blank else self.thumbnail
        return self._describe(rows)

    def _hold(self, trust: Array) -> Array:
        return np.maximum(self.hold * trust, min(self.hold, 0.1)) + 1e-4

    def _crowded(self, side: Array) -> Array:
        """The tracks that touch another face of like size, and so could be taken for it."""
        tracks, crowded = self.tracks, np.zeros(len(self.tracks), bool)
        if len(tracks) > 1:
            real = np.flatnonzero(
                (tracks.evidence > 0.3) & (tracks.unheld <= self._hold(tracks.trust))
            )
            rows, columns, _ = near_pairs(tracks.centre, 0.9 * side, tracks.centre.take(real, 0))
            alike = np.abs(np.log(side[rows] / side[real[columns]])) < 0.7
            crowded[rows[alike & (rows != real[columns])]] = True
        return crowded

    def _match(
        self, who: Array, found: Records, which: Array, descriptors: Array | None, weak: bool
    ) -> tuple[Array, Array]:
        if not len(who) or not len(which):
            return who[:0], which[:0]
        tracks, boxes = self.tracks, found["box"][which]
        side, unheld = np.sqrt(np.multiply(*tracks.size.T) + 1)[who], tracks.unheld[who]
        reach = np.minimum(0.45 + 0.4 * unheld, 0.9) if weak else np.minimum(0.9 + unheld, 2.0)
        rows, columns, distances = near_pairs(
            tracks.centre.take(who, 0), reach * side + 3, centres(boxes)
        )
        resized = np.abs(np.log(sides(boxes)[columns] / side[rows]))
        costs = distances / (reach * side + 3)[rows] + resized + 0.3 * np.minimum(unheld[rows], 1)
        costs += 0.3 * (1 - tracks.trust[who][rows])
        if descriptors is not None and not weak:
            likeness = np.einsum(
                "ij,ij->i",
                tracks.descriptor.take(who[rows], 0),
                descriptors.take(which[columns], 0),
            )
            costs += 0.3 * (1 - likeness)
        fits = resized < np.minimum(0.55 + 0.3 * unheld[rows], 0.9)
        rows, columns = assign(rows[fits], columns[fits], costs[fits], worth=2.2)
        return who[rows], which[columns]

    def _replaced(
        self, who: Array, found: Records, descriptors: Array, before: Array, now: Moment, dt: float
    ) -> Array:
        """The tracks where one plain face has given way to another, from one frame to the next."""
        tracks, unrest = self.tracks, self.tracks.unrest[who]
        change = 1 - np.einsum("ij,ij->i", tracks.descriptor[who], descriptors)
        tracks.unrest[who] = np.maximum(change, 0.7 * unrest)
        if not (now.thumbnail and self.thumbnail):
            return who[:0]
        plain = np.minimum(found["score"], tracks.score[who]) > _PLAIN_SCORE
        plain &= sides(found["box"]) * now.thumbnail.scale >= 16
        sudden = (change > np.maximum(3 * unrest, 0.15)) & (tracks.sightings[who] > 2)
        suspects = np.flatnonzero(plain & sudden & (tracks.unseen[who] < 1.5 * dt))
        likeness = [
            now.thumbnail.likeness(found["box"][n], [self.thumbnail.patch(before[who[n]])])[0]
            for n in suspects
        ]
        replaced: Array = who[suspects[np.less(likeness, _LIKE_ITSELF)]]
        return replaced

    def _update(
        self, who: Array, found: Records, descriptors: Array | None, crowded: Array, weak: bool
    ) -> None:
        tracks, centre, size = self.tracks, centres(found["box"]), sizes(found["box"])
        was_at, was_size = tracks.centre.take(who, 0), tracks.size.take(who, 0)
        surprise = centre - was_at
        # Beside another face, the box may be that other's; the velocity must survive that.
        gain = np.maximum(1 / tracks.sightings[who], 0.25) * np.where(crowded, 0.1, 1)
        sudden = lengths(surprise) > 0.5 * sides(found["box"])
        gain *= 0.3 if weak else np.where(sudden & (tracks.sightings[who] > 2), 0.3, 1)
        tracks.velocity[who] += surprise * (gain / np.maximum(tracks.unheld[who], 1 / 60))[:, None]
        tracks.centre[who] = was_at + surprise * (
            0.4 if weak else np.where(crowded, 0.3, 1)[:, None]
        )
        growth = size - was_size
        # A doubtful box is often round only the part that shows, so it hardly resizes the track.
        score = found["score"][:, None]
        tracks.size[who] = was_size + growth * (
            0.02 + np.where(growth > 0, 0.5 * score**4, 0.3 * score**8)
        )
        doubtful = sudden
        if not weak:
            tracks.offsets[who] = found["landmarks"] - centre[:, None]
            tracks.evidence[who] += found["score"] ** 4
            if descriptors is not None:
                known = tracks.descriptor.take(who, 0)
                doubtful = sudden | (np.einsum("ij,ij->i", known, descriptors) < 0.35)
                mixed = known + (~crowded * np.float32(0.5))[:, None] * (descriptors - known)
                tracks.descriptor[who] = standardised(mixed)[0]
            seen = tracks.id[who]
            self._patches = {n: patch for n, patch in self._patches.items() if n not in seen}
        tracks.flags[who[doubtful]] &= ~np.uint32(Flag.CERTAIN)
        tracks.score[who] = found["score"]
        tracks.sightings[who] += 1
        tracks.unseen[who] = tracks.unheld[who] = 0

    def _follow(
        self, lost: Array, before: Array, thumbnail: Thumbnail | None, rows: Records
    ) -> None:
        """Keep hold of the largest undetected faces by what still shows of them."""
        tracks = self.tracks
        if thumbnail is None or self.thumbnail is None or thumbnail.blank or not lost.any():
            return
        side = sides(before)
        recent = tracks.unheld <= self.hold
        worthy = np.flatnonzero(
            lost & recent & (tracks.trust > 0.5) & (side * thumbnail.scale >= 8)
        )
        patches, self._patches = self._patches, {}
        for row in worthy[np.argsort(-side[worthy])[:_MOST_FOLLOWED]]:
            number = int(tracks.id[row])
            patch = patches[number] if number in patches else self.thumbnail.patch(before[row])
            self._patches[number] = patch
            if (shift := thumbnail.find(patch, rows["box"][row])) is not None:
                tracks.centre[row] += shift
                tracks.velocity[row] *= 0.5
                tracks.unheld[row] = 0
                rows["box"][row] = rows["cover"][row] = around(tracks.centre[row], tracks.size[row])

    def _born(self, found: Records, descriptors: Array | None) -> TrackTable:
        assert self._new_ids is not None
        born = TrackTable(len(found))
        born.id[:], born.sightings[:] = self._new_ids(len(found)), 1
        born.centre[:], born.size[:] = centres(found["box"]), sizes(found["box"])
        born.offsets[:] = found["landmarks"] - born.centre[:, None]
        born.score[:], born.evidence[:] = found["score"], found["score"] ** 4
        born.flags[:] = found["flags"] & Flag.HAS_LANDMARKS | Flag.CERTAIN
        if descriptors is not None:
            born.descriptor[:] = descriptors
        return born

    def _describe(self, rows: Records) -> Records:
        tracks = self.tracks
        rows["id"], rows["score"] = tracks.id, tracks.score
        rows["landmarks"] = centres(rows["box"])[:, None] + tracks.offsets
        bridged, hidden = tracks.unseen > 0, tracks.unheld > self._hold(tracks.trust)
        rows["flags"] = tracks.flags | bridged * Flag.BRIDGED | hidden * Flag.WEAK
        if bridged.any():
            doubt = np.minimum(0.1 + 0.6 * tracks.unheld[bridged], 0.45) * tracks.trust[bridged]
            cover = rows["cover"][bridged]
            rows["cover"][bridged] = around(centres(cover), sizes(cover) * (1 + doubt[:, None]))
        return rows
