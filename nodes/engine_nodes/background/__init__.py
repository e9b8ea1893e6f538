"""BackgroundNode: hides the room around a person."""

import logging
import math
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from engine import (
    Backend,
    Color,
    EngineError,
    LiveTexture,
    Mask,
    Node,
    Run,
    Texture,
    TextureSource,
    UrlModel,
    export,
    load_model,
    owned_by,
)
from engine_nodes.background.blur import RoomBlur
from engine_nodes.background.matte import SIDE, Matte, Segmenter, Tiles, tile_pass, whole_pass

log = logging.getLogger("engine")

MODELS = {
    "person matte": UrlModel(
        "https://storage.googleapis.com/mediapipe-models/"
        "image_segmenter/selfie_segmenter/float16/1/selfie_segmenter.tflite",
        "191ac9529ae506ee0beefa6b2c945a172dab9d07d1e802a290a4e4038226658b",
    )
}


class BackgroundNode(Mask):
    """Blurs, replaces or removes all but the people. Shaders below it get the matte as `PERSON`."""

    uses_detections: ClassVar[bool] = False
    hides_room: ClassVar[bool] = True

    mode: Literal["blur", "replace", "remove"] = export("blur")
    blur: float = export(0.015, min=0.008, max=0.1, doc="Its radius, in longer sides.")
    color: Color = export("#00b140", doc="For `replace`. Its opacity is ignored.")
    texture: TextureSource | None = export(None, doc="For `replace`. It is cropped to fill.")
    model: Path | None = export(
        None, restart=True, doc="RGB in 0 to 1 to a matte. By default MediaPipe's selfie segmenter."
    )
    backend: Backend = export("auto", restart=True)

    def start(self) -> None:
        model = load_model(self.model or MODELS["person matte"].fetch())
        self._segmenter = Segmenter(model, self.backend)
        self._matte, self._blur = Matte(), RoomBlur()
        self._covers = {
            (blurred, kind): tile_pass("cover", BLURRED=blurred, OUTLINE=kind is Tiles.OUTLINE)
            for blurred in (False, True)
            for kind in (Tiles.ROOM, Tiles.OUTLINE)
        }
        self._scenery, self._behind = LiveTexture(self, "texture"), whole_pass("behind")
        self._last_scenery, self._underlay = Texture(1, 1), Texture(1, 1)
        self._last_scenery.clear((0, 0, 0, 0))
        self._everyone = Texture(1, 1, "r8")
        self._everyone.clear((1, 1, 1, 1))
        self._redaction: tuple[object, int] = (None, 0)
        self._time, self._raw = 0.0, Texture(SIDE, SIDE)
        self._person: Texture | None = None
        self._blurred, self._solid = True, (0.0, 0.0, 0.0, 0.0)
        self._failure, self._told = "", False
        self.provide(PersonAbove(self))

    def update(self, dt: float) -> None:
        if self.mode == "remove":  # here too, since a file's first frame settles whether it has any
            self.picture.add_alpha()

    def cover(self, target: Texture) -> None:
        if first := not self._prepared:  # otherwise it is asked what it covered
            self._prepare(target)
        for kind in (Tiles.ROOM, Tiles.OUTLINE):
            self._matte.draw(
                self._covers[self._blurred, kind],
                target,
                kind,
                blurred=self._blur.texture,
                state=self._matte.state,
                solid=self._solid,
            )
        if first and self._has_scenery and len(self.tree.masks) > 1:
            self._lay_under_masks(target)

    @property
    def _has_scenery(self) -> bool:
        return self.mode == "replace" and bool(self.texture)

    def _lay_under_masks(self, target: Texture) -> None:
        """The other masks paint again next, with the colours that they find there."""
        if not isinstance(self.texture, Node):
            self._draw_scenery(target, self._fetch_scenery())
            return
        self._underlay.copy_from(target)  # a node's picture is not ready, so take its last
        self._draw_scenery(self._underlay, self._last_scenery)
        self.picture.fill_covered(target, self._underlay)

    def _fetch_scenery(self) -> Texture:
        self._last_scenery = self._scenery.now()
        return self._last_scenery

    def _draw_scenery(self, target: Texture, scenery: Texture) -> None:
        wider = scenery.width * target.height / (scenery.height * target.width)
        shown = min(1 / wider, 1), min(wider, 1)
        level = max(math.floor(math.log2(scenery.width * shown[0] / target.width)), 0)
        self._behind.draw(
            target, 1, "behind", scenery=scenery, shown=shown, level=level, solid=self.color[:3]
        )

    @property
    def _prepared(self) -> bool:
        return self._redaction == (self.picture, self.picture.redactions)

    def _prepare(self, target: Texture) -> None:
        """Every colour comes from what the other masks have left, so no face comes back."""
        picture, matte = self.picture, self._matte
        follows = self._redaction == (picture, picture.redactions - 1)
        fresh = picture.frame.jump or picture.frame.still or not follows
        seconds = math.inf if fresh else self.tree.time - self._time
        matte.look(target)
        small, self._person = matte.small, None
        if len(self.tree.masks) > 1:  # the network does not know a person with no face
            small = matte.shrink(picture.texture, self._raw)
        try:
            matte.follow(self._segmenter.run(small), max(seconds, 0))
            self._failure = ""
        except EngineError as error:
            matte.lose()
            self._tell(f"it has no matte, so it hides the whole picture: {error}")
        self._blurred = self.mode == "blur"
        if self._blurred:
            self._blur.run(matte, self.blur)
        elif self.mode == "remove":
            picture.add_alpha()
        plain = self.mode == "replace" and not self.texture
        self._solid = (*self.color[:3], 1.0) if plain else (0.0, 0.0, 0.0, 0.0)
        self._redaction, self._time = (picture, picture.redactions), self.tree.time

    def _tell(self, failure: str) -> None:
        if not self._told:
            log.warning("%s: %s", self.path, failure)
            if run := self.find_input(Run):
                run.reports.append(f"{self.name}: {failure}")
        self._failure, self._told = failure, True

    def render(self) -> None:
        # The texture waits for this phase, since it may be a picture that others have drawn on.
        if self._has_scenery:
            self._draw_scenery(self.picture.canvas, self._fetch_scenery())

    def person(self) -> Texture:
        """In `render`, the matte at the picture's size: red is 0 for room and 1 for person."""
        if not self._prepared:
            return self._everyone
        if self._person is None:
            with owned_by(self):
                self._person = self._matte.whole()
            self.picture.fill_covered(self._person, self._everyone)  # or it would show a profile
        return self._person

    def describe(self) -> str:
        return self._failure or f"on {self._segmenter.backend}"


class PersonAbove(NamedTuple):
    node: BackgroundNode
