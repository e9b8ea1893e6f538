"""Networks on each face. OpenCV's warp is the reference."""

import runpy
import shutil

import cv2
import numpy as np
import pytest

from engine import EngineError, Run, TensorFormat, Tree, context, load_model, make_records
from engine.gpu.transfer import staging_pool
from engine.media.frame import array_frame
from engine_nodes.crops import FaceNetwork, Framing
from engine_nodes.model import ModelNode
from engine_nodes.shader import ShaderNode
from helpers import ROOT, Given, difference, nested, play, texture, write
from toy_models import picture_copier

SIZE = (32, 24)
PICTURE = texture(240, 180)
FIVE = np.array([[10, 8], [22, 8], [16, 13], [11, 18], [21, 18]], float)


@pytest.fixture(scope="module")
def copier(tmp_path_factory):
    return picture_copier(tmp_path_factory.mktemp("crops") / "copy.onnx", SIZE)


def random_faces(rng, count):
    """Records, and for each the matrix from FIVE to its landmarks."""
    matrices = []
    for angle, zoom in rng.uniform((-3, 0.5), (3, 1.9), (count, 2)):
        turn = zoom * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrices.append(np.c_[turn, rng.uniform(50, 130, 2) - turn @ (16, 12)])
    centres = np.array([m @ (16, 12, 1) for m in matrices])
    halves = np.array([[8 * np.hypot(*m[:, 0])] for m in matrices])
    landmarks = [np.c_[FIVE, np.ones(5)] @ m.T for m in matrices]
    return make_records(np.c_[centres - halves, centres + halves], landmarks=landmarks), matrices


def warped(matrix):
    # OpenCV counts from the middle of a pixel.
    shifted = np.c_[matrix[:, :2], matrix @ (0.5, 0.5, 1) - 0.5]
    crop = cv2.warpAffine(PICTURE, shifted, SIZE, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return crop.transpose(2, 0, 1)


def test_each_face_gets_its_upright_crop_however_many_there_are(copier, backend):
    given, node = Given(), ModelNode(model=copier, over="faces", max_faces=3, backend=backend)
    with Tree(nested(given, node)) as tree:
        for seed, count in enumerate([1, 5, 2]):
            given.found, matrices = random_faces(np.random.default_rng(seed), count)
            for face, matrix in zip(tree.process(PICTURE).faces, matrices, strict=True):
                [crop] = node.arrays(face).values()
                assert difference(255 * crop, warped(matrix)) < 1
        with pytest.raises(EngineError, match=r"call arrays\(face\)"):
            node.arrays()


def test_crops_may_be_aligned_on_five_points(copier):
    records, matrices = random_faces(np.random.default_rng(7), 5)
    records["box"] += 9  # the landmarks alone count
    with Tree(Given()) as tree:
        tree.process(PICTURE)
        framing = Framing.on_landmarks(FIVE)
        network = FaceNetwork(load_model(copier), TensorFormat(), SIZE, framing, max_faces=2)
        results = network.arrays(tree.picture.texture, records)
    for result, matrix in zip(results, matrices, strict=True):
        assert difference(*result.values(), warped(matrix)) < 1


def test_the_largest_of_a_crowd_are_chosen(copier):
    rng = np.random.default_rng(0)
    corners, sides = rng.uniform(0, 100, (900, 2)), rng.integers(4, 400, (900, 1)) / 4
    given, node = Given(), ModelNode(model=copier, over="faces", max_faces=5)
    given.found = make_records(np.c_[corners.round(), corners.round() + sides])
    with Tree(nested(given, node)) as tree:
        tree.process(PICTURE)
        chosen = node._croppers["raw"].crops.read_items()["face"]
    assert chosen.tolist() == np.argsort(-sides[:, 0], kind="stable")[:5].tolist()


def test_a_shader_can_put_each_crop_back_where_it_came_from(copier, tmp_path):
    shader = """
    #include "engine/effect.glsl"
    #include "engine/crops.glsl"
    layout(std430) readonly buffer Output0 { float planes[]; };
    uniform ivec4 Output0_shape;
    void main() {
        int crop = crop_of(FACE_INDEX);
        ivec3 size = Output0_shape.wzy;
        vec2 at = (inverse(crops[crop].to_picture) * vec3(UV * RESOLUTION, 1.0)).xy;
        ivec2 cell = ivec2(at * vec2(size.xy));
        COLOR = vec4(1.0 - planes[(crop * size.z * size.y + cell.y) * size.x + cell.x], 0, 0, 1);
    }"""
    given, effect = Given(), ShaderNode(shader=write(tmp_path / "a.frag", shader), over="faces")
    given.found, _ = random_faces(np.random.default_rng(3), 3)
    with Tree(nested(given, ModelNode(model=copier, over="faces"), effect)) as tree:
        image = tree.process(PICTURE).image
    drawn = ~image[..., 1:].any(axis=2) & PICTURE[..., 1:].any(axis=2)
    assert drawn.sum() > 600
    assert difference(255 - image[drawn, 0], PICTURE[drawn, 0]) < 6


class OnTheGpu(Given):
    def sense(self):
        count = np.array([len(self.found)] * 2, np.uint32)
        self.detections.buffer.write(count)
        self.detections.buffer.write(self.found, 16)


def test_a_live_picture_takes_its_count_from_the_frame_before(copier, monkeypatch):
    monkeypatch.setattr(staging_pool(), "usable", True)
    given, node = OnTheGpu(), ModelNode(model=copier, over="faces", backend="glsl", max_faces=4)
    counts, reads = [], []
    with Run(nested(given, node), interactive=True) as run:
        for index, count in enumerate([2, 2, 4, 4, 1]):
            given.found, _ = random_faces(np.random.default_rng(0), count)
            before = context().readbacks
            run.step(1 / 30, array_frame(PICTURE, index=index))
            reads.append(context().readbacks - before)
            counts.append(len(node._croppers["raw"].crops.read_items()))
    assert (counts, reads[1:]) == ([2, 2, 2, 4, 1], [0] * 4)


def test_the_example_sketches_each_face(tmp_path):
    folder = shutil.copytree(ROOT / "examples/face_model", tmp_path / "example")
    runpy.run_path(str(folder / "make_model.py"))
    picture, faces = play(folder, {"Source.source": "sample"}, 1)
    middles = [picture[round(face.center[1]), round(face.center[0])] for face in faces]
    assert [np.ptp(middle) for middle in middles] == [0] * 3
