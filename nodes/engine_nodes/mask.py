import numpy as np
from numpy.typing import NDArray

from engine import EngineError, Flag, Records, Regions, Run, Texture, export
from engine_nodes.mask_style import StyledMask
from engine_nodes.tracker import FaceTrackerNode


class FaceMaskNode(StyledMask):
    """Hides each detection under an opaque oval. If any node fails, the picture goes blank."""

    spare_region: tuple[float, float, float, float] | None = export(
        None, doc="x1, y1, x2, y2 in pixels. A face wholly inside is not masked."
    )
    spare_ids: list[int] = export(
        [], min=1, max=2**31 - 1, doc="Tracks to show, until there is any doubt who they are."
    )

    def start(self) -> None:
        super().start()
        if found := self.find_input(Regions):
            self._claim(found)  # before a tracker reads ahead

    def _claim(self, found: Regions) -> list[int]:
        spared = [*self.spare_ids, *filter(None, [found.selected])]
        for sensor in (found.sensor, *found.sensor.upstream()):
            if isinstance(sensor, FaceTrackerNode):
                sensor.watch(self, spared)
        return spared

    def spares(self, records: Records) -> NDArray[np.bool_]:
        """As `is_spared` in mask.vert decides."""
        region, covers = self.spare_region or (0, 0, -1, -1), records["cover"]
        inside = ((covers[:, :2] >= region[:2]) & (covers[:, 2:] <= region[2:])).all(axis=1)
        sure = records["flags"] & (Flag.CERTAIN | Flag.BRIDGED) == Flag.CERTAIN
        named = np.isin(records["id"], self._claim(self.detections))
        spared: NDArray[np.bool_] = inside | (sure & named)
        return spared

    def cover(self, target: Texture) -> None:
        found = self.detections
        if self.spare_ids and (run := self.find_input(Run)) and run.input_count > 1:
            raise EngineError("an id means someone else in each file; use spare_ids on one input")
        self.paint(target, found, self._claim(found), self.spare_region)
