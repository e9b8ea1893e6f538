"""The corrections file. People edit it, and a slip that passed would show a face."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from engine import limits
from engine.corrections.model import Correction, Kind
from engine.document.values import Value, parse
from engine.errors import EngineError, suggest
from engine.files import read_text
from engine.flow.keyframes import Keyframes, box_slip
from engine.flow.picture import Box
from engine.media.times import Span, clock, parse_spans, parse_time

VERSION = 1
DIGEST_DIGITS = 16
SUFFIX = ".corrections.yaml"
_KINDS: tuple[Kind, ...] = get_args(Kind)
_EXAMPLE = "a time and a box on each line below it, as 0:12.5: [100, 80, 160, 150]"
_NEAR_SECONDS = 0.01


@dataclass(frozen=True)
class CorrectionsFile:
    path: Path
    footage: str
    """How the SHA-256 of its footage begins."""
    items: tuple[Correction, ...]

    def is_for(self, digest: str) -> bool:
        return digest.startswith(self.footage)


def beside(footage: Path) -> Path:
    return footage.with_name(footage.name + SUFFIX)


def check_fit(items: Iterable[Correction], size: tuple[int, int], end: float | None) -> None:
    """Refuse a box that is not in the footage, since whatever it was meant for would show."""
    for item in items:
        for time, box, place in zip(item.path.times, item.path.boxes, item.places, strict=False):
            if item.hides and (slip := box_slip(box, size)):
                raise EngineError(f"{place}: {slip}")
            latest = max(time, *(span.start for span in item.spans))
            if end is not None and latest > end + _NEAR_SECONDS:
                raise EngineError(
                    f"{place}: {clock(latest)} is after the footage, which ends at {clock(end)}; "
                    "times are in seconds, not frames"
                )


def format_corrections(digest: str, name: str, items: Iterable[Correction]) -> str:
    lines = [
        f"version: {VERSION}",
        f"footage: {digest[:DIGEST_DIGITS]}  # {name!a}",
        "corrections:",
    ]
    for item in items:
        lines.append(f"  - {item.kind}:")
        for time, box in zip(item.path.times, item.path.boxes, strict=True):
            lines.append(f"      {clock(time, 3)}: [{', '.join(f'{n:g}' for n in box)}]")
        if item.during:
            ends = (clock(end, 3) if end < math.inf else "" for _, end in item.during)
            ranges = (
                f"{clock(s.start, 3)}-{end}" for s, end in zip(item.during, ends, strict=True)
            )
            lines.append(f"    during: {', '.join(ranges)}")
        if item.note:
            lines.append(
                f"    note: {json.dumps(item.note, ensure_ascii=not item.note.isprintable())}"
            )
    return "\n".join(lines) + "\n"


def read_corrections(path: Path) -> CorrectionsFile:
    return parse_corrections(read_text(path), path)


def parse_corrections(text: str, path: Path) -> CorrectionsFile:
    if marker := re.search(r"(?m)^<{7}", text):
        line = text.count("\n", 0, marker.start()) + 1
        raise EngineError(f"{path}:{line}: a merge conflict; keep the boxes of both sides")
    problems: list[str] = []
    top = parse(text, path, problems)
    if problems:
        raise EngineError(f"{problems[0]}; each correction starts with '- '")
    return _Reader(path).file(top)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path, self._boxes = path, 0

    def _slip(self, value: Value, problem: object) -> EngineError:
        return EngineError(f"{self._path}:{value.line}: {problem}")

    def _fields(self, value: Value, known: tuple[str, ...], shape: str) -> dict[str, Value]:
        if not isinstance(value.content, dict):
            raise self._slip(value, shape)
        for key in value.content:
            if key not in known:
                advice = "; indent a box further than its kind" if key[:1].isdigit() else ""
                problem = f"unknown key '{key[:40]}'{advice or suggest(key, known)}"
                raise self._slip(value.keys[key], problem)
        return value.content

    def file(self, top: Value) -> CorrectionsFile:
        version = top.content.get("version") if isinstance(top.content, dict) else None
        number = str(version and version.content).removesuffix(".0")
        if version and number.isdecimal() and number != str(VERSION):
            raise self._slip(version, f"this Facestage reads version {VERSION}; upgrade it")
        shape = f"corrections have 'version: {VERSION}', 'footage:' and 'corrections:'"
        fields = self._fields(top, ("version", "footage", "corrections"), shape)
        if number != str(VERSION) or len(fields) < 3:
            raise self._slip(top, shape)
        footage, listed = str(fields["footage"].content).lower(), fields["corrections"]
        if not re.fullmatch(f"[0-9a-f]{{{DIGEST_DIGITS},64}}", footage):
            wanted = f"the first {DIGEST_DIGITS} or more digits of its SHA-256, and not its name"
            raise self._slip(fields["footage"], f"footage is {wanted}")
        if not isinstance(listed.content, list | None):
            raise self._slip(listed, "each correction starts with '- '")
        return CorrectionsFile(self._path, footage, tuple(map(self._item, listed.content or ())))

    def _item(self, value: Value) -> Correction:
        shape = f"a correction is one of {', '.join(_KINDS)}, with {_EXAMPLE}"
        fields = self._fields(value, (*_KINDS, "during", "note"), shape)
        kinds = sorted((k for k in _KINDS if k in fields), key=lambda k: value.keys[k].line)
        if len(kinds) > 1:
            raise self._slip(value.keys[kinds[1]], "each correction starts with '- '")
        if not kinds:
            raise self._slip(value, shape)
        keyed = fields[kinds[0]]
        if not isinstance(keyed.content, dict) or not keyed.content:
            raise self._slip(value.keys[kinds[0]], f"{kinds[0]} needs {_EXAMPLE}")
        found: dict[float, tuple[Box, Value]] = {}
        for time, box, key in self._keyframes(keyed):
            if time in found:
                raise self._slip(key, f"line {found[time][1].line} has a box at that time too")
            found[time] = box, key
        item = Correction(
            kinds[0],
            Keyframes.of({time: box for time, (box, _) in found.items()}),
            self._during(fields["during"]) if "during" in fields else (),
            self._note(fields["note"]) if "note" in fields else "",
            tuple(f"{self._path}:{found[time][1].line}" for time in sorted(found)),
        )
        start, end = item.extent
        for time, (_, key) in found.items():
            fixed = item.path.times == (0,)
            if (
                item.hides
                and not fixed
                and not start - _NEAR_SECONDS <= time <= end + _NEAR_SECONDS
            ):
                raise self._slip(key, "this box is outside its 'during', so it would hide nothing")
        return item

    def _keyframes(self, keyed: Value) -> Iterator[tuple[float, Box, Value]]:
        for text, value in keyed.content.items():
            key, self._boxes = keyed.keys[text], self._boxes + 1
            if self._boxes > limits.CORRECTION_BOXES:
                raise self._slip(key, f"past the limit of {limits.CORRECTION_BOXES:,} boxes")
            if text in (*_KINDS, "during", "note"):
                raise self._slip(key, f"'{text}' is indented too far, among the boxes")
            try:
                yield parse_time(text), _box(value.plain()), key
            except ValueError as problem:
                raise self._slip(key, problem) from None

    def _during(self, value: Value) -> tuple[Span, ...]:
        pieces = value.plain() if isinstance(value.content, list) else [value.content]
        try:
            if not all(isinstance(piece, str) and piece.strip() for piece in pieces or [None]):
                raise ValueError("during is one or more ranges, as 0:10-0:20.5, 1:00-")
            return parse_spans(",".join(pieces))
        except ValueError as problem:
            raise self._slip(value, problem) from None

    def _note(self, value: Value) -> str:
        if not isinstance(value.content, str | None):
            raise self._slip(value, "a note is plain text; boxes below it would be ignored")
        if value.content and re.search(r"\d: *\[", value.content):
            raise self._slip(value, "this note holds a box, which would be ignored")
        return value.content or ""


def _box(numbers: Any) -> Box:
    try:
        x1, y1, x2, y2 = map(float, numbers if isinstance(numbers, list) else ())
    except (TypeError, ValueError):
        raise ValueError("a box is four numbers, [x1, y1, x2, y2], with decimal points") from None
    if slip := box_slip((x1, y1, x2, y2)):
        raise ValueError(slip)
    return x1, y1, x2, y2
