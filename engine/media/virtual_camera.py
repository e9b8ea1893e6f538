"""Feeding other programs through a virtual camera."""

import sys
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from engine.media.frame import Frame, MediaError, repacked

LIBRARY_STEP = "pip install pyvirtualcam"
DRIVER_STEP = (
    "sudo apt-get install v4l2loopback-dkms && sudo modprobe v4l2loopback exclusive_caps=1"
    if sys.platform == "linux"
    else "install OBS Studio"
)


class VirtualCamera:
    """Takes RGBA frames of one size, which is even because drivers use 4:2:0."""

    yuv, holds_alpha = None, False

    def __init__(self, size: tuple[int, int]) -> None:
        try:
            import pyvirtualcam
        except ImportError:
            raise MediaError(f"the virtual camera needs: {LIBRARY_STEP}") from None
        try:
            self._camera = pyvirtualcam.Camera(*size, fps=30)
        except RuntimeError as error:
            raise MediaError(
                f"cannot open a virtual camera ({error}).\nTo get one: {DRIVER_STEP}"
            ) from None
        self.device = str(self._camera.device)

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None:
        self._camera.send(repacked(planes[0]))

    def finish(self) -> None:
        """Frames are sent as they come."""

    def close(self) -> None:
        self._camera.close()
