"""Live HLS, from a server whose segments appear when the test says so."""

import io
import threading
from contextlib import closing, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import numpy as np
import pytest

from desktop import until
from engine.media import streams
from engine.media.frame import Frame, Wants
from engine.media.sources import open_feed

RATE, FRAMES_A_SEGMENT, SEGMENTS = 25, 15, 3


def segment(number, width):
    """A frame's grey level tells its place in the broadcast."""
    data = io.BytesIO()
    with av.open(data, "w", "mpegts") as file:
        video = file.add_stream("libx264", RATE, {"crf": "1", "preset": "ultrafast"})
        video.width, video.height = width, 32
        for index in range(number * FRAMES_A_SEGMENT, (number + 1) * FRAMES_A_SEGMENT):
            frame = av.VideoFrame.from_ndarray(np.full((32, width, 3), 5 * index, np.uint8))
            frame.pts, frame.time_base = index, Fraction(1, RATE)
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
    return data.getvalue()


def place(frame):
    return round(frame.planes[0][0, 0, 0] / 5)


class Broadcaster(BaseHTTPRequestHandler):
    def do_GET(self):
        state = self.server.state
        state.asked.append(self.path)
        folder, _, name = self.path[1:].rpartition("/")
        if name == "all.m3u8":
            variants = (f"#EXT-X-STREAM-INF:BANDWIDTH={w}000\n{w}/live.m3u8\n" for w in (32, 64))
            body = f"#EXTM3U\n{''.join(variants)}".encode()
        elif name == "live.m3u8":
            seconds = FRAMES_A_SEGMENT / RATE
            listed = "".join(f"#EXTINF:{seconds},\n{n}.ts\n" for n in range(state.published))
            end = "#EXT-X-ENDLIST\n" if state.over else ""
            body = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{listed}{end}".encode()
        else:
            body = segment(int(name.removesuffix(".ts")), int(folder))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def broadcast():
    with ThreadingHTTPServer(("127.0.0.1", 0), Broadcaster) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        state = server.state = SimpleNamespace(published=2, over=False, asked=[], url=url)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield state
        server.shutdown()


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only in sleeps."""
    fake = SimpleNamespace(now=100.0, before_sleep=lambda: None)

    def sleep(seconds):
        fake.before_sleep()
        fake.now += seconds

    monkeypatch.setattr(
        streams, "time", SimpleNamespace(perf_counter=lambda: fake.now, sleep=sleep)
    )
    return fake


def test_every_frame_is_shown_once_at_its_time(broadcast, clock):
    taken = threading.Semaphore(0)
    clock.before_sleep = lambda: taken.acquire(timeout=30)
    shown = []
    with closing(open_feed(f"{broadcast.url}/32/live.m3u8", Wants())) as feed:
        assert feed.live
        while frame := feed.read(30):
            shown.append((place(frame), clock.now - 100, frame.jump))
            if len(shown) == FRAMES_A_SEGMENT:
                broadcast.published, broadcast.over = SEGMENTS, True
            taken.release()
        assert feed.ended
    count = SEGMENTS * FRAMES_A_SEGMENT
    assert shown == [(n, pytest.approx(n / RATE), n == 0) for n in range(count)]


def test_the_wait_for_a_segment_is_no_timeout(broadcast, clock, monkeypatch):
    monkeypatch.setattr(streams, "_SILENCE_SECONDS", 1.0)
    with closing(open_feed(f"{broadcast.url}/32/live.m3u8", Wants())) as feed:
        until(lambda: broadcast.asked.count("/32/live.m3u8") > 3)  # over a second
        broadcast.published = SEGMENTS
        until(lambda: (frame := feed.read(0.1)) and place(frame) > 2 * FRAMES_A_SEGMENT)
    assert broadcast.asked.count("/32/0.ts") == 1


def test_only_the_best_variant_is_followed(broadcast, clock):
    with closing(open_feed(f"{broadcast.url}/all.m3u8", Wants())) as feed:
        assert feed.read(30).size == (64, 32)
        broadcast.published, broadcast.over = SEGMENTS, True
        until(lambda: "/64/2.ts" in broadcast.asked)
        until(lambda: not feed.read(0.1) and feed.ended)
    assert "/32/2.ts" not in broadcast.asked


def test_an_endless_feed_says_that_the_broadcast_is_over(broadcast, clock):
    with closing(open_feed(f"{broadcast.url}/32/live.m3u8", Wants(), loop=True)) as feed:
        broadcast.over = True
        until(lambda: not feed.read(0.1) and "the broadcast is over" in feed.notice)
        assert not feed.ended


def test_a_finished_playlist_is_a_file(broadcast):
    broadcast.over = True
    with closing(open_feed(f"{broadcast.url}/32/live.m3u8", Wants())) as feed:
        assert [place(frame) for frame in iter(feed.read, None)] == [*range(2 * FRAMES_A_SEGMENT)]


@pytest.mark.parametrize(
    ("stamps", "delays", "due"),
    [
        ([7, 7.1, 7.3, 8.3], [0, 0, 0, 0], [0, 0.1, 0.3, 1.3]),
        ([0, 0.1, 0.2, 0.3], [0, 0.15, 0, 0], [0, 0.15, 0.2, 0.3]),
        ([0, 0.1, 0.2, 0.3], [0, 4, 0, 0], [0, 4, 4.1, 4.2]),
        ([0, 0.1, 3600, 3600.1], [0, 0, 0, 0], [0, 0.1, 0.1, 0.2]),
    ],
    ids=["uneven", "a hiccup", "a stall", "a break in the clock"],
)
def test_pacing(clock, stamps, delays, due):
    def arriving():
        for stamp, delay in zip(stamps, delays, strict=True):
            clock.now += delay
            yield Frame((1, 1), time=stamp)

    assert [clock.now - 100 for _ in streams.paced(arriving())] == pytest.approx(due)
