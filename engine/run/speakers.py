"""A scene's sounds on this machine's speakers, through pyglet."""

import logging
from contextlib import suppress
from functools import cache
from typing import Any, Self

from engine.media.sounds import RATE, Cue
from engine.tree.audible import LiveCues, has_sound
from engine.tree.tree import Tree

log = logging.getLogger("engine")


class Speakers:
    """An output. It opens no device for a scene that has no sound."""

    def __init__(self) -> None:
        self._cues = LiveCues()
        self._players: dict[object, Any] = {}
        self._usable: bool | None = None
        self._seen = False

    def __call__(self, tree: Tree, new: bool) -> None:
        cues = self._cues.of(tree)
        if self._usable is None and (cues or (not self._seen and has_sound(tree.root))):
            self._usable = True
            self._attempt(_check_device)  # now, so that the first sound is not late
        self._seen = True
        if self._usable:
            self._attempt(self._follow, cues)

    def _attempt(self, action: Any, *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:  # each of pyglet's drivers has error types of its own
            log.warning("the scene is silent here: %s. Recordings keep its sound", error)
            self._usable = False
            self.close()

    def _follow(self, cues: tuple[Cue, ...]) -> None:
        for voice in self._players.keys() - {cue.voice for cue in cues}:
            _stop(self._players.pop(voice))
        for cue in cues:
            if (player := self._players.get(cue.voice)) is None:
                from pyglet.media import Player

                player = self._players[cue.voice] = Player()
                player.volume = cue.volume
                player.queue(_source_type()(cue))
                player.play()
            elif player.volume != cue.volume:
                player.volume = cue.volume

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        while self._players:
            with suppress(Exception):  # the device may be gone
                _stop(self._players.popitem()[1])


def _stop(player: Any) -> None:
    player.pause()
    player.delete()


def _check_device() -> None:
    from pyglet.media import get_audio_driver

    if (driver := get_audio_driver()) is None or type(driver).__name__ == "SilentDriver":
        raise OSError("no sound device was found")


@cache
def _source_type() -> Any:
    from pyglet.media.codecs.base import AudioData, AudioFormat, Source

    class Endless(Source):  # type: ignore[misc]
        """It never ends, because pyglet handles an end only inside its own event loop."""

        audio_format = AudioFormat(2, 16, RATE)

        def __init__(self, cue: Cue) -> None:
            self._cue, self._next = cue, round(cue.position * RATE)

        def is_precise(self) -> bool:
            return True

        def get_audio_data(self, size: int, compensation_time: float = 0.0) -> Any:
            count = int(size) // 4
            data = self._cue.sound.stretch(self._next, count, self._cue.loop).tobytes()
            self._next += count
            return AudioData(data, len(data))

    return Endless
