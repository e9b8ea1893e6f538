"""Camcorder and broadcast files: clocks that jump, lost packets, fields and labels."""

import json
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from av.stream import Disposition

from engine import EngineError
from engine.batch.batch import Batch
from engine.batch.plan import plan_jobs
from engine.batch.progress import ProgressDisplay
from engine.flow.detections_file import DetectionsFile
from engine.media.encoders import Encoding
from engine.media.frame import Wants
from engine.media.sources import open_reader
from helpers import decoded, difference, exact_rgb, lines, make_video, noise, scene_with, texture

PACKET = 188
WRAP = 2**33 / 90000


def clip(path, clock=0.0, sound=(0, 1), audio="aac", rate=48000, layout="mono", **options):
    """A second of video. At 0.4 s the picture flashes and the sound beeps."""
    codec, pictures = options.pop("codec", "libx264"), options.pop("pictures", None)
    if pictures is None:
        pictures = [np.full((48, 64, 3), 250 if n == 10 else 4 * n, np.uint8) for n in range(25)]
    with av.open(str(path), "w", container_options=options) as file:
        video = file.add_stream(codec, 25, {"g": "8", "bf": "2", "sc_threshold": "1000000000"})
        video.height, video.width = pictures[0].shape[:2]
        if codec == "libx264":
            video.options |= {"sc_threshold": "0", "preset": "veryfast"}
        track = file.add_stream(audio, rate, layout=layout)
        packets = []
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts = number
            packets += video.encode(frame)
        seconds = np.arange(round(sound[0] * rate), round(sound[1] * rate)) / rate
        samples = 0.8 * np.sin(2 * np.pi * 880 * seconds) * (np.abs(seconds - 0.45) < 0.05)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts = round(sound[0] * rate)
        packets += [*video.encode(None), *track.encode(frame), *track.encode(None)]
        for packet in sorted(packets, key=lambda packet: packet.dts * packet.time_base):
            ticks = round(clock / packet.time_base)
            packet.pts, packet.dts = packet.pts + ticks, packet.dts + ticks
            file.mux(packet)
    return path


def joined(path, *parts):
    path.write_bytes(b"".join(clip(path, **part).read_bytes() for part in parts))
    return path


def flashes(path):
    return [frame.time for frame in decoded(path) if exact_rgb(frame).mean() > 200]


def beeps(path):
    """As heard by a player that lays the samples end to end, whatever their stamps say."""
    with av.open(str(path)) as file:
        frames = list(file.decode(audio=0))
    mono = av.AudioResampler("flt", "mono", 48000)
    samples = np.hstack([part.to_ndarray()[0] for each in frames for part in mono.resample(each)])
    loud = np.flatnonzero(np.abs(samples) > 0.3) / 48000 + frames[0].time
    return loud[np.diff(loud, prepend=-9) > 0.2].tolist()


def seconds_of(path):
    with av.open(str(path)) as file:
        return (file.start_time + file.duration) / av.time_base


def run(scene, source, output, detections=None):
    batch = Batch(scene, {}, Encoding(), detections=detections)
    return batch.run(plan_jobs([str(source)], str(output)), ProgressDisplay())


def read(path, start=None, count=None):
    reader = open_reader(path, Wants())
    try:
        return list(islice(reader.frames(start), count))
    finally:
        reader.close()


@pytest.fixture
def anonymiser(tmp_path, spotter):
    mask = "{type: FaceTrackerNode, memory: 0.4, children: [{type: FaceMaskNode, mode: solid}]}"
    return scene_with(tmp_path, f"{{type: FaceDetectorNode, model: {spotter}, children: [{mask}]}}")


@pytest.mark.parametrize(
    ("name", "clock", "output"),
    [
        ("a.ts", 5000, "o.mp4"),
        ("a.ts", 5000, "o.avi"),
        ("a.ts", WRAP - 0.5, "o.mp4"),
        ("a.mkv", 5000, "o.mp4"),
        ("a.flv", 5000, "o.mkv"),
        ("a.mp4", 5000, "o.mp4"),
    ],
)
def test_a_clock_that_starts_late_or_wraps_runs_from_zero(plain, tmp_path, name, clock, output):
    source, output = clip(tmp_path / name, clock), tmp_path / output
    assert not run(plain, source, output, tmp_path / "d.jsonl").reports
    assert seconds_of(output) == pytest.approx(1, abs=0.07)
    assert beeps(output) == pytest.approx([0.4], abs=0.03)
    times = [line["time"] for line in lines(tmp_path / "d.jsonl")]
    assert times == pytest.approx(np.arange(25) / 25, abs=1e-3)
    assert read(source, 0.48, 1)[0].time == pytest.approx(0.48, abs=1e-3)
    assert open_reader(source, Wants()).duration == pytest.approx(1, abs=0.15)


JOINS = {
    "an hour later": [{}, {"clock": 3600}],
    "an hour earlier": [{"clock": 3600}, {}],
    "short sound": [{"sound": (0, 0.7)}] * 4,
    "late sound": [{"sound": (0.3, 1)}] * 3,
    "sound ahead of its picture": [
        {"clock": 9, "sound": (0, 0.7)},
        {"clock": 1, "sound": (-0.3, 1)},
    ],
    "another rate": [{}, {"clock": 1, "rate": 44100}, {"layout": "stereo"}],
    "more channels on an unbroken clock": [
        {"clock": 1, "audio": "mp2", "sound": (0, 0.96)},
        {"clock": 2, "audio": "mp2", "sound": (-0.04, 1), "layout": "stereo"},
    ],
}


@pytest.mark.parametrize("output", ["o.mp4", "o.webm"])
@pytest.mark.parametrize("parts", JOINS.values(), ids=JOINS)
def test_joined_files_follow_one_another_in_sync(plain, tmp_path, parts, output):
    outcome = run(plain, joined(tmp_path / "in.ts", *parts), tmp_path / output)
    assert "damaged" not in str(outcome.reports)
    times = [frame.time for frame in decoded(tmp_path / output)]
    assert times == pytest.approx(np.arange(25 * len(parts)) / 25, abs=0.008)
    assert beeps(tmp_path / output) == pytest.approx(np.arange(len(parts)) + 0.4, abs=0.03)


def test_sound_that_outlasts_its_picture_is_not_cut_at_a_join(render, tmp_path):
    output = render(joined(tmp_path / "in.ts", *[{"sound": (0, 1.5)}] * 2), tmp_path / "o.mp4")
    assert flashes(output) == pytest.approx([0.4, 1.9], abs=0.05)
    assert beeps(output) == pytest.approx(flashes(output), abs=0.03)


@pytest.mark.parametrize(
    "other",
    [
        {"mpegts_start_pid": "768"},
        {"mpegts_start_pid": "768", "pictures": [noise(96, 64)] * 50},
        {"mpegts_start_pid": "768", "mpegts_pmt_start_pid": "512", "mpegts_service_id": "7"},
    ],
    ids=["renumbered", "larger", "another service"],
)
def test_a_join_to_another_programme_is_refused_and_not_left_out(plain, tmp_path, other):
    [problem] = run(plain, joined(tmp_path / "in.ts", {}, other), tmp_path / "o.mp4").failed
    assert problem.endswith("in.ts: it joins different programmes; render the parts one by one")


@pytest.mark.parametrize("rates", [(48000, 22050), (22050, 48000)], ids=str)
def test_sound_whose_rate_halves_or_doubles_has_no_gaps(plain, tmp_path, rates):
    parts = ({"rate": rate, "max_delay": "700000"} for rate in rates)  # several packets to a stamp
    source = joined(tmp_path / "in.ts", *parts)
    assert not run(plain, source, tmp_path / "o.mp4").reports.get("in.ts")
    assert seconds_of(tmp_path / "o.mp4") == pytest.approx(2, abs=0.1)
    assert beeps(tmp_path / "o.mp4") == pytest.approx(flashes(tmp_path / "o.mp4"), abs=0.03)


def test_sound_that_changes_its_codec_is_named_and_not_copied(plain, tmp_path):
    source = joined(tmp_path / "in.ts", *[{}] * 3, {"audio": "mp2"})
    assert "the sound is missing" in run(plain, source, tmp_path / "o.mp4").reports["in.ts"][0]
    assert beeps(tmp_path / "o.mp4")[:3] == pytest.approx([0.4, 1.4, 2.4], abs=0.03)


@pytest.mark.parametrize(
    ("byte", "bit"), [(0, 4), (1, 4), (2, 2)], ids=["hours", "minutes", "brief"]
)
def test_one_wrong_stamp_does_not_hold_up_the_rest(render, tmp_path, byte, bit):
    source = joined(tmp_path / "in.ts", {"clock": 1.5}, {})
    data = bytearray(source.read_bytes())
    data[data.index(b"\0\0\1\xe0", starts_of(source)[1]) + 9 + byte] ^= bit
    source.write_bytes(data)
    output = render(source, tmp_path / "o.mp4")
    assert len(decoded(output)) == 50
    assert flashes(output)[1] == pytest.approx(1.4, abs=0.05)
    assert beeps(output)[1] == pytest.approx(flashes(output)[1], abs=0.03)


def test_a_rate_that_mxf_lacks_is_named(plain, tmp_path):
    source = make_video(tmp_path / "in.mp4", [texture(64, 48)] * 3, rate=13)
    assert "at 13 frames a second" in run(plain, source, tmp_path / "o.mxf").failed[0]


def test_joined_program_streams(render, tmp_path):
    part = {"codec": "mpeg2video", "audio": "mp2", "sound": (0, 0.7)}
    output = render(joined(tmp_path / "in.mpg", part, part), tmp_path / "o.mp4")
    assert flashes(output) == pytest.approx([0.4, 1.4], abs=0.01)
    assert beeps(output) == pytest.approx([0.4, 1.4], abs=0.03)


@pytest.mark.parametrize("name", ["o.mxf", "o.ogv"])
def test_a_container_of_one_rate_holds_a_frame_through_a_gap(render, tmp_path, name):
    output = render(joined(tmp_path / "in.ts", {"clock": 1}, {"clock": 3}), tmp_path / name)
    assert flashes(output) == pytest.approx([0.4, 2.4], abs=0.01)
    assert beeps(output) == pytest.approx([0.4, 2.4], abs=0.03)


@pytest.mark.parametrize("clocks", [[5000], [1, 3600], [1, 1, 1], [3600, 50]], ids=str)
@pytest.mark.parametrize("released", [True, False], ids=["0.1.0", "today"])
def test_detections_are_found_again_after_a_seek(plain, tmp_path, clocks, released, monkeypatch):
    monkeypatch.setattr("engine.media.timeline._BYTES_READ_FOR_DURATION", 0)
    source = joined(tmp_path / "in.ts", *({"clock": clock} for clock in clocks))
    log, originals = tmp_path / "d.jsonl", decoded(source)
    if released:  # it holds the file's own stamps, with a step of one frame where they go back
        written, time = [], -1
        for number, frame in enumerate(originals):
            time = frame.time if frame.time > time else time + 0.04
            written.append({"source": "in.ts", "frame": number, "time": round(time, 6)})
    else:
        run(plain, source, tmp_path / "o.mp4", log)
        written = lines(log)
    faces = ({"faces": [{"box": [0, 0, 1 + number / 2, 9]}]} for number in range(len(written)))
    log.write_text("\n".join(json.dumps(a | b) for a, b in zip(written, faces, strict=True)))
    reader, file = open_reader(source, Wants()), DetectionsFile(log)
    for number in np.random.default_rng(0).integers(1, len(originals), 12):
        frame = next(reader.frames(number / 25))
        assert file.records(frame)["box"][0, 2] == 1 + number / 2
        assert difference(frame.planes[0][..., :3], exact_rgb(originals[number])) < 1
    reader.close()


def red_face(count=25):
    pictures = [np.roll(texture(160, 120) // 2, 3 * n, axis=1) for n in range(count)]
    for picture in pictures:
        picture[..., 0] = 0
        picture[40:80, 60:100] = 255, 0, 0
    return pictures


def starts_of(path, kind="video"):
    with av.open(str(path)) as file:
        return [packet.pos for packet in file.demux(**{kind: 0}) if packet.pos is not None]


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_lost_packet_is_rendered_masked_and_named(anonymiser, tmp_path, codec):
    source = clip(tmp_path / "in.ts", 5000, codec=codec, pictures=red_face())
    with av.open(str(source)) as file:
        at = [packet.pos for packet in file.demux(video=0) if packet.is_keyframe][1] + 2 * PACKET
    whole, data = decoded(source), source.read_bytes()
    source.write_bytes(data[:at] + data[at + PACKET :])
    changed = [
        good.time - whole[0].time
        for good, bad in zip(whole, decoded(source), strict=True)
        if difference(exact_rgb(good), exact_rgb(bad))
    ]
    outcome = run(anonymiser, source, tmp_path / "o.mp4")
    [report] = [line for line in outcome.reports["in.ts"] if "picture is damaged from" in line]
    start, end = map(float, report.split()[-4:-1:2])
    assert changed[0] - 0.13 < start < changed[0] + 0.001
    assert changed[-1] < end < changed[-1] + 0.13
    frames = decoded(tmp_path / "o.mp4")
    assert len(frames) == 25
    assert max(exact_rgb(frame)[50:70, 70:90].max() for frame in frames) < 30


def test_lost_sound_becomes_silence_and_is_named(plain, tmp_path):
    source = joined(tmp_path / "in.ts", {"clock": 1, "audio": "mp2"})
    data, (start, end) = source.read_bytes(), starts_of(source, "audio")[2:11:8]
    sound = data[start + 2]
    kept = [
        data[at : at + PACKET]
        for at in range(0, len(data), PACKET)
        if not (start <= at < end and data[at + 2] == sound)
    ]
    source.write_bytes(b"".join(kept))
    assert "the sound is missing from" in run(plain, source, tmp_path / "o.ts").reports["in.ts"][0]
    assert beeps(tmp_path / "o.ts") == pytest.approx(flashes(tmp_path / "o.ts"), abs=0.03)


def test_a_decoding_error_names_the_file_and_no_node(anonymiser, tmp_path):
    source = make_video(tmp_path / "in.mp4", red_face())
    data, at = bytearray(source.read_bytes()), starts_of(source)[15]
    data[at : at + 8] = b"\xff" * 8
    source.write_bytes(data)
    assert run(anonymiser, source, tmp_path / "o.mp4").failed == [
        f"{source}: damaged, cut off, or not a video"
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", {}), ("a.mkv", {"live": "1"}), ("a.ts", {}), ("a.m2ts", {})],
    ids=["mkv", "live mkv", "ts", "m2ts"],
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, options):
    source = clip(tmp_path / name, pictures=[noise(64, 48, n) for n in range(25)], **options)
    data = source.read_bytes()
    assert len(read(source)) == 25
    for missing in (1, 1001, len(data) // 2 | 1):
        source.write_bytes(data[:-missing])
        with pytest.raises(EngineError, match=f"{name}: cut off"):
            read(source)


def test_a_capture_that_begins_and_ends_inside_frames_is_rendered_and_said(plain, tmp_path):
    source = clip(tmp_path / "in.ts", pictures=[noise(64, 48, n) for n in range(25)])
    source.write_bytes(source.read_bytes()[1000 : starts_of(source)[17] + 3 * PACKET])
    [report] = run(plain, source, tmp_path / "o.mp4").reports["in.ts"]
    assert "cut off" in report
    assert len(decoded(tmp_path / "o.mp4")) == len(decoded(source))


@pytest.mark.parametrize("name", ["o.mkv", "o.ts", "o.mp4", "o.webm", "o.avi", "o.flv"])
@pytest.mark.parametrize("trimmed", [0.2, 0.6])
def test_sound_that_an_edit_list_trims_stays_trimmed(render, tmp_path, name, trimmed):
    output = render(clip(tmp_path / "in.mp4", -trimmed), tmp_path / name)
    start = 0 if name == "o.avi" else decoded(output)[0].time
    assert start < 0.1
    assert seconds_of(output) - start == pytest.approx(1 - trimmed, abs=0.09)
    assert beeps(output) == pytest.approx([start + 0.2] * (trimmed < 0.4), abs=0.03)


def test_mxf_and_ogv_in_a_folder_are_rendered(plain, tmp_path):
    (tmp_path / "in").mkdir()
    clip(tmp_path / "in/A.MXF", codec="mpeg2video", audio="pcm_s16le")
    clip(tmp_path / "in/b.ogv", codec="libvpx", audio="libopus")
    assert len(run(plain, tmp_path / "in", tmp_path / "out").written) == 2
    for name, container in [("A.MXF", "mxf"), ("b.ogv", "ogg")]:
        with av.open(str(tmp_path / "out" / name)) as file:
            assert file.format.name == container
        assert flashes(tmp_path / "out" / name) == pytest.approx([0.4], abs=0.01)
        assert beeps(tmp_path / "out" / name) == pytest.approx([0.4], abs=0.01)


@pytest.mark.parametrize("order", ["tff", "bff"])
def test_interlaced_video_is_deinterlaced(render, tmp_path, order):
    def bar(field):
        picture = np.full((48, 128, 3), 30, np.uint8)
        picture[:, 8 * field : 8 * field + 24] = 220
        return picture

    graph = av.filter.Graph()
    buffer = graph.add_buffer(width=128, height=48, format="yuv420p", time_base=Fraction(1, 25))
    graph.link_nodes(buffer, graph.add("setfield", order), graph.add("buffersink")).configure()
    with av.open(str(tmp_path / "in.ts"), "w") as file:
        options = {"flags": "+ildct+ilme", "crf": "4"}
        stream = file.add_stream("libx264", 25, options, width=128, height=48)
        for number in range(6):
            woven, later = bar(2 * number), slice(order == "tff", None, 2)
            woven[later] = bar(2 * number + 1)[later]
            frame = av.VideoFrame.from_ndarray(woven).reformat(format="yuv420p")
            frame.pts = number
            graph.vpush(frame)
            file.mux(stream.encode(graph.vpull()))
        file.mux(stream.encode(None))
    assert difference(exact_rgb(decoded(tmp_path / "in.ts")[2]), bar(4)) > 10
    frames = decoded(render(tmp_path / "in.ts", tmp_path / "o.mp4"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 25)
    for number, frame in enumerate(frames[1:], 1):
        assert not frame.interlaced_frame
        assert difference(exact_rgb(frame), bar(2 * number)) < 3


@pytest.mark.parametrize(
    ("source", "output"), [("a.mov", "o.mov"), ("a.mov", "o.mkv"), ("a.mkv", "o.mp4")]
)
def test_timecode_titles_and_default_flags_are_kept(render, tmp_path, source, output):
    def tags(holder):
        return {key.lower(): value for key, value in holder.metadata.items()}

    with av.open(str(tmp_path / source), "w") as file:
        file.metadata.update(timecode="10:20:30:04", artist="Someone")
        video = file.add_stream("libx264", 25, width=64, height=48)
        tracks = [file.add_stream(codec, 48000, layout="mono") for codec in ("aac", "pcm_s16le")]
        for track, title, flags in zip(tracks, ("Boom", "Réalisé"), (0, 1), strict=True):
            track.metadata["title"], track.disposition = title, flags
        file.mux([*video.encode(av.VideoFrame.from_ndarray(texture(64, 48))), *video.encode(None)])
        for track in tracks:
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            file.mux([*track.encode(frame), *track.encode(None)])
    with av.open(str(render(tmp_path / source, tmp_path / output))) as file:
        assert (tags(file) | tags(file.streams.video[0]))["timecode"] == "10:20:30:04"
        assert [
            (
                tags(track).get("title") or tags(track)["name"],
                Disposition.default in track.disposition,
            )
            for track in file.streams.audio
        ] == [("Boom", False), ("Réalisé", True)]
    assert b"Someone" not in (tmp_path / output).read_bytes()
