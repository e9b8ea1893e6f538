"""The anonymiser: what it leaves visible and how long it takes, beside deface if that is given."""

import argparse
import shlex
import tempfile
import time
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import hardship
from common import ENGINE, command, data_path, row, street
from engine import Tree, context, load_scene
from engine.media.frame import array_frame

VERYFAST = '{"codec": "libx264", "macro_block_size": 1, "output_params": ["-preset", "veryfast"]}'
CLIPS = [
    ("", 0),
    *(("occluders jumps blackouts", seed) for seed in (21, 22, 23)),
    ("tilts", 24),
    *(("heavy occluders jumps blackouts", seed) for seed in (31, 32)),
    ("capsized", 0),
]
SMALLEST_CLOSE_UP = 90
YUNET = {"Detector.model": "yunet", "Detector.threshold": 0.65, "Detector.small_threshold": 0.15}


def speed(tools, folder, _):
    video, out = data_path("video/facenet_street.mp4"), folder / "street.mp4"
    tools["engine"](video, out)  # fills the shader caches
    seconds = sorted(tools["engine"](video, out) for _ in range(3))[1]
    print(f"facenet_street.mp4: engine {seconds:.2f} s")
    if "deface" in tools:
        theirs = min(tools["deface"](video, out) for _ in range(2))  # so it is warm too
        print(f"deface {theirs:.2f} s, {theirs / seconds:.1f}×")


def cost(_, __, photos):
    """The two trees take each frame in turn."""
    stills = [picture for picture, _, _ in islice(hardship.labelled_photos(photos), 0, 105, 7)]
    inputs = {f"{h}p video": street((h * 16 // 9, h), 24) for h in (360, 720, 1080)}
    inputs |= {"Photos 1,024 wide": stills, "12 MP": [cv2.resize(stills[0], (4000, 3000))] * 4}
    row("CPU ms a frame", "Built in", "YuNet")
    for name, pictures in inputs.items():
        still, spent = "video" not in name, []
        with Tree(load_scene("anonymize")) as ours, Tree(load_scene("anonymize", YUNET)) as theirs:
            for index, picture in enumerate(pictures):
                frame = array_frame(picture, index=index, time=index / 30, still=still, jump=still)
                for tree in (ours, theirs):
                    began = time.process_time()
                    tree.step(1 / 30, frame)
                    context().finish()
                    spent.append(1000 * (time.process_time() - began))
        row(name, *np.median(np.reshape(spent, (-1, 2))[1:], axis=0).round().astype(int))


def plain_photos(tools, folder, photos):
    row("Tool", "Visible: easy", "And medium", "And hard", "Stray %")
    for name, run in tools.items():
        (out := folder / name).mkdir()
        run(photos, out, solid=True)
        missed, stray = hardship.judge_photos(photos, out)
        row(name, *missed, f"{stray:.2f}")


def clips(tools, folder, _):
    row("Tool", "Clip", "Frames visible", "Stray %")
    frames, boxes = hardship.labelled_clip(data_path("video"))
    for kinds, seed in CLIPS:
        changed, moved = hardship.harder(frames, boxes, kinds, seed)
        clip = hardship.write_frames(folder / "in.mp4", changed)
        for name, run in tools.items():
            run(clip, folder / f"{name}.mp4", solid=True)
            shown, stray = hardship.judge_clip(folder / f"{name}.mp4", moved)
            row(name, f"{kinds} {seed}", len(shown), f"{stray:.2f}")


def hard_photos(_, __, photos):
    """It goes by what the masks cover, since a dark picture is all but black already."""
    row("Easy and medium faces", "Visible", "Of", "%")

    def report(name, visible):
        row(name, sum(visible), len(visible), f"{100 * np.mean(visible):.1f}")

    with Tree(load_scene("anonymize", {"Mask.mode": "solid"})) as tree:

        def covered(picture):
            tree.step(frame=array_frame(picture, still=True, jump=True))
            return tree.picture.coverage()

        for name, change in hardship.HARD_PHOTOS.items():
            visible = []
            for picture, boxes, levels in hardship.labelled_photos(photos):
                if (levels < 2).any():
                    picture, boxes = change(picture, boxes)
                    visible += hardship.judge_cover(covered(picture), boxes[levels < 2])[0]
            report(name, visible)
        close_ups = (
            hardship.eyes_alone(picture, box)
            for picture, boxes, _ in hardship.labelled_photos(photos)
            for box in boxes[boxes[:, 2] >= SMALLEST_CLOSE_UP]
        )
        report("the eyes alone", [covered(eyes).mean() < 0.9 for eyes in close_ups])


def main():
    tables = {"speed": speed, "cost": cost}
    tables |= {"photos": plain_photos, "clips": clips, "hard": hard_photos}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--deface", help="the command that runs deface 1.5, with onnxruntime installed"
    )
    parser.add_argument("--only", choices=tables)
    parser.add_argument("--photos", default="check", help="a labelled folder of the test data")
    options = parser.parse_args()

    def ours(source, out, solid=False):
        extra = ["--overwrite", "--codec", "libx264", *["--set", "Mask.mode=solid"] * solid]
        return command(*ENGINE, "render", "anonymize", source, "-o", out, *extra)[0]

    def deface(source, out, solid=False):
        if source.is_dir():
            return sum(deface(photo, out / photo.name, solid) for photo in source.iterdir())
        extra = ["--replacewith", "solid"] * solid
        return command(
            *shlex.split(options.deface), source, "-o", out, "--ffmpeg-config", VERYFAST, *extra
        )[0]

    tools = {"engine": ours} | ({"deface": deface} if options.deface else {})
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else tables:
            tables[name](tools, Path(folder), data_path(options.photos))


if __name__ == "__main__":
    main()
