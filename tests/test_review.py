"""What the review window does, without the window. A render is the reference."""

import random
import time
from contextlib import closing

import numpy as np
import pytest

from desktop import until
from edit_suite import SIZE, anonymiser, squares
from engine import Doubt, EngineError, Frame, load_scene
from engine.batch.footage import digest_of
from engine.batch.plan import Job
from engine.corrections.file import check_fit, read_corrections
from engine.corrections.model import Corrections, overlap
from engine.flow.readout import read_shown
from engine.media.frame import Wants
from engine.media.sources import open_reader
from engine.review import surveying
from engine.review.editing import Editor
from engine.review.following import follow
from engine.review.history import History
from engine.review.seeking import Player, Seeker
from engine.review.stage import Stage
from engine.review.survey import ROW, Survey
from helpers import command, decoded, exact_rgb, make_video, texture, write
from test_broadcast_video import clip

DIGEST = "0" * 64


def survey_with(tracks, count=100, rate=25, size=(640, 360)):
    """`tracks` gives each number a box for some frames."""
    rows = np.array(
        sorted(
            (n, box, box, 1, key, key, 1, 1, 0) for key, t in tracks.items() for n, box in t.items()
        ),
        ROW,
    )
    survey = Survey(np.arange(count + 1) / rate, rows, size, [], [[key] for key in tracks])
    for frame in range(count):
        numbers = survey.rows_in(frame, frame)
        rows["touching"][numbers] = surveying._touching(rows["box"][numbers])
    return survey


def walking(first, last, x, speed, y=100):
    return {n: (x + speed * n, y, x + speed * n + 40, y + 50) for n in range(first, last)}


def editor_for(survey, folder):
    return Editor(survey, History(folder / "c.yaml", folder / "v.mp4", DIGEST))


def unmasked(survey, corrections):
    """The frame and track of each row that a render would leave bare."""
    found = set()
    for number in range(survey.count):
        rows = survey.rows[survey.rows_in(number, number)]
        frame = Frame(survey.size, time=survey.times[number], duration=40)
        drawn = corrections.boxes(frame, "hide")
        for row in rows[list(corrections.claims(frame, rows["box"]))]:
            if not any(overlap(box, row["box"]) >= 0.5 for box in drawn):
                found.add((number, int(row["track"])))
    return found


def test_tracks_are_trimmed_deleted_shown_and_hidden_again(tmp_path):
    survey = survey_with({1: walking(0, 100, 20, 1), 2: walking(10, 60, 400, -2, y=250)})
    editor = editor_for(survey, tmp_path)

    def bare():
        return unmasked(survey, Corrections(read_corrections(tmp_path / "c.yaml").items))

    editor.trim(2, 20, start=True)
    editor.trim(2, 49, start=False)
    trimmed = {(n, 2) for n in (*range(10, 20), *range(50, 60))}
    assert bare() == trimmed
    editor.set_shown([1], True)
    assert bare() == trimmed | {(n, 1) for n in range(100)}
    assert len(editor.history.now.items[-1].path.times) == 2
    editor.set_shown([1, 2], False)
    assert (bare(), editor.history.now.items) == (set(), ())
    editor.delete(2)
    assert bare() == {(n, 2) for n in range(10, 60)}
    editor.history.go(-3)
    assert bare() == trimmed


def test_someone_who_passes_behind_a_shown_person_is_never_unmasked(tmp_path):
    stranger = walking(0, 100, 100, 4)
    survey = survey_with({1: walking(0, 100, 300, 0), 2: stranger})
    editor = editor_for(survey, tmp_path)
    assert 5 < editor.set_shown([1], True) < 15
    assert {track for _, track in unmasked(survey, editor.history.now)} == {1}
    assert not unmasked(survey_with({7: stranger}), editor.history.now)


def test_a_face_that_the_scene_spares_can_be_hidden_and_a_track_moved(tmp_path):
    survey = survey_with({1: walking(0, 100, 20, 1), 2: walking(0, 100, 400, 0)})
    survey.rows["masked"] = survey.rows["track"] == 2
    editor = editor_for(survey, tmp_path)
    editor.set_shown([1], False)
    assert not editor.standing.showing.any()
    assert editor.history.now.items[0].path.at(2) == (70, 100, 110, 150)
    editor.set_shown([1], True)
    assert not editor.history.now.items
    old, new = (400, 100, 440, 150), (500, 100, 540, 150)
    moved = editor.move(2, 50, old, new, throughout=False)
    assert [moved.path.at(time) for time in (1.52, 2, 2.48)] == [old, new, old]
    editor.history.go(-1)
    assert set(editor.move(2, 50, old, new, throughout=True).path.boxes) == {new}
    assert editor.standing.deleted.sum() == 100


def test_whatever_is_done_the_file_loads_and_a_render_does_what_the_window_says(tmp_path):
    chance = random.Random(0)
    tracks = {
        n: walking(5 * n, 25 + 5 * n, chance.uniform(50, 300), chance.uniform(-4, 4))
        for n in (1, 2, 3)
    }
    survey = survey_with(tracks, 40, 30000 / 1001)
    editor = editor_for(survey, tmp_path)
    for _ in range(80):
        drawn = [item for item in editor.history.now.items if item.hides]
        thing, frame, yes = (
            chance.choice([*tracks, *drawn]),
            chance.randrange(40),
            chance.random() < 0.5,
        )
        box = (x := chance.uniform(0, 600), 200, x + 30, 240)
        try:
            match chance.randrange(6):
                case 0:
                    editor.draw("hide" if yes else "region", frame, box)
                case 1:
                    editor.trim(thing, frame, yes)
                case 2:
                    editor.delete(thing)
                case 3:
                    editor.set_shown([chance.choice([*tracks])], yes)
                case 4:
                    editor.history.go(chance.choice([-1, 1]))
                case 5 if thing in drawn:
                    frame = chance.choice(survey.frames_of(thing))
                    editor.move(thing, frame, thing.path.at(survey.times[frame]), box, False)
        except EngineError:
            continue
        editor.history.save()
        items = read_corrections(tmp_path / "c.yaml").items
        check_fit(items, survey.size, survey.times[-1])
        said = survey.rows[editor.standing.bare]
        assert unmasked(survey, Corrections(items)) <= set(said[["frame", "track"]].tolist())


def test_what_was_typed_into_the_file_is_never_lost(tmp_path):
    typed = (
        f"# mine\nversion: 1\nfootage: {DIGEST}\ncorrections:\n- region: {{0: [1, 2, 30, 40]}}\n"
    )
    write(tmp_path / "c.yaml", typed)
    editor = editor_for(survey_with({}), tmp_path)
    editor.draw("hide", 3, (5, 5, 50, 50))
    assert len(read_corrections(tmp_path / "c.yaml").items) == 2
    write(tmp_path / "c.yaml", "typed meanwhile")
    editor.history.go(-1)
    editor.history.go(1)
    assert sorted(file.read_text() for file in tmp_path.glob("c-as-typed*")) == [
        typed,
        "typed meanwhile",
    ]
    with pytest.raises(EngineError, match="other footage"):
        History(tmp_path / "c.yaml", tmp_path / "v.mp4", "1" * 64)


def test_corrections_that_cannot_be_saved_are_rescued(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    editor = editor_for(survey_with({}), tmp_path)
    (tmp_path / "c.yaml").mkdir()
    editor.draw("hide", 3, (5, 5, 50, 50))
    assert "not saved" in editor.history.problem
    with pytest.raises(EngineError, match="They are in"):
        editor.history.close()
    assert len(read_corrections(next(tmp_path.glob("*/c.yaml"))).items) == 1


def test_one_person_in_two_shots_is_one_portrait(models, data, tmp_path):
    shots = [decoded(data / f"video/{name}.mp4")[:5] for name in ("man", "two_people")]
    frames = [
        frame.to_ndarray(format="rgb24", width=384, height=216) for shot in shots for frame in shot
    ]
    blank = [np.zeros_like(frames[0])] * 6
    video = make_video(tmp_path / "v.mp4", frames[:5] + blank + frames[5:], rate=12)
    job = Job(video, tmp_path / "o.mp4", "v.mp4")
    survey = surveying.survey_of(job, digest_of(video), load_scene("anonymize"), lambda *_: None)
    boxes = [
        [survey.rows["box"][survey.takes[take][0]] for take in takes] for takes in survey.people
    ]
    lefts = [sorted(box[0] // 128 for box in each) for each in boxes]
    assert sorted(each for each in lefts if len(each) > 1) == [[1, 2]]  # the middle, then the right
    assert [0] in lefts


def test_the_window_shows_what_a_render_writes_and_surveys_once(spotter, tmp_path, monkeypatch):
    corners = [[(20 + n, 20), (120, 20)] * (not 8 <= n < 11) + [(70, 80)] for n in range(14)]
    video = squares(tmp_path / "v.mp4", corners)
    scene = anonymiser(tmp_path, spotter, "spare_region: [100, 0, 160, 60], during: 0.08-")
    job, digest, steps = Job(video, tmp_path / "o.mkv", "v.mp4"), digest_of(video), []
    monkeypatch.setattr(surveying, "ENTRY_POINT_GROUP", "none")
    for _ in range(2):
        survey = surveying.survey_of(job, digest, load_scene(scene), lambda *_: steps.append(1))
    assert (len(steps), type(survey.doubts[0])) == (14, Doubt)
    editor = Editor(survey, History(tmp_path / "c.yaml", video, digest))
    editor.set_shown([int(survey.rows["take"][survey.rows["box"][:, 1].argmax()])], True)
    editor.trim(editor.draw("region", 2, (0, 100, 30, 120)), 5, start=False)
    options = ("--corrections", tmp_path / "c.yaml", "--codec", "ffv1")
    command("render", scene, video, "-o", job.output, *options)
    stage = Stage(load_scene(scene), survey)
    with stage.tree, closing(Player(video, survey, Wants())) as player:
        for number, written in reversed(list(enumerate(decoded(job.output)))):
            player.want(number)
            until(lambda number=number: player.frame and player.frame.index == number)
            stage.show(player.frame, editor.history.now)
            shown = read_shown(stage.tree.picture)[..., 0]
            assert np.array_equal(shown < 45, exact_rgb(written)[..., 0] < 45), number
            assert (shown[28, 128], shown[88, 78]) > (45, 200) and (shown[110, 9] < 9) == (
                number < 6
            )


def bare_survey(path):
    frames = list(open_reader(path, Wants()).frames())
    times = np.array([*(frame.time for frame in frames), frames[-1].time + 0.04])
    return Survey(times, np.zeros(0, ROW), frames[0].size, [], []), frames


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "mpeg2video"), ("a.avi", "mpeg4")],
)
def test_a_seek_gives_the_very_frame_that_playing_gives(tmp_path, name, codec):
    pictures = [np.roll(texture(64, 48), n, 1) for n in range(70)]
    path = clip(
        tmp_path / name, codec=codec, pictures=pictures, audio="mp2" if "ts" in name else "aac"
    )
    survey, frames = bare_survey(path)
    with closing(Seeker(path, survey, Wants())) as seeker:
        for number in [69, 0, 68, 8, 7, 9, *random.Random(1).choices(range(70), k=20)]:
            assert np.array_equal(seeker.frame(number).planes[0], frames[number].planes[0]), number


def test_a_box_is_followed_both_ways_as_far_as_the_cuts(tmp_path):
    thing, frames, truth = texture(120, 120, 5)[::4, ::4], [], {}
    for n in range(50):
        frames.append(texture(*SIZE, seed=(n >= 5) + (n >= 45)) // 2)
        x, y = 10 + 2 * n, 40 + round(15 * np.sin(n / 6))
        frames[-1][y : y + 30, x : x + 30], truth[n] = thing, (x, y, x + 30, y + 30)
    path = make_video(tmp_path / "v.mp4", frames)
    survey = bare_survey(path)[0]
    with closing(Seeker(path, survey, Wants())) as seeker:
        boxes = follow(seeker, survey, 20, truth[20], [1, -1], True, time.time)
    assert sorted(boxes) == list(range(5, 45))
    assert min(overlap(box, truth[n]) for n, box in boxes.items()) > 0.75


def test_what_cannot_be_reviewed_is_said(plain, spotter, tmp_path, monkeypatch):
    video, scene = squares(tmp_path / "v.mp4", [[]]), anonymiser(tmp_path, spotter)
    monkeypatch.delenv("DISPLAY", raising=False)
    for arguments, words in {
        (tmp_path / "gone.mp4",): "no such file",
        (tmp_path,): "is a folder",
        (video, "--scene", plain): "has no mask",
        (video, "-o", video): "inputs are never overwritten",
        (video, "-o", write(tmp_path / "mine.mp4", "x")): "is not a render of",
        (video, "-o", tmp_path / "c.yaml"): "write --corrections",
        (video, "--corrections", scene): "unknown key 'root'",
        (video, "--scene", scene): "no display",
    }.items():
        assert words in command("review", *arguments, status=1)
