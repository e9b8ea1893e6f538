"""What eight faces cost beside one, submit to finish. Give a backend, or it takes `auto`."""

import sys

from common import model_path, row, show, timed
from engine import Networks, context, load_model

CASES = {
    "Mesh": "face_landmarker.task/face_landmarks_detector.tflite",
    "SFace": "face_recognition_sface_2021dec_int8bq.onnx",
}


def runner(network):
    next(iter(network.inputs.values())).write(0.5)

    def run():
        network.run()
        context().finish()

    return run


def main():
    print(f"{context().renderer}; ms, median (99th percentile)")
    row("Model", "Backend", "One", "Eight", "Ratio")
    for name, file in CASES.items():
        model = load_model(model_path(file))
        networks = Networks(model, *sys.argv[1:])
        one, eight = (networks.for_batch(count, model.input_shape[1:]) for count in (1, 8))
        times = timed(runner(one), runner(eight), runs=24 if one.backend == "cpu" else 240)
        row(name, one.backend, *map(show, times), f"{times[1][0] / times[0][0]:.2f}×")


if __name__ == "__main__":
    main()
