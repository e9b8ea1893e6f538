from pathlib import Path
from typing import Annotated

import typer

from engine.cli.options import Settings, parse_settings
from engine.errors import EngineError


def review(
    footage: Annotated[Path, typer.Argument(metavar="INPUT", help="A video or a picture.")],
    scene: Annotated[
        str, typer.Option(metavar="SCENE", help="What finds and hides the faces.")
    ] = "anonymize",
    out: Annotated[
        str | None,
        typer.Option(
            "--out", "-o", metavar="OUT", help="Where Export writes; or else beside INPUT."
        ),
    ] = None,
    corrections: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where they are kept; or else beside INPUT.")
    ] = None,
    settings: Settings = None,
) -> None:
    """Check in a window what is hidden, and correct it."""
    from engine.batch.plan import plan_jobs
    from engine.corrections.file import beside
    from engine.review.opening import Opening

    if footage.is_dir():
        raise EngineError(f"{footage} is a folder; review one file, or use render --report")
    if out and out.lower().endswith((".yaml", ".yml", ".json")):
        raise EngineError(f"-o names the video to export; for this, write --corrections {out}")
    usual = footage.with_name(f"{footage.stem}.masked{footage.suffix}")
    [job] = plan_jobs([str(footage)], out or str(usual)).jobs
    opening = Opening(scene, parse_settings(settings), job, corrections or beside(footage))
    if out and job.output.exists() and not opening.may_replace():
        raise EngineError(f"{job.output} exists, and is not a render of {footage}; choose another")
    opening.run()
    typer.echo(f"To render it, with any other options:\n  {opening.command()}")
