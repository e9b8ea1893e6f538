"""Mixing a scene's sounds into a track that is being written."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from engine.media.sounds import RATE, Cue

_RAMP = RATE // 200  # a volume that changed at once would click
_BLOCK = RATE // 10


class Encoder(Protocol):
    channels: int

    def write(self, samples: NDArray[Any]) -> None: ...

    def finish(self) -> None: ...


@dataclass
class _Take:
    """A voice on the track. Times are in samples."""

    cue: Cue
    start: int
    end: float = math.inf
    volumes: deque[tuple[int, float]] = field(default_factory=deque)

    def turn(self, at: int, volume: float) -> None:
        last_at, last = self.volumes[-1]
        if volume != last:
            self.volumes += [(max(at, last_at), last), (max(at, last_at) + _RAMP, volume)]

    def add_to(self, block: NDArray[np.float32], at: int) -> None:
        while len(self.volumes) > 1 and self.volumes[1][0] <= at:
            self.volumes.popleft()
        first = max(at, self.start)
        if (count := at + len(block) - first) > 0:
            cue, (times, volumes) = self.cue, zip(*self.volumes, strict=True)
            offset = round(cue.position * RATE) + first - self.start
            gain = np.interp(np.arange(first, first + count), times, volumes) / 32768
            block[-count:, :2] += cue.sound.stretch(offset, count, cue.loop) * gain[:, None]


class Mixer:
    """Takes each frame's cues and the source's own samples, and encodes their sum."""

    def __init__(self) -> None:
        self.encoder: Encoder | None = None
        self._playing: dict[object, _Take] = {}
        self._takes: list[_Take] = []
        self._own: deque[tuple[int, NDArray[Any]]] = deque()
        self._own_end = self._known = self._mixed = 0

    def connect(self, encoder: Encoder, lag: float) -> None:
        """If the source's sound trails by more than `lag` seconds, it has ended or paused."""
        self.encoder, self._lag = encoder, round(lag * RATE)

    def follow(self, cues: Sequence[Cue], seconds: float) -> None:
        """These play from this time on, and no others."""
        at = self._known = max(round(seconds * RATE), self._known)
        before, self._playing = self._playing, {}
        for cue in cues:
            if (take := before.pop(cue.voice, None)) is None:
                self._takes.append(take := _Take(cue, at, volumes=deque([(at, cue.volume)])))
            take.turn(at, cue.volume)
            self._playing[cue.voice] = take
        for take in before.values():
            take.turn(at, 0.0)
            take.end = take.volumes[-1][0]

    def mix_until(self, seconds: float) -> None:
        """Keep level with the video, as far as both kinds of sound are known."""
        self._mix(min(self._known, max(self._own_end, round(seconds * RATE) - self._lag)))

    def add_own(self, samples: NDArray[Any]) -> None:
        """The source's next samples. Mono goes to both sides."""
        self._own.append((self._own_end, samples))
        self._own_end += len(samples)

    def finish(self, seconds: float) -> None:
        """The scene's sounds end with the last picture. The source's own may go on."""
        self.follow((), seconds)
        self._mix(max(self._known, self._own_end))
        assert self.encoder is not None
        self.encoder.finish()

    def _mix(self, end: int) -> None:
        assert self.encoder is not None
        while (at := self._mixed) < end:
            block = np.zeros((min(end - at, _BLOCK), self.encoder.channels), np.float32)
            self._mixed += len(block)
            for take in self._takes:
                take.add_to(block, at)
            self._takes = [take for take in self._takes if take.end > self._mixed]
            while self._own and self._own[0][0] < self._mixed:
                start, samples = self._own.popleft()
                part = samples[max(at - start, 0) : self._mixed - start]
                block[max(start - at, 0) :][: len(part)] += part
                if start + len(samples) > self._mixed:
                    self._own.appendleft((self._mixed, samples[self._mixed - start :]))
            self.encoder.write(block.clip(-1, 1))
