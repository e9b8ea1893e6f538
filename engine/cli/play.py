import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine import interrupts
from engine.cli.options import DetectionsPath, Scene, Settings, parse_settings
from engine.destination import Destination, Originals, real_path
from engine.errors import EngineError
from engine.files import SCENES
from engine.receipts import EMPTY, Receipt

if TYPE_CHECKING:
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
    from engine.document.document import Document
    from engine.document.loader import find_scene
    from engine.gpu.context import open_context
    from engine.run import outputs
    from engine.run.clocks import FrameClock, WallClock
    from engine.run.detections_output import (
        StreamClosed,
        detections_file,
        detections_target,
        detections_to,
    )
    from engine.run.run import Output, Run

    with ExitStack() as stack:
        lines = stack.enter_context(detections_target(detections))
        document = Document(find_scene(scene), parse_settings(settings))
        path, root = document.path, document.first_root
        if source is not None:
            _point_at(root, source)
        lines_path = lines if isinstance(lines, Path) else None
        _check_distinct(screenshot, lines_path, record)
        if screenshot:
            outputs.screenshot_file(screenshot, root, _originals(root)).check()
        # Closed as soon as the run ends, so that no later failure can cost the detections.
        logging_faces = stack.enter_context(ExitStack())
        if lines_path:
            lines = logging_faces.enter_context(detections_file(_lines_file(lines_path, root)))
        live: list[outputs.LiveOutput] = [outputs.Recording(record)] if record else []
        live += [outputs.VirtualCameraOutput()] if virtual_camera else []

        open_context(None if headless else f"{path.name} - Facestage")
        run = stack.enter_context(Run(root, interactive=not headless))
        tree = run.tree
        sinks: list[Output] = [stack.enter_context(output) for output in live]
        if callable(lines):
            sinks.append(detections_to(lines))
        clock: FrameClock | WallClock = WallClock(drop_late=not headless or bool(live))
        if headless:
            run.prepare()
            if not live and not (run.feed and run.feed.timed):
                clock = FrameClock()
                # A still or the sample never ends, and these files are written at the end.
                frames = frames or (1 if screenshot or detections else None)
        else:
            from engine.preview.window import Preview
            from engine.run.speakers import Speakers

            assert isinstance(clock, WallClock)
            preview = stack.enter_context(Preview(run, clock, document))
            preview.session.read_only = not Path(scene).is_file() and path.parent == SCENES
            sinks += [stack.enter_context(Speakers()), preview]
        try:
            with interrupts.deferred(tree.quit):
                run.play(clock, sinks, frames)
                logging_faces.close()
        except KeyboardInterrupt:
            logging_faces.close()
            raise
        except StreamClosed as closed:
            log.info("%s", closed)
        except EngineError:
            logging_faces.close()
            tree.picture.withhold("the run failed")
            for output in live:
                with suppress(EngineError):
                    output(tree, False)
            raise
        if screenshot and tree.picture.serial:
            # The scene may have been changed in the window, so the rule is put to it again.
            destination = outputs.screenshot_file(screenshot, tree.root, _originals(tree.root))
            log.info("saved %s", outputs.save_screenshot(tree, destination))
        failed = bool(tree.errors)
    raise typer.Exit(int(failed))


def _point_at(root: "Node", source: str) -> None:
    from engine.run.source import main_source

    if (node := main_source(root)) is None:
        raise EngineError("--source needs a scene with a SourceNode")
    node.set("source", source, Path())


def _check_distinct(*outputs: Path | None) -> None:
    named = [real_path(path) for path in outputs if path]
    if len(set(named)) < len(named):
        raise EngineError("--screenshot, --detections and --record each need a file of their own")


def _originals(root: "Node") -> Originals:
    from engine.document.property_values import files_read_by

    return Originals(files_read_by(root))


def _lines_file(path: Path, root: "Node") -> Destination:
    from engine.run.detections_output import KIND

    receipt = Receipt(KIND, "play")
    refusal = "was edited or not made by play; remove it, or choose another name"
    replaces = (EMPTY, receipt).__contains__
    return Destination(
        path, refusal, replaces, _originals(root), receipt=receipt, irreplaceable=True
    )
