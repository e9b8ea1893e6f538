"""When each face's mouth opens, its eyes close or it smiles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from engine import Face


class Gesture(NamedTuple):
    expressions: tuple[str, ...]
    """It is as strong as the weakest of them, so a wink is no blink."""
    begins: float
    ends: float
    """Lower than `begins`, so that a value near either does not chatter."""


GESTURES = {
    "mouth": Gesture(("jawOpen",), 0.35, 0.2),
    "blink": Gesture(("eyeBlinkLeft", "eyeBlinkRight"), 0.45, 0.3),
    "smile": Gesture(("mouthSmileLeft", "mouthSmileRight"), 0.5, 0.25),
}
_GRACE = 0.25  # seconds that a face may be missing before its gestures end


@dataclass(eq=False)
class _Person:
    face: Face
    seen: float
    showing: set[str] = field(default_factory=set)

    def distance(self, face: Face) -> float:
        """In face sizes. Ids settle it, where there are any."""
        if face.id and self.face.id:
            return 0.0 if face.id == self.face.id else math.inf
        return math.dist(face.center, self.face.center) / max(*face.size, 1)


class Gestures:
    def __init__(self) -> None:
        self._people: list[_Person] = []

    def changes(self, faces: list[Face], time: float) -> Iterator[tuple[str, bool, Face]]:
        """Each gesture that has begun (True) or ended, with its face. All that begin also end."""
        missing, self._people = self._people, []
        for face in faces:
            if not (values := face.expressions):
                continue
            person = min(missing, key=lambda each: each.distance(face), default=None)
            if person and person.distance(face) < 0.7:
                missing.remove(person)
            else:
                person = _Person(face, time)
            person.face, person.seen = face, time
            self._people.append(person)
            for name, gesture in GESTURES.items():
                strength, showing = min(values[key] for key in gesture.expressions), person.showing
                if strength < gesture.ends if name in showing else strength > gesture.begins:
                    showing ^= {name}
                    yield name, name in showing, face
        for person in missing:
            if time - person.seen < _GRACE:
                self._people.append(person)
            else:
                yield from ((name, False, person.face) for name in sorted(person.showing))
