"""Stills and animations."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence

from engine.media.pictures import enable_heif
from helpers import difference, engine, lines, noise, rgb, texture, write
from toy_models import with_red_squares


def as_rgba16(path):
    """Through OpenCV's libpng, which the product does not use."""
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    pixels = pixels.astype(np.uint16) * (257 if pixels.dtype == np.uint8 else 1)
    codes = {2: cv2.COLOR_GRAY2BGRA, 3: cv2.COLOR_BGR2BGRA}
    return pixels if pixels.shape[2:] == (4,) else cv2.cvtColor(pixels, codes[pixels.ndim])


def test_png_to_png_is_identical(render, data, tmp_path):
    files = sorted((data / "formats").glob("*.png"))
    assert len(files) == 14
    for file in files:
        assert np.array_equal(as_rgba16(render(file, tmp_path / "out.png")), as_rgba16(file)), file


@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_only_touched_pixels_change(tmp_path, depth):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(depth).max, (31, 45, 4)).astype(depth)
    cv2.imwrite(str(tmp_path / "in.png"), pixels)
    scene = write(
        tmp_path / "s.yaml", "version: 1\nroot: {type: SpriteNode, size: [10, 10], pivot: [0, 0]}"
    )
    engine("render", scene, tmp_path / "in.png", "-o", tmp_path / "out.png")
    pixels[:10, :10] = np.iinfo(depth).max
    assert np.array_equal(cv2.imread(str(tmp_path / "out.png"), cv2.IMREAD_UNCHANGED), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".png", ".tiff"])
def test_orientations(render, tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"in{suffix}"
    exif[0x0112] = orientation
    stored = texture(60, 36)
    Image.fromarray(stored).save(path, exif=exif, quality=95)
    turns = {
        1: stored,
        2: stored[:, ::-1],
        3: stored[::-1, ::-1],
        4: stored[::-1],
        5: stored.swapaxes(0, 1),
        6: np.rot90(stored, -1),
        7: np.rot90(stored, 2).swapaxes(0, 1),
        8: np.rot90(stored),
    }
    assert difference(rgb(render(path, tmp_path / "out.png")), turns[orientation]) < 6


def test_faces_are_found_upright(spotter, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(with_red_squares((160, 120), [(20, 60)], 16))).save(
        tmp_path / "in.png", exif=exif
    )
    engine(
        "render",
        "face",
        tmp_path / "in.png",
        "-o",
        tmp_path / "o.png",
        "--set",
        f"Detector.model={spotter}",
        "--detections",
        tmp_path / "d.jsonl",
    )
    [line] = lines(tmp_path / "d.jsonl")
    assert line == {
        "source": "in.png",
        "size": [160, 120],
        "frame": 0,
        "time": 0.0,
        "faces": [{"box": [20, 60, 36, 76], "score": pytest.approx(1, abs=0.01)}],
    }


def test_real_formats_open_and_carry_nothing_extra(render, data, tmp_path):
    enable_heif()
    suffixes = (".jpg", ".heic", ".webp", ".avif", ".mpo")
    for file in (f for f in sorted((data / "formats").iterdir()) if f.suffix.lower() in suffixes):
        output = Image.open(render(file, tmp_path / file.name.replace("HEIC", "jpg")))
        expected = ImageOps.exif_transpose(Image.open(file))
        assert output.size == expected.size, file
        assert not output.getexif()
        assert not {"exif", "xmp", "comment", "photoshop", "mp"} & {
            key for key in output.info if output.info[key]
        }
        assert getattr(output, "n_frames", 1) == 1
        if expected.mode == "RGBA":
            assert np.array_equal(output.getchannel("A"), expected.getchannel("A"))
        else:
            assert difference(output.convert("RGB"), expected.convert("RGB")) < (
                30 if expected.mode == "CMYK" else 5
            ), file


def test_heic_is_written(render, tmp_path):
    Image.fromarray(texture(97, 65)).save(tmp_path / "in.png")
    assert difference(rgb(render(tmp_path / "in.png", tmp_path / "out.HEIC")), texture(97, 65)) < 6


def test_a_profile_is_carried_or_applied(render, tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = ord("b"), ord("r")  # a profile in which red means blue
    Image.new("RGB", (8, 8), (250, 0, 0)).save(tmp_path / "in.png", icc_profile=bytes(profile))
    carried = Image.open(render(tmp_path / "in.png", tmp_path / "out.png"))
    assert (carried.info["icc_profile"], carried.getpixel((0, 0))) == (profile, (250, 0, 0))
    assert rgb(render(tmp_path / "in.png", tmp_path / "out.bmp"))[0, 0] == pytest.approx(
        (0, 0, 250), abs=2
    )


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_animations_keep_their_timing(render, tmp_path, suffix):
    frames = [Image.new("RGB", (20, 20), color) for color in ("red", "lime", "blue")]
    frames[0].save(
        tmp_path / "in.gif", save_all=True, append_images=frames[1:], duration=[50, 200, 80], loop=3
    )
    output = Image.open(render(tmp_path / "in.gif", tmp_path / f"out{suffix}"))
    seen = [
        (np.argmax(f.convert("RGB").getpixel((5, 5))), f.info["duration"])
        for f in ImageSequence.Iterator(output)
    ]
    assert (seen, output.info["loop"]) == ([(0, 50), (1, 200), (2, 80)], 3)


def test_what_lies_under_transparency_is_not_brought_out(render, tmp_path):
    Image.fromarray(np.dstack([noise(16, 16), np.zeros((16, 16), np.uint8)])).save(
        tmp_path / "in.png"
    )
    assert rgb(render(tmp_path / "in.png", tmp_path / "out.jpg")).min() > 250


def test_a_48_megapixel_photo_works_and_a_larger_one_is_refused(spotter, tmp_path):
    Image.new("RGB", (8000, 6000), "teal").save(tmp_path / "big.jpg")
    Image.new("1", (12000, 12000)).save(tmp_path / "huge.png")
    Image.new("1", (40000, 2)).save(tmp_path / "wide.png")
    output = engine(
        "render",
        "face",
        tmp_path / "big.jpg",
        tmp_path / "huge.png",
        tmp_path / "wide.png",
        "-o",
        tmp_path / "out",
        "--set",
        f"Detector.model={spotter}",
        status=1,
    )
    assert "past the limit of 128 megapixels" in output
    assert "past the GPU's limit" in output
    assert [Image.open(path).size for path in (tmp_path / "out").iterdir()] == [(8000, 6000)]
