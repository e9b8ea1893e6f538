import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine import interrupts
from engine.cli.options import DetectionsPath, Scene, Settings, parse_settings
from engine.errors import EngineError
from engine.files import SCENES, whole_file

if TYPE_CHECKING:
    from engine.batch.receipts import Receipts
    from engine.tree.node import Node

log = logging.getLogger("engine")


def play(
    scene: Scene,
    source: Annotated[
        str | None, typer.Option(metavar="SRC", help="auto, sample, camera:N, a file or a URL.")
    ] = None,
    settings: Settings = None,
    headless: Annotated[bool, typer.Option("--headless", help="Open no window.")] = False,
    frames: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N frames.")
    ] = None,
    screenshot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the last frame, at the source's size.")
    ] = None,
    detections: DetectionsPath = None,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Record to a video.")] = None,
    virtual_camera: Annotated[
        bool, typer.Option("--virtual-camera", help="Feed OBS and calls.")
    ] = False,
) -> None:
    """Run a scene live, in a window or headless."""
    from engine.document.loader import find_scene, load_scene
    from engine.gpu.context import open_context
    from engine.run import loop, outputs
    from engine.run.clocks import FrameClock, WallClock
    from engine.tree.tree import Tree

    path, overrides = find_scene(scene), parse_settings(settings)
    root = load_scene(path, overrides)
    if source is not None:
        _point_at(root, source)
    _check_outputs(root, screenshot, detections, record)
    live: list[outputs.LiveOutput] = [outputs.Recording(record)] if record else []
    live += [outputs.VirtualCameraOutput()] if virtual_camera else []

    open_context(None if headless else f"{path.name} - Facestage")
    with ExitStack() as stack:
        tree = stack.enter_context(Tree(root))
        tree.looping = not headless
        sinks: list[loop.Output] = [stack.enter_context(output) for output in live]
        if detections:
            scratch = stack.enter_context(whole_file(detections))
            stack.callback(_receipts().add, scratch)
            sinks.append(
                outputs.detections_to(stack.enter_context(scratch.open("w", encoding="utf-8")))
            )
        clock: FrameClock | WallClock = WallClock(drop_late=not headless or bool(live))
        if headless:
            tree.start()
            if not live and not (tree.feed and tree.feed.timed):
                clock = FrameClock()
                # A still or the sample never ends, and these files are written at the end.
                frames = frames or (1 if screenshot or detections else None)
        else:
            from engine.preview.window import Preview

            assert isinstance(clock, WallClock)
            preview = stack.enter_context(Preview(tree, clock, path, overrides))
            preview.session.read_only = not Path(scene).is_file() and path.parent == SCENES
            sinks.append(preview)
        try:
            with interrupts.deferred(tree.quit):
                done = loop.run(tree, clock, sinks, frames)
        except EngineError:
            tree.picture.canvas.clear()
            for output in live:
                with suppress(EngineError):
                    output(tree, False)
            raise
        if screenshot and done:
            outputs.save_screenshot(tree, screenshot)
            log.info("saved %s", screenshot)
        failed = bool(tree.errors)
    raise typer.Exit(int(failed))


def _point_at(root: "Node", source: str) -> None:
    from engine.tree.source import main_source

    if (node := main_source(root)) is None:
        raise EngineError("--source needs a scene with a SourceNode")
    node.point_at(source)


def _check_outputs(
    root: "Node", screenshot: Path | None, detections: Path | None, record: Path | None
) -> None:
    from engine.document.loader import files_read_by, protect_inputs

    if screenshot:
        from engine.media.picture_writer import check_picture_name

        check_picture_name(screenshot)
    named = [path for path in (screenshot, detections, record) if path]
    if len({path.resolve() for path in named}) < len(named):
        raise EngineError("--screenshot, --detections and --record each need a file of their own")
    protect_inputs(files_read_by(root), named)
    if (
        detections
        and detections.is_file()
        and detections.stat().st_size
        and not _receipts().has(detections)
    ):
        raise EngineError(
            f"{detections} exists, and was edited or not made by play; remove it first"
        )


def _receipts() -> "Receipts":
    from engine.batch.receipts import Receipts

    return Receipts("play", ())
