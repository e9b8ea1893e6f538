"""The one loop that `play` and `render` run. Only the clock and the outputs differ."""

from collections.abc import Callable, Sequence
from typing import Self

from engine.errors import EngineError
from engine.media.feeds import Feed, TickFeed
from engine.media.frame import Frame
from engine.media.times import Span
from engine.run.clocks import FrameClock, WallClock
from engine.run.doubts import Doubt
from engine.run.lookahead import Lookahead, Memory
from engine.run.source import Source, Stage, main_source
from engine.tree.node import Node
from engine.tree.tree import Tree

Output = Callable[[Tree, bool], None]
"""Called after each frame with the tree, and whether the picture is a new one."""


class Run:
    """A tree and the frames for it. Given a `feed`, it renders that; otherwise it plays.

    An `interactive` run never ends by itself: files loop, and a failing node only stops.
    """

    def __init__(
        self,
        root: Node,
        feed: Feed | None = None,
        interactive: bool = False,
        input_count: int = 1,
        memory: Memory | None = None,
    ) -> None:
        self.tree = Tree(root, (lambda error: None) if interactive else None)
        self.interactive, self.feed, self.input_count = interactive, feed, input_count
        self.renders = feed is not None
        self.part = Span()
        """What a render writes. The frames before it are run only so that nodes keep up."""
        self.reports: list[str] = []
        """Lines that nodes want a person to read after a render."""
        self.doubts: list[Doubt] = []
        """What nodes want a person to look at, the most pressing first."""
        self._lookahead = Lookahead(self.tree, feed, memory) if feed else None
        self._opened: tuple[Source, str] | None = None
        self.tree.services |= {Run: self, Stage: Stage(self.connect, self.disconnect, bool(feed))}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self.tree.__exit__(*error)
        finally:
            self.doubts.sort(key=lambda doubt: -doubt.urgency)
            if self._lookahead:
                self._lookahead.close()
            if self.feed:
                self.feed.close()

    def connect(self, source: Source) -> None:
        """Take frames from this source, unless the run was given its own."""
        if not self._lookahead and self._opened != (source, source.source):
            self.disconnect()
            self.feed, self._opened = source.open(self.interactive), (source, source.source)

    def disconnect(self) -> None:
        if self._opened and self.feed:
            self.feed.close()
            self.feed = self._opened = None

    def prepare(self) -> None:
        """Nodes start once there is a frame, so that they see its size. Until then, only this."""
        if self.tree.picture.serial:
            self.tree.start()
        elif source := main_source(self.tree.root):
            self.tree.call(source, self.connect, source)

    def play(
        self,
        clock: FrameClock | WallClock,
        outputs: Sequence[Output] = (),
        frames: int | None = None,
    ) -> int:
        """Run until the feed ends, the tree quits or so many pictures are done. Return how many."""
        tree, done, blank = self.tree, 0, TickFeed("blank")
        while not tree.quitting and done != frames:
            self.prepare()
            feed = self.feed or blank
            try:
                tick = clock.tick(feed)
            except EngineError as error:
                if not self.interactive or not self._opened:
                    raise
                tree.fail(self._opened[0], error)
                self.disconnect()
                continue
            if tick and (tick.frame or tree.picture.serial):
                self.step(*tick)
                done += tick.frame is not None
            elif not self.interactive and not feed.ended:
                continue
            if feed.ended:
                break
            for output in outputs:
                output(tree, bool(tick and tick.frame))
        return done

    def step(self, dt: float, frame: Frame | None) -> None:
        if frame and self._lookahead:
            if not self.tree.picture.serial:
                self.tree.picture.load(frame)
                self.tree.start()
            self._lookahead.precede(self.tree.picture, frame)
        self.tree.step(dt, frame)
