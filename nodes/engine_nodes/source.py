"""SourceNode: a camera, a video, a still, a stream or the drawn sample."""

import logging
from pathlib import Path

from engine import (
    Feed,
    Frame,
    Picture,
    Source,
    TickFeed,
    camera_names,
    device_wants,
    export,
    find_file,
    is_url,
    main_source,
    open_feed,
)
from engine_nodes.sample import SamplePainter

log = logging.getLogger("engine")

_NAMES = ("auto", "sample")


def _resolve_source(source: str, folder: Path) -> str:
    camera = source.startswith("camera:") and source.removeprefix("camera:").isdecimal()
    if source in _NAMES or camera or is_url(source):
        return source
    if source.isdecimal() and not (folder / source).exists():
        raise ValueError(f"a camera is written camera:{source}")
    return str(find_file(source, folder, (*_NAMES, "camera:0")))


class SourceNode(Source):
    """Provides the picture. The first in a scene is the one that is shown and saved."""

    source: str = export(
        "auto",
        restart=True,
        resolve=_resolve_source,
        doc="`auto`, `sample`, `camera:N`, a file, or an RTSP or HTTP address.",
    )

    def point_at(self, source: str) -> None:
        self.set("source", source, Path())

    def start(self) -> None:
        self._main = main_source(self.tree.root) is self
        self._shares = not self._main and self.source == "auto"  # as in an instanced scene
        self._painter: SamplePainter | None = None
        self._painted = 0
        # `engine render` and `Tree.process` bring their own frames.
        self._feed = None if self._shares or (self._main and self.tree.feed) else self._open()
        if self._main:
            self.tree.feed = self._feed or self.tree.feed
            self.provide(self.tree.picture)
        elif not self._shares:
            self.provide(Picture())
            self._next: Frame | None = None
            self._offset = 0.0

    def _open(self) -> Feed:
        source = self.source
        if source == "auto":
            source = "camera:0" if camera_names() else "sample"
            if source == "sample":
                log.info("no camera found, so playing the sample")
        if source != "sample":
            return open_feed(source, device_wants(), loop=self.tree.looping or not self._main)
        self._painter = SamplePainter(TickFeed.SIZE)
        return TickFeed("sample")

    def update(self, dt: float) -> None:
        picture = self.picture
        if self._feed and not self._main:
            self._keep_up(picture)
        if self._painter and self._painted != picture.serial:
            self._painted = picture.serial
            self._painter.paint(picture.texture, picture.frame.time)

    def _keep_up(self, picture: Picture) -> None:
        """A further source follows the tree's clock."""
        assert self._feed is not None
        due = None
        while frame := self._next or self._feed.read(0 if self._feed.live else None):
            if not (picture.serial or due):
                self._offset = self.tree.time - frame.time
            elif frame.jump and frame is not self._next:  # it loops once its last frame is over
                last = due or picture.frame
                self._offset += last.time + float(last.duration * last.time_base) - frame.time
            self._next = None
            if not self._feed.live and frame.time + self._offset > self.tree.time + 1e-6:
                self._next = frame
                break
            due = frame
            if frame.jump:
                break
        if due:
            picture.load(due)

    def render(self) -> None:
        if self._feed and not self._main:
            self.picture.reset_canvas()

    def describe(self) -> str:
        width, height = self.picture.size
        return f"{Path(self.picture.frame.source).name}, {width}×{height}"

    def destroy(self) -> None:
        if self._feed:
            self._feed.close()
            if self.tree.feed is self._feed:
                self.tree.feed = None
