"""Where 2D nodes say that they are, against the pixels that they draw."""

import numpy as np

from engine import Tree
from engine_nodes.node2d import Node2D, SpriteNode
from helpers import nested


def test_a_drawn_box_is_what_is_drawn():
    sprite = SpriteNode(size=(20, 10), pivot=(0.25, 1), position=(10, 0), rotation=90)
    with Tree(nested(Node2D(position=(30, 40), scale=(2, 2)), sprite)) as tree:
        rows, columns = tree.process(np.zeros((120, 160, 3), np.uint8)).image[..., 0].nonzero()
        left, top, right, bottom = sprite.drawn_box()
        xs, ys, _ = sprite.placement()[0] @ [[left, right], [top, bottom], [1, 1]]
    assert np.allclose(sorted(xs), (columns.min(), columns.max() + 1))
    assert np.allclose(sorted(ys), (rows.min(), rows.max() + 1))
