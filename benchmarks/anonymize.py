"""The anonymiser beside deface: what each leaves visible, and how long each takes."""

import argparse
import shlex
import tempfile
from pathlib import Path

import hardship
from common import ENGINE, command, data_path, row

VERYFAST = '{"codec": "libx264", "macro_block_size": 1, "output_params": ["-preset", "veryfast"]}'
CLIPS = [
    ("", 0),
    *(("occluders jumps blackouts", seed) for seed in (21, 22, 23)),
    ("tilts", 24),
    *(("heavy occluders jumps blackouts", seed) for seed in (31, 32)),
]


def leaks(tools, folder):
    frames, boxes = hardship.labelled_clip(data_path("video"))
    for name, run in tools.items():
        out = folder / name
        out.mkdir()
        run(data_path("photos"), out, solid=True)
        missed, stray = hardship.judge_photos(out, data_path("photos.labels.json"))
        row(name, "photos", len(missed), sum(level != "hard" for level in missed), f"{stray:.2f}")
        for kinds, seed in CLIPS:
            changed, moved = hardship.harder(frames, boxes, kinds, seed)
            run(hardship.write_frames(folder / "in.mp4", changed), out / "clip.mp4", solid=True)
            shown, stray = hardship.judge_clip(out / "clip.mp4", moved)
            row(name, f"clip {kinds} {seed}", len(shown), "", f"{stray:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--deface", help="the command that runs deface 1.5, with onnxruntime installed"
    )
    parser.add_argument("--speed-only", action="store_true")
    options = parser.parse_args()

    def ours(source, out, solid=False):
        extra = ["--set", "Mask.mode=solid"] * solid
        return command(
            *ENGINE,
            "render",
            "anonymize",
            source,
            "-o",
            out,
            "--overwrite",
            "--codec",
            "libx264",
            *extra,
        )[0]

    def deface(source, out, solid=False):
        if source.is_dir():
            return sum(deface(photo, out / photo.name, solid) for photo in source.iterdir())
        extra = ["--replacewith", "solid"] * solid
        return command(
            *shlex.split(options.deface), source, "-o", out, "--ffmpeg-config", VERYFAST, *extra
        )[0]

    tools = {"engine": ours} | ({"deface": deface} if options.deface else {})
    with tempfile.TemporaryDirectory() as name:
        video, out = data_path("video/facenet_street.mp4"), Path(name, "street.mp4")
        ours(video, out)  # fills the shader caches
        seconds = sorted(ours(video, out) for _ in range(3))[1]
        print(f"facenet_street.mp4: engine {seconds:.2f} s")
        if options.deface:
            theirs = deface(video, out)
            print(f"deface {theirs:.2f} s, {theirs / seconds:.1f}×")
        if not options.speed_only:
            row("Tool", "Input", "Left visible", "Of them, easy or medium", "Stray %")
            leaks(tools, Path(name))


if __name__ == "__main__":
    main()
