"""The detector itself: four stages, from a texture to an append buffer of faces."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine import (
    RECORD,
    AppendBuffer,
    Backend,
    Buffer,
    ComputeProgram,
    EngineError,
    Frame,
    Model,
    Networks,
    Preprocessor,
    Tensor,
    Texture,
    View,
    context,
    shader_path,
)
from engine_nodes.detector.tiles import Planner, Tile
from engine_nodes.families import Family

_CANDIDATES = 49_152  # llvmpipe ends a shader after 65,535 turns of its loops
_BLOCK = 256
_SMALL_FACE, _LARGE_FACE = 12, 256


class Thresholds(NamedTuple):
    large: float
    small: float
    weak: float = 1.0
    """Scores between this and the threshold are kept apart, for a tracker."""
    overlap: float = 0.3


class Detector:
    def __init__(self, model: Model, family: Family, backend: Backend) -> None:
        if not family.stride and None in model.input_shape[1:]:
            raise EngineError(
                f"{model.path}: it has no fixed input size, so its family needs a stride"
            )
        self.model, self.family = model, family
        self.backend_in_use = ""
        self._backend: Backend = backend
        self._networks = Networks(model, backend)
        self._preprocessor = Preprocessor(family.format)
        self.selection = Selection(family)

    def tiles(self, frame: Frame, max_size: int = 0, thorough: bool = False) -> list[Tile]:
        tiles = self._opaque_tiles(frame, max_size, thorough)
        if frame.has_alpha and thorough:  # a face may lie in the colours, or be drawn in the alpha
            return tiles + [tile._replace(view=replace(tile.view, backdrop=True)) for tile in tiles]
        return tiles

    def _opaque_tiles(self, frame: Frame, max_size: int, thorough: bool) -> list[Tile]:
        if self.family.stride is None:
            first = 1 if self.family.format.channels_last else 2
            height, width = self.model.input_shape[first : first + 2]
            return [Tile(View.fitted((width or 0, height or 0), frame.size))]
        compiles = self._backend != "cpu" and "glsl" in context().tuning.backends
        planner = Planner(frame.size, self.family.stride, max_size, frame.still and compiles)
        if not thorough:
            return planner.scales()
        if self.family.any_angle:
            return planner.thorough_for_any_angle(frame.still)
        return (
            planner.thorough_for_still() if frame.still else planner.thorough(1 + frame.index % 3)
        )

    def detect(
        self,
        pictures: list[Texture],
        tiles: list[Tile],
        thresholds: Thresholds,
        faces: AppendBuffer,
    ) -> None:
        """`pictures` are one frame, at one exposure or several."""
        self.selection.begin()
        size = pictures[0].size
        for preprocess, tile in product(map(self._preprocessor.reading, pictures), tiles):
            network = self._networks.at(self.family.format.shape(tile.view.size))
            preprocess(tile.view, network.input, network.all_on_host)  # 1. Preprocess
            outputs = network.run()  # 2. Network
            context().flush()
            self.selection.filter(outputs, tile, size, thresholds)  # 3. Filter
            self.backend_in_use = network.backend
        self.selection.suppress(thresholds.overlap, faces, network.all_on_host)  # 4. Suppress


class Selection:
    """Stages 3 and 4: from a network's outputs to the boxes worth keeping."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self.candidates = AppendBuffer(RECORD, _CANDIDATES)
        keys, ranking = (Buffer(size * _CANDIDATES, zeroed=False) for size in (8, 32))
        sizes = {"CAPACITY": _CANDIDATES, "BLOCK": _BLOCK}
        own: dict[str, int | Path] = {"OUTPUT_COUNT": len(family.outputs)}
        own["DECODER"] = shader_path(family.decoder)
        self._filter = ComputeProgram("engine/face/filter.comp", sizes | own)
        self._filter.set(Candidates=self.candidates, Keys=keys)
        shares = context().tuning.threads_to_a_sum
        self._rank = ComputeProgram("engine/face/rank.comp", sizes | {"SHARES": shares})
        self._rank.set(Candidates=self.candidates, Keys=keys, Ranking=ranking)
        self._suppress = ComputeProgram("engine/face/suppress.comp", sizes)
        self._suppress.set(Candidates=self.candidates, Ranking=ranking)
        self._anchors = 0

    def begin(self) -> None:
        self.candidates.clear()
        self._anchors = 0

    def filter(
        self, outputs: dict[str, Tensor], tile: Tile, size: tuple[int, int], thresholds: Thresholds
    ) -> None:
        tensors = [outputs[name] for name in self._family.outputs]
        anchors = sum(tensor.shape[1] for tensor in tensors[: self._family.anchor_outputs])
        self._filter.run(
            anchors,
            Outputs=tensors[0].buffer,
            offsets=tuple(tensor.offset // 4 for tensor in tensors),
            anchors=anchors,
            first_order=self._anchors,
            input_size=tile.view.size,
            to_picture=tile.view.to_picture,
            footprint=tile.view.step,
            picture_size=size,
            region=tile.region,
            sizes=tile.sizes,
            thresholds=(thresholds.small, thresholds.large, _SMALL_FACE, _LARGE_FACE),
            weak_threshold=thresholds.weak,
            least_score=tile.least_score,
        )
        self._anchors += anchors

    def suppress(self, overlap: float, faces: AppendBuffer, may_read: bool = False) -> None:
        """Where reading is free, knowing the count saves empty dispatches."""
        count = int(self.candidates.read(np.uint32, 1)[0]) if may_read else self._anchors
        count = min(count, _CANDIDATES)
        part = min(context().tuning.items_to_a_dispatch, _CANDIDATES)
        self._rank.run(count)
        self._suppress.set(Survivors=faces, overlap=overlap, capacity=faces.capacity)
        for first in range(0, max(count, 1), part):
            self._suppress.run(_BLOCK, span=(first, first + part))
