"""Finding and opening cameras."""

import sys
from typing import NamedTuple

import av
from av.container import InputContainer

from engine.media.video import media_errors

_FULL, _SMALLER, _RATE = (
    {"video_size": "1920x1080"},
    {"video_size": "1280x720"},
    {"framerate": "30"},
)
# Over USB 2, only compressed video reaches 1080p at 30 frames a second. Only V4L2 can be told so.
_MJPEG = {"input_format": "mjpeg"}
# Some cameras refuse a requested rate and others need one.
_REQUESTS = (_MJPEG | _FULL | _RATE, _FULL | _RATE, _SMALLER | _RATE, _RATE, _FULL)


class Camera(NamedTuple):
    driver: str
    device: str
    description: str

    def open(self) -> InputContainer:
        """Ask for 1920×1080 at 30, then for less and less."""
        for request in _REQUESTS:
            try:
                return av.open(self.device, format=self.driver, options=request, timeout=5)
            except av.FFmpegError:
                continue
        with media_errors(f"camera {self.description}"):
            return av.open(self.device, format=self.driver, timeout=5)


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
