"""The one way from a texture property to what a shader samples."""

from pathlib import Path

from engine.flow.animations import Player, SpriteCopy, SpriteSheet, Still, open_player
from engine.flow.images import ImageTexture, cell_side
from engine.flow.picture import fit
from engine.gpu.programs import DrawProgram
from engine.gpu.textures import Texture
from engine.tree.node import Node, texture_node

TextureSource = Path | SpriteSheet | Node | str
"""The type of a texture property: a still, animation or video, a sheet, or a node or its path."""


class LiveTexture:
    """Follows a node's texture property. Make it in `start`, and call `now` in `render`.

    With no value it is white. A list gives a row of equal cells, each picture centred in its own.
    """

    def __init__(self, node: Node, name: str) -> None:
        self._node, self._name = node, name
        self._source = getattr(node, name)
        self._player = _player_of(self._source, node)
        self._began: float | None = None

    def now(self) -> Texture:
        """With mipmaps and premultiplied alpha. What moves starts when it is first asked for."""
        node = self._node
        if (source := getattr(node, self._name)) is not self._source:
            if source != self._source:
                old, self._player, self._began = self._player, _player_of(source, node), None
                old.close()
            self._source = source
        if type(player := self._player) is Still:  # most are, and they need no clock
            return player.texture
        time = node.tree.time
        if self._began is None:
            self._began = time if node.tree.frame_count else node.tree.opening_time
        return self._player.at(time - self._began)


def _player_of(source: TextureSource | list[TextureSource] | None, user: Node) -> Player:
    if isinstance(source, Path | SpriteSheet):
        return open_player(source)
    if isinstance(source, Node):
        return _PictureOf(source)
    if isinstance(source, str):  # in a list, where the tree does not follow paths
        return _PictureOf(texture_node(user, source))
    if not source:
        return Still(user.tree.sprites.white)
    players = [_player_of(item, user) for item in source]
    if len(players) == 1:
        return players[0]
    if all(isinstance(player, Still) for player in players):
        return Still(ImageTexture([item for item in source if isinstance(item, Path)]))
    return _Row(players)


class _PictureOf:
    """A node's picture as it is drawn so far, and so never without its masks."""

    def __init__(self, node: Node) -> None:
        self._node, self._copy = node, SpriteCopy()

    def at(self, seconds: float) -> Texture:
        if self._node.node_state.live:
            self._node.tree.sprites.flush()
            picture = self._node.picture
            return self._copy.take(picture.drawn(), picture.frame.has_alpha)
        self._copy.texture.resize(1, 1)
        self._copy.texture.clear((0, 0, 0, 0))
        return self._copy.texture

    def close(self) -> None:
        self._copy.texture.release()


class _Row:
    def __init__(self, players: list[Player]) -> None:
        self._players, self._row = players, Texture(1, 1, mipmaps=True)
        self._program = DrawProgram("engine/draw/quad.vert", "engine/draw/sprite.frag")

    def at(self, seconds: float) -> Texture:
        cells = [player.at(seconds) for player in self._players]
        side = cell_side([cell.size for cell in cells])
        self._row.resize(side * len(cells), side)
        self._row.clear((0, 0, 0, 0))
        for number, cell in enumerate(cells):
            left, top, right, bottom = fit(cell.size, (number * side, 0, (number + 1) * side, side))
            transform = (right - left, 0, left, 0, bottom - top, top, 0, 0, 1)
            self._program.draw(self._row, 1, "replace", sprite=cell, transform=transform)
        self._row.make_mipmaps()
        return self._row

    def close(self) -> None:
        for player in self._players:
            player.close()
