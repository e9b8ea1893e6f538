"""What a render learnt of one file. It is kept with the receipt, for a batch that resumes."""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.flow.picture import Box, Picture, fit
from engine.run.doubts import Doubt
from engine.tree.sensor import final_regions
from engine.tree.tree import Tree

_MOST_PRINTED, _MOST_FRAMED = 20, 24


class Framing(NamedTuple):
    """Where one frame's pixels lie in the output, which may be cropped or fitted."""

    time: float
    """The middle of the frame."""
    zoom: float
    left: float
    top: float

    @classmethod
    def of(cls, picture: Picture, output: tuple[int, int]) -> "Framing":
        (x1, y1, x2, _), frame = map(float, picture.shown_box()), picture.frame
        left, top, right, _ = fit(picture.size, (0, 0, *output))
        zoom = (right - left) / (x2 - x1)
        return cls(frame.time + frame.length / 2, zoom, left - x1 * zoom, top - y1 * zoom)

    def place(self, box: Box) -> Box:
        x1, y1, x2, y2 = (value * self.zoom for value in box)
        return x1 + self.left, y1 + self.top, x2 + self.left, y2 + self.top


@dataclass
class Findings:
    source: str = ""
    """The real path of the input."""
    frames: int = 0
    start: float = 0.0
    end: float = 0.0
    """In the footage's own time."""
    still: bool = False
    masked: bool = False
    most_faces: int | None = None
    """In any one frame. None if they were not counted."""
    frames_with_faces: int = 0
    reports: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    framings: list[Framing] = field(default_factory=list)
    """Of the frame in the middle of each doubt that a report may picture."""

    def __post_init__(self) -> None:
        self.doubts = [Doubt(*doubt) for doubt in self.doubts]  # JSON makes lists of them
        self.framings = [Framing(*framing) for framing in self.framings]

    def keep(self, doubts: list[Doubt], written: list[Framing]) -> None:
        self.doubts, times = doubts, [framing.time for framing in written]
        for doubt in doubts[:_MOST_FRAMED]:
            middle = (max(doubt.start, self.start) + min(doubt.end, self.end)) / 2
            self.framings.append(written[min(bisect_left(times, middle), len(times) - 1)])

    @property
    def lines(self) -> list[str]:
        more = len(self.doubts) - _MOST_PRINTED
        rest = [f"and {more} less urgent doubts, which --report lists"] * (more > 0)
        return [*self.reports, *map(str, self.doubts[:_MOST_PRINTED]), *rest]

    def note(self, tree: Tree, must_count: bool) -> None:
        """Counting waits for the GPU, unless a tracker has done so already."""
        frame = tree.picture.frame
        if not self.frames:
            self.start, self.still = frame.time, frame.still
        self.frames, self.end = self.frames + 1, frame.time + frame.length
        self.masked |= tree.picture.masked
        found = final_regions(tree.root)
        if found and (must_count or all(regions.sensor.gives_ids for regions in found)):
            count = sum(len(regions.records) for regions in found)
            self.most_faces = max(self.most_faces or 0, count)
            self.frames_with_faces += count > 0
