"""`engine render face` beside PyAV alone, whole commands; and unpaced play of 1080p video."""

import sys
import tempfile
from pathlib import Path

from common import ENGINE, SIZES, command, looped_video, row, street
from engine import context
from engine.gpu.tuning import SOFTWARE

UNPACED = """
import sys
from engine import Run, context, load_scene
from engine.run import clocks
with Run(load_scene("face", {"Source.source": sys.argv[1]})) as run:
    run.play(clocks.FrameClock(), [lambda *_: context().finish()])
"""


def main():
    counts = (
        {"360p": 1500, "1080p": 400, "4K": 100}
        if context().tuning is SOFTWARE
        else {"360p": 2000, "1080p": 3000, "4K": 1000}
    )
    print(context().renderer)
    row(
        "Size",
        "Frames",
        "PyAV alone, fps",
        "engine render, fps",
        "Share",
        "Peak MB",
        "At a fifth of the length",
    )
    with tempfile.TemporaryDirectory() as name:
        out = Path(name, "out.mp4")
        render = [*ENGINE, "render", "face", "-o", out, "--overwrite", "--codec", "libx264"]
        command(*render, looped_video(Path(name, "warm.mp4"), street((64, 36), 2), 2))
        for label, size in SIZES.items():
            count, pictures = counts[label], street(size)
            video = looped_video(Path(name, f"{label}.mp4"), pictures, count)
            limit, _ = command(sys.executable, Path(__file__).with_name("transcode.py"), video, out)
            seconds, memory = command(*render, video)
            short = looped_video(Path(name, "short.mp4"), pictures, count // 5)
            row(
                label,
                count,
                f"{count / limit:.0f}",
                f"{count / seconds:.0f}",
                f"{limit / seconds:.0%}",
                f"{memory:.0f}",
                f"{command(*render, short)[1]:.0f}",
            )
        seconds, memory = command(sys.executable, "-c", UNPACED, Path(name, "1080p.mp4"))
        print(f"1080p play, unpaced: {counts['1080p'] / seconds:.0f} fps, {memory:.0f} MB")


if __name__ == "__main__":
    main()
