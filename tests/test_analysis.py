"""The analysis that is kept between renders, and the report."""

import base64
import io
import os
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from edit_suite import anonymiser, hiding, squares
from engine.batch import analysis, batch
from engine_nodes.detector import FaceDetectorNode
from helpers import command, lines, make_video, noise, scene_with, texture
from toy_models import with_red_squares

WITH_A_GAP = [[(20 + n, 20)] * (not 8 <= n < 11) for n in range(16)]


@pytest.fixture
def detect(spotter, tmp_path, monkeypatch):
    """Renders, and gives how many frames went through the detector, and the faces."""
    monkeypatch.setenv("ENGINE_CACHE_DIR", str(tmp_path / "cache"))
    calls, sense = [], FaceDetectorNode.sense
    monkeypatch.setattr(FaceDetectorNode, "sense", lambda node: calls.append(1) or sense(node))
    scene = anonymiser(tmp_path, shutil.copy(spotter, tmp_path / "model.onnx"))

    def run(video, *options):
        calls.clear()
        options += ("--overwrite", "--detections", tmp_path / "d.jsonl")
        command("render", scene, video, "-o", tmp_path / "o.mp4", *options)
        return len(calls), [line["faces"] for line in lines(tmp_path / "d.jsonl")]

    return run


def test_a_second_render_detects_nothing_unless_something_has_changed(detect, tmp_path):
    video = squares(tmp_path / "v.mp4", WITH_A_GAP)
    first = detect(video, "--end", 0.04)[0]
    count, faces = detect(video)
    assert 0 < count == 16 - first < 16
    assert detect(video.rename(tmp_path / "w.mp4")) == (0, faces)
    video = tmp_path / "w.mp4"
    assert detect(video, "--set", "Mask.mode=blur", "--set", "Tracker.hold=0.5")[0] == 0
    assert detect(video, "--set", "Detector.threshold=0.6")[0] == 16
    with (tmp_path / "model.onnx").open("ab") as model:
        model.write(b"\x32\x01x")  # a doc string
    assert detect(video) == (16, faces)
    times = video.stat()
    squares(video, [[(90, 60)]] * 16)
    os.utime(video, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert detect(video)[1][0][0]["box"][0] > 80


def test_a_damaged_analysis_is_made_again(detect, tmp_path):
    video = squares(tmp_path / "v.mp4", WITH_A_GAP)
    _, faces = detect(video)
    [kept] = (tmp_path / "cache/analysis").iterdir()
    whole = kept.read_bytes()
    assert len(whole) < 40_000
    corner = np.float32(faces[0][0]["box"][1]).tobytes()
    assert corner in whole
    for damaged in (whole[:5000], b"x" * 9000, whole.replace(corner, np.float32(90).tobytes())):
        kept.write_bytes(damaged)
        count, again = detect(video)
        assert count and again == faces


def test_it_is_bounded_and_can_be_switched_off(detect, tmp_path, monkeypatch):
    monkeypatch.setenv("ENGINE_ANALYSIS_MB", "0")
    video, folder = squares(tmp_path / "v.mp4", WITH_A_GAP[:3]), analysis.analysis_folder()
    detect(video)
    assert not list(folder.iterdir())
    monkeypatch.setenv("ENGINE_ANALYSIS_MB", "1")
    for age, name in enumerate(("old", "older")):
        (folder / name).write_bytes(bytes(600_000))
        os.utime(folder / name, (9 - age, 9 - age))
    detect(video)
    assert [file.name for file in folder.iterdir() if not file.suffix] == ["old"]
    assert detect(video)[0] == 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_resumed_batch_reports_every_files_doubts_with_masked_pictures(
    spotter, tmp_path, monkeypatch
):
    (tmp_path / "in").mkdir()
    names = ["<script>&{{1}}.mp4", "b.mp4", "z.mp4"]
    for name in names[:2]:
        squares(tmp_path / "in" / name, WITH_A_GAP)
    (tmp_path / "in/z.mp4").write_bytes(b"not a video")
    arguments = ("render", anonymiser(tmp_path, spotter), tmp_path / "in", "-o", tmp_path / "out")

    def die_at_the_second(job, *rest, real=batch.open_input):
        if job.name == "b.mp4":
            raise SystemExit
        return real(job, *rest)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(batch, "open_input", die_at_the_second)
        command(*arguments)
    said = command(*arguments, "--report", tmp_path / "r.html", status=1)
    assert "1 written, 1 skipped, 1 failed" in said
    page = Page(tmp_path / "r.html")
    doubts = re.findall(r"review (.*?): (.*)", said)
    assert doubts and doubts[: len(doubts) // 2] == doubts[len(doubts) // 2 :]
    assert all(page.text.count(f"{times} {reason}") == 2 for times, reason in doubts)
    assert all(name in page.text for name in names)
    assert "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)
    pictures = [link.partition(",")[2] for link in page.links if link.startswith("data:")]
    assert len(pictures) == len(doubts)
    for picture in pictures:
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))), int)
        assert pixels[28, 37].max() < 30
        assert not ((pixels[..., 0] > 200) & (pixels[..., 1] < 60)).any()


def test_a_thumbnail_is_too_coarse_to_show_a_face_that_was_missed(spotter, tmp_path):
    Image.fromarray(noise(160, 120) * np.uint8([0, 1, 1])).save(tmp_path / "a.png")
    arguments = (tmp_path / "a.png", "-o", tmp_path / "o.png", "--report", tmp_path / "r.html")
    command("render", anonymiser(tmp_path, spotter), *arguments)
    [link] = [link for link in Page(tmp_path / "r.html").links if link.startswith("data:")]
    assert (
        np.asarray(Image.open(io.BytesIO(base64.b64decode(link.partition(",")[2]))))[..., 1].std()
        < 8
    )


def test_a_thumbnail_follows_the_zoom(spotter, tmp_path):
    checks = (np.indices((120, 160)) // 4).sum(axis=0) % 2
    frames = [with_red_squares((160, 120), each, 16) for each in WITH_A_GAP]
    for frame in frames:
        frame[..., 2] = np.where(frame[..., 0] > 200, frame[..., 2], 255 * checks)
    scene = anonymiser(tmp_path, spotter)
    scene.write_text(scene.read_text().replace("{name: Mask", "{type: AutoFrameNode}, {name: Mask"))
    arguments = make_video(tmp_path / "v.mp4", frames), "-o", tmp_path / "o.mp4"
    command("render", scene, *arguments, "--report", tmp_path / "r.html")
    link = next(link for link in Page(tmp_path / "r.html").links if link.startswith("data:"))
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(link.partition(",")[2]))), int)
    assert pixels[25:75, 60:100].max() < 40  # where the face is in the zoomed picture
    assert np.ptp(pixels[100:, :30, 2]) < 170  # checks a quarter as wide as the face


def test_a_shot_is_not_brief_because_a_part_ends_in_it(spotter, tmp_path):
    face = with_red_squares((160, 120), [(20, 20)], 16)
    shots = [np.where(face[..., :1] > 200, face, texture(160, 120, n) * [0, 1, 1]) for n in (1, 2)]
    frames = [shots[n].astype(np.uint8) for n in [0] * 26 + [1] * 28 + [0] * 6]
    render = "render", anonymiser(tmp_path, spotter), make_video(tmp_path / "v.mp4", frames)
    assert "brief" not in command(*render, "-o", tmp_path / "a.mp4", "--end", "29f")
    assert "brief" in command(*render, "-o", tmp_path / "b.mp4", "--end", "57f")


def test_an_insets_doubts_are_not_put_down_to_the_footage(spotter, tmp_path):
    inset = squares(tmp_path / "inset.mp4", WITH_A_GAP)
    tracked = anonymiser(tmp_path, spotter)
    assert "bridged" in command("render", tracked, inset, "-o", tmp_path / "a.mp4")
    source = f"{{name: Inset, type: SourceNode, source: inset.mp4, children: [{hiding(spotter)}]}}"
    sprite = "{type: SpriteNode, texture: ../Inset}"
    scene = scene_with(tmp_path, source, sprite, root="type: SourceNode")
    footage = squares(tmp_path / "v.mp4", [[]] * 16)
    assert "review" not in command("render", scene, footage, "-o", tmp_path / "b.mp4")


def test_a_report_replaces_only_an_earlier_one_and_has_no_unmasked_picture(spotter, tmp_path):
    video, report = squares(tmp_path / "v.mp4", WITH_A_GAP), tmp_path / "r.html"
    arguments = ("render", anonymiser(tmp_path, spotter), video, "-o", tmp_path / "o.mp4")
    arguments += ("--set", "Mask.enabled=false", "--report", report)
    command(*arguments)
    command(*arguments)
    assert "img" not in Page(report).tags
    report.write_text("mine")
    assert "is not a report" in command(*arguments, status=1)
    assert report.read_text() == "mine"
