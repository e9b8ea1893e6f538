import time
from collections.abc import Iterator, Sequence, Sized
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.options import DetectionsPath, Scene, Settings, parse_settings

if TYPE_CHECKING:
    from engine.batch.batch import Outcome
    from engine.batch.plan import Plan


def render(
    scene: Scene,
    inputs: Annotated[list[str], typer.Argument(help="Videos, pictures and folders.")],
    out: Annotated[
        str,
        typer.Option("--out", "-o", metavar="OUT", help="A file, or a folder for several inputs."),
    ],
    settings: Settings = None,
    detections: DetectionsPath = None,
    no_audio: Annotated[bool, typer.Option("--no-audio", help="Leave the sound out.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing files at OUT, but no original.")
    ] = False,
    codec: Annotated[
        str | None, typer.Option(help="h264, hevc, vp9, av1, prores, ffv1, or an encoder: libx264.")
    ] = None,
    quality: Annotated[int, typer.Option(min=1, max=100, help="100 is the best.")] = 90,
    preset: Annotated[str, typer.Option(help="Encoder effort, ultrafast to slower.")] = "veryfast",
    start: Annotated[
        str | None, typer.Option(metavar="T", help="Begin at 83.5, 1:23.5, a timecode, or 2004f.")
    ] = None,
    end: Annotated[str | None, typer.Option(metavar="T", help="Stop before this time.")] = None,
    matte: Annotated[
        bool, typer.Option("--matte", help="Write the masks alone, white on black.")
    ] = False,
    corrections: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Apply what engine review saved. May be repeated."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of counts and doubts.")
    ] = None,
) -> None:
    """Run a scene over files, and write the results."""
    began = time.monotonic()
    from engine.batch.batch import Batch
    from engine.batch.part import Part
    from engine.batch.plan import plan_jobs
    from engine.batch.progress import ProgressDisplay
    from engine.batch.renderer import Edit
    from engine.corrections.file import read_corrections
    from engine.document.loader import find_scene
    from engine.media.encoders import Encoding
    from engine.run.detections_output import detections_target

    encoding = Encoding(codec, quality, preset, audio=not no_audio)
    edit = Edit(Part(start, end), matte, tuple(map(read_corrections, corrections or ())))
    with detections_target(detections) as lines:
        batch = Batch(find_scene(scene), parse_settings(settings), encoding, overwrite, lines, edit)
        plan = plan_jobs(inputs, out, lines if isinstance(lines, Path) else None)
        if report:
            from engine.batch.report import report_file, write_report

            page, batch.count_faces = report_file(report, plan, lines), True
        with ProgressDisplay() as progress:
            outcome = batch.run(plan, progress)
        typer.echo("\n".join(_summary(plan, outcome, time.monotonic() - began)))
        if report:
            write_report(page, plan, outcome, bool(edit.part))
    raise typer.Exit(130 if outcome.interrupted else int(bool(outcome.failed)))


def _summary(plan: "Plan", outcome: "Outcome", seconds: float) -> Iterator[str]:
    for name, lines in outcome.reports.items():
        yield f"{name}:"
        yield from (f"  {line}" for line in lines)
    if outcome.skipped:
        names = _some([job.name for job in outcome.skipped])
        yield f"Skipped, because an earlier run made them with the same settings: {names}"
    if plan.passed_over:
        names = _some([path.name for path in plan.passed_over])
        yield f"Passed over, as neither pictures nor videos: {names}"
    if plan.left_over:
        names = _some([str(path) for path in plan.left_over])
        yield f"In the output folder from another run, and left as they are: {names}"
    if outcome.interrupted:
        yield "Interrupted. Run the same command again to do the rest."
    counts = [f"{len(outcome.written)} written"]
    others: dict[str, Sized] = {
        "skipped": outcome.skipped,
        "failed": outcome.failed,
        "passed over": plan.passed_over,
    }
    counts += [f"{len(items)} {label}" for label, items in others.items() if items]
    speed = f"{outcome.frames} frames in {seconds:.1f} s, {outcome.frames / seconds:.1f} frames/s"
    yield f"{', '.join(counts)}; {speed}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
