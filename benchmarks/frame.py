"""A 1080p frame of face.yaml, from decoded in host memory to composited and finished."""

import itertools

import av

from common import FRAMES, data_path, model_path, row, show, stepper, timed
from engine import ASSETS, context, load_model
from peers import CUDA, UsualScript, has_cuda


def theirs(video, provider):
    """The script is handed BGR, so it is spared the colour conversion that the engine does."""
    script = UsualScript(load_model(model_path("ultraface-320")), provider, ASSETS / "mask.png")
    with av.open(str(video)) as file:
        clean = [
            f.to_ndarray(format="bgr24") for f in itertools.islice(file.decode(video=0), FRAMES)
        ]
    frames = itertools.cycle([(frame, frame.copy()) for frame in clean])
    return lambda: script.run(*next(frames))


def main():
    video = data_path("video/facenet_street.mp4")
    backends = ["cpu"] if context().software else ["glsl", *["cuda"] * has_cuda(), "cpu"]
    providers = ["CPUExecutionProvider", *[CUDA] * has_cuda()]
    cases = [(backend, True) for backend in backends] + [(backends[0], False)]
    runs = [
        stepper("face", {"Detector.backend": name}, video, staged) for name, staged in cases
    ] + [theirs(video, p) for p in providers]
    figures = timed(*runs)
    best = min(each[0] for each in figures[len(cases) :])
    print(f"{context().renderer}; ms, median (99th percentile)")
    labels = [f"engine, {name}{'' if staged else ', copy included'}" for name, staged in cases] + [
        f"usual script, {p}" for p in providers
    ]
    for label, each in zip(labels, figures, strict=True):
        row(label, show(each), f"{best / each[0]:.2f}×")


if __name__ == "__main__":
    main()
