"""A 1080p frame of ultraface.yaml, from decoded in host memory to composited and finished."""

import itertools

from common import FRAMES, SIZES, data_path, model_path, row, show, stepper, street, timed
from engine import ASSETS, Tree, context, load_model, load_scene
from engine.gpu.tuning import SOFTWARE
from peers import CUDA, UsualScript, has_cuda

SIZE = SIZES["1080p"]


def theirs(provider):
    """The script is handed BGR, so it is spared the colour conversion that the engine does."""
    script = UsualScript(load_model(model_path("ultraface-320")), provider, ASSETS / "mask.png")
    frames = itertools.cycle([(frame, frame.copy()) for frame in street(SIZE, FRAMES, "bgr24")])
    return lambda: script.run(*next(frames))


def through_process():
    """RGB in, and RGB and the faces out, which is all that the script does."""
    tree, pictures = Tree(load_scene("ultraface")), itertools.cycle(street(SIZE, FRAMES))
    return lambda: tree.process(next(pictures))


def main():
    video = data_path("video/facenet_street.mp4")
    backends = ["cpu"] if context().tuning is SOFTWARE else ["glsl", *["cuda"] * has_cuda(), "cpu"]
    providers = ["CPUExecutionProvider", *[CUDA] * has_cuda()]
    ours = {
        f"engine, {name}": stepper("ultraface", {"Detector.backend": name}, video, staged=True)
        for name in backends
    }
    ours["engine, copy included"] = stepper("ultraface", {}, video, staged=False)
    ours["engine, Tree.process"] = through_process()
    runs = ours | {f"usual script, {name}": theirs(name) for name in providers}
    figures = timed(*runs.values())
    best = min(each[0] for each in figures[len(ours) :])
    print(f"{context().renderer}; ms, median (99th percentile)")
    for label, each in zip(runs, figures, strict=True):
        row(label, show(each), f"{best / each[0]:.2f}×")


if __name__ == "__main__":
    main()
