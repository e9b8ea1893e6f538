"""Sensors, their tracks, and reading ahead."""

import json
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, Flag, Node, Run, Sensor, Tracks, Tree, make_records
from engine.flow.picture import device_wants
from engine.media.feeds import FileFeed
from engine.media.sources import open_reader
from engine.run.clocks import FrameClock
from engine.run.detections_output import final_records
from engine_nodes.mask import FaceMaskNode
from engine_nodes.model import ModelNode
from engine_nodes.source import SourceNode
from engine_nodes.tracker import FaceTrackerNode
from helpers import Given, command, lines, make_video, nested, noise, records, texture, write
from marked import Finder, with_marks
from toy_models import picture_copier

SIZE = (96, 64)


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    """The face can be detected only from frame 10 of 20."""
    frames = [with_marks(SIZE, **{"red": (40, 20)} if n >= 10 else {}) for n in range(20)]
    return make_video(tmp_path_factory.mktemp("late") / "late.mp4", frames)


class Watcher(Node):
    def start(self):
        self.counts = []

    def update(self, dt):
        self.counts.append(len(self.faces))


def render(root, video):
    def reader():
        return open_reader(video, device_wants())

    with Run(root, FileFeed(reader(), reopen=reader)) as run:
        run.play(FrameClock())


class Counted(Sensor):
    refines = True

    def start(self):
        super().start()
        self.sensed = []

    def sense(self):
        self.sensed.append((self.picture.frame.index, self.tree.frame_count))
        return self.above.records


class FromModel(Sensor):
    def sense(self):
        [planes] = self.get_node("..").arrays().values()
        return make_records([[40, 20, 52, 32]] * int(planes[0, 0, 26, 46] > 0.8))


def test_any_sensor_is_read_ahead_and_senses_each_frame_once(late):
    render(nested(Finder(), middle := Counted(), FaceTrackerNode(), seen := Watcher()), late)
    assert middle.sensed == [(n, 0) for n in range(20)]
    assert seen.counts == [1] * 20


def test_a_model_above_a_sensor_sees_the_frames_ahead(late, tmp_path):
    model = ModelNode(model=picture_copier(tmp_path / "copy.onnx", SIZE))
    render(nested(model, found := FromModel(), FaceTrackerNode(), seen := Watcher()), late)
    assert seen.counts == [1] * 20
    assert found.tracks.indices == []


def test_a_sensor_below_a_tracker_sees_its_final_results(late):
    render(nested(Finder(), FaceTrackerNode(), below := Counted(), seen := Watcher()), late)
    assert (below.sensed, seen.counts) == ([(n, n) for n in range(20)], [1] * 20)


def test_a_sensor_that_restarts_midway_loses_no_frame(late):
    class Meddler(Watcher):
        def update(self, dt):
            super().update(dt)
            self.get_node("../..").knob = int(self.tree.frame_count > 2)

    render(nested(Finder(), FaceTrackerNode(memory=0.2), seen := Meddler()), late)
    assert seen.counts[10:] == [1] * 10


@pytest.mark.parametrize("rate", [25, 10])
def test_a_second_source_is_read_ahead_on_every_pass(late, rate, tmp_path):
    main = make_video(tmp_path / "main.mp4", [noise(32, 32)] * 50, rate=rate)
    inset = SourceNode(source=late)
    render(nested(SourceNode(), inset, Finder(), FaceTrackerNode(), seen := Watcher()), main)
    assert seen.counts == [1] * 50


def late_box_is_traced_to_the_start(video, count, first, box, folder):
    found = [
        {"source": video.name, "frame": n, "faces": [{"box": box}] * (n >= first)}
        for n in range(count)
    ]
    playback = write(folder / "in.jsonl", "\n".join(map(json.dumps, found)))
    settings = ("--set", f"Detector.playback={playback}", "--detections", folder / "out.jsonl")
    command("render", "anonymize", video, "-o", folder / "out.mp4", *settings)
    return [len(line["faces"]) for line in lines(folder / "out.jsonl")] == [1] * count


@pytest.mark.parametrize("first", [50, 58])
def test_a_face_first_found_near_the_end_is_traced_back(first, tmp_path):
    video = make_video(tmp_path / "v.mp4", [texture(160, 120)] * 62, rate=12)
    assert late_box_is_traced_to_the_start(video, 62, first, [60, 40, 100, 80], tmp_path)


def test_a_real_face_first_found_near_the_end_is_traced_back(data, tmp_path):
    video, log = data / "video/man.mp4", tmp_path / "seen.jsonl"
    command("render", "face", video, "-o", tmp_path / "seen.mp4", "--detections", log)
    box = lines(log)[50]["faces"][0]["box"]
    assert late_box_is_traced_to_the_start(video, 62, 50, box, tmp_path)


def test_tracks_are_sought_edited_saved_and_loaded(late, tmp_path):
    root = nested(SourceNode(source=late), Finder(), kept := Counted(), seen := Watcher())
    with Run(root) as run:
        run.play(clock := FrameClock(), [], 1)
        kept.tracks.keep = True
        run.play(clock, [], 14)
        assert (kept.tracks.indices, len(kept.tracks[9]), len(kept.tracks[10])) == (
            [*range(1, 15)],
            0,
            1,
        )
        kept.tracks[5] = make_records([[1, 2, 13, 14], [50, 30, 70, 50]], score=[0.5, 1])
        run.feed.seek(4 / 25)
        run.play(clock, [], 3)
        assert (seen.counts[-3:], len(kept.sensed)) == ([0, 2, 0], 15)
        with pytest.raises(EngineError, match="frame 0 is not in its tracks"):
            kept.tracks[0]
        kept.tracks.save(tmp_path / "t.jsonl")
        with pytest.raises(EngineError, match="exists"):
            kept.tracks.save(write(tmp_path / "mine.txt", "mine"))
    loaded = Tracks.load(tmp_path / "t.jsonl")
    with closing(open_reader(late, device_wants())) as reader:
        for frame in list(reader.frames())[1:15]:
            assert np.array_equal(loaded.find(frame), kept.tracks[frame.index])


def test_a_sensor_adds_columns_of_its_own():
    given = Given()
    given.found = make_records([[1, 2, 30, 40]], id=[7], pose=[[0.1, 0.2, 0.3]])
    with Tree(nested(given, FaceMaskNode(mode="solid"))) as tree:
        image, [face] = tree.process(noise(64, 64))
        assert given.detections.records["pose"].tolist() == [[0.1, 0.2, 0.3]]
        assert (face.id, face.box, image[20, 15].tolist()) == (7, (1, 2, 30, 40), [0, 0, 0])
        given.found = [[1, 2, 30, 40]]
        with pytest.raises(EngineError, match="make_records"):
            tree.process(noise(64, 64))


def test_each_tracker_numbers_its_own_ids_and_never_reuses_one():
    root, trackers = Node(), [FaceTrackerNode(), FaceTrackerNode()]
    for tracker, x in zip(trackers, (10, 40), strict=True):
        root.add_child(nested(Given(), tracker)).found = records([[x, 10, x + 20, 30]])
    with Tree(root) as tree:
        assert [face.id for face in tree.process(noise(64, 64)).faces] == [1, 1]
        # Played back, one id could otherwise spare two people.
        assert (final_records(tree)["flags"] & Flag.CERTAIN != 0).tolist() == [True, False]
        tree.restart(trackers[0])
        assert [face.id for face in tree.process(noise(64, 64)).faces] == [2, 1]


class Measurer(Node):
    def start(self):
        self.size = self.picture.size


@pytest.mark.parametrize("way", ["play", "render", "process"])
def test_the_pictures_size_is_right_in_start(way, late, tmp_path):
    Image.new("RGB", (30, 20)).save(tmp_path / "inset.png")
    nodes = [Measurer(), SourceNode(source=late), Measurer()]
    root = nested(*nodes, SourceNode(source=tmp_path / "inset.png"), inset := Measurer())
    if way == "render":
        render(root, late)
    elif way == "play":
        with Run(root) as run:
            run.play(FrameClock(), [], 1)
    else:
        with Tree(root) as tree:
            tree.process(noise(*SIZE))
    assert (nodes[0].size, nodes[2].size, inset.size) == (SIZE, SIZE, (30, 20))
