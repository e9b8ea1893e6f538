"""Redacting, the second phase of a frame. This is the one thing that keeps hidden faces hidden."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.flow.picture import Picture
from engine.flow.regions import Records, Regions
from engine.gpu.textures import Texture
from engine.media.times import parse_spans
from engine.tree.node import Node, pictured_nodes, sources_of
from engine.tree.properties import export
from engine.tree.sensor import regions_above


def _check_spans(text: str, folder: Path) -> str:
    parse_spans(text)
    return text


class Mask(Node):
    """Hides part of its picture before any node draws. Subclass it and write `cover`."""

    uses_detections: ClassVar[bool] = True
    hides_room: ClassVar[bool] = False
    """It works on the whole picture, so the masks that hide parts paint before and after it."""

    during: str = export(
        "",
        resolve=_check_spans,
        doc="Hide only at these times, such as `0:10-0:20, 1:30-`. A photo is always masked.",
    )

    @property
    def in_force(self) -> bool:
        """Whether this frame is in one of its time ranges."""
        spans, frame = parse_spans(self.during), self.picture.frame
        return not spans or frame.still or any(span.touches(frame) for span in spans)

    def cover(self, target: Texture) -> None:
        """Paint over what is to be hidden. If it runs twice in a frame, paint the same area."""
        raise NotImplementedError("a Mask needs a cover method")

    def spares(self, records: Records) -> NDArray[np.bool_]:
        """Which of this frame's detections `cover` leaves alone. The review window shows those."""
        return np.zeros(len(records), np.bool_)

    @property
    def detections(self) -> Regions:
        return regions_above(self)


UNSHOWN = "masks a second source that no texture names, and not the picture that is shown"


class Lapse(NamedTuple):
    reason: str
    passing: bool = False
    """The next frame mends it."""


@dataclass
class _Duty:
    path: str
    source: object = None
    """Once it has run: the main picture, or the further source whose picture it masks."""


class Redaction:
    """Every mask that a tree has ever had. Only a mask's own `enabled: false` excuses it."""

    def __init__(self) -> None:
        self._duties: dict[Mask, _Duty] = {}
        self._arrivals: dict[Mask, _Duty] = {}
        self.stamped: list[Mask] = []

    def note(self, node: Node) -> None:
        if isinstance(node, Mask):
            self._arrivals[node] = _Duty(node.path)

    def begin_frame(self) -> None:
        """A mask that came and went between two frames, as in a failed reload, never counted."""
        self._arrivals = {m: duty for m, duty in self._arrivals.items() if not m.node_state.freed}

    def run(self, root: Node, pictures: Iterable[Picture]) -> Lapse | None:
        """Make each picture's safe copy. If a mask has not done its part, say so."""
        self._duties, self._arrivals = self._arrivals | self._duties, {}
        due = self._due(root)
        stamping = {picture: list[Mask]() for picture in pictures}
        for mask in due:
            if mask.parent is not None and mask.parent.node_state.live:
                root.tree.wake(mask)  # one that was switched on just now cannot wait a frame
            if mask.node_state.live:
                stamping.setdefault(mask.picture, []).append(mask)
        self.stamped = [mask for masks in stamping.values() for mask in masks if mask.in_force]
        for picture, masks in stamping.items():
            covering = [mask for mask in masks if mask.in_force]
            picture.redact(
                [partial(_cover, mask) for mask in covering if not mask.hides_room],
                [partial(_cover, mask) for mask in covering if mask.hides_room],
            )
        lapses = [lapse for mask in due if (lapse := self._lapse_of(mask, root))]
        if lapses:
            return min(lapses, key=lambda lapse: lapse.passing)
        parts = [mask for mask in due if not mask.hides_room]
        masked = {mask.picture for mask in parts}
        if parts and root.tree.picture not in masked:
            shown = (node.picture for node in pictured_nodes(root) if node.node_state.live)
            if masked.isdisjoint(shown):
                return Lapse(f"{parts[0].path} {UNSHOWN}")
        return None

    def _lapse_of(self, mask: Mask, root: Node) -> Lapse | None:
        duty = self._duties[mask]
        if mask.node_state.live:
            duty.source = duty.source or _source_of(mask)
            moved = duty.source is not _source_of(mask)
            return Lapse(f"{mask.path} was moved to another picture") if moved else None
        if not _is_below(mask, root):
            return Lapse(f"{mask.name} was removed; to show faces, switch it off first")
        if all(node.enabled for node in mask.ancestors()):
            return Lapse(f"{mask.path} has yet to start", passing=True)
        return Lapse(f"{mask.path} is not running; to show faces, switch off the mask itself")

    @property
    def active(self) -> bool:
        return any(mask.enabled for mask in self._duties)

    def _due(self, root: Node) -> list[Mask]:
        """In tree order. A restart may make a mask again, and the new one takes over."""
        present = {mask.path: mask for mask in self._duties if _is_below(mask, root)}
        for path, mask in present.items():
            self._duties[mask].path = path
        for mask, duty in list(self._duties.items()):
            relieved = mask.node_state.freed and (duty.path in present or not mask.enabled)
            if relieved or not isinstance(
                mask, Mask
            ):  # a reload can change its class, if it is off
                del self._duties[mask]
            elif not mask.enabled:
                duty.source = None
        due = [mask for mask in self._duties if mask.enabled]
        return sorted(due, key=_place) if len(due) > 1 else due


def _cover(mask: Mask, target: Texture) -> None:
    mask.tree.call_hook(mask, "render", mask.cover, target)
    if not mask.node_state.live:  # there is no knowing what it left out
        target.clear()


def _is_below(node: Node, root: Node) -> bool:
    return not node.node_state.freed and root in (node, *node.ancestors())


def _source_of(mask: Mask) -> object:
    """A further source makes a new picture each time that it starts, so it stands for them."""
    if mask.picture is mask.tree.picture:
        return mask.picture
    return next(node for node in sources_of(mask, Picture) if Picture in node.node_state.provided)


def _place(node: Node) -> list[int]:
    return [n.parent.children.index(n) for n in (node, *node.ancestors()) if n.parent][::-1]
