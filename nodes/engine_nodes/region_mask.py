from pathlib import Path

from engine import Box, EngineError, Keyframes, Regions, Texture, export, make_records
from engine_nodes.mask_style import StyledMask

Typed = dict[str | float, Box]


def _check_region(region: Box, folder: Path) -> Box:
    return Keyframes.parse({0: region}).boxes[0]


def _check_keyframes(keyframes: Typed, folder: Path) -> Typed:
    Keyframes.parse(keyframes)
    return keyframes


class RegionMaskNode(StyledMask):
    """Hides a fixed or moving area, such as a badge, a number plate or a screen."""

    uses_detections = False
    scale, padding, shape = 1.0, 0.0, "box"

    region: Box | None = export(None, resolve=_check_region, doc="x1, y1, x2, y2 in pixels.")
    keyframes: Typed = export(
        {},
        resolve=_check_keyframes,
        doc="In place of `region`, one for each of some times: `{0:02: [0, 0, 80, 40], ...}`. "
        "It moves evenly between them, and rests before the first and after the last.",
    )

    def start(self) -> None:
        super().start()
        self._areas = Regions(self)
        self._parsed: tuple[object, Keyframes] | None = None

    def boxes(self) -> list[Box]:
        """What to hide in this frame. A subclass may work that out in its own way."""
        if self._parsed is None or self._parsed[0] != (self.region, self.keyframes):
            self._parsed = (self.region, dict(self.keyframes)), self._parse()
        return [self._parsed[1].at(self.picture.frame.time)]

    def _parse(self) -> Keyframes:
        if bool(self.region) == bool(self.keyframes):
            raise EngineError("it needs either a region or keyframes, to know what to hide")
        keyframes = Keyframes.parse({0: self.region} if self.region else self.keyframes)
        try:
            keyframes.check_within(self.picture.size)
        except ValueError as slip:
            raise EngineError(str(slip)) from None
        return keyframes

    def cover(self, target: Texture) -> None:
        if boxes := self.boxes():
            self._areas.publish(self.picture, make_records(boxes))
            self.paint(target, self._areas)
