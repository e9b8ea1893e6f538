"""NumPy pictures through `Tree.process`, however they lie in memory."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from PIL import Image

from engine import Buffer, EngineError, Node, Texture, Tree, context
from engine.gpu import transfer
from engine.gpu.tuning import HARDWARE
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
    monkeypatch.setattr(context(), "tuning", HARDWARE)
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


@pytest.mark.parametrize(("mode", "channels"), [("RGB", 3), ("L", 3), ("P", 3), ("LA", 4)])
def test_a_pil_image_is_taken_upright(mode, channels):
    image = Image.fromarray(noise(30, 20)).convert(mode)
    image.getexif()[0x0112] = 6
    with Tree(Node()) as tree:
        result = tree.process(image).image
        with pytest.raises(EngineError, match="8 bits a channel"):
            tree.process(Image.new("I;16", (4, 4)))
    assert (result == np.rot90(np.asarray(image.convert("RGBA")), -1)[..., :channels]).all()


def test_a_copy_between_formats_is_refused():
    target = Texture(2, 2, "r32f")
    with pytest.raises(EngineError, match="cannot copy rgba8 pixels to a r32f texture"):
        target.copy_from(Texture(4, 4))
    assert target.size == (2, 2)


def test_use_from_another_thread_says_so_and_harms_nothing():
    picture, buffer, texture = noise(32, 32), Buffer(np.arange(4.0)), Texture(32, 32)
    texture.write(picture)
    with Tree(Node()) as tree, ThreadPoolExecutor(1, "other") as other:
        uses = [lambda: tree.process(picture), tree.start, tree.close, lambda: Buffer(4)]
        uses += [buffer.read, lambda: buffer.write(np.zeros(4)), buffer.release, texture.read]
        uses += [texture.clear, lambda: texture.resize(2, 2), lambda: texture.write(0 * picture)]
        for use in uses:
            with pytest.raises(EngineError, match="works only there; this is 'other"):
                other.submit(use).result()
        assert (tree.process(picture).image == picture).all()
    assert (texture.read(rgb=True) == picture).all()
    assert buffer.read(np.float64).tolist() == [0, 1, 2, 3]
