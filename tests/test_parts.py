"""--start, --end and --matte."""

from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from edit_suite import SIZE, anonymiser, black_at, squares
from engine.media.timecode import advanced, frames_in
from helpers import command, decoded, exact_rgb, lines, make_video, rgb, scene_with, write
from test_broadcast_video import beeps, clip, flashes, seconds_of
from toy_models import with_red_squares


@pytest.mark.parametrize(
    ("name", "audio", "clock", "output", "codec"),
    [
        ("a.mp4", "aac", 0, "o.mp4", "aac"),
        ("a.mov", "pcm_s24le", 0, "o.mov", "pcm_s24le"),
        ("a.mkv", "flac", 5000, "o.mkv", "flac"),
        ("a.ts", "mp2", 5000, "o.webm", "opus"),
    ],
)
def test_a_part_has_its_own_frames_and_sound(plain, tmp_path, name, audio, clock, output, codec):
    source, output = clip(tmp_path / name, clock, audio=audio), tmp_path / output
    command("render", plain, source, "-o", output, "--start", "0.2", "--end", "0:00.72")
    assert len(decoded(output)) == 13
    assert flashes(output) == pytest.approx([0.2], abs=0.011)
    assert beeps(output) == pytest.approx([0.2], abs=0.012)
    assert seconds_of(output) == pytest.approx(0.52, abs=0.03)
    with av.open(str(output)) as file:
        assert file.streams.audio[0].codec_context.codec.canonical_name == codec


def test_no_sound_from_after_the_end_is_in_a_part(plain, tmp_path):
    source = clip(tmp_path / "a.mov", audio="pcm_s16le")
    command("render", plain, source, "-o", tmp_path / "o.mov", "--end", "0.4")
    assert not beeps(tmp_path / "o.mov")


def numbered(path, **options):
    return make_video(path, [np.full((32, 32, 3), 3 * n, np.uint8) for n in range(80)], **options)


def numbers(path):
    return [round(exact_rgb(frame).mean() / 3) for frame in decoded(path)]


def test_parts_join_up_however_their_times_are_typed(plain, tmp_path):
    source, found = numbered(tmp_path / "a.mp4", rate=Fraction(30000, 1001)), []
    cuts = [None, "0.33", "00:00:01:05", "50f", "2s", None]
    for number, (start, end) in enumerate(pairwise(cuts)):
        ends = [*(["--start", start] if start else []), *(["--end", end] if end else [])]
        command("render", plain, source, "-o", tmp_path / f"{number}.mp4", *ends)
        found.append(numbers(tmp_path / f"{number}.mp4"))
    assert [part[0] for part in found] == [0, 10, 35, 50, 60]
    assert [n for part in found for n in part] == list(range(80))


def test_a_timecode_is_the_footages_own_and_is_carried_on(plain, tmp_path):
    source, output = tmp_path / "a.mov", tmp_path / "o.mov"
    with av.open(str(numbered(tmp_path / "b.mov"))) as old, av.open(str(source), "w") as new:
        new.metadata["timecode"] = "10:00:00:20"
        stream = new.add_stream_from_template(old.streams[0])
        stream.codec_context.framerate = 25
        for packet in (each for each in old.demux() if each.size):
            packet.stream = stream
            new.mux(packet)
    command("render", plain, source, "-o", output, "--start", "10:00:03:00")
    assert numbers(output)[0] == 55
    with av.open(str(output)) as file:
        assert file.streams.video[0].metadata["timecode"] == "10:00:03:00"
    said = command(
        "render", plain, source, "-o", tmp_path / "p.mov", "--start", "0:00:01:00", status=1
    )
    assert "starts at 10:00:00:20" in said


def test_drop_frame_timecode_counts_as_the_standard_says():
    rate = Fraction(30000, 1001)
    labels = [
        f"00:{m:02}:{s:02};{f:02}"
        for m in range(12)
        for s in range(60)
        for f in range(30)
        if m % 10 == 0 or s or f > 1
    ]
    for number in [*range(1790, 1810), *range(17975, 17990), *range(0, len(labels), 97)]:
        assert frames_in(labels[number], rate, drops=True) == number
        assert advanced(labels[0], number, rate) == labels[number]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--start", "2", "--end", "1"), "not a length"),
        (("--start", "soon"), "not a time"),
        (("--start", "1:00"), "it ends at 0:03.20"),
        (("--start", "00:00:01:25"), "at 25 frames a second"),
        (("--start", "0.01", "--end", "0.02"), "no frame between"),
        (("--matte",), "this scene has none"),
    ],
)
def test_what_cannot_be_done_is_refused(plain, tmp_path, options, words):
    source = numbered(tmp_path / "a.mp4")
    assert words in command("render", plain, source, "-o", tmp_path / "o.mp4", *options, status=1)
    assert not (tmp_path / "o.mp4").exists()


def test_a_photo_has_no_parts_and_an_animation_has(plain, tmp_path):
    frames = [Image.new("RGB", (8, 8), (50 * n,) * 3) for n in range(5)]
    frames[0].save(tmp_path / "a.png")
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=100)
    said = command(
        "render", plain, tmp_path / "a.png", "-o", tmp_path / "o.png", "--end", 1, status=1
    )
    assert "a photo has no times" in said
    command("render", plain, tmp_path / "a.gif", "-o", tmp_path / "o.gif", "--start", 0.3)
    assert (Image.open(tmp_path / "o.gif").n_frames, rgb(tmp_path / "o.gif")[0, 0, 0]) == (2, 150)


def test_a_part_is_masked_as_the_whole_is_though_the_face_was_last_clear_long_before(
    spotter, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENGINE_ANALYSIS_MB", "0")
    frames = [with_red_squares(SIZE, [(40, 40)], 16) for _ in range(70)]
    for frame in frames[10:]:
        frame[40:56, 40:56] = (190, 60, 60)  # too weak to start a track
    frames[66][80:96, 120:136] = frames[67][80:96, 120:136] = (255, 0, 0)  # it is traced back
    source, scene = make_video(tmp_path / "a.mp4", frames), anonymiser(tmp_path, spotter)
    for name, options in (("whole", ()), ("part", ("--start", 2.4, "--end", 2.64))):
        output = tmp_path / f"{name}.mp4"
        command("render", scene, source, "-o", output, "--detections", tmp_path / name, *options)
    assert lines(tmp_path / "part") == lines(tmp_path / "whole")[60:66]
    assert black_at(tmp_path / "part.mp4", 48, 48) == list(range(6))
    assert 5 in black_at(tmp_path / "part.mp4", 128, 88)


def test_a_range_that_the_footage_never_reaches_is_named(spotter, tmp_path):
    source = squares(tmp_path / "a.mp4", [[(40, 40)]] * 8)
    scene = anonymiser(tmp_path, spotter, "during: '0.08-0.12, 1:00-'")
    said = command("render", scene, source, "-o", tmp_path / "o.mp4")
    assert black_at(tmp_path / "o.mp4", 48, 48) == [2, 3]
    assert "range from 1:00.00, but it ends at 0:00.32" in said


@pytest.mark.parametrize("mode", ["blur", "solid"])
def test_a_matte_is_white_under_the_masks_and_holds_nothing_of_the_picture(tmp_path, mode):
    deep = np.random.default_rng(0).integers(0, 200, (40, 60), np.uint16)  # black in 8 bits
    Image.fromarray(deep).save(tmp_path / "a.png")
    scene = scene_with(tmp_path, f"{{type: RegionMaskNode, mode: {mode}, region: [10, 5, 20, 15]}}")
    command("render", scene, tmp_path / "a.png", "-o", tmp_path / "o.png", "--matte")
    expected = np.zeros((40, 60, 3), np.uint8)
    expected[5:15, 10:20] = 255
    assert np.array_equal(np.asarray(Image.open(tmp_path / "o.png")), expected)


def test_a_videos_matte_is_silent_and_black_outside_the_masks_times(tmp_path, each_conversion):
    region = "{type: RegionMaskNode, region: [0, 0, 32, 48], during: 0.2-0.4}"
    output = tmp_path / "o.mp4"
    command(
        "render", scene_with(tmp_path, region), clip(tmp_path / "a.mp4"), "-o", output, "--matte"
    )
    frames = np.array([exact_rgb(frame) for frame in decoded(output)])
    assert np.flatnonzero(frames[:, 20, 10, 0] > 250).tolist() == list(range(5, 11))
    assert frames[:, :, 40:].max() < 5
    with av.open(str(output)) as file:
        assert not file.streams.audio


def test_a_second_source_in_a_part_is_where_the_whole_has_it(tmp_path):
    ramp = [np.full((32, 32, 3), 3 * n, np.uint8) for n in range(60)]
    source = make_video(tmp_path / "a.mp4", ramp)
    inset = "{name: Inset, type: SourceNode, source: a.mp4}"
    scene = scene_with(tmp_path, inset, "{type: SpriteNode, texture: ../Inset, pivot: [0, 0]}")
    command("render", scene, source, "-o", tmp_path / "o.mp4", "--start", "50f")
    assert abs(exact_rgb(decoded(tmp_path / "o.mp4")[0]).mean() - 150) < 4


def test_an_output_is_stale_once_two_of_the_scenes_files_swap(tmp_path):
    for name, colour in (("a", "red"), ("b", "blue"), ("in", "black")):
        Image.new("RGB", (8, 8), colour).save(tmp_path / f"{name}.png")
    sprites = (f"{{name: {name}, type: SpriteNode, texture: {name}.png}}" for name in "ab")
    render = "render", scene_with(tmp_path, *sprites), tmp_path / "in.png", "-o", tmp_path / "o.png"
    command(*render)
    for old, new in ("ac", "ba", "cb"):
        (tmp_path / f"{old}.png").rename(tmp_path / f"{new}.png")
    assert "--overwrite" in command(*render, status=1)


SLIDE = """from engine import Node
class Slide(Node):
    x = 0
    def update(self, dt):
        self.x += 5 * dt
        self.parent.region = (self.x, 0, self.x + 16, 32)
"""


def test_a_mask_that_a_script_moves_is_in_its_place_in_a_part(tmp_path):
    write(tmp_path / "slide.py", SLIDE)
    mask = "type: RegionMaskNode, mode: solid, region: [0, 0, 16, 32]"
    scene = scene_with(tmp_path, f"{{{mask}, children: [{{script: slide.py}}]}}")
    command("render", scene, numbered(tmp_path / "a.mp4"), "-o", tmp_path / "o.mp4", "--start", 3)
    assert black_at(tmp_path / "o.mp4", 29, 16) == list(range(5))


def test_a_parts_detections_play_back_in_that_part_and_no_wider(spotter, tmp_path):
    source, faces = squares(tmp_path / "a.mp4", [[(40, 40)]] * 20), tmp_path / "faces.jsonl"
    render = "render", anonymiser(tmp_path, spotter), source, "-o", tmp_path / "o.mp4"
    command(*render, "--start", "5f", "--end", "9f", "--detections", faces)
    again = *render, "--overwrite", "--set", f"Detector.playback={faces}"
    command(*again, "--start", "5f", "--end", "9f")
    assert black_at(tmp_path / "o.mp4", 48, 48) == list(range(4))
    assert "no line for frame 4" in command(*again, "--start", "4f", "--end", "9f", status=1)
    assert "no line for frame 9" in command(*again, "--start", "5f", "--end", "10f", status=1)


def test_a_shadertoy_shader_counts_a_parts_frames_as_the_whole_does(tmp_path):
    write(tmp_path / "a.glsl", "void mainImage(out vec4 O, vec2 U) { O = vec4(iFrame) / 85.0; }")
    scene = scene_with(tmp_path, "{type: ShaderNode, shader: a.glsl}")
    command("render", scene, numbered(tmp_path / "a.mp4"), "-o", tmp_path / "o.mp4", "--start", 3)
    assert numbers(tmp_path / "o.mp4") == list(range(75, 80))
