"""Webcams, through FFmpeg's real V4L2 code and the stand-in driver."""

import errno
import multiprocessing
import os
import signal
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from unittest import mock

import pytest

from desktop import Window, until
from engine.media import cameras, feeds
from engine.media.frame import MediaError, Wants
from engine.media.sources import open_feed
from helpers import ENGINE, engine, rgb, write
from webcam import BT709, COLOR, build_driver, plug_in

SMALL = ["YUYV 64 48 30"]
RAW = ["YUYV 1920 1080 5", "YUYV 1280 720 10", "YUYV 640 480 30", "YUYV 320 240 30"]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return str(build_driver(tmp_path_factory.mktemp("driver")))


@pytest.fixture(scope="module")
def with_driver(driver):
    """Calls a function in a process that has the driver."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with mock.patch.dict(os.environ, LD_PRELOAD=driver):
            pool.submit(int).result()
        yield lambda *call, **options: pool.submit(*call, **options)


@pytest.fixture
def device(tmp_path):
    return tmp_path / "video0"


@pytest.fixture
def as_camera_0(driver, device, tmp_path, monkeypatch):
    """Commands that start from now on find the device."""
    write(
        tmp_path / "site/sitecustomize.py",
        f"""
        from engine.media import cameras, feeds
        cameras.list_cameras = lambda: [cameras.Camera("v4l2", {str(device)!r}, "Stand-in")]
        feeds._STALL_SECONDS = 0.2
        """,
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    monkeypatch.setenv("LD_PRELOAD", driver)


def watch(device, count=1, patience=30, loop=False, yuv=False):
    """So many frames, which are looked at only once the camera is closed."""
    found = [cameras.Camera("v4l2", str(device), "Stand-in")]
    with (
        mock.patch.object(cameras, "list_cameras", lambda: found),
        mock.patch.object(feeds, "_FIRST_FRAME_SECONDS", patience),
        closing(open_feed("camera:0", Wants(yuv=yuv), loop)) as feed,
    ):
        return [feed.read(30) for _ in range(count)]


@pytest.mark.parametrize(
    ("modes", "lists_sizes", "best"),
    [
        (["MJPG 1280 720 30"], False, 0),
        (RAW, False, 2),
        ([*RAW, "YUYV 1024 576 30", "YUYV 1024 768 15"], True, 4),
        ([*RAW, "MJPG 1920 1080 15", "MJPG 1280 720 30"], True, 5),
        (["MJPG 640 480 30", "NV12 1280 720 60"], True, 1),
        (["YUYV 640 480 30", "MJPG 640 480 30"], True, 1),
        (["MJPG 2560 1440 30", "MJPG 1920 1080 30"], True, 1),
        (["MJPG 2560 1440 30"], True, 0),
        (["YUYV 1280 720 10", "YUYV 640 480 25", "YUYV 320 240 25"], True, 1),
        (["BGR3 1280 720 10", "BGR3 640 480 30"], False, 1),
    ],
)
def test_the_largest_mode_that_keeps_the_rate(with_driver, device, modes, lists_sizes, best):
    camera = plug_in(device, modes, lists_sizes=lists_sizes)
    (frame,) = with_driver(watch, device).result()
    assert (camera["chosen"], camera["starts"]) == (best, 1)
    assert frame.size == tuple(map(int, modes[best].split()[1:3]))
    assert frame.planes[0][-1, -1, :3].tolist() == pytest.approx(COLOR, abs=2)


@pytest.mark.parametrize("fourcc", ["YUYV", "NV12", "YU12"])
@pytest.mark.parametrize(
    "coding",
    [
        {"color_space": 8, "encoding": 1},
        {"color_space": 3, "weights": BT709},
        {"color_space": 8, "encoding": 2, "weights": BT709, "quantization": 1, "full_range": True},
        {"color_space": 7, "full_range": True},
    ],
    ids=["srgb", "rec709", "full 709", "jpeg"],
)
def test_raw_colours_are_read_as_the_driver_says(with_driver, device, fourcc, coding):
    plug_in(device, [f"{fourcc} 1280 16 30"], **coding)
    (frame,) = with_driver(watch, device).result()
    assert frame.planes[0][5, 5, :3].tolist() == pytest.approx(COLOR, abs=2)


def test_a_frame_outlives_the_cameras_buffers(with_driver, device):
    plug_in(device, ["YU12 64 48 30"])
    (frame,) = with_driver(watch, device, yuv=True).result()
    assert (frame.planes[0] == 96).all()


@pytest.mark.parametrize("fourcc", ["MJPG", "YUYV"])
@pytest.mark.parametrize("corrupt", [0b1, 0b111, 0x44444444], ids=["first", "three", "some"])
def test_corrupt_buffers_are_passed_over(with_driver, device, fourcc, corrupt):
    camera = plug_in(device, [f"{fourcc} 64 48 200"], corrupt=corrupt)
    frames = with_driver(watch, device, 12).result()
    assert camera["starts"] == 1
    assert all(
        frame.planes[0][5, 5, :3].tolist() == pytest.approx(COLOR, abs=2) for frame in frames
    )


@pytest.mark.parametrize(
    ("fault", "patience", "message"),
    [
        ({"silent": True}, 0.2, "camera:0: no frame came in 0.2 s; check its cable"),
        ({"error": errno.EBUSY}, 30, "camera:0: Device or resource busy"),
        ({"corrupt": 0xFFFFFFFF}, 30, "camera:0: it sends only damaged frames"),
    ],
)
def test_a_camera_that_gives_no_frame_is_an_error(with_driver, device, fault, patience, message):
    camera = plug_in(device, ["YUYV 64 48 1000"], **fault)
    with pytest.raises(MediaError, match=message):
        with_driver(watch, device, patience=patience).result()
    camera["error"] = errno.ENODEV


def test_an_unplugged_camera_is_opened_again(with_driver, device):
    camera = plug_in(device, ["YUYV 64 48 100"])
    watching = with_driver(watch_through_a_drop, device)
    until(lambda: camera["sent"] > 20)
    camera["error"] = errno.ENODEV
    until(device.with_suffix(".dropped").exists)
    camera["error"] = 0
    assert watching.result() == ("camera:0: No such device; reconnecting", True)
    assert camera["starts"] == 2


def watch_through_a_drop(device):
    camera = cameras.Camera("v4l2", str(device), "Stand-in")
    with closing(feeds.LiveFeed("", lambda: camera.open(Wants(), "camera:0"), None, True)) as feed:
        notice = until(lambda: not feed.read(0) and "reconnecting" in feed.notice and feed.notice)
        device.with_suffix(".dropped").touch()
        return notice, feed.read(30).jump


def test_play_shows_a_720p_camera_as_it_is(as_camera_0, device, plain, tmp_path):
    plug_in(device, ["MJPG 1280 720 30"], corrupt=1)
    shot = tmp_path / "s.png"
    engine("play", plain, "--headless", "--source", "auto", "--frames", 2, "--screenshot", shot)
    assert rgb(shot).shape == (720, 1280, 3)
    assert rgb(shot)[700, 9].tolist() == pytest.approx(COLOR, abs=2)


def test_a_silent_camera_is_named_and_obeys_ctrl_c(as_camera_0, device, plain):
    plug_in(device, SMALL, silent=True)
    command = [*ENGINE, "play", plain, "--headless", "--source", "camera:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("camera:0: no frames are coming" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_the_window_waits_for_a_silent_camera(display, as_camera_0, device, plain, tmp_path):
    camera = plug_in(device, ["YUYV 128 72 30"], silent=True)
    with Window(display, tmp_path, plain, "--source", "camera:0") as window:
        until(lambda: "camera:0: no frames are coming" in window.log)
        camera["silent"] = False
        window.wait_for(60, 36, COLOR)
        camera["silent"] = True
        until(lambda: window.log.count("no frames are coming") > 1)
    assert window.process.returncode == 0
