"""How a mask looks, which is the same for faces and for regions."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from engine import Box, Buffer, Color, ComputeProgram, DrawProgram, Mask, Regions, Texture, export
from engine_nodes.face_pass import FacePass

Mode = Literal["blur", "pixelate", "solid"]
_MOST_CELLS = 8
_FACES_AT_ONCE = 256
_TILE, _ATLAS_SIDE = 16, 2048  # a tile for each of the most detections that a frame can have


class StyledMask(Mask):
    mode: Mode = export("blur")
    color: Color = export("black", doc="For `solid`. Its opacity is ignored.")
    cells: int = export(
        6, min=1, max=_MOST_CELLS, doc="Colours kept across a mask, whatever its size."
    )
    scale: float = export(2.0, min=1, max=4, doc="The mask's size, in boxes.")
    padding: float = export(2.0, min=0, max=100, doc="Pixels added all round.")
    shape: Literal["oval", "box"] = export("oval")

    def start(self) -> None:
        self._pass = FacePass(DrawProgram("engine/face/mask.vert", "engine/face/mask.frag"))
        self._average = ComputeProgram("engine/face/mask_cells.comp")
        self._atlas = Texture(_ATLAS_SIDE, _ATLAS_SIDE)
        self._order = Buffer(4 * (_ATLAS_SIDE // _TILE) ** 2, zeroed=False)
        self._spared: tuple[list[int], Buffer] = [], Buffer(4)

    def paint(
        self,
        target: Texture,
        found: Regions,
        spared_rows: Sequence[int] = (),
        spare_region: Box | None = None,
    ) -> None:
        if (spared := list(spared_rows)) != self._spared[0]:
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
            spare_region=spare_region or (0, 0, -1, -1),
            Spared=self._spared[1],
            spared_count=len(spared),
            **common,
        )
