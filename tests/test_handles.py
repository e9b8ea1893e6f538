"""Where 2D nodes say that they are, against the pixels that they draw."""

import numpy as np
import pytest

from engine import Tree
from engine.preview.geometry import mapped, node_at, pose_of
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


@pytest.mark.parametrize("seed", range(10))
def test_what_is_dragged_follows_the_pointer_under_any_parent(seed):
    rng = np.random.default_rng(seed)

    def values():
        scale = rng.uniform(0.5, 2, 2) * rng.choice([-1, 1], 2)
        return {"position": rng.uniform(0, 90, 2).tolist(), "scale": scale.tolist()}

    sprite = SpriteNode(size=(40, 20), rotation=rng.uniform(-180, 180), **values())
    with Tree(nested(Node2D(rotation=rng.uniform(-180, 180), **values()), sprite)) as tree:
        tree.process(np.zeros((16, 16, 3), np.uint8))

        def place(x, y):
            return (sprite.placement()[0] @ (x, y, 1))[:2]

        assert (node_at(tree.root, place(19, 9)), node_at(tree.root, place(19, 11))) == (
            sprite,
            None,
        )
        end = rng.uniform(200, 300, 2)
        sprite.position = pose_of(sprite).moved(place(5, 5), end, False, False)
        assert place(5, 5) == pytest.approx(end, abs=0.3)
        end = place(33, 27)
        sprite.scale = pose_of(sprite).scaled(np.array([20, 10]), place(20, 10), end, True, False)
        assert place(20, 10) == pytest.approx(end, abs=0.3)
        end = rng.uniform(0, 100, 2)
        sprite.rotation = pose_of(sprite).turned(place(0, -30), end, False)
        across, down = mapped(np.linalg.inv(sprite.placement()[0]), end)
        assert abs(across) < -0.01 * down
