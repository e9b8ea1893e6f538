"""The one loop that `play` and `render` run. Only the clock and the outputs differ."""

from collections.abc import Callable, Sequence

from engine.errors import EngineError
from engine.media.feeds import TickFeed
from engine.run.clocks import FrameClock, WallClock
from engine.tree.source import main_source
from engine.tree.tree import Tree

Output = Callable[[Tree, bool], None]
"""Called after each frame with the tree, and whether the picture is a new one."""


def run(
    tree: Tree,
    clock: FrameClock | WallClock,
    outputs: Sequence[Output],
    frames: int | None = None,
) -> int:
    """Run until the feed ends, the tree quits or so many pictures are done. Return how many."""
    done = 0
    blank = TickFeed("blank")
    while not tree.quitting and done != frames:
        tree.start()
        feed = tree.feed or blank
        try:
            tick = clock.tick(feed)
        except EngineError as error:
            if not tree.keep_going or (source := main_source(tree.root)) is None:
                raise
            tree.fail(source, error)
            tree.feed = None
            continue
        if tick and (tick.frame or tree.picture.serial):
            tree.step(*tick)
            done += tick.frame is not None
        elif not tree.keep_going and not feed.ended:
            continue
        if feed.ended:
            break
        for output in outputs:
            output(tree, bool(tick and tick.frame))
    return done
