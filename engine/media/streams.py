"""Video from an RTSP or HTTP address."""

import queue
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard

from engine.errors import redact
from engine.media.feeds import Feed, FileFeed, LiveFeed, SourceEndedError
from engine.media.frame import Frame, MediaError, Wants
from engine.media.video import VideoReader, media_errors

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
_SILENCE_SECONDS = 5.0
_PLAYLIST_OPEN_SECONDS = 15  # FFmpeg starts on a segment of every variant
_NEXT_SEGMENT_SECONDS = 60
_PACKETS_AHEAD = 1024
_LATE_SECONDS = 0.25
_LONGEST_FRAME_SECONDS = 5.0


def open_stream(url: str, wants: Wants, loop: bool) -> Feed:
    name = redact(url.replace(" ", "%20"))
    if url.partition("://")[0] not in _SCHEMES:
        raise MediaError(f"{name}: a stream's address starts with {', '.join(_SCHEMES)}")

    def connect() -> VideoReader:
        container = _open(url, name)
        broadcast = container.format.name == "hls" and not container.duration
        return (_BroadcastReader if broadcast else VideoReader)(container, wants, name)

    def reconnect() -> VideoReader:
        reader = connect()
        if isinstance(first, _BroadcastReader) and reader.duration:
            reader.close()
            raise SourceEndedError(f"{name}: the broadcast is over")
        return reader

    first = connect()
    if first.duration and url.startswith("http"):  # a file on a web server
        return FileFeed(first, loop)
    return LiveFeed(name, reconnect, first, endless=loop)


def _open(url: str, name: str) -> InputContainer:
    options, timeout = _OPTIONS, (_SILENCE_SECONDS, _SILENCE_SECONDS)
    if url.startswith("http"):
        # It may be HLS, which has no packets between segments. So the silence of a socket counts.
        options = options | {"rw_timeout": str(round(_SILENCE_SECONDS * 1e6))}
        timeout = _PLAYLIST_OPEN_SECONDS, _NEXT_SEGMENT_SECONDS
    with media_errors(name):
        return av.open(url, options=options, timeout=timeout, metadata_errors="ignore")


def paced(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each frame when it is due. After a stall or a break in the timestamps, it counts afresh."""
    offset = None
    for frame in frames:
        now = time.perf_counter()
        early = None if offset is None else frame.time + offset - now
        if early is None or not -_LATE_SECONDS < early < _LONGEST_FRAME_SECONDS:
            offset = now - frame.time
        elif early > 0:
            time.sleep(early)
        yield frame


class _BroadcastReader(VideoReader):
    """Live HLS comes a segment at a time. It is fetched ahead, and played at its own speed."""

    def __init__(self, container: InputContainer, wants: Wants, name: str) -> None:
        super().__init__(container, wants, name)
        for stream in container.streams:
            if stream is not self._stream:
                stream.discard = Discard.all  # or every variant would be downloaded
        self._decoder.thread_type = "AUTO"  # it is seconds behind already
        self._fetched: queue.Queue[av.Packet[Any] | Exception | None] = queue.Queue(_PACKETS_AHEAD)
        self._closing = threading.Event()
        threading.Thread(target=self._fetch, name="fetch", daemon=True).start()

    def _fetch(self) -> None:
        try:
            for packet in super()._packets():
                if not self._hand_over(packet):
                    break
            self._hand_over(None)
        except (av.FFmpegError, OSError) as error:
            self._hand_over(error)
        finally:
            # Closed here, because no other thread may do so while FFmpeg waits for a segment.
            self._closing.wait()
            super().close()

    def _hand_over(self, item: "av.Packet[Any] | Exception | None") -> bool:
        while not self._closing.is_set():
            with suppress(queue.Full):
                self._fetched.put(item, timeout=0.1)
                return True
        return False

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        while (item := self._fetched.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item

    def frames(self, start: float | None = None) -> Iterator[Frame]:
        return paced(super().frames())

    def close(self) -> None:
        self._closing.set()
