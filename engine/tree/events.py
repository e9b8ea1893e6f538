from dataclasses import dataclass
from typing import Literal

from engine.vector import Vec2

EventKind = Literal["key_down", "key_up", "mouse_down", "mouse_up", "mouse_move", "scroll"]


@dataclass(frozen=True, slots=True)
class InputEvent:
    kind: EventKind
    position: tuple[float, float] = (0.0, 0.0)
    """The mouse, in pixels of the picture, whatever the window's size."""
    key: str = ""
    """In lower case: "a", "1", "space", "left", "enter"."""
    button: str = ""
    """One of "left", "middle" and "right"."""
    scroll: float = 0.0
    modifiers: frozenset[str] = frozenset()
    """Any of "shift", "ctrl" and "alt"."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", Vec2(*self.position))
