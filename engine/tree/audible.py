"""Nodes that are heard. They say what plays, and each output turns that into sound."""

from dataclasses import dataclass
from functools import cached_property

from engine import limits
from engine.media.sounds import Cue, Sound
from engine.tree.node import Node
from engine.tree.tree import Tree

_RING_OUT = 2.0  # seconds that a voice is kept past its end, since a stall puts the clock ahead


@dataclass(eq=False)
class _Voice:
    sound: Sound
    loop: bool
    began: float | None = None
    """The time of the first frame that was drawn with it."""

    def past_end(self, now: float, by: float = -1e-9) -> bool:
        played = -1.0 if self.began is None else now - self.began
        return not self.loop and played >= self.sound.seconds + by


class _Voices(list[_Voice]):
    node: "Audible"


class Audible(Node):
    """Plays sounds by the tree's clock: in the window, in recordings and in renders."""

    volume: float = 1.0

    @cached_property
    def _voices(self) -> _Voices:
        voices = _Voices()
        voices.node = self
        return voices

    def start(self) -> None:
        self.provide(self._voices)

    def emit_sound(self, sound: Sound, loop: bool = False) -> None:
        """Start it with the frame that is drawn next. Past the limit, the oldest is cut off."""
        self._voices.append(_Voice(sound, loop))
        del self._voices[: -limits.VOICES]

    def silence(self) -> None:
        self._voices.clear()

    @property
    def sounding(self) -> bool:
        return not all(voice.past_end(self.tree.time) for voice in self._voices)

    def render(self) -> None:
        now, voices = self.tree.time, self._voices
        voices[:] = [voice for voice in voices if not voice.past_end(now, _RING_OUT)]
        for voice in voices:
            voice.began = now if voice.began is None else voice.began


def has_sound(root: Node) -> bool:
    return any(isinstance(node, Audible) for node in root.walk())


def cues_of(tree: Tree) -> tuple[Cue, ...]:
    """What is heard with the frame that was just drawn."""
    return tuple(
        Cue(voice, voice.sound, tree.time - voice.began, voices.node.volume, voice.loop)
        for voices in tree.provided(_Voices)
        for voice in voices
        if voice.began is not None
    )


class LiveCues:
    """The same, but nothing while the clock is paused."""

    def __init__(self) -> None:
        self._time: float | None = None

    def of(self, tree: Tree) -> tuple[Cue, ...]:
        paused, self._time = tree.time == self._time, tree.time
        return () if paused else cues_of(tree)
