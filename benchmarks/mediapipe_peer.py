"""MediaPipe's face landmarker, the reference and the peer of the mesh.

It needs mediapipe 0.10.21, whose NumPy is older than the engine's, so it runs in an environment of
its own, and imports nothing of the engine. It reads pickled jobs and prints pickled answers.
"""

import os
import pickle
import sys
import time
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision


def landmarker(faces, video):
    options = vision.FaceLandmarkerOptions(
        BaseOptions(str(Path(os.environ["ENGINE_MODEL_DIR"]) / "face_landmarker.task")),
        vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE,
        faces,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    return vision.FaceLandmarker.create_from_options(options)


def find(pictures, faces, rate):
    """For each picture, the seconds taken and its faces. With no rate they are stills."""
    with landmarker(faces, rate) as finder:
        for number, (height, width, data) in enumerate(pictures):
            pixels = np.frombuffer(data, np.uint8).reshape(height, width, 3)
            began = time.perf_counter()
            image = mediapipe.Image(mediapipe.ImageFormat.SRGB, pixels)
            if rate:
                found = finder.detect_for_video(image, round(1000 * number / rate))
            else:
                found = finder.detect(image)
            seconds = time.perf_counter() - began
            parts = found.face_landmarks, found.face_blendshapes
            described = [
                {
                    "mesh": [(p.x * width, p.y * height, p.z * width) for p in points],
                    "expressions": {each.category_name: each.score for each in shapes},
                    "matrix": matrix.tolist(),
                }
                for points, shapes, matrix in zip(
                    *parts, found.facial_transformation_matrixes, strict=True
                )
            ]
            yield seconds, described


if __name__ == "__main__":
    pickle.dump([list(find(*job)) for job in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
