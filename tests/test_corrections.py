"""The corrections file, and what a render does with it."""

import random
import shutil
from pathlib import Path

import pytest

from edit_suite import SIZE, anonymiser, black_at, corrections_for, squares
from engine import EngineError, Keyframes, limits
from engine.corrections.file import format_corrections, parse_corrections
from engine.corrections.model import Correction
from engine.media.times import Span
from helpers import command, lines, make_video, write
from test_scene_files import mutated
from toy_models import with_red_squares

HEAD = "version: 1\nfootage: 0123456789abcdef\ncorrections:\n"
BOX = "[10, 10, 30, 30]"
EVERY_KIND = """
  - hide:
      0.08: [10, 90, 20, 100]
      0:00.32: [130, 90, 140, 100]
  - region:
      0: [140, 0, 160, 20]
    during: 0.2-
  - show:
      0: [20, 20, 36, 36]
      0.2: [20, 20, 36, 36]
  - delete:
      0.12: [80, 20, 96, 36]
      0.36: [80, 20, 96, 36]
"""


@pytest.fixture
def video(tmp_path):
    return squares(tmp_path / "v.mp4", [[(20, 20), (80, 20)]] * 10)


def render(scene, video, *options, status=0):
    output = video.with_name("o.mp4")
    said = command("render", scene, video, "-o", output, "--overwrite", *options, status=status)
    return said if status else output


def test_each_kind_does_what_it_says_and_playback_draws_the_same_faces(spotter, video, tmp_path):
    scene, log = anonymiser(tmp_path, spotter), tmp_path / "d.jsonl"
    fixes = corrections_for(video, EVERY_KIND)
    output = render(scene, video, "--corrections", fixes, "--detections", log)
    assert black_at(output, 150, 10) == [5, 6, 7, 8, 9]
    for _ in range(2):
        assert black_at(output, lambda n: min(max(20 * n - 25, 15), 135), 95) == list(range(2, 9))
        assert black_at(output, 28, 28) == [6, 7, 8, 9]
        assert black_at(output, 88, 28) == [0, 1, 2]
        output = render(scene, video, "--set", f"Detector.playback={log}")
    assert [len(line["faces"]) for line in lines(log)] == [1, 1, 2, 1, 1, 1, 2, 2, 2, 1]


def test_a_sensor_beside_the_mask_doubles_no_face(spotter, video, tmp_path):
    write(
        tmp_path / "beside.py",
        "from engine import Sensor\nclass Beside(Sensor):\n"
        "    refines = True\n    def sense(self): return self.above.records",
    )
    scene, log = anonymiser(tmp_path, spotter), tmp_path / "d.jsonl"
    write(scene, scene.read_text().replace("{name: Mask", "{script: beside.py}, {name: Mask"))
    render(scene, video, "--corrections", corrections_for(video, EVERY_KIND), "--detections", log)
    assert [len(line["faces"]) for line in lines(log)] == [1, 1, 2, 1, 1, 1, 2, 2, 2, 1]


def test_a_drawn_face_is_hidden_whatever_the_scene_spares(spotter, video, tmp_path):
    scene = anonymiser(tmp_path, spotter, "spare_region: [0, 0, 160, 120], during: 0.2-")
    fixes = corrections_for(video, "  - hide: {0: [20, 20, 36, 36]}\n    during: 0-")
    output = render(scene, video, "--corrections", fixes)
    assert (len(black_at(output, 28, 28)), black_at(output, 88, 28)) == (10, [])


def test_they_hold_when_the_ids_change_and_show_no_one_else(spotter, tmp_path):
    """At a lower threshold a faint square takes the first id. A stranger is close by."""
    frames = [
        with_red_squares(SIZE, [(20, 20)] * (n > 3) + [(48, 20)] * (n > 3), 16) for n in range(14)
    ]
    for frame in frames:
        frame[80:96, 120:136] = (190, 40, 40)
    video, log = make_video(tmp_path / "v.mp4", frames), tmp_path / "d.jsonl"
    fixes = corrections_for(video, "  - show: {0: [20, 20, 36, 36], 0.36: [20, 20, 36, 36]}")
    ids = []
    for threshold in (0.8, 0.5):
        options = ["--set", f"Detector.threshold={threshold}", "--set", "Mask.scale=1"]
        options += ["--corrections", fixes, "--detections", log]
        output = render(anonymiser(tmp_path, spotter), video, *options)
        assert black_at(output, 28, 28) == [10, 11, 12, 13]
        assert set(black_at(output, 56, 28)) >= set(range(4, 14))
        ids.append([face["id"] for face in lines(log)[-1]["faces"] if face["box"][1] < 60])
    assert ids[0] != ids[1]


def test_footage_is_known_by_its_content(spotter, video, tmp_path):
    scene = anonymiser(tmp_path / "scene", spotter)
    fixes = corrections_for(video, "  - region: {0: [140, 0, 160, 20]}")
    (tmp_path / "in").mkdir()
    shutil.move(video, tmp_path / "in/renamed.mp4")
    other = squares(video, [[(20, 20)]] * 10)
    assert "other footage" in render(scene, other, "--corrections", fixes, status=1)
    shutil.move(other, tmp_path / "in")
    said = command("render", scene, tmp_path / "in", "-o", tmp_path / "out", "--corrections", fixes)
    assert "v.mp4:\n  none of the corrections are for this file" in said
    assert len(black_at(tmp_path / "out/renamed.mp4", 150, 10)) == 10
    assert not black_at(tmp_path / "out/v.mp4", 150, 10)


def test_an_output_is_not_passed_for_current_once_they_change(plain, video, tmp_path):
    fixes = corrections_for(video, f"  - region: {{0: {BOX}}}")
    arguments = ("render", plain, video, "-o", tmp_path / "o.mp4", "--corrections", fixes)
    command(*arguments)
    assert "1 skipped" in command(*arguments)
    corrections_for(video, "  - region: {0: [50, 50, 90, 90]}")
    assert "--overwrite" in command(*arguments, status=1)


def test_corrections_that_were_forgotten_are_named(plain, video, tmp_path):
    write(tmp_path / "v.mp4.corrections.yaml", HEAD)
    assert "was not applied" in command("render", plain, video, "-o", tmp_path / "o.mp4")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("  - hide:\n      0: [200, 10, 230, 30]", r":5: the box is wholly outside"),
        (f"  - hide:\n      0: {BOX}\n      9: {BOX}", r":6: 0:09.00 is after the footage"),
    ],
)
def test_a_box_that_is_not_in_the_footage_is_refused(plain, video, text, words):
    assert words in render(plain, video, "--corrections", corrections_for(video, text), status=1)
    assert not video.with_name("o.mp4").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"  - hid:\n      0: {BOX}", ":4: unknown key 'hid'; did you mean 'hide'"),
        (f"  - hide:\n    0: {BOX}", ":5: unknown key '0'; indent"),
        ("  - hide:\n", ":4: hide needs a time and a box"),
        (f"  - hide: {BOX}", ":4: hide needs a time and a box"),
        (f"  - show:\n      0: {BOX}\n    hide:\n      1: {BOX}", ":6: each correction starts"),
        (f"  - hide:\n      0: {BOX}\n    hide:\n      1: {BOX}", ":6: 'hide' is already set"),
        (f"  - hide:\n      0: {BOX}\n      0:00: {BOX}", ":6: line 5 has a box at that time"),
        (f"  - hide:\n      0: {BOX}\n      during: 0-5", ":6: 'during' is indented too far"),
        (f"  - hide:\n      9: {BOX}\n    during: 0-5", ":5: this box is outside its 'during'"),
        (f"  - hide:\n      0: {BOX}\n    during: [0, 5]", ":6: '0' is not a range"),
        (f"  - hide:\n      0: {BOX}\n    during:", ":6: during is one or more ranges"),
        (f"  - hide:\n      0: {BOX}\n    note:\n      1: {BOX}", ":7: a note is plain text"),
        (f"  - hide:\n      00:00:01:12: {BOX}", ":5: '00:00:01:12' is not a time"),
        ("  - hide:\n      0: [10,5, 10, 30, 30]", ":5: a box is four numbers"),
        ("  - hide:\n      0: [10, 10, nan, 30]", ":5: a box is in pixels"),
        ("  - hide:\n      0: [0.1, 0.1, 0.3, 0.3]", ":5: .* fractions"),
        ("  - hide:\n      0: [50, 50, 20, 20]", ":5: .* width, height"),
        (f"  - hide:\n\t0: {BOX}", ":5: .* tabs"),
        ("<<<<<<< ours\n", ":4: a merge conflict"),
        (f"---\n{HEAD}", ":5: a second document"),
        (HEAD, ":4: 'version' is already set"),
    ],
)
def test_a_slip_is_refused_with_its_line(text, words):
    with pytest.raises(EngineError, match=words):
        parse_corrections(HEAD + text, Path("c.yaml"))


def test_the_head_and_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "CORRECTION_BOXES", 1)
    for text, words in {
        "": "corrections have",
        "version: 2\nnew: 1": ":1: this Facestage reads version 1",
        HEAD.replace("0123456789abcdef", "v.mp4"): ":2: footage is the first 16",
        f"{HEAD}  - hide:\n      0: {BOX}\n      1: {BOX}": ":6: past the limit of 1 boxes",
    }.items():
        with pytest.raises(EngineError, match=words):
            parse_corrections(text, Path("c.yaml"))


def test_what_is_written_is_read_back_and_damage_never_crashes():
    path = Keyframes.of({0.033: (1.5, 2, 30, 40), 3725.5: (-4, 2, 30, 4000.5)})
    items = [
        Correction("hide", path, note='a: "b"\n# 名'),
        Correction("region", path, (Span(0, 1), Span(61.25))),
    ]
    text = format_corrections("0" * 64, "a\nb.mp4", items)
    read = parse_corrections(text, Path("c.yaml")).items
    assert [(c.kind, c.path, c.during, c.note) for c in read] == [
        (c.kind, c.path, c.during, c.note) for c in items
    ]
    chance, refused = random.Random(0), 0
    for _ in range(300):
        try:
            parse_corrections(
                mutated(
                    text, chance, ["", "-", ":", "\n", "  ", "[", "null", "9" * 30, "{}", "*a"]
                ),
                Path("c.yaml"),
            )
        except EngineError as error:
            assert str(error).startswith("c.yaml:")
            refused += 1
    assert refused > 100
