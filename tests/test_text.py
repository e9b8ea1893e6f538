"""TextNode's box, and the lower third."""

import numpy as np
import pytest

from engine import Run, Tree, load_scene
from engine.flow.readout import read_shown
from engine.media.frame import array_frame
from engine_nodes.text import TextNode
from helpers import ROOT

pytestmark = pytest.mark.usefixtures("no_warnings")
PLAIN = {"size": 20, "outline": 0, "pivot": (0, 0), "position": (10, 10)}


def drawn(**properties):
    with Tree(TextNode(**PLAIN | properties)) as tree:
        return tree.process(np.zeros((200, 300, 3), np.uint8)).image


def extent(marked):
    rows, columns = np.nonzero(marked)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def lines_in(marked):
    edges = np.flatnonzero(np.diff(marked.any(axis=1))).reshape(-1, 2) + 1
    return [extent(marked[top:bottom])[[0, 2]] for top, bottom in edges]


def test_the_default_font_has_latin_greek_and_cyrillic():
    """A letter that it lacked would be warned of."""
    codes = [
        *range(0x21, 0x180),
        *range(0x386, 0x3CF),
        *range(0x400, 0x500),
        *range(0x1EA0, 0x1EFA),
    ]
    assert drawn(text="—“”„…€№Șț" + "".join(filter(str.isalpha, map(chr, codes))), width=280).any()


def test_a_background_has_its_own_colour_and_padding_and_keeps_its_height():
    look = {"background": "blue", "color": "red"}
    near, far = (drawn(text="HH", padding=padding, **look) for padding in (4, 24))
    assert (near[11, 11].tolist(), near[..., 0].max(), near[..., 1].max()) == ([0, 0, 255], 255, 0)
    assert (extent(far.any(axis=2)) - extent(near.any(axis=2))).tolist() == [0, 0, 40, 40]
    assert (extent(far[..., 0] > 127) - extent(near[..., 0] > 127)).tolist() == [20] * 4
    assert len({extent(drawn(text=text, **look).any(axis=2))[3] for text in ("a", "Ågj")}) == 1
    assert not drawn(text="", **look).any()


@pytest.mark.parametrize(("align", "share"), [("left", 0), ("center", 0.5), ("right", 1)])
def test_lines_wrap_within_the_width_and_align(align, share):
    text = "HH HHH HH HHHH H\nH " + "H" * 12
    image = drawn(text=text, width=140, align=align, background="blue", padding=10)
    assert extent(image.any(axis=2))[[0, 2]].tolist() == [10, 150]
    lines = lines_in(image[..., 0] > 127)
    assert len(lines) == 4
    for left, right in lines:
        assert 20 <= left < right <= 140
        assert left + share * (right - left) == pytest.approx(20 + share * 120, abs=3)


def test_text_too_wide_for_a_texture_is_drawn_at_its_size():
    short, long = (drawn(text="H" * count, size=100) for count in (2, 500))
    assert extent(long[..., 0] > 127)[[1, 3]] == pytest.approx(
        extent(short[..., 0] > 127)[[1, 3]], abs=5
    )


def test_the_lower_third_slides_in_and_out():
    black, rights = array_frame(np.zeros((180, 320, 3), np.uint8)), []
    with Run(load_scene(ROOT / "examples/lower_third", {"Source.source": "sample"})) as run:
        for dt in (0.1, 0.1, 0.1, 1, 3, 0.8, 0.1):
            run.step(dt, black)
            orange = (read_shown(run.tree.picture)[..., :3] == (0xFC, 0xA3, 0x11)).all(axis=2)
            rights.append(extent(orange)[2] if orange.any() else 0)
    assert 0 == rights[0] < rights[1] < rights[2] < rights[3] == rights[4] == 169
    assert rights[-1] == 0
