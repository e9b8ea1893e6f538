"""A node's last output, which must not outlive the masks that it was drawn under."""

from engine.flow.regions import Regions
from engine.gpu.textures import Texture
from engine.tree.node import Node
from engine.tree.redaction import Mask


class Feedback:
    """Two float textures of the picture's size. Make it in `start`, and `advance` in `render`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._previous, self._next = Texture(1, 1, "rgba32f"), Texture(1, 1, "rgba32f")
        self._setting: object = None
        self._moment: object = None
        self._counts: list[int] = []
        self._frame_count = -1

    def advance(self) -> tuple[Texture, Texture]:
        """The last output, and the texture for this one. While paused, the same frame is redone."""
        tree, picture = self._node.tree, self._node.picture
        # Every picture's masks count, since any picture may be drawn on this one.
        masks, frame = tree.masks, picture.frame
        setting = picture, picture.size, frame.source, [_setting_of(mask) for mask in masks]
        counts = [len(found.records) if (found := _found_by(mask)) else 0 for mask in masks]
        moment = picture.serial, tree.time
        if moment != self._moment:
            self._previous, self._next = self._next, self._previous
        if (
            setting != self._setting
            or tree.frame_count != self._frame_count + 1
            or (frame.jump and moment != self._moment)
            or any(now > before for now, before in zip(counts, self._counts, strict=True))
        ):
            for texture in (self._previous, self._next):
                texture.resize(*picture.size)
                texture.clear((0, 0, 0, 0))
        else:
            picture.fill_covered(self._previous, picture.safe)
        self._setting, self._moment, self._counts = setting, moment, counts
        self._frame_count = tree.frame_count
        return self._previous, self._next


def _found_by(mask: Mask) -> Regions | None:
    return mask.find_input(Regions) if mask.uses_detections else None


def _setting_of(mask: Mask) -> object:
    values = [getattr(mask, name) for name in mask.properties]
    spared = found.selected if (found := _found_by(mask)) else None
    return mask, mask.picture, spared, [list(v) if isinstance(v, list) else v for v in values]
