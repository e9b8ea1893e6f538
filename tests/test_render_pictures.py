"""Stills and animations."""

import struct
import subprocess
import sys
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, ImageSequence

from engine import ASSETS, EngineError, limits
from engine.batch.plan import plan_jobs
from engine.batch.renderer import open_input
from engine.media.frame import Wants
from engine.media.pictures import PictureReader, enable_heif, read_picture
from helpers import difference, engine, lines, make_video, noise, rgb, texture, write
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


@pytest.mark.parametrize(
    "name",
    [
        "imageio:astronaut.png",
        "a.zip/b.png",
        "<video0>.png",
        "<screen>.tif",
        "~/c.png",
        "http:x.png",
    ],
)
def test_a_name_is_only_a_files_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(noise(9, 7)).save(tmp_path / name)
    assert np.array_equal(read_picture(Path(name))[..., :3], noise(9, 7))


def test_content_decides_the_format_but_only_among_ours(tmp_path):
    for kind in ("TIFF", "BMP"):
        Image.fromarray(noise(9, 7)).save(tmp_path / "a.png", kind)
        assert np.array_equal(read_picture(tmp_path / "a.png")[..., :3], noise(9, 7))
    Image.fromarray(noise(9, 7)).save(tmp_path / "a.png", "PPM")
    with pytest.raises(EngineError, match="not a picture"):
        read_picture(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
@pytest.mark.parametrize("disposal", [1, 2])
def test_an_animations_frames_are_composed_as_pillow_does(tmp_path, suffix, disposal):
    frames = [Image.new("RGBA", (24, 16)) for _ in range(4)]
    for number, frame in enumerate(frames):
        frame.paste(Image.fromarray(noise(6, 6, number)), (5 * number, 2 * number))
    path = tmp_path / f"a{suffix}"
    frames[0].save(path, save_all=True, append_images=frames[1:], disposal=disposal, duration=40)
    expected = [np.asarray(f.convert("RGBA")) for f in ImageSequence.Iterator(Image.open(path))]
    read = list(PictureReader(path, Wants()).frames())
    assert np.array_equal([frame.planes[0] for frame in read], expected)
    assert [(frame.pts, frame.has_alpha) for frame in read] == [(40 * n, True) for n in range(4)]


@pytest.mark.parametrize("source", [".jpg", ".png", ".tif", ".bmp"])
@pytest.mark.parametrize("target", [".jpg", ".png", ".tif", ".bmp"])
def test_dpi_is_kept(render, tmp_path, source, target):
    Image.fromarray(noise(8, 8)).save(tmp_path / f"in{source}", dpi=(300, 72))
    output = Image.open(render(tmp_path / f"in{source}", tmp_path / f"out{target}"))
    assert [float(n) for n in output.info["dpi"]] == pytest.approx((300, 72), abs=0.013)


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".tif"])
def test_dpi_in_exif_turns_with_the_picture(render, tmp_path, suffix):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x011A: 100.0, 0x011B: 50.0, 0x0128: 3})  # dots a centimetre
    Image.fromarray(noise(8, 8)).save(tmp_path / f"in{suffix}", exif=exif)
    assert Image.open(render(tmp_path / f"in{suffix}", tmp_path / "o.jpg")).info["dpi"] == (
        127,
        254,
    )


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_no_dpi_is_made_up(render, tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 1
    Image.fromarray(noise(8, 8)).save(tmp_path / f"in{suffix}", exif=exif)
    assert "dpi" not in Image.open(render(tmp_path / f"in{suffix}", tmp_path / "out.png")).info


def gif_of(path, side, count):
    """Each frame claims the whole picture and holds one pixel, so none of them can be decoded."""
    frame = b"!\xf9\4\x08\4\0\0\0," + struct.pack("<4HB", 0, 0, side, side, 0) + b"\2\2D\1\0"
    path.write_bytes(
        b"GIF89a" + struct.pack("<2H", side, side) + b"\x80" + bytes(8) + frame * count + b";"
    )
    return path


@pytest.mark.parametrize(
    ("side", "count", "message"),
    [(2000, 51, "200 megapixels in all"), (60000, 2, "limit of 128 megapixels")],
)
def test_a_gif_past_a_limit_is_refused_before_it_is_decoded(tmp_path, side, count, message):
    [job] = plan_jobs([str(gif_of(tmp_path / "a.gif", side, count))], str(tmp_path / "o.gif")).jobs
    with pytest.raises(EngineError, match=message):
        open_input(job)


def test_so_is_a_video_too_long_for_a_gif(tmp_path, monkeypatch):
    video = make_video(tmp_path / "v.mp4", [noise(32, 32)] * 5)
    [job] = plan_jobs([str(video)], str(tmp_path / "o.gif")).jobs
    monkeypatch.setattr(limits, "ANIMATION_PIXELS", 5 * 32 * 32)
    open_input(job).close()
    monkeypatch.setattr(limits, "ANIMATION_PIXELS", 5 * 32 * 32 - 1)
    with pytest.raises(EngineError, match="name a video instead"):
        open_input(job)


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_alpha_survives_a_profile(tmp_path, mode):
    profile = imagecodecs.cms_profile("srgb" if mode == "RGBA" else "gray", gamma=2.2)
    image = Image.fromarray(np.dstack([noise(300, 5), noise(300, 5, 1)[..., 0]])).convert(mode)
    image.save(tmp_path / "a.png", icc_profile=profile)
    assert np.array_equal(read_picture(tmp_path / "a.png")[..., 3], image.getchannel("A"))


def test_a_wide_picture_is_turned_whole(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(3, 600)).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_picture(tmp_path / "a.png")[..., :3], np.rot90(noise(3, 600), -1))


def test_bundled_art_is_read_the_same_without_imageio():
    for path in ASSETS.rglob("*.png"):
        assert np.array_equal(
            read_picture(path), next(PictureReader(path, Wants()).frames()).planes[0]
        )
    script = (
        "import sys, engine; from engine.media.pictures import read_picture; "
        "read_picture(next(engine.ASSETS.rglob('*.png'))); print('imageio' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
