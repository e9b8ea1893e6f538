"""Properties that move by themselves, on the tree's clock."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from engine.errors import EngineError, suggest
from engine.gpu.resource import running
from engine.tree.color import Color
from engine.tree.easing import EASES, Curve
from engine.tree.node import Node, property_of
from engine.tree.properties import Property
from engine.tree.signals import Signal
from engine.vector import Vec2

_ROUNDING = 1e-9  # thirty frames of 1/30 s must end a second
_SHORTEST_ROUND = 0.001


class _Move(NamedTuple):
    node: Node
    prop: Property
    to: Any
    seconds: float
    curve: Curve
    delay: float


_Hold = tuple[Node, str, Callable[[float], Any], Curve, float, float, bool]
"""A move under way: node, property, interpolation, curve, delay, seconds, unwatched."""


class Tween:
    """Moves that follow each other. `Node.tween` makes one."""

    def __init__(self, owner: Node, tweens: "Tweens") -> None:
        self.owner, self.finished = owner, Signal[()](owner)
        self.running = True
        self._tweens = tweens
        self._moves: list[_Move] = []
        self._index, self._rounds_left, self._elapsed = 0, 1.0, 0.0
        self._hold: _Hold | None = None
        owner.node_state.disconnects.add(self.stop)

    def then(
        self,
        node: Node,
        property: str,
        to: Any,
        seconds: float,
        ease: str | Curve = "linear",
        delay: float = 0.0,
    ) -> Self:
        """Add a move, which starts from the value that the property has by then."""
        prop = property_of(node, property)
        to = prop.validate(to, None)
        if prop.restart or prop.choices or not _is_numeric(to):
            raise EngineError(f"{property} cannot be tweened: only numbers and colours can be")
        if not (0 <= seconds < math.inf and 0 <= delay < math.inf):
            raise EngineError(f"a tween's seconds and delay are from 0, not {seconds} and {delay}")
        if not callable(ease) and ease not in EASES:
            raise EngineError(f"there is no ease '{ease}'{suggest(str(ease), EASES)}")
        if not self.running:
            raise EngineError("this tween has ended; start another with self.tween")
        curve = ease if callable(ease) else EASES[ease]
        self._moves.append(_Move(node, prop, to, seconds, curve, delay))
        return self

    def repeat(self, times: float = math.inf) -> Self:
        """Play all of the moves so many times, or for ever."""
        if sum(move.delay + move.seconds for move in self._moves) < _SHORTEST_ROUND:
            raise EngineError(f"a tween must last {_SHORTEST_ROUND} s to be repeated")
        self._rounds_left = times
        return self

    def stop(self) -> None:
        """Leave the property where it is. `finished` is not emitted."""
        self._let_go()
        self.running = False
        self._tweens.active.pop(self, None)
        self.owner.node_state.disconnects.discard(self.stop)

    def advance(self, dt: float) -> None:
        self._elapsed += dt
        while hold := self._hold or self._take_hold():
            node, name, between, curve, delay, seconds, unwatched = hold
            if node.node_state.freed:
                self.stop()
            elif (elapsed := self._elapsed - delay) >= seconds - _ROUNDING:
                self._elapsed = max(elapsed - seconds, 0.0)
                self._end_move()
            elif unwatched:  # checking and telling would take as long as all the rest
                node.__dict__[name] = between(curve(elapsed / seconds))
                return
            else:
                node.set(name, between(curve(elapsed / seconds)))
                return

    def _take_hold(self) -> _Hold | None:
        node, prop, to, seconds, curve, delay = self._moves[self._index]
        if not self.running or self._elapsed < delay - _ROUNDING:
            return None
        if (start := getattr(node, prop.name)) is None:
            raise EngineError(f"{node.path}.{prop.name} has no value for a tween to start from")
        if earlier := self._tweens.holders.get((node, prop.name)):
            earlier.stop()
        self._tweens.holders[node, prop.name] = self
        unwatched = not prop.resolve and type(node).property_changed is Node.property_changed
        between = _interpolation(start, to, prop)
        self._hold = node, prop.name, between, curve, delay, seconds, unwatched
        return self._hold

    def _end_move(self) -> None:
        move = self._moves[self._index]
        self._let_go()
        move.node.set(move.prop.name, move.to)
        self._index = (self._index + 1) % len(self._moves)
        self._rounds_left -= not self._index
        if self._rounds_left <= 0 and self.running:
            self.stop()
            self.finished.emit()

    def _let_go(self) -> None:
        if self._hold:
            del self._tweens.holders[self._hold[:2]]
            self._hold = None


class Tweens:
    """All that run in one tree."""

    def __init__(self) -> None:
        self.active: dict[Tween, None] = {}
        self.holders: dict[tuple[Node, str], Tween] = {}
        """Each property is moved by one tween: the last to start on it."""

    def begin(self, owner: Node, *move: Any) -> Tween:
        tween = Tween(owner, self)
        try:
            self.active[tween.then(*move)] = None
        except Exception:
            tween.stop()
            raise
        return tween

    def advance(self, dt: float) -> None:
        previous = running.owner
        try:
            for tween in list(self.active):
                if (owner := tween.owner).node_state.live:
                    running.owner = owner
                    try:
                        tween.advance(dt)
                    except Exception as error:
                        owner.tree.fail(owner, error)
        finally:
            running.owner = previous


def _is_numeric(value: Any) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return all(type(part) in (int, float) for part in parts)


def _interpolation(start: Any, end: Any, prop: Property) -> Callable[[float], Any]:
    """The value at a share of the way. It is always valid, so that it need not be checked."""
    low = -math.inf if prop.min is None else prop.min
    high = math.inf if prop.max is None else prop.max
    kind, new = type(end), tuple.__new__
    if kind is Color:
        low, high = 0.0, 1.0
    if kind is Vec2 and prop.min is None and prop.max is None:  # most tweens, so written out
        (x, y), across, down = start, end[0] - start[0], end[1] - start[1]
        return lambda share: new(Vec2, (x + across * share, y + down * share))
    if not isinstance(end, tuple):
        return _between_numbers(start, end, low, high)
    parts = [_between_numbers(a, b, low, high) for a, b in zip(start, end, strict=True)]
    return lambda share: new(kind, [part(share) for part in parts])


def _between_numbers(start: float, end: float, low: float, high: float) -> Callable[[float], float]:
    span, cast = end - start, round if isinstance(end, int) else float

    def between(share: float) -> float:
        value = start + span * share
        return cast(low if value < low else high if value > high else value)

    return between
