"""Finding and opening cameras."""

import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, cast

import av
from av.container import InputContainer

from engine.media import v4l2
from engine.media.frame import ColorCoding, MediaError, Wants
from engine.media.video import VideoReader, media_errors

_RATE = {"framerate": str(v4l2.RATE)}
_SIZES = [{"video_size": f"{width}x{height}"} for width, height in v4l2.USUAL_SIZES]
# DirectShow refuses what it lacks. Some cameras refuse any requested rate and others need one.
_REQUESTS = (*(size | _RATE for size in _SIZES), _RATE, _SIZES[0])
_USB_VIDEO_CODING = ColorCoding(matrix=6)  # BT.601 at every size
_MOST_DAMAGED_IN_A_ROW = 60


class Camera(NamedTuple):
    driver: str
    device: str
    description: str

    def open(self, wants: Wants, name: str) -> VideoReader:
        """In the largest mode up to 1080p that keeps the rate. It waits for the first frame."""
        with media_errors(name):
            if self.driver == "v4l2":
                mode = v4l2.best_mode(self.device)
                return _V4l2Reader(self._container(mode.options), wants, name, mode.coding)
            return VideoReader(self._first_accepted(), wants, name, coding=_USB_VIDEO_CODING)

    def _first_accepted(self) -> InputContainer:
        for request in _REQUESTS:
            with suppress(av.FFmpegError):
                return self._container(request)
        return self._container({})

    def _container(self, request: dict[str, str]) -> InputContainer:
        # As `options`, a size would reach the MJPEG decoder, which takes a lower frame for a field.
        return av.open(self.device, format=self.driver, container_options=request, timeout=5)


class _V4l2Reader(VideoReader):
    """Nothing here outlives the camera in its buffers, which are unmapped when it closes."""

    def __init__(
        self, container: InputContainer, wants: Wants, name: str, coding: ColorCoding
    ) -> None:
        super().__init__(container, wants, name, coding=coding)
        self._lent = cast("Generator[av.Packet[Any]]", container.demux())

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        damaged = 0
        for packet in map(_own_copy, self._lent):
            damaged = damaged + 1 if packet is None else 0
            if packet is not None:
                yield packet
            elif damaged > _MOST_DAMAGED_IN_A_ROW:
                raise MediaError(f"{self.name}: it sends only damaged frames")

    def close(self) -> None:
        self._lent.close()
        super().close()


def _own_copy(lent: "av.Packet[Any]") -> "av.Packet[Any] | None":
    if not lent.size:  # V4L2 empties a corrupt buffer
        return None
    copy: av.Packet[Any] = av.Packet(lent.size)
    memoryview(copy)[:] = memoryview(lent)
    copy.stream, copy.time_base, copy.pts = lent.stream, lent.time_base, lent.pts
    return copy


def list_cameras() -> list[Camera]:
    driver, prefix = ("dshow", "video=") if sys.platform == "win32" else ("v4l2", "")
    try:
        devices = av.enumerate_input_devices(driver)
    except (av.FFmpegError, ValueError):
        return []
    if driver == "v4l2":
        devices.sort(key=lambda device: (len(device.name), device.name))
    return [
        Camera(driver, prefix + device.name, device.description)
        for device in devices
        if "video" in device.media_types or not device.media_types
    ]
