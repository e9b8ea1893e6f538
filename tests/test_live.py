"""Cameras, streams, clocks, recording and the virtual camera."""

import gc
import io
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from desktop import until
from engine import EngineError, Node, Run, Tree, load_scene
from engine.media import cameras, feeds
from engine.media.frame import Wants
from engine.media.sources import open_feed
from engine.run import clocks, outputs
from helpers import (
    ENGINE,
    ROOT,
    decoded,
    engine,
    exact_rgb,
    lines,
    make_video,
    noise,
    play,
    rgb,
    scene_with,
    write,
)


class Mjpeg(BaseHTTPRequestHandler):
    """A network camera. Each frame's grey level is what the test has set."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        state = self.server.state
        with suppress(OSError):
            while state.up:
                picture = io.BytesIO()
                Image.new("RGB", state.size, (state.level,) * 3).save(picture, "JPEG")
                head = (
                    f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: "
                    f"{picture.tell()}\r\n\r\n"
                )
                if not state.stalled:
                    self.wfile.write(head.encode() + picture.getvalue() + b"\r\n")
                time.sleep(0.01)

    def log_message(self, *_):
        pass


@pytest.fixture
def camera_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        state = server.state = SimpleNamespace(up=True, stalled=False, level=50, size=(64, 48))
        state.url = f"http://me:hunter2@127.0.0.1:{server.server_port}/video?key=hunter2"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield state
        state.up = False
        server.shutdown()


@contextmanager
def rtsp_server(port=0):
    command = ["/usr/bin/python3", ROOT / "tests/rtsp_server.py", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(
                server.stdout.readline() or pytest.skip("needs GStreamer; make test installs it")
            )
        finally:
            server.kill()


def test_a_slow_reader_gets_only_the_newest_frame(camera_server):
    with closing(open_feed(camera_server.url, Wants())) as feed:
        first = feed.read(10)
        until(lambda: feed._count > first.index + 20)
        camera_server.level = 200
        until(lambda: feed._newest.planes[0][0, 0, 0] > 150)
        frame = feed.read(10)
    assert frame.planes[0][0, 0, 0] == pytest.approx(200, abs=2)
    assert frame.index > first.index + 20


def test_a_stream_that_stalls_drops_and_changes_size(camera_server, caplog, monkeypatch):
    monkeypatch.setattr(feeds, "_STALL_SECONDS", 0.1)
    with closing(open_feed(camera_server.url, Wants())) as feed:
        assert feed.read(10).size == (64, 48)
        camera_server.stalled = True
        until(lambda: feed.read(0.01) is None and "no frames are coming" in feed.notice)
        camera_server.up = False
        until(lambda: feed.read(0.01) is None and "reconnecting" in feed.notice)
        camera_server.size, camera_server.stalled, camera_server.up = (80, 80), False, True
        frame = until(lambda: feed.read(0.1))
    assert (frame.size, frame.jump) == ((80, 80), True)
    assert "reconnecting" in caplog.text
    assert "hunter2" not in caplog.text


def test_rtsp_reconnects():
    with rtsp_server() as port:
        feed = open_feed(f"rtsp://me:hunter2@127.0.0.1:{port}/cam", Wants())
        assert feed.read(10).planes[0][60, 80, 0] > 200
    with closing(feed):
        until(lambda: feed.read(0.01) is None and feed.notice)
        with rtsp_server(port):
            assert until(lambda: feed.read(0.1)).jump


def test_passwords_reach_no_log_or_output(camera_server, plain, tmp_path):
    arguments = [
        "--frames",
        5,
        "--detections",
        tmp_path / "d.jsonl",
        "--record",
        tmp_path / "r.mp4",
    ]
    output = engine("play", plain, "--headless", "--source", camera_server.url, *arguments)
    with rtsp_server() as port:
        for password in ("hunter2x", "hunter2 /@?x"):
            url = f"rtsp://me:{password.replace(' /@?', '%2F@')}@127.0.0.1:{port}/cam"
            output += engine("play", plain, "--headless", "--source", url, status=1)
    output += engine("render", plain, camera_server.url, "-o", tmp_path / "o.mp4", status=1)
    output += engine("check", plain, "--set", f"Source.enabled={camera_server.url}", status=1)
    assert "401" in output
    assert len(lines(tmp_path / "d.jsonl")) == 5
    assert (
        b"hunter2"
        not in output.encode()
        + (tmp_path / "d.jsonl").read_bytes()
        + (tmp_path / "r.mp4").read_bytes()
    )


def test_a_camera_that_refuses_requests_is_asked_for_less(monkeypatch, plain):
    camera = cameras.Camera("lavfi", "color=blue:size=320x240:rate=30,realtime", "Test camera")
    monkeypatch.setattr(cameras, "list_cameras", lambda: [camera])
    asked, real_open = [], av.open

    def fussy(device, container_options=None, **others):
        asked.append(container_options)
        if "framerate" in container_options:
            raise av.ArgumentError(22, "Invalid argument")
        return real_open(device, **others)

    monkeypatch.setattr(av, "open", fussy)
    picture, _ = play(plain, {"Source.source": "auto"})
    assert asked[0].items() >= {"video_size": "1920x1080", "framerate": "30"}.items()
    assert picture.shape == (240, 320, 3)
    assert picture[0, 0] == pytest.approx((0, 0, 255), abs=3)
    with pytest.raises(EngineError, match=r"no camera:3; cameras found: camera:0 \(Test camera\)"):
        play(plain, {"Source.source": "camera:3"})


def test_with_no_camera_auto_says_so_and_plays_the_sample(monkeypatch, plain, caplog):
    monkeypatch.setattr(cameras, "list_cameras", list)
    with caplog.at_level("INFO", "engine"):
        early, late = (play(plain, {"Source.source": "auto"}, frames)[0] for frames in (1, 10))
    assert "no camera found" in caplog.text
    assert early.shape == (720, 1280, 3)
    assert (early != late).any()


@pytest.fixture
def fake_time(monkeypatch):
    fake = SimpleNamespace(now=100.0)
    fake.perf_counter, fake.sleep = (
        lambda: fake.now,
        lambda seconds: setattr(fake, "now", fake.now + seconds),
    )
    monkeypatch.setattr(clocks, "time", fake)
    monkeypatch.setattr(outputs, "time", fake)
    return fake


@pytest.mark.parametrize(("cost", "drops"), [(0.0, False), (0.1, True)])
def test_a_file_plays_at_its_own_speed(fake_time, plain, tmp_path, cost, drops):
    video = make_video(tmp_path / "v.mp4", [noise(32, 32)] * 50)
    with Run(load_scene(plain, {"Source.source": video})) as run:
        shown = run.play(clocks.WallClock(drop_late=True), [lambda *_: fake_time.sleep(cost)])
    assert fake_time.now - 100 == pytest.approx(2 + 3 * cost, abs=0.15)
    assert (shown < 50) == drops


def test_pause_step_and_seek(fake_time, tmp_path):
    clock = clocks.WallClock(drop_late=True)
    with closing(
        open_feed(str(make_video(tmp_path / "v.mp4", [noise(32, 32)] * 50)), Wants(), loop=True)
    ) as feed:
        assert until(lambda: clock.tick(feed).frame).index == 0
        clock.paused = True
        assert clock.tick(feed) == (0, None)
        clock.step_once()
        assert until(lambda: clock.tick(feed).frame).index == 1
        clock.seek(feed, 1.2)
        frame = until(lambda: clock.tick(feed).frame)
        assert (frame.index, frame.time, frame.jump) == (30, 1.2, True)
        clock.seek(feed, 2.0)
        assert until(lambda: clock.tick(feed).frame).jump


def test_a_closed_feed_leaves_no_threads_for_the_garbage_collector(tmp_path):
    video = str(make_video(tmp_path / "v.mp4", [noise(64, 64)] * 50))
    gc.disable()
    try:
        before = psutil.Process().num_threads()
        for _ in range(5):
            with closing(open_feed(video, Wants())) as feed:
                assert feed.read()
        until(lambda: psutil.Process().num_threads() <= before, seconds=5)
    finally:
        gc.enable()


def test_a_recording_has_the_true_speed(fake_time, tmp_path):
    gaps = [0.03, 0.5, 0.01, 0.2, 0.04]
    with Tree(Node()) as tree, outputs.Recording(tmp_path / "r.mp4") as recording:
        for gap in gaps:
            tree.process(noise(65, 48))
            recording(tree, True)
            fake_time.sleep(gap)
    assert np.diff([frame.time for frame in decoded(tmp_path / "r.mp4")]) == pytest.approx(
        gaps[:-1], abs=0.002
    )
    with pytest.raises(EngineError, match="never replaces a file"):
        outputs.Recording(tmp_path / "r.mp4")


@pytest.mark.parametrize(
    ("name", "how"),
    [("r.mp4", signal.SIGKILL), ("r.mkv", signal.SIGKILL), ("r.mp4", signal.SIGTERM)],
)
def test_a_recording_plays_after_a_kill(plain, tmp_path, name, how):
    Image.fromarray(noise(160, 120)).save(tmp_path / "still.png")
    command = [
        *ENGINE,
        "play",
        plain,
        "--headless",
        "--source",
        tmp_path / "still.png",
        "--record",
        tmp_path / name,
    ]
    with subprocess.Popen(command) as process:
        until(lambda: (tmp_path / name).exists() and (tmp_path / name).stat().st_size > 10_000)
        process.send_signal(how)
    assert process.returncode == (-9 if how == signal.SIGKILL else 0)
    assert exact_rgb(decoded(tmp_path / name)[0]).shape == (120, 160, 3)


def test_the_virtual_camera_gets_each_frame(monkeypatch):
    sent = []
    camera = SimpleNamespace(device="fake", send=sent.append, close=lambda: sent.append("closed"))
    monkeypatch.setitem(
        sys.modules, "pyvirtualcam", SimpleNamespace(Camera=lambda *_, **__: camera)
    )
    with Tree(Node()) as tree, outputs.VirtualCameraOutput() as output:
        tree.process(noise(64, 48))
        output(tree, True)
    assert np.array_equal(sent[0], noise(64, 48))
    assert sent[1] == "closed"


def test_a_missing_virtual_camera_driver_gets_the_install_step(plain, tmp_path):
    write(
        tmp_path / "pyvirtualcam.py",
        "def Camera(*_, **__): raise RuntimeError('no v4l2 loopback device')",
    )
    output = engine("play", plain, "--headless", "--virtual-camera", status=1, cwd=tmp_path)
    assert "sudo modprobe v4l2loopback" in output


def test_headless_play_writes_each_frames_faces_and_a_full_size_screenshot(spotter, tmp_path):
    from toy_models import with_red_squares

    frames = [with_red_squares((320, 240), [(40 + 20 * n, 80)], 32) for n in range(5)]
    video = make_video(tmp_path / "a.mp4", frames)
    engine(
        "play",
        "face",
        "--headless",
        "--source",
        video,
        "--set",
        f"Detector.model={spotter}",
        "--detections",
        tmp_path / "d.jsonl",
        "--screenshot",
        tmp_path / "s.png",
    )
    found = [
        (line["source"], line["frame"], line["time"], line["faces"][0]["box"][0])
        for line in lines(tmp_path / "d.jsonl")
    ]
    assert found == [("a.mp4", n, n / 25, 40 + 20 * n) for n in range(5)]
    assert rgb(tmp_path / "s.png").shape == (240, 320, 3)


def test_play_does_not_replace_edited_detections(plain, tmp_path):
    command = ("play", plain, "--headless", "--detections", tmp_path / "d.jsonl")
    engine(*command)
    engine(*command)
    write(tmp_path / "d.jsonl", "mine")
    assert "was edited" in engine(*command, status=1)
    assert (tmp_path / "d.jsonl").read_text() == "mine"


def test_a_second_source_shows_every_frame_as_it_loops(tmp_path):
    make_video(tmp_path / "v.mp4", [noise(32, 16)] * 5, rate=30)
    scene, shown = scene_with(tmp_path, "{name: Inset, type: SourceNode, source: v.mp4}"), []
    with Tree(load_scene(scene)) as tree:
        for _ in range(12):
            tree.step(1 / 30)
            shown.append(tree.root.get_node("Inset").picture.frame.index)
    assert shown == [number % 5 for number in range(12)]


def test_a_second_source_has_its_own_picture(tmp_path):
    make_video(tmp_path / "v.mp4", [noise(32, 16)] * 9, rate=10)
    with Run(
        load_scene(scene_with(tmp_path, "{name: Inset, type: SourceNode, source: v.mp4}"))
    ) as run:
        run.play(clocks.FrameClock(), [], 10)
        tree, inset = run.tree, run.tree.root.get_node("Inset").picture
        assert (inset.size, inset.frame.index, tree.picture.size) == ((32, 16), 3, (1280, 720))
