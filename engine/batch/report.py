"""`--report`: one page, which needs no other file."""

import base64
import io
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from engine.batch.batch import Outcome
from engine.batch.findings import Findings, Framing
from engine.batch.plan import Job, Plan
from engine.destination import Destination, Originals, real_path
from engine.errors import EngineError
from engine.flow.picture import Box
from engine.media.frame import Frame, Wants
from engine.media.sources import open_reader
from engine.media.times import clock
from engine.receipts import EMPTY, Receipt
from engine.run.doubts import Doubt

_RECEIPT = Receipt("report")
_THUMBNAIL = (240, 160)
_MOST_PICTURED = 600
_CELLS_A_FACE = 4
_ACCENT = "#f2b93b"


def report_file(path: Path, plan: Plan, detections: object) -> Destination:
    """It is refused now, if at all, and not after the batch."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise EngineError(f"--report {path}: a report is a web page, so end its name with .html")
    if isinstance(detections, Path) and real_path(detections) == real_path(path):
        raise EngineError("--report and --detections each need a file of their own")
    originals = Originals(job.source for job in plan.jobs)
    refusal = "was edited or is not a report; remove it, or choose another name"
    replaces = (EMPTY, _RECEIPT).__contains__
    page = Destination(path, refusal, replaces, originals, receipt=_RECEIPT, irreplaceable=True)
    page.check()
    return page


@dataclass
class _Section:
    job: Job
    found: Findings
    pictured: list[tuple[Doubt, str]]


def write_report(destination: Destination, plan: Plan, outcome: Outcome, is_part: bool) -> None:
    import jinja2

    sections, room = [], _MOST_PICTURED
    for job in filter(outcome.findings.__contains__, plan.jobs):
        found = outcome.findings[job]
        doubts = found.doubts[: min(len(found.framings), room)] if found.masked else []
        pictures = _thumbnails(job.output, found, doubts, found.start * is_part)
        sections.append(_Section(job, found, list(zip(doubts, pictures, strict=False))))
        room -= len(doubts)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["clock"] = clock
    page = environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        sections=sections,
        failed=outcome.failed,
        undone=[job for job in plan.jobs if job not in outcome.findings],
        passed_over=plan.passed_over,
        is_part=is_part,
    )
    with destination.whole() as scratch:
        scratch.write_text(page, "utf-8", "backslashreplace")


def _thumbnails(output: Path, found: Findings, doubts: list[Doubt], origin: float) -> Iterator[str]:
    """They are taken from the output, so they cannot show what it hides."""
    if not doubts:
        return
    with suppress(EngineError), closing(open_reader(output, Wants(exact=False))) as reader:
        for doubt, framing in zip(doubts, found.framings, strict=False):
            middle = framing.time - origin
            for frame in reader.frames(max(middle - reader.start, 0)):
                if frame.time + frame.length > middle:
                    break
            at_once = [d.box for d in found.doubts if d.start <= framing.time <= d.end]
            yield _thumbnail(frame, framing, doubt.box, [doubt.box, *at_once])


def _thumbnail(frame: Frame, framing: Framing, box: Box | None, doubted: list[Box | None]) -> str:
    """A doubted face may well be showing, and may have moved, so all is too coarse for it."""
    unknown = min(frame.size) / 2 * max(framing.zoom, 1)
    side = max((each[2] - each[0]) * framing.zoom if each else unknown for each in doubted)
    picture = Image.fromarray(frame.planes[0]).convert("RGB")
    picture.thumbnail(_THUMBNAIL)
    if (cell := side * picture.width / frame.size[0] / _CELLS_A_FACE) > 1:
        width, height = (max(round(length / cell), 1) for length in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BOX).resize(picture.size)
    if box:
        x1, y1, x2, y2 = (value * picture.width / frame.size[0] for value in framing.place(box))
        more = max(x2 - x1, y2 - y1) / 4 + 2
        corners = (x1 - more, y1 - more, x2 + more, y2 + more)
        ImageDraw.Draw(picture).rectangle(corners, "black", _ACCENT, 2)
    picture.save(data := io.BytesIO(), "JPEG", quality=75)
    return base64.b64encode(data.getvalue()).decode()
