"""What a render learnt of one file. It is kept with the receipt, for a batch that resumes."""

from dataclasses import dataclass, field

from engine.run.doubts import Doubt
from engine.tree.sensor import final_regions
from engine.tree.tree import Tree

_MOST_PRINTED = 20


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

    def __post_init__(self) -> None:
        self.doubts = [Doubt(*doubt) for doubt in self.doubts]  # JSON makes lists of them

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
