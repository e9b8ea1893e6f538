"""What a message may set. It comes from anyone, so all is refused that is not known to be safe."""

import typing
from typing import Any

from engine import Color, EngineError, Mask, Node, Property, Sensor, Source
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.labels import FaceLabelNode
from engine_nodes.mesh.paint import FacePaintNode
from engine_nodes.mesh.prop import MeshNode
from engine_nodes.node2d import Node2D, SpriteNode
from engine_nodes.overlay import SpriteOverlayNode
from engine_nodes.shader import ShaderNode
from engine_nodes.sound import SoundNode
from engine_nodes.stickers import StickerNode
from engine_nodes.text import TextNode

LONGEST_TEXT = 500

# These act after the masks, on the masked picture. A subclass may do anything, so it is not one.
_SHOWING = {Node, Node2D, SpriteNode, TextNode, FaceFollowerNode, ShaderNode, SoundNode}
_SHOWING |= {StickerNode, SpriteOverlayNode, FaceLabelNode, FacePaintNode, MeshNode}
_PLAIN = (bool, int, float, Color)


class Permission:
    """For the tree as it is now."""

    def __init__(self, root: Node, osc: type[Node]) -> None:
        nodes = list(root.walk())
        self._masked = any(isinstance(node, Mask) for node in nodes)
        others = [node for node in nodes if type(node) not in _SHOWING]
        fixed = [n for n in others if self._masked or isinstance(n, (Sensor, Source, osc))]
        named = [
            v for n in fixed for name in n.properties if isinstance(v := getattr(n, name), Node)
        ]
        needed = [*fixed, *named] if self._masked else fixed
        self._refused = {each for node in needed for each in (node, *node.ancestors())}

    def check(self, node: Node, name: str, values: list[Any]) -> None:
        if (prop := node.properties.get(name)) is None:
            return  # setting it fails, and names the nearest
        if node in self._refused:
            raise EngineError(
                f"a mask may depend on {node.path}; with a mask in the scene, messages reach only "
                "built-in nodes that draw or play"
                if self._masked
                else f"{node.path} is, or holds, a source, a detector or an OscNode"
            )
        if not (_is_plain(prop) or (isinstance(node, TextNode) and name == "text")):
            raise EngineError("messages set only numbers, switches, colours, choices and text")
        for value in values:
            if not isinstance(value, str | int | float):
                raise EngineError("its values must be numbers or text")
            if isinstance(value, str) and len(value) > LONGEST_TEXT:
                raise EngineError(f"its text is past the limit of {LONGEST_TEXT} characters")


def _is_plain(prop: Property) -> bool:
    """A string may be a path, whatever it is declared as."""
    parts = typing.get_args(prop.kind) if typing.get_origin(prop.kind) is tuple else [prop.kind]
    plain = bool(prop.choices) or all(part in _PLAIN for part in parts)
    return plain and not prop.restart and not prop.resolve
