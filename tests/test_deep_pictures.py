"""Pictures of more than 8 bits, and TIFF's pages. OpenCV's libtiff and libpng are the reference."""

import struct
from contextlib import closing

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageSequence

from engine import EngineError
from engine.batch.batch import Batch
from engine.batch.plan import plan_jobs
from engine.batch.progress import ProgressDisplay
from engine.batch.renderer import open_input
from engine.document.loader import find_scene
from engine.media.encoders import Encoding
from engine.media.frame import Wants
from engine.media.pictures import PictureReader, read_picture
from engine.media.sources import open_feed
from helpers import SOLID, decoded, difference, engine, is_black, lines, noise, rgb, scene_with
from toy_models import with_red_squares


def samples(kind, channels, top=None):
    values = np.random.default_rng(channels).random((21, 34, channels)).squeeze()
    return (values * (top or (1 if kind == "f4" else np.iinfo(kind).max))).astype(kind)


def load(path):
    values = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    return values if values.ndim == 2 else values[..., [2, 1, 0, 3][: values.shape[2]]]


def save(path, values, **options):
    options.setdefault("photometric", "minisblack" if values.ndim == 2 else "rgb")
    tifffile.imwrite(path, values, **options)
    return path


def with_square(tmp_path, source, name, color):
    """A render that draws on the top left 10×10 pixels."""
    square = f"{{type: SpriteNode, size: [10, 10], pivot: [0, 0], color: '{color}'}}"
    batch = Batch(scene_with(tmp_path, square), {}, Encoding(), overwrite=True)
    assert not batch.run(plan_jobs([str(source)], str(tmp_path / name)), ProgressDisplay()).failed
    return tmp_path / name


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("kind", "name"), [("u2", "o.tif"), ("u2", "o.png"), ("f4", "o.tif"), ("u1", "o.tif")]
)
def test_only_what_is_drawn_on_changes(tmp_path, kind, name, channels):
    values = samples(kind, channels)
    source = save(tmp_path / "in.tif", values, compression="lzw", predictor=True)
    output = with_square(tmp_path, source, name, "#ffffff")
    values[:10, :10] = 1 if kind == "f4" else np.iinfo(kind).max
    if kind == "u1":
        assert np.array_equal(Image.open(output).convert(Image.fromarray(values).mode), values)
    else:
        assert load(output).dtype == kind
        assert np.array_equal(load(output), values)


@pytest.mark.parametrize("name", ["o.tif", "o.png"])
def test_colour_drawn_on_grey_makes_it_rgb(tmp_path, name):
    grey = samples("u2", 1)
    output = with_square(tmp_path, save(tmp_path / "in.tif", grey), name, "#ff0000")
    expected = np.dstack([grey] * 3)
    expected[:10, :10] = 65535, 0, 0
    assert np.array_equal(load(output), expected)


def twelve_bit_tiff(path, values):
    packed = np.packbits(values[..., None] >> np.arange(11, -1, -1) & 1).tobytes()
    height, width = values.shape
    tags = {256: width, 257: height, 258: 12, 259: 1, 262: 1, 273: 8, 278: height, 279: len(packed)}
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + len(packed))
    path.write_bytes(head + packed + struct.pack("<H", len(tags)) + entries + bytes(4))
    return path


def test_12_bits_span_black_to_white(render, tmp_path):
    values = samples("u2", 1, 4095)[:20]
    source = twelve_bit_tiff(tmp_path / "in.tif", values)
    assert rgb(render(source, tmp_path / "o.bmp"))[..., 0] == pytest.approx(
        values / 4095 * 255, abs=0.51
    )
    for name in ("o.tif", "o.png"):
        assert np.array_equal(load(render(source, tmp_path / name)) >> 4, values)


@pytest.mark.parametrize(
    ("kind", "low", "high", "white"),
    [
        ("u2", 0, 30000, 65535),
        ("u2", 0, 4000, 4095),
        ("u2", 0, 200, 255),
        ("f4", 0, 0.5, 1),
        ("f2", 0, 1, 1),
        ("f4", 0, 240, 255),
        ("f8", 0, 7, 7),
        ("f4", 0, 0.001, 0.001),
        ("f4", -2, 3, 3),
        ("i2", -1000, 3000, 3000),
        ("u4", 0, 10**6, 10**6),
    ],
)
def test_nodes_see_the_whole_range_and_the_values_are_kept(
    render, tmp_path, kind, low, high, white
):
    values = np.linspace(low, high, 200).reshape(10, 20).astype(kind)
    source = save(tmp_path / "in.tif", values)
    expected = (values.astype(float) - low) / (white - low) * 255
    assert read_picture(source)[..., 1] == pytest.approx(expected, abs=0.51)
    kept = tifffile.imread(render(source, tmp_path / "o.tif"))
    assert kept.dtype == kind
    assert np.array_equal(kept, values)


def test_floats_that_are_no_numbers_and_floats_to_png(render, tmp_path):
    source = save(tmp_path / "in.tif", np.array([[np.nan, np.inf, -np.inf, 0.25]], "f4"))
    assert load(render(source, tmp_path / "o.png")).tolist() == [[0, 65535, 0, 16384]]


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"bigtiff": True},
        {"tile": (16, 16), "compression": "zstd"},
        {"compression": "packbits"},
        {"planarconfig": "separate"},
    ],
    ids=str,
)
def test_every_layout_gives_the_same_picture(render, tmp_path, options):
    values = samples("u2", 3)
    stored = np.moveaxis(values, 2, 0) if "planarconfig" in options else values
    assert np.array_equal(
        load(render(save(tmp_path / "in.tif", stored, **options), tmp_path / "o.png")), values
    )


def test_inverted_grey_and_premultiplied_alpha(tmp_path):
    grey = samples("u2", 1)
    seen = read_picture(save(tmp_path / "a.tif", ~grey, photometric="miniswhite"))
    assert seen[..., 0] == pytest.approx(grey / 257, abs=0.51)
    half = np.full((2, 2, 4), (32768, 16384, 0, 32768), "u2")
    seen = read_picture(save(tmp_path / "b.tif", half, extrasamples=["assocalpha"]))
    assert seen[0, 0].tolist() == pytest.approx((255, 128, 0, 128), abs=1)


@pytest.mark.parametrize("name", ["o.tif", "o.png"])
def test_a_deep_picture_is_turned_and_keeps_its_profile_and_dpi(render, tmp_path, name):
    values, profile = (
        samples("u2", 3),
        ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
    )
    tags = {"iccprofile": profile, "resolution": (600, 300), "extratags": [(274, "H", 1, 6)]}
    output = render(save(tmp_path / "in.tif", values, description="Jo's", **tags), tmp_path / name)
    assert np.array_equal(load(output), np.rot90(values, -1))
    info = Image.open(output).info
    assert info["icc_profile"] == profile
    assert [float(n) for n in info["dpi"]] == pytest.approx((300, 600), abs=0.013)
    assert b"Jo's" not in output.read_bytes()


def test_deep_grey_keeps_its_profile(render, tmp_path):
    linear, values = imagecodecs.cms_profile("gray", gamma=1.0), samples("u2", 1)
    source = save(tmp_path / "in.tif", values, iccprofile=linear)
    in_srgb = 255 * (1.055 * (values / 65535) ** (1 / 2.4) - 0.055)
    bright = values > 8000
    assert rgb(render(source, tmp_path / "o.bmp"))[bright, 0] == pytest.approx(
        in_srgb[bright], abs=2
    )
    output = with_square(tmp_path, source, "o.tif", "#bcbcbc")
    assert Image.open(output).info["icc_profile"] == linear
    assert np.array_equal(load(output)[10:], values[10:])
    assert load(output)[5, 5] / 65535 == pytest.approx(0.5, abs=0.01)
    output = with_square(tmp_path, source, "o.png", "#ff0000")
    assert "icc_profile" not in Image.open(output).info
    assert load(output)[10:][bright[10:], 0] / 257 == pytest.approx(
        in_srgb[10:][bright[10:]], abs=2
    )


def test_a_transparent_colour_in_a_16_bit_png(tmp_path):
    Image.fromarray(np.array([[500, 60000]], "u2")).save(tmp_path / "a.png", transparency=500)
    assert read_picture(tmp_path / "a.png").tolist() == [[[2, 2, 2, 0], [233, 233, 233, 255]]]


def save_pages(path, images, **options):
    images[0].save(path, save_all=True, append_images=images[1:], **options)
    return path


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw", "tiffinfo": {274: 8}}])
def test_pages_of_every_mode_and_size(render, tmp_path, options):
    modes = ["1", "RGB", "P", "L", "CMYK", "RGBA", "LA", "1"]
    images = [Image.fromarray(noise(9 + n, 20 - n, n)).convert(m) for n, m in enumerate(modes)]
    output = render(save_pages(tmp_path / "in.tif", images, **options), tmp_path / "o.tif")
    pages = [
        np.asarray(page.convert("RGBA")) for page in ImageSequence.Iterator(Image.open(output))
    ]
    for page, image in zip(pages, images, strict=True):
        assert np.array_equal(page, np.rot90(image.convert("RGBA"), bool(options))), image.mode


def test_each_page_keeps_its_depth_and_thumbnails_are_dropped(render, tmp_path):
    pages = [samples("f4", 3), samples("u2", 1)[:9], samples("u1", 3)[:, :7]]
    for page in pages:
        save(tmp_path / "in.tif", page, append=True)
        save(tmp_path / "in.tif", page[::2, ::2], append=True, subfiletype=1)
    _, written = cv2.imreadmulti(str(render(tmp_path / "in.tif", tmp_path / "o.tif")), flags=-1)
    for page, expected in zip(written, pages, strict=True):
        assert np.array_equal(page[..., ::-1] if page.ndim == 3 else page, expected)


@pytest.fixture
def album(tmp_path):
    """The same face in the same place twice, then no face, then one on a page of another size."""
    pages = [((160, 120), [(40, 40)])] * 2 + [((160, 120), []), ((120, 200), [(60, 140)])]
    images = [Image.fromarray(with_red_squares(size, at, 16)) for size, at in pages]
    return save_pages(tmp_path / "album.tif", images)


def test_every_page_is_masked_and_none_is_tracked_into_the_next(album, spotter, tmp_path):
    found, model = tmp_path / "d.jsonl", f"Detector.model={spotter}"
    command = ("render", "anonymize", album, *SOLID, "--set")
    engine(*command, model, "-o", tmp_path / "o.tif", "--detections", found)
    pages = [np.asarray(page) for page in ImageSequence.Iterator(Image.open(tmp_path / "o.tif"))]
    assert [page.shape[:2] for page in pages] == [(120, 160)] * 3 + [(200, 120)]
    assert [is_black(page, 48, 48) for page in pages] == [True, True, False, False]
    assert is_black(pages[3], 68, 148)
    faces = [line["faces"] for line in lines(found)]
    ids = [face["id"] for page in faces for face in page]
    assert (len(set(ids)), faces[2]) == (len(ids), [])
    ImageSequence.Iterator(Image.open(album))[3].save(tmp_path / "alone.png")
    batch = Batch(
        find_scene("anonymize"),
        {"Detector.model": spotter, "Mask.mode": "solid"},
        Encoding(),
        overwrite=True,
    )
    batch.run(plan_jobs([str(tmp_path / "alone.png")], str(tmp_path / "o.png")), ProgressDisplay())
    assert np.array_equal(pages[3], rgb(tmp_path / "o.png"))
    engine(*command, f"Detector.playback={found}", "-o", tmp_path / "again.tif")
    for again, page in zip(
        ImageSequence.Iterator(Image.open(tmp_path / "again.tif")), pages, strict=True
    ):
        assert difference(again, page) < 0.1


def test_pages_are_stills_and_the_window_shows_each_for_a_while(album):
    assert all(frame.still and frame.jump for frame in PictureReader(album, Wants()).frames())
    with closing(open_feed(str(album), Wants(), loop=True)) as feed:
        frames = [feed.read() for _ in range(241)]
    assert [(n, f.page) for n, f in enumerate(frames) if f.jump] == [
        (60 * n, n % 4) for n in range(5)
    ]


def test_pages_make_a_slide_show_but_not_one_jpeg(album, render, tmp_path):
    assert [frame.time for frame in decoded(render(album, tmp_path / "o.mp4"))] == [0, 1, 2, 3]
    with pytest.raises(EngineError, match="has many; name a TIFF"):
        open_input(plan_jobs([str(album)], str(tmp_path / "o.jpg")).jobs[0])


def test_a_tiff_that_is_cut_anywhere_is_refused(tmp_path):
    for number in range(3):
        save(tmp_path / "whole.tif", noise(12, 9, number), append=True, compression="lzw")
    whole = (tmp_path / "whole.tif").read_bytes()
    for length in range(4, len(whole) - 8, 37):
        (tmp_path / "cut.tif").write_bytes(whole[:length])
        with pytest.raises(EngineError, match=r"cut\.tif: "):
            list(PictureReader(tmp_path / "cut.tif", Wants()).frames())


def test_channels_that_would_be_lost_are_refused(tmp_path):
    save(tmp_path / "a.tif", samples("u2", 5), photometric="minisblack", planarconfig="contig")
    with pytest.raises(EngineError, match="many layers or channels"):
        read_picture(tmp_path / "a.tif")


def test_a_damaged_header_gives_a_picture_or_a_message(tmp_path):
    whole = save(tmp_path / "a.tif", samples("u2", 3), resolution=(300, 300)).read_bytes()
    random, messages = np.random.default_rng(0), []
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[random.integers(200)] = random.integers(256)
        (tmp_path / "a.tif").write_bytes(damaged)
        try:
            assert read_picture(tmp_path / "a.tif").shape[2] == 4
        except EngineError as error:
            messages.append(str(error))
    assert messages
    assert all("a.tif: " in message for message in messages)
