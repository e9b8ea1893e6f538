"""Videos keep their timing, sound, size and colours, and nothing else rides along."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from helpers import decoded, difference, exact_rgb, make_video, rgb, texture

pytestmark = pytest.mark.usefixtures("each_conversion")

BARS = (
    np.array([[(200, 40, 40), (40, 180, 60), (50, 60, 210), (128, 128, 128)]], np.uint8)
    .repeat(48, 0)
    .repeat(16, 1)
)


def numbered(count):
    return [np.full((48, 64, 3), 20 + 8 * number, np.uint8) for number in range(count)]


def times(path):
    return [round(frame.time, 4) for frame in decoded(path)]


def beep_time(path):
    """Seconds from the first picture to the beep."""
    with av.open(str(path)) as file:
        for frame in file.decode(audio=0):
            samples = np.abs(av.AudioResampler("flt").resample(frame)[0].to_ndarray()[0])
            if (loud := np.flatnonzero(samples > 0.3)).size:
                start = 0 if path.suffix == ".avi" else times(path)[0]
                return frame.time + loud[0] / frame.sample_rate - start
    return None


@pytest.mark.parametrize(
    "timing",
    [
        {"rate": Fraction(24000, 1001)},
        {"rate": 60},
        {"times": [0, 10, 100, 133, 500, 533]},
        {"times": [2000, 2040, 2080, 2120, 2160, 2200]},
        {"times": [-80, -40, 0, 40, 80, 120]},
    ],
    ids=["23.976", "60", "variable", "late start", "edit list"],
)
def test_every_frame_keeps_its_timestamp(render, tmp_path, timing):
    source = make_video(tmp_path / "in.mp4", numbered(6), **timing)
    output = render(source, tmp_path / "out.mp4")
    assert times(output) == times(source)
    for ours, theirs in zip(decoded(output), decoded(source), strict=True):
        assert difference(exact_rgb(ours), exact_rgb(theirs)) < 1.5


@pytest.mark.parametrize(
    ("container", "audio", "name", "expected"),
    [
        ("mp4", "aac", "o.mp4", "aac"),
        ("mp4", "aac", "o.mkv", "aac"),
        ("mp4", "aac", "o.webm", "opus"),
        ("mov", "pcm_s16le", "o.mp4", "aac"),
        ("ts", "aac", "o.mp4", "aac"),
        ("ts", "aac", "o.ts", "aac"),
        ("avi", "mp2", "o.avi", "mp2"),
        ("avi", "pcm_u8", "o.flv", "aac"),
        ("mkv", "ac3", "o.avi", "mp3"),
        ("mkv", "libopus", "o.mov", "aac"),
        ("mkv", "flac", "o.mov", "aac"),
        ("mp4", "aac", "o.mxf", "pcm_s24le"),
        ("mp4", "aac", "o.ogv", "opus"),
    ],
)
def test_audio_is_kept_in_sync(render, tmp_path, container, audio, name, expected):
    source = make_video(tmp_path / f"in.{container}", numbered(25), audio=audio)
    output = render(source, tmp_path / name)
    with av.open(str(output)) as file:
        assert file.streams.audio[0].codec_context.codec.canonical_name == expected
    assert len(times(output)) == 25
    # AVI has no way to take off the MP3 encoder's delay.
    assert beep_time(output) == pytest.approx(
        beep_time(source), abs=0.03 if expected == "mp3" else 0.01
    )


def test_joined_streams_with_sound(render, tmp_path):
    part = make_video(tmp_path / "a.ts", numbered(25), audio="aac").read_bytes()
    (tmp_path / "in.ts").write_bytes(2 * part)
    assert np.diff(times(render(tmp_path / "in.ts", tmp_path / "out.mp4"))) == pytest.approx(
        [0.04] * 49
    )


@pytest.mark.parametrize("name", ["out.avi", "out.wmv"])
def test_containers_with_no_presentation_times(render, tmp_path, name):
    source = make_video(tmp_path / "in.mp4", numbered(6), times=[0, 40, 80, 1000, 1040, 2000])
    assert times(render(render(source, tmp_path / name), tmp_path / "back.mp4")) == times(source)


def test_audio_is_copied_or_left_out(render, tmp_path):
    def packets(path):
        with av.open(str(path)) as file:
            return [bytes(p) for p in file.demux() if p.stream.type == "audio" and p.size]

    source = make_video(tmp_path / "in.mp4", numbered(25), audio="aac")
    assert packets(render(source, tmp_path / "a.mp4")) == packets(source)
    assert packets(render(source, tmp_path / "b.mp4", audio=False)) == []


@pytest.mark.parametrize("tags", [(1, 1, 1, 1), (1, 1, 1, 2), (6, 6, 6, 1), (5, 5, 6, 2)])
def test_colours_and_their_tags(render, tmp_path, tags):
    source = make_video(tmp_path / "in.mp4", [BARS], tags=tags)
    assert difference(rgb(render(source, tmp_path / "out.png"))[:, 8::16], BARS[:, 8::16]) < 1.5
    [frame] = decoded(render(source, tmp_path / "out.mp4", quality=100))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == tags
    assert difference(exact_rgb(frame)[:, 8::16], BARS[:, 8::16]) < 2


@pytest.mark.parametrize(
    ("name", "codec", "size"),
    [
        ("out.mp4", None, (102, 76)),
        ("out.mp4", "hevc", (102, 76)),
        ("out.webm", None, (101, 75)),
    ],
)
def test_odd_sizes_come_out_as_players_take_them(render, tmp_path, name, codec, size):
    picture = texture(101, 75)
    source = make_video(tmp_path / "in.webm", [picture], codec="libvpx-vp9")
    [frame] = decoded(render(source, tmp_path / name, codec=codec))
    assert (frame.format.name, frame.width, frame.height) == ("yuv420p", *size)
    edged = np.pad(picture, [(0, size[1] - 75), (0, size[0] - 101), (0, 0)], "edge")
    assert difference(exact_rgb(frame), edged) < 9


@pytest.mark.parametrize(
    ("codec", "profile"), [(None, "High"), ("h264", "High"), ("libx264", "High 4:4:4 Predictive")]
)
def test_the_best_quality_is_lossless_only_on_request(render, tmp_path, codec, profile):
    source = make_video(tmp_path / "in.mp4", [BARS])
    with av.open(str(render(source, tmp_path / "out.mp4", codec=codec, quality=100))) as file:
        assert file.streams.video[0].profile == profile


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)]
)
def test_rotation_is_applied(render, tmp_path, degrees, mirrored):
    picture = texture(96, 48)
    source = make_video(tmp_path / "in.mp4", [picture], turn=(degrees, mirrored))
    [frame] = decoded(render(source, tmp_path / "out.mp4"))
    upright = np.rot90(picture, degrees // 90)
    assert frame.rotation == 0
    assert difference(exact_rgb(frame), upright[:, ::-1] if mirrored else upright) < 12


def test_pixel_aspect_is_kept(render, tmp_path):
    with av.open(str(tmp_path / "in.mp4"), "w") as file:
        stream = file.add_stream("libx264", 25, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(BARS)), *stream.encode(None)])
    with av.open(str(render(tmp_path / "in.mp4", tmp_path / "out.mp4"))) as file:
        assert file.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize("name", ["out.mov", "out.webm", "out.mkv"])
def test_alpha_is_kept_where_the_format_has_it(render, tmp_path, name):
    picture = np.dstack([BARS, np.repeat([[0, 255]], 32, 1).repeat(48, 0).astype(np.uint8)])
    source = make_video(tmp_path / "in.mov", [picture], codec="png", layout="rgba")
    back = np.asarray(Image.open(render(render(source, tmp_path / name), tmp_path / "back.png")))
    assert difference(back[..., 3], picture[..., 3]) < 2
    assert difference(back[:, 40::16, :3], BARS[:, 40::16]) < 4


@pytest.mark.parametrize(
    ("transfer", "grey", "white"), [(18, 0.38, 0.75), (16, 0.38, 0.58)], ids=["HLG", "PQ"]
)
def test_hdr_is_tone_mapped(render, tmp_path, transfer, grey, white):
    """The signal levels of 18% grey and of diffuse white are those of ITU-R BT.2408."""
    colors = np.array([[(grey,) * 3, (white,) * 3, (0, 0, 0), (white, grey, grey / 2)]]) * 255
    picture = colors.round().astype(np.uint8).repeat(48, 0).repeat(16, 1)
    source = make_video(
        tmp_path / "in.mp4", [picture], layout="yuv420p10le", tags=(9, 9, transfer, 1)
    )
    [frame] = decoded(render(source, tmp_path / "out.mp4"))
    mid, bright, black, orange = exact_rgb(frame)[24, 8::16].astype(int)
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)
    assert abs(mid - 103).max() < 8
    assert bright.min() > 215
    assert black.max() < 4
    assert orange[0] - orange[2] > 190


@pytest.mark.parametrize("codec", ["hevc", "av1", "ffv1", "prores"])
def test_codecs(render, tmp_path, codec, monkeypatch):
    monkeypatch.setattr("engine.media.video_writer.usable_cores", lambda: 64)
    picture = texture(128, 96)
    output = render(
        make_video(tmp_path / "in.mp4", [picture] * 3), tmp_path / "out.mkv", codec=codec
    )
    with av.open(str(output)) as file:
        assert file.streams.video[0].codec_context.codec.canonical_name == codec
    assert difference(exact_rgb(decoded(output)[2]), picture) < 12


def test_quality_trades_size(render, tmp_path):
    source = make_video(tmp_path / "in.mp4", [texture(128, 96, seed) for seed in range(4)])
    sizes = [render(source, tmp_path / f"{q}.mp4", quality=q).stat().st_size for q in (30, 90, 100)]
    assert sizes == sorted(set(sizes))


def test_a_hardware_encoder_is_used_only_if_it_opens(monkeypatch):
    from engine import Frame
    from engine.media import encoders

    for opening, chosen in (("h264_qsv", "h264_qsv"), ("", "libx264")):
        monkeypatch.setattr(encoders, "_opens", lambda name, *_, opening=opening: name == opening)
        assert (
            encoders.choose_encoder(encoders.Encoding(), "mp4", Frame((64, 48)), True).name
            == chosen
        )


@pytest.mark.parametrize(("name", "top"), [("h264_amf", 51), ("hevc_amf", 51), ("av1_amf", 255)])
def test_each_amf_encoder_gets_a_quantiser_on_its_own_scale(name, top):
    from engine import Frame
    from engine.media.encoders import Encoding, choose_encoder

    def share(quality):
        options = choose_encoder(Encoding(name, quality), "mp4", Frame((64, 48)), False).options
        return int(options["qp_i"]) / top, int(options["qp_p"]) / top

    assert share(90) == pytest.approx([20 / 51] * 2, abs=0.01)
    assert share(1) == (1, 1)


def test_a_size_change_in_mid_stream_is_fitted(render, tmp_path):
    parts = [
        make_video(tmp_path / "a.ts", [BARS] * 3),
        make_video(tmp_path / "b.ts", [np.full((96, 96, 3), 200, np.uint8)] * 3),
    ]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = decoded(render(tmp_path / "in.ts", tmp_path / "out.mp4"))
    assert [(frame.width, frame.height) for frame in frames] == [(64, 48)] * 6
    assert exact_rgb(frames[-1])[24, [2, 32], 0] == pytest.approx([0, 200], abs=5)


@pytest.mark.parametrize(
    "name",
    [
        "formats/mv_with_2_top_shots.mp4",
        "formats/dolbyVision-hdr.MOV",
        "formats/hlg10-color-test.mp4",
        "formats/sample_android_slow_motion.mp4",
        "video/face_noface.mov",
        "video/short_hamilton_clip.mp4",
    ],
)
def test_real_videos(render, data, tmp_path, name):
    output = render(data / name, tmp_path / "out.mp4", preset="ultrafast")
    original, ours = decoded(data / name), decoded(output)
    assert [frame.time for frame in ours] == pytest.approx(
        [frame.time for frame in original], abs=1e-3
    )
    upright = np.rot90(exact_rgb(original[0]), original[0].rotation // 90)
    assert exact_rgb(ours[0]).shape == upright.shape
    if original[0].color_trc not in (16, 18):
        assert difference(exact_rgb(ours[0]), upright) < 4
    with av.open(str(output)) as file, av.open(str(data / name)) as source:
        assert [stream.type for stream in file.streams] == [
            "video",
            *["audio"] * len(source.streams.audio),
        ]
        assert set(file.metadata) <= {
            "major_brand",
            "minor_version",
            "compatible_brands",
            "encoder",
        }


def test_cover_art_and_location_stay_behind(render, tmp_path):
    with av.open(str(tmp_path / "in.mkv"), "w") as file:
        file.metadata["location"] = "+48.8584+002.2945/"
        stream = file.add_stream("libx264", 25, width=64, height=48)
        Image.fromarray(texture(300, 300)).save(tmp_path / "cover.jpg")
        file.add_attachment("cover.jpg", "image/jpeg", (tmp_path / "cover.jpg").read_bytes())
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(BARS)), *stream.encode(None)])
    output = render(tmp_path / "in.mkv", tmp_path / "out.mkv")
    with av.open(str(output)) as file:
        assert [(stream.type, stream.width) for stream in file.streams] == [("video", 64)]
    assert b"48.8584" not in output.read_bytes()
