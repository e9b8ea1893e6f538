"""A 1080p frame of face.yaml, from decoded in host memory to composited and finished."""

import itertools
from dataclasses import replace

import av

from common import data_path, model_path, row, show, timed
from engine import ASSETS, Feed, Tree, context, device_wants, load_model, load_scene
from engine.media.feeds import FileFeed
from engine.media.sources import open_reader
from peers import CUDA, UsualScript, has_cuda

FRAMES = 24


class Replay:
    """Stands in for a decoder: it hands over frames that are already in host memory."""

    name, count, start, duration = "replay", 0, 0, None

    def __init__(self, video):
        self.wants = device_wants()
        frames = open_reader(video, self.wants._replace(stage=tuple)).frames()
        self.decoded = itertools.cycle(list(itertools.islice(frames, FRAMES)))

    def frames(self, start=None):
        return (replace(frame, planes=self.wants.stage(frame.planes)) for frame in self.decoded)


def ours(video, backend, overlapped):
    """As in `engine play`, the feed's thread copies a frame for upload while the last is drawn."""
    tree, replay = Tree(load_scene("face", {"Detector.backend": backend})), Replay(video)
    tree.feed = FileFeed(replay) if overlapped else Feed()

    def run():
        tree.step(1 / 30, tree.feed.read() if overlapped else next(replay.decoded))
        context().finish()

    return run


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
    runs = [ours(video, *case) for case in cases] + [theirs(video, p) for p in providers]
    figures = timed(*runs)
    best = min(each[0] for each in figures[len(cases) :])
    print(f"{context().renderer}; ms, median (99th percentile)")
    labels = [f"engine, {name}{'' if both else ', one thread'}" for name, both in cases] + [
        f"usual script, {p}" for p in providers
    ]
    for label, each in zip(labels, figures, strict=True):
        row(label, show(each), f"{best / each[0]:.2f}×")


if __name__ == "__main__":
    main()
