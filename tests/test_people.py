"""Showing and hiding people by their photos, on real clips."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image

import cast
from edit_suite import corrections_for
from engine import EngineError, Frame, Tree, load_scene, make_records
from engine_nodes.identity.people import People
from engine_nodes.identity.photos import Portrait
from hardship import read_frames, write_frames
from helpers import command, lines, rgb

QUICK = {"Detector.thorough": "false", "Detector.max_size": "256", "Mask.mode": "solid"}


@pytest.fixture(scope="module")
def actors(data, models):
    return cast.actors()


@pytest.fixture(scope="module")
def photos(actors, tmp_path_factory):
    folder, (both, man, woman) = tmp_path_factory.mktemp("photos"), actors
    Image.fromarray(man[0][0][:, :100]).save(folder / "wall.png")
    for name, frame in {"the man": man[30], "woman": woman[21], "both": both[0]}.items():
        cast.photo(folder / f"{name}.png", frame)
    return folder


@pytest.fixture(scope="module")
def joined(actors, tmp_path_factory):
    both, man, woman = actors
    frames = both[:4] + man[:4] + woman[:8:2]
    path = tmp_path_factory.mktemp("clips") / "joined.mp4"
    return frames, write_frames(path, [picture for picture, _ in frames], 4)


def showing(frames, settings, video=None):
    settings = QUICK | {name: str(value) for name, value in settings.items()}
    return cast.showing(frames, cast.coverages(frames, settings, video))


def filmed(frames, folder):
    return write_frames(folder / "clip.mp4", [picture for picture, _ in frames], 12)


def render(source, output, *options, status=0):
    quick = [part for pair in QUICK.items() for part in ("--set", "=".join(pair))]
    return command("render", "anonymize", source, "-o", output, *quick, *options, status=status)


def showing_in(output, frames):
    return cast.showing(frames, [picture.max(axis=2) <= 12 for picture in read_frames(output)])


def test_one_person_is_shown_across_cuts_and_the_summary_says_when(joined, photos, tmp_path):
    (frames, video), saved = joined, tmp_path / "faces.jsonl"
    spare = "--set", f"Mask.spare_people={photos / 'the man.png'}"
    said = render(video, tmp_path / "a.mp4", *spare, "--detections", saved)
    expected = {"man": [True] * 8, "woman": [False] * 8}
    assert showing_in(tmp_path / "a.mp4", frames) == expected
    assert "the man.png: shown 0:00.00 to 0:02.00; never masked" in said
    ids = [sorted(face["id"] for face in line["faces"]) for line in lines(saved)]
    assert ids == [[1, 2]] * 4 + [[3]] * 4 + [[4]] * 4  # and so no ghost on either side of a cut

    playback = "--set", f"Detector.playback={saved}"
    for name, options in {"kept": (), "played": playback}.items():
        part = tmp_path / f"{name}.mp4"
        said = render(video, part, *spare, "--start", "1.5", "--end", "2.5", *options)
        assert showing_in(part, frames[6:10]) == {"man": [True] * 2, "woman": [False] * 2}
        assert "the man.png: shown 0:01.50 to 0:02.00; never masked" in said


def test_the_summary_knows_a_person_whose_mask_is_deleted(actors, photos, tmp_path):
    video = filmed(frames := actors[1][:3], tmp_path)
    box = [round(value) for value in frames[0][1]["man"]]
    fixes = corrections_for(video, f"  - delete: {{0: {box}, 0.2: {box}}}")
    spare = "--set", f"Mask.spare_people={photos / 'the man.png'}"
    said = render(video, tmp_path / "a.mp4", *spare, "--corrections", fixes)
    assert "the man.png: shown 0:00.00 to 0:00.25; never masked" in said


def test_only_people_hides_them_and_any_face_in_doubt(joined, actors, photos):
    frames, video = joined
    only = {"Mask.only_people": photos / "woman.png"}
    assert showing(frames, only, video) == {"man": [True] * 8, "woman": [False] * 8}
    [(picture, places)] = actors[1][:1]
    blurred = np.asarray(Image.fromarray(picture).reduce(12).resize((480, 270), Image.BICUBIC))
    assert showing([(blurred, places)], only) == {"man": [False]}


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("setting", ["spare_people", "only_people"])
def test_people_who_take_turns_on_one_spot(actors, photos, tmp_path, setting, live):
    """Only the face changes, once for a single frame."""
    _, man, woman = actors
    turns = [0, 0, 0, 1, 0, 0, 1, 1, 0]
    frames = [cast.with_face_of(man[n], woman[21]) if t else man[n] for n, t in enumerate(turns)]
    photo = photos / ("the man.png" if setting == "spare_people" else "woman.png")
    result = showing(frames, {f"Mask.{setting}": photo}, None if live else filmed(frames, tmp_path))
    assert result == {"man": [True] * 6, "woman": [False] * 3}


def test_a_track_is_split_where_the_person_changes(actors):
    _, man, woman = actors
    frames = man[:5] + [cast.with_face_of(man[n], woman[21]) for n in (5, 6)]
    with Tree(load_scene("anonymize", QUICK)) as tree:
        ids = [[face.id for face in tree.process(picture).faces] for picture, _ in frames]
    assert ids == [[1]] * 5 + [[2]] * 2


@pytest.mark.parametrize("setting", ["spare_people", "spare_ids"])
def test_a_dissolve_shows_no_stranger(actors, photos, tmp_path, setting):
    _, man, woman = actors
    frames = cast.dissolve(man[:16], [cast.with_face_of(man[0], woman[21])] * 16, 8)
    value = photos / "the man.png" if setting == "spare_people" else 1
    result = showing(frames, {f"Mask.{setting}": value}, filmed(frames, tmp_path))
    assert (all(result["man"][:4]), any(result["woman"])) == (True, False)


def test_only_people_stay_hidden_where_their_track_breaks_in_a_dissolve():
    """The likenesses are those of the dissolve in benchmarks/people.py, with YuNet."""
    his, hers = np.eye(2)
    likenesses, ids = [0.95, 0.87, 0.57, 0.12, 0.17, 0.1], [1, 1, 1, 1, 2, 2]
    faces = iter([[[like * his + (1 - like**2) ** 0.5 * hers], [0.9]] for like in likenesses])
    recogniser = SimpleNamespace(examine=lambda texture, boxes: next(faces))
    with patch("engine_nodes.identity.people.portrait_of", return_value=Portrait(his, 1)):
        people = People([], [Path("him.png")], recogniser)
    shown = []
    for index, time in enumerate([0, 0.1, 0.2, 0.3, 0.4, 1.5]):
        frame = Frame((64, 64), index=index, time=time)
        rows = make_records([[10, 10, 50, 50]], id=[ids[index]])
        people.observe(SimpleNamespace(frame=frame, texture=None), rows)
        shown += people.judge(frame, rows)[0].tolist()
    assert shown == [False] * 5 + [True]


def test_an_id_stays_shown_while_its_head_turns(actors, tmp_path):
    frames, saved = actors[2], tmp_path / "faces.jsonl"
    video, spare = filmed(frames, tmp_path), ("--set", "Mask.spare_ids=1")
    render(video, tmp_path / "a.mp4", *spare, "--detections", saved)
    render(video, tmp_path / "b.mp4", *spare, "--set", f"Detector.playback={saved}")
    for name in ("a.mp4", "b.mp4"):
        assert showing_in(tmp_path / name, frames) == {"woman": [True] * 23}


def test_an_id_that_never_appears_is_an_error(joined, tmp_path):
    said = render(joined[1], tmp_path / "a.mp4", "--set", "Mask.spare_ids=77", status=1)
    assert "no face has the id 77" in said
    assert not (tmp_path / "a.mp4").exists()


def test_a_batch_of_pictures_with_a_folder_of_people(actors, photos, tmp_path):
    both, _, woman = actors
    for folder in ("in", "crew, day #1"):
        (tmp_path / folder).mkdir()
    shutil.copy(photos / "the man.png", tmp_path / "crew, day #1/host.PNG")
    frames = {"a.png": both[40], "b.png": woman[9]}
    for name, frame in frames.items():
        cast.photo(tmp_path / "in" / name, frame)
    crew = f"Mask.spare_people={tmp_path / 'crew, day #1'}"
    said = render(tmp_path / "in", tmp_path / "out", "--set", crew)
    masks = [rgb(tmp_path / "out" / name).max(axis=2) == 0 for name in frames]
    assert cast.showing(frames.values(), masks) == {"man": [True], "woman": [False, False]}
    assert ("host.PNG: shown" in said, "host.PNG: not found" in said) == (True, True)


@pytest.mark.parametrize(("name", "cause"), [("wall", "no face"), ("both", "it has 2 faces")])
def test_a_photo_needs_exactly_one_face(actors, photos, name, cause):
    listed = f"{photos / 'the man.png'}, {photos / name}.png"
    with (
        Tree(load_scene("anonymize", QUICK | {"Mask.only_people": listed})) as tree,
        pytest.raises(EngineError, match=f"{name}.png: {cause}"),
    ):
        tree.process(actors[1][0][0])
