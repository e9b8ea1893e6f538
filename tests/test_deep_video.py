"""Video of more than 8 bits keeps them wherever no node drew, and never under a mask."""

import json

import av
import cv2
import numpy as np
import pytest

from engine import Picture
from engine.batch.batch import Batch
from engine.batch.plan import plan_jobs
from engine.batch.progress import ProgressDisplay
from engine.media.encoders import Encoding
from helpers import decoded, difference, exact_rgb, make_video, scene_with, texture, write

pytestmark = pytest.mark.usefixtures("each_conversion")


def samples(frame):
    return [
        np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width].astype(int)
        for plane in frame.planes
    ]


def deep_clip(path, codec, layout, luma=None, size=(64, 48), turn=None, **options):
    """By default a ramp so gentle that 8 bits would draw it in bands. A number pair is noise."""
    random = np.random.default_rng(0)
    frame = av.VideoFrame(*size, layout)
    step = 1 << frame.format.components[0].bits - 10
    for number, plane in enumerate(frame.planes):
        values = np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width]
        if luma:
            values[:] = random.integers(*((511, 514) if number else luma), values.shape) * step
        else:
            values[:] = (512 if number else 400 + np.arange(plane.width) * 16 // plane.width) * step
    with av.open(str(path), "w") as file:
        quiet = {"x265-params": "log-level=none:bframes=0"} if codec == "libx265" else {}
        stream = file.add_stream(codec, 25, options | quiet, width=size[0], height=size[1])
        stream.pix_fmt = layout
        if turn:
            stream.set_display_rotation(*turn)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def kind(path):
    with av.open(str(path)) as file:
        stream = file.streams.video[0]
        return stream.codec_context.codec.canonical_name, stream.profile, stream.format.name


def lossless(scene, source, output):
    plan = plan_jobs([str(source)], str(output))
    assert not Batch(scene, {}, Encoding("ffv1")).run(plan, ProgressDisplay()).failed
    return samples(decoded(output)[0])


@pytest.mark.parametrize(
    ("suffix", "codec", "layout", "options"),
    [
        ("mp4", "libx265", "yuv420p10le", {"crf": "2"}),
        ("mxf", "libx264", "yuv422p10le", {"crf": "2"}),
        ("webm", "libsvtav1", "yuv420p10le", {"crf": "1", "size": (128, 64)}),
        ("mov", "prores_ks", "yuv422p10le", {"profile": "lt"}),
        ("mxf", "prores_ks", "yuv422p10le", {"profile": "hq"}),
        ("mov", "prores_ks", "yuv444p10le", {"profile": "4444xq"}),
        ("mov", "dnxhd", "yuv422p10le", {"profile": "dnxhr_hqx", "size": (256, 128)}),
        ("mkv", "ffv1", "yuv444p12le", {}),
    ],
)
def test_depth_and_codec_are_kept(render, tmp_path, suffix, codec, layout, options):
    source = deep_clip(tmp_path / f"in.{suffix}", codec, layout, **options)
    output = render(source, tmp_path / f"out.{suffix}", quality=100)
    assert kind(output) == kind(source)
    [theirs], [ours] = decoded(source), decoded(output)
    step = 1 << ours.format.components[0].bits - 10
    # Through 8 bits, the mean error would be a whole step.
    assert difference(samples(ours)[0], samples(theirs)[0]) < 0.4 * step


@pytest.mark.parametrize(
    ("name", "codec", "expected"),
    [
        ("o.mp4", None, ("hevc", "Main 10", "yuv420p10le")),
        ("o.mp4", "h264", ("h264", "High", "yuv420p")),
        ("o.webm", None, ("av1", "Main", "yuv420p10le")),
        ("o.webm", "vp9", ("vp9", "Profile 0", "yuv420p")),
        ("o.flv", None, ("h264", "High", "yuv420p")),
    ],
)
def test_prores_into_other_containers(render, tmp_path, name, codec, expected):
    pictures = [texture(97, 73)]
    source = make_video(tmp_path / "in.mov", pictures, codec="prores_ks", layout="yuv422p10le")
    output = render(source, tmp_path / name, codec=codec)
    assert kind(output) == expected
    assert difference(exact_rgb(decoded(output)[0])[:73, :97], pictures[0]) < 12


def test_deep_rgb_and_alpha(render, tmp_path):
    picture = np.dstack([texture(64, 48), np.tile(np.arange(3, 256, 4, np.uint8), (48, 1))])
    source = make_video(tmp_path / "in.mov", [picture], codec="png", layout="rgba64be")
    [frame] = decoded(render(source, tmp_path / "out.mov"))
    assert difference(frame.to_ndarray(format="rgba"), picture) < 2


@pytest.mark.parametrize("layout", ["yuv420p10le", "yuv422p10le"])
@pytest.mark.parametrize("turn", [(0, False), (90, False), (180, False), (270, True)])
def test_only_touched_samples_change(tmp_path, layout, turn):
    def upright(plane):
        return np.rot90(plane, turn[0] // 90)[:, :: -1 if turn[1] else 1]

    source = deep_clip(tmp_path / "in.mkv", "ffv1", layout, (100, 800), turn=turn)
    scene = scene_with(tmp_path, "{type: SpriteNode, size: [11, 7], pivot: [0, 0]}")
    ours, theirs = lossless(scene, source, tmp_path / "o.mkv"), samples(decoded(source)[0])
    expected = upright(theirs[0]).copy()
    assert abs(ours[0][:7, :11] - 940).max() <= 1
    expected[:7, :11] = ours[0][:7, :11]
    assert np.array_equal(ours[0], expected)
    if ours[1].shape == upright(theirs[1]).shape:
        assert np.array_equal(ours[1][:, 6:], upright(theirs[1])[:, 6:])


def black_mask(folder, source):
    line = {"source": source, "frame": 0, "faces": [{"box": [16, 8, 48, 40]}]}
    write(folder / "d.jsonl", json.dumps(line))
    mask = "{type: FaceMaskNode, mode: solid}"
    return scene_with(folder, f"{{type: FaceDetectorNode, playback: d.jsonl, children: [{mask}]}}")


def test_a_black_mask_takes_nothing_from_a_face_that_is_black_in_8_bits(tmp_path):
    source = deep_clip(tmp_path / "in.mkv", "ffv1", "yuv420p10le", (30, 58))
    assert not exact_rgb(decoded(source)[0]).any()
    luma, *chroma = lossless(black_mask(tmp_path, "in.mkv"), source, tmp_path / "o.mkv")
    assert np.unique(luma[14:34, 22:42]).tolist() == [64]
    assert np.unique(np.array(chroma)[:, 7:17, 11:21]).tolist() == [512]


@pytest.mark.parametrize("name", ["o.png", "o.tiff"])
def test_the_same_holds_for_a_16_bit_picture(tmp_path, name):
    pixels = np.random.default_rng(0).integers(0, 120, (48, 64, 3), np.uint16)
    cv2.imwrite(str(tmp_path / "in.png"), pixels)
    plan = plan_jobs([str(tmp_path / "in.png")], str(tmp_path / name))
    assert (
        Batch(black_mask(tmp_path, "in.png"), {}, Encoding()).run(plan, ProgressDisplay()).written
    )
    assert not cv2.imread(str(tmp_path / name), cv2.IMREAD_UNCHANGED)[14:34, 22:42].any()


@pytest.mark.parametrize("turn", [(0, False), (90, False), (180, False)])
def test_no_covered_pixel_has_any_part_in_the_output(plain, tmp_path, monkeypatch, turn):
    """Chroma samples at a mask's edge stand for covered and uncovered pixels together."""
    source = deep_clip(tmp_path / "in.mkv", "ffv1", "yuv420p10le", (30, 58), (63, 47), turn)
    covered = np.random.default_rng(1).random((47, 63)) < 0.2
    monkeypatch.setattr(Picture, "coverage", lambda _: np.rot90(covered, turn[0] // 90))
    ours = [np.rot90(p, -turn[0] // 90) for p in lossless(plain, source, tmp_path / "o.mkv")]
    theirs = samples(decoded(source)[0])
    shared = np.pad(covered, (0, 1)).reshape(24, 2, 32, 2).any(axis=(1, 3))
    assert np.array_equal(ours[0], np.where(covered, 64, theirs[0]))
    assert np.array_equal(ours[1:], np.where(shared, 512, theirs[1:]))


@pytest.mark.parametrize(
    "change", ["self.picture.texture.clear()", "self.picture.view = (0, 0, 32, 24)"]
)
def test_what_a_script_wipes_or_crops_away_does_not_come_back(tmp_path, change):
    wiped = "clear" in change
    source = deep_clip(
        tmp_path / "in.mkv", "ffv1", "yuv420p10le", (300, 800) if wiped else (30, 58)
    )
    script = f"from engine import Node\nclass A(Node):\n  def update(self, dt): {change}"
    write(tmp_path / "a.py", script)
    luma = lossless(scene_with(tmp_path, "{script: a.py}"), source, tmp_path / "o.mkv")[0]
    assert np.unique(luma).tolist() == [64]
