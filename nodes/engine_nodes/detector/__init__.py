"""FaceDetectorNode. The stages are in pipeline.py; an overlay or mask adds the last two."""

from pathlib import Path
from typing import ClassVar

from engine import (
    Backend,
    EngineError,
    Regions,
    Run,
    Sensor,
    Tracks,
    export,
    find_file,
    load_model,
)
from engine_nodes.detector.pipeline import Detector, Thresholds
from engine_nodes.detector.shadows import Shadows
from engine_nodes.families import BUILTIN, MODELS, ULTRAFACE, YUNET, Family, model_file

_WEAK_THRESHOLD = 0.1


def _resolve_model(model: str, folder: Path) -> str:
    names = ["auto", *MODELS]
    return model if model in names else str(find_file(model, folder, names))


class FaceDetectorNode(Sensor):
    """Finds faces in the picture, and provides them as detections to the nodes below."""

    repeatable = True

    model: str = export(
        "builtin",
        restart=True,
        resolve=_resolve_model,
        doc="`builtin`, `builtin-large`, `yunet`, `ultraface-320`, `ultraface-640`, "
        "or an .onnx file of a known family. "
        "`auto` is `builtin-large` for photos and `builtin` for video.",
    )
    backend: Backend = export("auto", restart=True, doc="What runs the network.")
    threshold: float = export(0.7, min=0.01, max=1, doc="The score that a face must pass.")
    small_threshold: float | None = export(
        None,
        min=0.01,
        max=1,
        doc="The threshold for faces of 12 px. It rises to `threshold` at 256.",
    )
    overlap: float = export(
        0.3, min=0, max=1, doc="Of two boxes whose IoU is over this, only the better is kept."
    )
    max_size: int = export(
        0,
        min=0,
        max=16384,
        doc="The model sees the picture at most this wide or tall. 0 is full size. "
        "UltraFace has a size of its own.",
    )

    thorough: bool = export(
        False, doc="Also look for faces that are turned, tiny, very close or drawn in the alpha."
    )
    playback: Path | None = export(
        None, restart=True, doc="A `--detections` file to play back in place of the model."
    )

    families: ClassVar[tuple[Family, ...]] = (BUILTIN, ULTRAFACE, YUNET)
    """A subclass lists its own here. A model belongs to the first whose outputs it has."""

    def start(self) -> None:
        super().start()
        if self.playback:
            self.tracks = Tracks.load(self.playback)
            run = self.find_input(Run)
            if run and self.tracks.file and self.picture is self.tree.picture:
                self.tracks.file.part = run.part
        else:
            self._detectors: dict[str, Detector] = {}
            self._shadows = Shadows()
            self._choose_detector(still=False)

    def _choose_detector(self, still: bool) -> None:
        name = self.model if self.model != "auto" else "builtin-large" if still else "builtin"
        if name not in self._detectors:
            self._detectors[name] = self._load(name)
        self._detector = self._detectors[name]

    def _load(self, name: str) -> Detector:
        model = load_model(model_file(name))
        family = next((f for f in self.families if set(f.outputs) <= set(model.output_names)), None)
        if family is None or len(model.input_shape) != 4:
            known = ", ".join(family.name for family in self.families)
            outputs = ", ".join(model.output_names)
            raise EngineError(
                f"{model.path} is of no known family ({known}): its outputs are {outputs}"
            )
        return Detector(model, family, self.backend)

    def sense(self) -> None:
        picture, found = self.picture, self.detections
        weak = _WEAK_THRESHOLD if self._is_tracked() else 1.0
        small = self.small_threshold or self.threshold
        thresholds = Thresholds(self.threshold, small, weak, self.overlap)
        self._choose_detector(picture.frame.still)
        tiles = self._detector.tiles(picture.frame, self.max_size, self.thorough)
        pictures = [picture.texture, *self._shadows.of(picture.frame)]
        self._detector.detect(pictures, tiles, thresholds, found.buffer)

    def _is_tracked(self) -> bool:
        sensors = (regions.sensor for regions in self.tree.provided(Regions))
        return any(sensor.lookahead and self in sensor.upstream() for sensor in sensors)

    def destroy(self) -> None:
        run, picture = self.find_input(Run), self.tree.picture
        ended = run and run.feed and run.feed.ended and self.detections.belong_to(picture)
        if ended and self.tracks.file:
            self.tracks.file.check_end(picture.frame)

    def describe(self) -> str:
        if self.tracks.file:
            return f"playing back {self.tracks.file.path.name}"
        return f"{self._detector.family.name} on {self._detector.backend_in_use or '...'}"
