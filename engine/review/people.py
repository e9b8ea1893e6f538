"""The people who were found, as portraits to hide or show. These never leave memory."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from imgui_bundle import imgui
from PIL import Image

from engine.errors import EngineError
from engine.gpu.textures import Texture
from engine.media.frame import Wants
from engine.media.times import clock
from engine.review import drawing
from engine.review.drawing import em
from engine.review.editing import Standing
from engine.review.seeking import Seeker
from engine.review.state import Review
from engine.review.survey import Array, Survey

_SIDE, _ACROSS, _MOST_KEPT, _PEEKED = 112, 3, 400, 12
_AMPLE_FACE = 96
_MOST_GAIN = 6  # for a face in the dark


@dataclass
class _Person:
    survey: Survey
    takes: list[int]
    standing: Standing | None = None
    state: tuple[str, str] = ("", "")

    @cached_property
    def rows(self) -> Array:
        return np.sort(np.concatenate([self.survey.takes[take] for take in self.takes]))

    def _clearest(self, numbers: Array) -> int:
        rows = self.survey.rows[numbers]
        size = np.minimum(rows["box"][:, 2] - rows["box"][:, 0], _AMPLE_FACE)
        return int(numbers[(size * rows["score"] ** 2 * rows["seen"]).argmax()])

    @cached_property
    def portrait(self) -> int:
        return self._clearest(self.rows)

    @cached_property
    def samples(self) -> list[int]:
        """Rows from each of the longest takes, and from all through the rest."""
        takes = sorted(map(self.survey.takes.__getitem__, self.takes), key=len)[-_PEEKED // 2 :]
        chosen = set(map(self._clearest, takes))
        spread = np.linspace(0, len(self.rows) - 1, _PEEKED - len(chosen)).astype(int)
        return sorted(chosen.union(self.rows[spread].tolist()))


def _state_of(rows: Array, standing: Standing) -> tuple[str, str]:
    """Only someone who is masked in every frame is called hidden."""
    if (standing.deleted[rows] & standing.bare[rows]).all():
        return "deleted", drawing.FAINT
    share = standing.bare[rows].mean()
    if not share:
        return "hidden", drawing.HIDDEN
    return "shown" if share == 1 else "part shown", drawing.SHOWING


class People:
    def __init__(self, review: Review) -> None:
        self._review = review
        self.can_group = any(len(takes) > 1 for takes in review.survey.people)
        self.group(self.can_group)
        self._seeker = Seeker(review.footage, review.survey, Wants(exact=False))
        self._worker = ThreadPoolExecutor(1, "portraits")
        self._coming: tuple[int, Future[Array]] | None = None
        self._portraits: dict[int, Texture] = {}
        self._lengths = np.diff(review.survey.times)

    def group(self, grouped: bool) -> None:
        """By person, or else with a portrait for each take."""
        self.grouped, survey = grouped, self._review.survey
        groups = survey.people if grouped else [[n] for takes in survey.people for n in takes]
        people = (_Person(survey, takes) for takes in groups)
        self._people = sorted(people, key=lambda person: -len(person.rows))

    def __len__(self) -> int:
        return len(self._people)

    @property
    def has_news(self) -> bool:
        return self._coming is not None and self._coming[1].done()

    def _crop(self, number: int) -> Array:
        row, pixels = (
            self._review.survey.rows[number],
            np.zeros((_SIDE, _SIDE, 3), np.uint8),
        )
        with suppress(EngineError):  # the player says what is wrong with the file
            picture = Image.fromarray(self._seeker.frame(row["frame"]).planes[0])
            low, high = row["box"].reshape(2, 2)
            reach = max(0.75 * (high - low).max(), 2)
            x1, y1, x2, y2 = map(round, (*((low + high) / 2 - reach), *((low + high) / 2 + reach)))
            pixels = np.asarray(
                picture.crop((x1, y1, x2, y2)).convert("RGB").resize((_SIDE, _SIDE))
            )
        gain = min(max(150 / (float(np.percentile(pixels, 98)) + 1), 1), _MOST_GAIN)
        return (pixels * float(gain)).clip(0, 255).astype(np.uint8)

    def _portrait(self, row: int, x: float, y: float, side: float) -> None:
        """They are fetched one at a time, as they come into view and while nothing plays."""
        if row in self._portraits:
            drawing.image(self._portraits[row], (x, y, x + side, y + side))
            return
        drawing.fill((x, y, x + side, y + side), drawing.TROUGH, 3)
        if not self._coming and self._review.arrived and not self._review.playing:
            self._coming = row, self._worker.submit(self._crop, row)

    def draw(self) -> None:
        if self._coming and self.has_news:
            (row, pixels), self._coming = self._coming, None
            self._portraits[row] = Texture(_SIDE, _SIDE)
            self._portraits[row].write(pixels.result())
            if len(self._portraits) > _MOST_KEPT:
                self._portraits.pop(next(iter(self._portraits))).release()
        gap = imgui.get_style().item_spacing.x
        side = (imgui.get_content_region_avail().x - (_ACROSS - 1) * gap) / _ACROSS
        clipper = imgui.ListClipper()
        clipper.begin(-(-len(self._people) // _ACROSS))
        while clipper.step():
            for number in range(_ACROSS * clipper.display_start, _ACROSS * clipper.display_end):
                if number < len(self._people):
                    if number % _ACROSS:
                        imgui.same_line()
                    self._card(number, side)

    def _card(self, number: int, side: float) -> None:
        review, person = self._review, self._people[number]
        x, y, right, _ = drawing.area(f"person {number}", side, side + em(1.3))
        if person.standing is not (standing := review.editor.standing):
            person.standing, person.state = standing, _state_of(person.rows, standing)
        state, color = person.state
        hidden = state == "hidden"
        self._portrait(person.portrait, x, y, side)
        drawing.outline(
            (x + 1, y + 1, right - 1, y + side - 1), color, 3 if imgui.is_item_hovered() else 2
        )
        drawing.tag(x + 1, y + side - 1, state, color)
        seconds = self._lengths[review.survey.rows["frame"][person.rows]].sum()
        words = f"{seconds:.1f} s" if seconds < 60 else clock(seconds, 0)
        words += f", {len(person.takes)} takes" * (len(person.takes) > 1)
        drawing.text(x + 1, y + side + 3, words * (review.survey.count > 1), drawing.FAINT, 0.8)
        if imgui.is_item_clicked(0):
            review.attempt(partial(review.set_shown, person.takes, hidden))
        if imgui.is_item_clicked(0) or imgui.is_item_clicked(1):
            row = review.survey.rows[person.portrait]
            frames = review.survey.rows["frame"][person.rows]
            if imgui.is_item_clicked(1) or review.at not in frames:
                review.go(int(row["frame"]))
            review.chosen = int(row["track"]) if imgui.is_item_clicked(1) else None
        if imgui.begin_item_tooltip():
            self._peek(person, hidden)
            imgui.end_tooltip()

    def _peek(self, person: _Person, hidden: bool) -> None:
        """A stranger among someone's takes should be seen before they are all shown."""
        imgui.text_unformatted(f"Click to {'show' if hidden else 'hide'}. Right-click to go there.")
        for number, row in enumerate(person.samples if person.samples[1:] else ()):
            if number % 4:
                imgui.same_line()
            x, y, *_ = drawing.area(f"row {row}", em(4), em(4))
            self._portrait(row, x, y, em(4))

    def close(self) -> None:
        self._worker.shutdown()
        self._seeker.close()
