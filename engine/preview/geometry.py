"""Where 2D nodes are in the picture, and the values that put them somewhere else."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.flow.picture import Box
from engine.tree.node import Node

Array = NDArray[np.floating[Any]]

_HOOKS = ("placement", "drawn_box")
_VALUES = {"position", "rotation", "scale"}
_SNAP_PIXELS, _SNAP_DEGREES, _SNAP_SCALE = 10, 15, 0.1
_LEAST_SCALE = 0.01


def is_2d(kind: type[Node]) -> bool:
    """Whether it has what `Node2D` has for the editor."""
    return all(hasattr(kind, hook) for hook in _HOOKS) and kind.node_exports.keys() >= _VALUES


def mapped(matrix: Array, points: ArrayLike) -> Array:
    return np.asarray(points, np.float64) @ matrix[:2, :2].T + matrix[:2, 2]


@dataclass(frozen=True)
class Pose:
    """A 2D node as it was at one moment. Points are in the picture's pixels."""

    matrix: Array
    box: Box | None
    opacity: float
    position: Array
    rotation: float
    scale: Array

    @property
    def origin(self) -> Array:
        return self.matrix[:2, 2]

    def local(self, point: ArrayLike) -> Array:
        return mapped(np.linalg.inv(self.matrix), point)

    def covers(self, point: Array) -> bool:
        if self.box is None:
            return False
        x, y = self.local(point)
        return bool(self.box[0] <= x <= self.box[2] and self.box[1] <= y <= self.box[3])

    @property
    def own(self) -> Array:
        """Its turn and scale, apart from its ancestors'."""
        cos, sin = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        wide, tall = self.scale
        return np.array([[cos * wide, -sin * tall], [sin * wide, cos * tall]])

    def _in_parent(self, step: Array) -> Array:
        return self.own @ np.linalg.solve(self.matrix[:2, :2], step)

    def moved(self, start: Array, end: Array, straight: bool, snap: bool) -> tuple[float, ...]:
        step = end - start
        if straight:
            step[np.abs(step).argmin()] = 0
        return _rounded(self.position + self._in_parent(step), _SNAP_PIXELS if snap else 0.1)

    def turned(self, start: Array, end: Array, snap: bool) -> float:
        first, last = (complex(*self._in_parent(point - self.origin)) for point in (start, end))
        degrees = self.rotation + np.angle(last * first.conjugate(), deg=True)
        return _rounded([degrees], _SNAP_DEGREES if snap else 0.1)[0]

    def scaled(
        self, arm: Array, start: Array, end: Array, free: bool, snap: bool
    ) -> tuple[float, ...]:
        """`arm` reaches the grip from the origin, in its own pixels. An axis with 0 is left."""
        step, held = self.local(end) - self.local(start), arm != 0
        growth = step / np.where(held, arm, 1) if free else step @ arm / (arm @ arm)
        scale = np.array(_rounded(self.scale * (1 + growth * held), _SNAP_SCALE if snap else 0.001))
        return tuple(np.where(np.abs(scale) < _LEAST_SCALE, _LEAST_SCALE, scale).tolist())


def pose_of(node: Node | None) -> Pose | None:
    """None unless it is a 2D node of the main picture, and has not been scaled to nothing."""
    if node is None or not is_2d(type(node)) or node.picture is not node.tree.picture:
        return None
    pose: Pose | None = node.tree.call(node, _read_pose, node)
    return pose


def _read_pose(node: Any) -> Pose | None:
    matrix, opacity = node.placement()
    matrix = np.array(matrix, np.float64)
    if not abs(np.linalg.det(matrix)) > 1e-12:
        return None
    position, scale = (np.array(tuple(each), np.float64) for each in (node.position, node.scale))
    box = node.drawn_box() if node.node_state.live else None
    return Pose(matrix, box, opacity, position, node.rotation, scale)


def node_at(root: Node, point: Array) -> Node | None:
    """The one that is drawn on top there."""
    for node in reversed(list(root.walk())):
        if (pose := pose_of(node)) and pose.opacity > 0 and pose.covers(point):
            return node
    return None


def space_below(parent: Node) -> Array:
    """The matrix from the position of a child of this node to the picture's pixels."""
    poses = map(pose_of, (parent, *parent.ancestors()))
    return next((pose.matrix for pose in poses if pose), np.eye(3))


def values_below(parent: Node, matrix: Array) -> dict[str, Any]:
    """What a child of this node needs, to be placed in the picture by this matrix."""
    own = np.linalg.solve(space_below(parent), matrix)
    wide = math.hypot(*own[:2, 0])
    return {
        "position": _rounded(own[:2, 2], 0.1),
        "rotation": _rounded([math.degrees(math.atan2(own[1, 0], own[0, 0]))], 0.1)[0],
        "scale": _rounded([wide, np.linalg.det(own) / wide], 0.0001),
    }


def values_to_stay(node: Node, parent: Node) -> dict[str, Any]:
    """The values to change, so that a node stays where it is under a new parent."""
    if not (pose := pose_of(node)) or node.parent is None:
        return {}
    if np.allclose(space := space_below(node.parent), space_below(parent)):
        return {}
    own = np.vstack([np.column_stack([pose.own, pose.position]), [0, 0, 1]])
    return changed_from(node, values_below(parent, space @ own))


def changed_from(node: Node, values: dict[str, Any]) -> dict[str, Any]:
    return {key: new for key, new in values.items() if not np.allclose(new, getattr(node, key))}


def _rounded(values: ArrayLike, step: float) -> tuple[float, ...]:
    return tuple((np.round(np.round(np.divide(values, step)) * step, 4) + 0.0).tolist())
