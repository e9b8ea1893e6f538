from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine import EngineError, Records, Regions, Run, Texture, export
from engine_nodes.identity.photos import find_photos
from engine_nodes.identity.sparing import Sparing
from engine_nodes.mask_style import StyledMask


class FaceMaskNode(StyledMask):
    """Hides each detection under an opaque oval. If any node fails, the picture goes blank."""

    spare_people: list[Path] = export(
        [],
        restart=True,
        resolve=find_photos,
        doc="People to show: photos of one face each, or folders of them.",
    )
    only_people: list[Path] = export(
        [],
        restart=True,
        resolve=find_photos,
        doc="People to hide, given likewise. A face that is surely someone else's is shown.",
    )
    spare_region: tuple[float, float, float, float] | None = export(
        None, doc="x1, y1, x2, y2 in pixels. A face wholly inside is not masked."
    )
    spare_ids: list[int] = export(
        [], min=1, max=2**31 - 1, doc="Tracks to show, unless there is any doubt who they are."
    )

    def start(self) -> None:
        super().start()
        self._sparing = Sparing(self, self.spare_people, self.only_people)
        if found := self.find_input(Regions):
            self._sparing.follow(found, self.spare_ids)  # before a tracker reads ahead

    def update(self, dt: float) -> None:
        if not self.in_force and (found := self.find_input(Regions)):
            self._shown(found)  # `cover` will not run, and the summary must know

    def _shown(self, found: Regions) -> NDArray[np.bool_]:
        self._sparing.follow(found, self.spare_ids)
        return self._sparing.shown(found)

    def spares(self, records: Records) -> NDArray[np.bool_]:
        region, covers = self.spare_region or (0, 0, -1, -1), records["cover"]
        inside = ((covers[:, :2] >= region[:2]) & (covers[:, 2:] <= region[2:])).all(axis=1)
        spared = np.array(inside)
        spared[np.flatnonzero(self._shown(self.detections))] = True
        return spared

    def cover(self, target: Texture) -> None:
        found = self.detections
        if self.spare_ids and (run := self.find_input(Run)) and run.input_count > 1:
            raise EngineError(
                "an id means someone else in each file; use spare_ids on one input, or spare_people"
            )
        self.paint(target, found, np.flatnonzero(self._shown(found)).tolist(), self.spare_region)

    def destroy(self) -> None:
        self._sparing.finish(self.spare_ids)
