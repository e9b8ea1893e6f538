"""Which input goes to which output."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.destination import Originals, real_path
from engine.errors import EngineError, cause_of, redact, suggest
from engine.media.kinds import (
    PICTURE_FORMATS,
    VIDEO_FORMATS,
    is_camera,
    is_url,
    picture_format,
    video_format,
)
from engine.receipts import receipt_for

KIND = "render"


@dataclass(frozen=True)
class Job:
    source: Path
    output: Path
    name: str
    """What messages and detections call it: its path below the folder that was named."""


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    passed_over: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    input_folders: set[Path] = field(default_factory=set)
    """The real paths of the folders that were walked, or would have been but for being OUT."""
    left_over: list[Path] = field(default_factory=list)
    """Earlier results in an output folder among the inputs, which this batch does not make."""

    def is_among_inputs(self, path: Path) -> bool:
        return not self.input_folders.isdisjoint(real_path(path).parents)


def plan_jobs(inputs: Sequence[str], out: str, also_written: Path | None = None) -> Plan:
    """Refuses the whole batch if any output would land on an input or on another output."""
    for name in inputs:
        if is_url(name) or is_camera(name):
            raise EngineError(f"{redact(name)}: render takes files; use engine play --record")
        if not Path(name).exists():
            raise EngineError(f"{name}: no such file or folder")
    paths, target, plan = [Path(name) for name in inputs], Path(out), Plan()
    names_a_file = _is_media(target) and not _is_folder(out)
    if len(paths) == 1 and not paths[0].is_dir() and names_a_file:
        plan.jobs.append(Job(paths[0], target, paths[0].name))
    elif names_a_file or target.is_file():
        raise EngineError(f"-o {out} names a file, but these inputs need a folder")
    elif len(paths) == 1 and paths[0].is_file() and target.suffix and not _is_folder(out):
        nearest = suggest(target.suffix, [*PICTURE_FORMATS, *VIDEO_FORMATS])
        raise EngineError(f"{out}: unknown format{nearest} For a folder, end the name with /")
    else:
        for path in dict.fromkeys(paths):
            # Several folders keep their own names, so that their contents cannot meet.
            prefix = Path(path.resolve().name) if len(paths) > 1 else Path()
            for file in _walk(path, target, plan) if path.is_dir() else [path]:
                below = prefix / file.relative_to(path) if path.is_dir() else Path(file.name)
                if _is_input(file):
                    plan.jobs.append(Job(file, target / below, below.as_posix()))
                else:
                    plan.passed_over.append(file)
    if not plan.jobs:
        raise EngineError(f"found no pictures or videos among {len(plan.passed_over)} files")
    _check_collisions(plan.jobs, also_written)
    if target.is_dir() and plan.is_among_inputs(target / "any"):
        _check_inner_folder(target, plan)
    return plan


def _is_folder(out: str) -> bool:
    return out.endswith(("/", os.sep)) or Path(out).is_dir()


def _is_media(path: Path) -> bool:
    return bool(picture_format(path) or video_format(path))


def _is_input(path: Path) -> bool:
    return _is_media(path) and not path.name.startswith("._")  # macOS's resource forks


def _walk(top: Path, target: Path, plan: Plan) -> Iterator[Path]:
    def note(error: OSError) -> None:
        plan.unreadable.append(f"{error.filename}: {cause_of(error)}")

    seen = {real_path(target), real_path(top)}  # outputs are never inputs, and links may loop
    plan.input_folders.add(real_path(top))
    for folder, folders, files in os.walk(top, onerror=note, followlinks=True):
        entered = []
        for name in sorted(folders):
            plan.input_folders.add(real := real_path(Path(folder, name)))
            if real not in seen:
                seen.add(real)
                entered.append(name)
        folders[:] = entered
        yield from (Path(folder, name) for name in sorted(files))


def _check_inner_folder(target: Path, plan: Plan) -> None:
    """The walk leaves the output folder out, which is right only if it holds results alone."""
    outputs = {job.output for job in plan.jobs}
    for file in filter(_is_input, _walk(target, target, Plan())):
        if not (receipt := receipt_for(file)) or receipt.kind != KIND:
            raise EngineError(
                f"-o {target} is inside an input folder, and holds {file}, which is an original or "
                "was edited. It would be replaced or pass for a result; choose another folder"
            )
        if file not in outputs:
            plan.left_over.append(file)


def _check_collisions(jobs: Sequence[Job], also_written: Path | None) -> None:
    originals = Originals(job.source for job in jobs)
    written = [(job.output, str(job.source)) for job in jobs]
    taken: dict[str, str] = {}
    for output, maker in written + ([(also_written, "--detections")] if also_written else []):
        originals.protect(output)
        # Memory cards and most laptops do not tell A.jpg from a.jpg.
        key = unicodedata.normalize("NFC", os.path.realpath(output)).casefold()
        if key in taken:
            raise EngineError(f"{taken[key]} and {maker} would both be written to {output}")
        taken[key] = maker
