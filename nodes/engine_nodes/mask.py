from typing import Literal, get_args

import numpy as np

from engine import (
    Buffer,
    Color,
    ComputeProgram,
    DrawProgram,
    EngineError,
    Mask,
    Regions,
    Run,
    Texture,
    export,
)
from engine_nodes.face_pass import FacePass
from engine_nodes.tracker import FaceTrackerNode

Mode = Literal["blur", "pixelate", "solid"]
_MOST_CELLS = 8
_FACES_AT_ONCE = 256
_TILE, _ATLAS_SIDE = 16, 2048  # a tile for each of the most detections that a frame can have


class FaceMaskNode(Mask):
    """Hides each detection under an opaque oval. If any node fails, the picture goes blank."""

    mode: Mode = export("blur")
    color: Color = export("black", doc="For `solid`. Its opacity is ignored.")
    cells: int = export(
        6, min=1, max=_MOST_CELLS, doc="Colours kept across a mask, whatever the face's size."
    )
    scale: float = export(2.0, min=1, max=4, doc="The mask's size, in boxes.")
    padding: float = export(2.0, min=0, max=100, doc="Pixels added all round.")
    shape: Literal["oval", "box"] = export("oval")
    spare_region: tuple[float, float, float, float] | None = export(
        None, doc="x1, y1, x2, y2 in pixels. A face wholly inside is not masked."
    )
    spare_ids: list[int] = export(
        [], min=1, max=2**31 - 1, doc="Tracks to show, until there is any doubt who they are."
    )

    def start(self) -> None:
        self._pass = FacePass(DrawProgram("engine/face/mask.vert", "engine/face/mask.frag"))
        self._average = ComputeProgram("engine/face/mask_cells.comp")
        self._atlas = Texture(_ATLAS_SIDE, _ATLAS_SIDE)
        self._order = Buffer(4 * (_ATLAS_SIDE // _TILE) ** 2, zeroed=False)
        self._spared: tuple[list[int], Buffer] = [], Buffer(4)
        if found := self.find_input(Regions):
            self._claim(found)  # before a tracker reads ahead

    def _claim(self, found: Regions) -> list[int]:
        spared = [*self.spare_ids, *filter(None, [found.selected])]
        for sensor in (found.sensor, *found.sensor.upstream()):
            if isinstance(sensor, FaceTrackerNode):
                sensor.watch(self, spared)
        return spared

    def cover(self, target: Texture) -> None:
        found = self.detections
        if self.spare_ids and (run := self.find_input(Run)) and run.input_count > 1:
            raise EngineError("an id means someone else in each file; use spare_ids on one input")
        spared = self._claim(found)
        if spared != self._spared[0]:
            self._spared = spared, Buffer(np.array([0, *spared], np.int32))
        common = {
            "mode": get_args(Mode).index(self.mode),
            "cells": self.cells,
            "atlas": self._atlas,
            "Order": self._order,
        }
        common |= {"scale": self.scale, "padding": self.padding}
        if self.mode != "solid":
            threads = _FACES_AT_ONCE * _MOST_CELLS
            self._average.run(threads, picture=target, Detections=found.buffer, **common)
        self._pass.draw(
            target,
            found,
            "alpha",
            solid=self.color[:3],
            oval=self.shape == "oval",
            spare_region=self.spare_region or (0, 0, -1, -1),
            Spared=self._spared[1],
            spared_count=len(spared),
            **common,
        )
