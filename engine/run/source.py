"""A node that brings frames in."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from engine.flow.picture import Picture, device_wants
from engine.gpu.textures import Texture
from engine.media.feeds import Feed, TickFeed
from engine.media.kinds import is_url
from engine.media.pacing import PacedFeed
from engine.media.sources import camera_names, open_feed
from engine.run.lookahead import Lookahead
from engine.tree.node import Node
from engine.tree.properties import export, find_file

log = logging.getLogger("engine")

_NAMES = ("auto", "sample")


class Stage(NamedTuple):
    """What a source needs of its run. Under `Tree.process` there is none."""

    connect: Callable[["Source"], None]
    disconnect: Callable[[], None]
    reads_ahead: bool


def _resolve_source(source: str, folder: Path) -> str:
    camera = source.startswith("camera:") and source.removeprefix("camera:").isdecimal()
    if source in _NAMES or camera or is_url(source):
        return source
    if source.isdecimal() and not (folder / source).exists():
        raise ValueError(f"a camera is written camera:{source}")
    return str(find_file(source, folder, (*_NAMES, "camera:0")))


class Source(Node):
    """The first in a tree feeds the main picture. A further one has a picture of its own."""

    source: str = export(
        "auto",
        restart=True,
        resolve=_resolve_source,
        doc="`auto`, `sample`, `camera:N`, a file, or an RTSP or HTTP address.",
    )

    def paint(self, target: Texture, time: float) -> None:
        """Draw the picture that `sample` stands for."""

    def open(self, loop: bool) -> Feed:
        source = self.source
        if source == "auto":
            source = "camera:0" if camera_names() else "sample"
            if source == "sample":
                log.info("no camera found, so playing the sample")
        return TickFeed(source) if source == "sample" else open_feed(source, device_wants(), loop)

    def start(self) -> None:
        self._stage, self._main = self.find_input(Stage), main_source(self.tree.root) is self
        self._own: _Further | None = None
        self._painted = 0
        if self._main:
            self.provide(self.tree.picture)
            if self._stage:
                self._stage.connect(self)
        elif self.source != "auto":  # otherwise it shares the picture, as in an instanced scene
            feed, picture = self.open(loop=True), self.provide(Picture())
            ahead = Lookahead(self.tree, feed) if self._stage and self._stage.reads_ahead else None
            self._own = _Further(feed, picture, ahead)

    def update(self, dt: float) -> None:
        picture = self.picture
        if self._own:
            self._own.keep_up(self.tree.time)
        drawn = picture.frame.source == "sample" and not picture.frame.planes
        if drawn and (self._main or self._own) and self._painted != picture.serial:
            self._painted = picture.serial
            self.paint(picture.texture, picture.frame.time)

    def describe(self) -> str:
        width, height = self.picture.size
        return f"{Path(self.picture.frame.source).name}, {width}×{height}"

    def destroy(self) -> None:
        if self._own:
            self._own.close()
        elif self._main and self._stage:
            self._stage.disconnect()


class _Further:
    """A further source's frames, which follow the tree's clock."""

    def __init__(self, feed: Feed, picture: Picture, ahead: Lookahead | None) -> None:
        self._feed, self._picture, self._ahead = PacedFeed(feed), picture, ahead
        if first := self._feed.upcoming:
            picture.load(first)  # so that the nodes below start with its size

    def keep_up(self, now: float) -> None:
        picture, due = self._picture, self._feed.due(now)
        if due and self._ahead:
            self._ahead.precede(picture, due)
        if due:
            picture.load(due)

    def close(self) -> None:
        self._feed.close()
        if self._ahead:
            self._ahead.close()


def main_source(root: Node) -> Source | None:
    sources = (node for node in root.walk() if isinstance(node, Source))
    return next((s for s in sources if all(n.enabled for n in (s, *s.ancestors()))), None)
