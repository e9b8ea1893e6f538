"""Driving the real window under Xvfb with xdotool."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


@contextmanager
def virtual_display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool; make test installs them")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1400x900x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


class Window:
    program = ("-m", "engine")

    def __init__(self, display, folder, *arguments, verb="play"):
        self.display, self._log = display, folder / "window.log"
        self._environment = os.environ | {"DISPLAY": display}
        with self._log.open("w") as log:
            command = [sys.executable, *self.program, verb, *map(str, arguments)]
            self.process = subprocess.Popen(command, cwd=folder, env=self._environment, stderr=log)

    def __enter__(self):
        self.id = until(
            lambda: (
                self.process.poll() is not None
                or self.xdo("search", "--onlyvisible", "--name", "Facestage")
            )
        )
        assert self.process.poll() is None, self.log
        self.xdo("windowmove", "--sync", self.id, 0, 0)
        self.xdo("windowfocus", self.id)
        self.xdo("mousemove", 1270, 5)
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(15)
        finally:
            self.process.kill()
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def xdo(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(
            command, env=self._environment, capture_output=True, text=True
        ).stdout.strip()

    def slowly(self, *steps):
        """Leave frames between steps, as a hand would."""
        for step in steps:
            self.xdo(*step.split())
            time.sleep(0.25)

    def click(self, x, y):
        self.slowly(f"mousemove {x} {y}", "mousedown 1", "mouseup 1")

    def grab(self):
        return ImageGrab.grab(xdisplay=self.display)

    def shows(self, x, y, color):
        return np.abs(np.subtract(self.grab().getpixel((x, y)), color)).max() <= 3

    def wait_for(self, x, y, color):
        until(lambda: self.process.poll() is not None or self.shows(x, y, color))
        assert self.process.poll() is None, self.log


class ProbedWindow(Window):
    """One that tells where its widgets are. Each action waits until the window has taken it in."""

    program = (str(Path(__file__).with_name("probe.py")),)

    def __init__(self, display, folder, *arguments):
        self._report = folder / "probe.json"
        self._report.unlink(missing_ok=True)
        super().__init__(display, folder, *arguments)

    @property
    def state(self):
        until(lambda: self._report.exists() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return json.loads(self._report.read_text())

    def do(self, *arguments):
        self.xdo(*arguments)
        # The frame under way may have missed the events, and the next only reads them.
        due = self.state["frame"] + 3
        until(lambda: (state := self.state)["frame"] >= due and state["calm"] >= 2)

    def keys(self, *chords):
        for chord in chords:
            self.do("key", "--delay", 0, chord)

    def enter(self, text):
        self.xdo("type", "--delay", 0, text)
        self.keys("Return")

    def find(self, name, across=0.5, down=0.5):
        """A point in the first widget whose kind, ids and label end in `name`."""

        def boxes():
            found = self.state["boxes"].items()
            return [box for path, box in found if f"/{path}".endswith(f"/{name}")]

        left, top, right, bottom = until(boxes)[0]
        return left + across * (right - left), top + down * (bottom - top)

    def in_picture(self, x, y):
        return (np.array(self.state["view"]) @ (x, y, 1))[:2]

    def point(self, place):
        self.do("mousemove", *map(round, self.find(place) if isinstance(place, str) else place))

    def press(self, place, button=1):
        self.point(place)
        self.do("click", "--delay", 0, button)

    def drag(self, start, end):
        self.point(start)
        self.do("mousedown", 1)
        self.point(np.add(start, (8, 0)))
        self.point(end)
        self.do("mouseup", 1)
