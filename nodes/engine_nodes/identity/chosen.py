"""Tracks that are shown by their id. How a track first looks serves as its photo."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np

from engine import EngineError, Flag, Frame, Picture, Records
from engine_nodes.identity.history import Archive, Stretch
from engine_nodes.identity.photos import Portrait
from engine_nodes.identity.recogniser import Recogniser
from engine_nodes.identity.verdicts import Evidence

log = logging.getLogger("engine")

_USABLE, _GOOD = 0.3, 0.6


class ChosenTracks:
    def __init__(self, recogniser: Callable[[], Recogniser]) -> None:
        self.ids: list[int] = []
        self._recogniser = recogniser
        self._first: dict[int, Stretch] = {}
        self._portraits: dict[int, Portrait] = {}

    @cached_property
    def _archive(self) -> Archive | None:
        try:
            return Archive(self._recogniser())
        except EngineError as error:
            log.warning("a spared face will be masked once it turns or moves much: %s", error)
            return None

    @property
    def unrecognised(self) -> list[int]:
        return [number for number in self.ids if number not in self._portraits]

    def forget(self, number: int) -> None:
        self._first.pop(number, None)
        self._portraits.pop(number, None)

    def observe(self, picture: Picture, rows: Records) -> None:
        rows = rows[np.isin(rows["id"], self.ids)]
        if not len(rows) or not self._archive:
            return
        for row, seen in zip(rows, self._archive.note(picture, rows), strict=True):
            number = int(row["id"])
            if not seen or not row["flags"] & Flag.CERTAIN:
                continue
            known = self._portraits.get(number)
            wanted = known.clarity < min(_GOOD, seen.clarity) if known else seen.clarity >= _USABLE
            if self._first.setdefault(number, seen.stretch) is seen.stretch and wanted:
                self._portraits[number] = Portrait(seen.vector, seen.clarity)

    def vouch(self, frame: Frame, rows: Records) -> None:
        """Make CERTAIN say, of each track that it can recognise, whether it is still that face."""
        if not vars(self).get("_archive") or not self._archive:
            return
        for place in np.flatnonzero(np.isin(rows["id"], list(self._portraits.keys() & self.ids))):
            [seen] = self._archive.sightings(frame, rows[[place]])
            sure = bool(seen and Evidence(seen).proves(self._portraits[int(rows["id"][place])]))
            rows["flags"][place] &= ~np.uint32(Flag.CERTAIN)
            rows["flags"][place] |= Flag.CERTAIN * sure
        self._archive.pass_over(frame)
