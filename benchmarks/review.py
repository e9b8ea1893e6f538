"""Seeking and editing in an hour of 1080p, and how well one drawn box is followed."""

import json
import random
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from common import data_path, looped_video, row, street
from engine.flow.picture import device_wants
from engine.media.frame import Wants
from engine.media.sources import open_reader
from engine.review.editing import Editor
from engine.review.following import follow
from engine.review.history import History
from engine.review.seeking import Player, Seeker
from engine.review.survey import ROW, Survey

HOUR, SEEKS = 108_000, 9


def hour_with_three_faces():
    rows = np.zeros((HOUR, 3), ROW)
    sway = np.cumsum(np.random.default_rng(0).normal(0, 2, (HOUR, 3, 2)), axis=0)
    corners = 150 * np.sin(sway / 150) + [(300, 400), (900, 400), (1500, 400)]
    rows["box"] = rows["cover"] = np.concatenate([corners, corners + 160], axis=2)
    rows["frame"], rows["track"] = np.arange(HOUR)[:, None], (1, 2, 3)
    rows["take"], rows["seen"], rows["masked"] = rows["track"], True, True
    return Survey(np.arange(HOUR + 1) / 30, rows.ravel(), (1920, 1080), [], [[1], [2], [3]])


def milliseconds_until(condition, began):
    while not condition():
        time.sleep(0.001)
    return 1000 * (time.perf_counter() - began)


def seek(player, peer, goal):
    before, began = player.frame, time.perf_counter()
    player.want(goal)
    first = milliseconds_until(lambda: player.frame is not before, began)
    exact = milliseconds_until(lambda: player.frame.index == goal, began)
    began = time.perf_counter()
    for back in range(goal - 1, goal - 11, -1):
        player.want(back)
        stepping = milliseconds_until(lambda back=back: player.frame.index == back, began) / 10
    began = time.perf_counter()
    assert peer.set(cv2.CAP_PROP_POS_FRAMES, goal) and peer.read()[0]
    return first, exact, stepping, 1000 * (time.perf_counter() - began)


def seeking(folder, survey):
    row("Key frames, median ms", "A picture", "The very frame", "A step back", "OpenCV's seek")
    pictures = street((1920, 1080), 105)
    for group in (30, 250):
        video = looped_video(
            folder / "hour.mp4", (pictures + pictures[::-1] + pictures)[:group], HOUR
        )
        wants, goals = device_wants()._replace(stage=tuple, exact=False), random.Random(group)
        with closing(Player(video, survey, wants)) as player:
            milliseconds_until(lambda player=player: player.frame, 0)
            peer = cv2.VideoCapture(str(video))
            times = [seek(player, peer, goals.randrange(20, HOUR)) for _ in range(SEEKS)]
        row(f"every {group}", *np.median(times, axis=0).round().astype(int))


def editing(folder, survey):
    editor = Editor(survey, History(folder / "c.yaml", folder / "hour.mp4", "0" * 64))
    for name, step in {
        "Show someone for the hour": lambda: editor.set_shown([1], True),
        "Draw a box": lambda: editor.draw("hide", 9, (0, 0, 50, 50)),
        "Undo": lambda: editor.history.go(-1),
    }.items():
        began = time.perf_counter()
        step()
        row(name, f"{milliseconds_until(lambda: editor.standing, began):.0f} ms")
    row("The corrections file", f"{(folder / 'c.yaml').stat().st_size >> 10} kB")


def oval(box, scale):
    y, x = np.mgrid[0:240, 0:320] + 0.5
    (left, top), (width, height) = (box[:2] + box[2:]) / 2, scale * (box[2:] - box[:2]) / 2
    return np.hypot((x - left) / width, (y - top) / height) <= 1


def following():
    video, labels = data_path("video/david.webm"), data_path("video/david.labels.json").read_text()
    truth = {
        int(n): np.array([x, y, x + w, y + h]) for n, (x, y, w, h) in json.loads(labels).items()
    }
    times = [frame.time for frame in open_reader(video, Wants(yuv=True)).frames()]
    survey = Survey(np.array([*times, times[-1] + 1]), np.zeros(0, ROW), (320, 240), [], [])
    row("David, one box in frame", f"Frames of {len(truth)} with 90% of the face masked")
    with closing(Seeker(video, survey, Wants(exact=False))) as seeker:
        for start in (350, 500, 650):
            boxes = follow(seeker, survey, start, truth[start], [1, -1], False, lambda: True)
            shares = [oval(boxes[n], 2)[oval(truth[n], 1)].mean() for n in boxes.keys() & truth]
            row(start, sum(share >= 0.9 for share in shares))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        hour = hour_with_three_faces()
        seeking(Path(scratch), hour)
        editing(Path(scratch), hour)
    following()
