"""NumPy pictures through `Tree.process`, however they lie in memory."""

from functools import cache

import numpy as np
import pytest

from engine import EngineError, Node, Texture, Tree, context
from engine.gpu import transfer
from engine.host_copy import copy_quickly
from helpers import noise

LAYOUTS = {
    "plain": lambda rgb: rgb,
    "flipped from BGR": lambda rgb: rgb[..., ::-1],
    "upside down": lambda rgb: rgb[::-1],
    "cropped": lambda rgb: rgb[1:, 2:],
    "every other column": lambda rgb: rgb[:, ::2],
    "one row": lambda rgb: rgb[0][None],
    "by columns": np.asfortranarray,
    "RGBA": lambda rgb: np.dstack([rgb, rgb[..., 0]]),
    "RGBA without its alpha": lambda rgb: np.dstack([rgb, rgb[..., 0]])[..., :3],
    "grey": lambda rgb: rgb[..., 1],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_untouched_pixels_come_back_in_an_array_of_their_own(layout, each_conversion):
    sizes = [(3, 2), (37, 21), (37, 21), (1001, 703), (1001, 703), (1001, 703)]
    pictures = [LAYOUTS[layout](noise(*size, seed)) for seed, size in enumerate(sizes)]
    with Tree(Node()) as tree:
        results = [tree.process(picture).image for picture in pictures]
    for picture, result in zip(pictures, results, strict=True):
        expected = picture if picture.ndim == 3 else np.dstack([picture] * 3)
        np.testing.assert_array_equal(result, expected)
        assert result.flags.c_contiguous  # or OpenCV refuses to draw on it
        assert result.flags.writeable
        assert not np.shares_memory(result, picture)


def test_a_view_may_be_given_in_numpy_numbers():
    class Crop(Node):
        def update(self, dt):
            self.tree.picture.view = tuple(np.float32([0, 0, 16, 16]))

    picture = noise(32, 32)
    picture[:17, :17] = 90
    with Tree(Crop()) as tree:
        assert (tree.process(picture).image == 90).all()


def test_every_transfer_goes_through_mapped_memory(monkeypatch):
    monkeypatch.setattr(context(), "software", False)
    monkeypatch.setattr(transfer, "staging_pool", cache(lambda: transfer.StagingPool(context())))
    for slow in ("write", "read"):
        monkeypatch.delattr(Texture, slow)
    with Tree(Node()) as tree:
        for seed in range(4):
            picture = noise(64, 48, seed)
            np.testing.assert_array_equal(tree.process(picture).image, picture)


@pytest.mark.parametrize(
    "picture", [np.zeros((4, 4, 3)), np.zeros((4, 4, 2), np.uint8), np.zeros((0, 4, 3), np.uint8)]
)
def test_other_arrays_are_refused(picture):
    with Tree(Node()) as tree, pytest.raises(EngineError, match="height, width, 3 or 4"):
        tree.process(picture)


@pytest.mark.parametrize("seed", range(10))
def test_a_copy_in_parts_misses_no_row(seed):
    rng = np.random.default_rng(seed)
    sources = [rng.integers(1, 256, rng.integers(1, 1500, 2), np.uint16) for _ in range(3)]
    targets = [np.zeros_like(source) for source in sources]
    copy_quickly(targets, sources)
    for target, source in zip(targets, sources, strict=True):
        np.testing.assert_array_equal(target, source)
