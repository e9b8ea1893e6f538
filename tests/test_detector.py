"""Each stage beside a NumPy or OpenCV reference, and the whole pipeline."""

import cv2
import numpy as np
import pytest

from engine import (
    Buffer,
    EngineError,
    Preprocessor,
    Regions,
    Tensor,
    TensorFormat,
    Texture,
    Tree,
    View,
    context,
    load_model,
    load_scene,
)
from engine.media.frame import array_frame
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.detector.pipeline import Selection, Thresholds
from engine_nodes.detector.tiles import Planner, Tile
from engine_nodes.families import MODELS, ULTRAFACE
from engine_nodes.overlay import SpriteOverlayNode
from helpers import Given, iou, nested, noise, play, records, rgb
from toy_models import reference, with_red_squares


def preprocess(picture, view, format, on_host=False):
    texture, tensor = Texture(*picture.shape[1::-1]), Buffer(4 * np.prod(format.shape(view.size)))
    texture.write(np.dstack([picture, picture[..., 0]]))
    Preprocessor(format).reading(texture)(view, tensor, on_host)
    return tensor.read().reshape(format.shape(view.size))[0]


def area_weights(source, target):
    edges = np.arange(target + 1) * source / target
    pixels = np.arange(source)
    covered = np.minimum(edges[1:, None], pixels + 1) - np.maximum(edges[:-1, None], pixels)
    return np.maximum(covered, 0) * target / source


@pytest.mark.parametrize("size", [(320, 180), (97, 61), (32, 24)])
def test_preprocess_is_an_area_filter(size):
    picture = noise(*size)
    expected = np.einsum(
        "ay,yxc,bx->cab",
        area_weights(size[1], 24),
        picture,
        area_weights(size[0], 32),
        optimize=True,
    )
    got = preprocess(picture, View.stretched((32, 24), size), ULTRAFACE.format)
    np.testing.assert_allclose(got, (expected - 127) / 128, atol=1e-4)


@pytest.mark.parametrize("size", [(64, 40), (63, 41)])
def test_preprocess_enlarges_bilinearly(size):
    picture = noise(32, 20)
    expected = cv2.resize(picture.astype(np.float32), size).transpose(2, 0, 1)
    np.testing.assert_allclose(
        preprocess(picture, View.stretched(size, (32, 20)), TensorFormat()), expected, atol=1.5
    )


def test_preprocess_pads_orders_and_turns():
    picture = noise(30, 20)
    padded = np.pad(picture, [(0, 12), (0, 2), (0, 0)])
    got = preprocess(picture, View((32, 32)), TensorFormat(bgr=True))
    np.testing.assert_allclose(got, padded[..., ::-1].transpose(2, 0, 1), atol=1e-3)
    turned = preprocess(
        picture, View((20, 30), origin=(30, 0), angle=np.pi / 2), TensorFormat(channels_last=True)
    )
    np.testing.assert_allclose(turned, np.rot90(picture), atol=0.01)


@pytest.mark.parametrize("seed", range(40))
def test_the_short_cut_for_whole_blocks_agrees_with_the_shader(seed):
    rng = np.random.default_rng(seed)
    block, turns = int(rng.integers(1, 5)), int(rng.integers(4))
    size = tuple((block * rng.integers(1, 30, 2)).tolist())
    origin = tuple((block * rng.integers(-10, 35, 2)).tolist())
    view = View(tuple(rng.integers(1, 40, 2).tolist()), (block, block), origin, turns * np.pi / 2)
    format = TensorFormat((1, 20, 0), (2, 1, 1), *(rng.random(2) < 0.5).tolist())
    picture, before = noise(*size), context().readbacks
    on_host = preprocess(picture, view, format, on_host=True)
    assert context().readbacks - before == 3  # the picture, the tensor to fill, and the result
    # Pillow rounds its means to bytes.
    np.testing.assert_allclose(on_host, preprocess(picture, view, format), atol=0.6)


@np.errstate(invalid="ignore")
def greedy(boxes, scores, threshold, overlap):
    sound = np.isfinite(boxes).all(1) & np.isfinite(scores) & (boxes[:, 2:] > boxes[:, :2]).all(1)
    order = [n for n in np.argsort(-scores, kind="stable") if sound[n] and scores[n] > threshold]
    order, kept, areas = np.array(order, int), [], (boxes[:, 2:] - boxes[:, :2]).prod(1)
    while len(order):
        best, order = order[0], order[1:]
        kept.append(best)
        common = np.maximum(
            np.minimum(boxes[best, 2:], boxes[order, 2:])
            - np.maximum(boxes[best, :2], boxes[order, :2]),
            0,
        ).prod(1)
        order = order[common <= overlap * (areas[best] + areas[order] - common)]
    return kept


def select(boxes, scores, thresholds):
    """Filter and suppress UltraFace outputs. Whole pixels of 4,096 keep the arithmetic exact."""
    pairs = np.stack([1 - scores, scores], axis=1)
    buffer = Buffer(np.concatenate([pairs.ravel(), boxes.ravel() / 4096]).astype(np.float32))
    outputs = {
        "scores": Tensor(buffer, 0, (1, *pairs.shape)),
        "boxes": Tensor(buffer, 4 * pairs.size, (1, *boxes.shape)),
    }
    selection, found = Selection(ULTRAFACE), Regions(None)
    selection.begin()
    selection.filter(outputs, Tile(View((4096, 4096))), (4096, 4096), thresholds)
    selection.suppress(thresholds.overlap, found.buffer)
    found._records = None
    return found


def random_boxes(rng, count, field):
    corners = rng.integers(0, field, (count, 2))
    return np.hstack([corners, corners + rng.integers(10, 60, (count, 2))]).astype(float)


def assert_greedy(boxes, scores, overlap=0.25):
    scores = scores.astype(np.float32)
    found, kept = (
        select(boxes, scores, Thresholds(0.5, 0.5, overlap=overlap)).records,
        greedy(boxes, scores, 0.5, overlap),
    )
    assert found["order"].tolist() == kept
    assert np.array_equal(found["box"], boxes[kept])
    assert np.array_equal(found["score"], scores[kept])
    return len(kept)


@pytest.mark.parametrize("seed", range(12))
def test_suppression_equals_greedy_nms_with_ties_and_nans(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.choice([1, 40, 513, 3000]))
    boxes, scores = random_boxes(rng, count, rng.choice([60, 900])), rng.integers(0, 12, count) / 11
    scores[rng.random(count) < 0.05] = np.nan
    boxes[rng.random(boxes.shape) < 0.01] = np.nan
    boxes[rng.random(boxes.shape) < 0.01] = np.inf
    assert_greedy(boxes, scores, rng.choice([0.0, 0.25, 0.5]))


def test_no_faces():
    assert assert_greedy(random_boxes(np.random.default_rng(0), 99, 500), np.zeros(99)) == 0


def test_a_chain_where_each_box_depends_on_the_last():
    left = np.arange(700.0) * 5
    boxes = np.stack([left, 0 * left, left + 10, 0 * left + 10], axis=1)
    assert assert_greedy(boxes, np.linspace(1, 0.6, 700)) == 350


def test_a_crowd_of_2000_loses_nothing():
    rng = np.random.default_rng(0)
    corners = np.mgrid[0:50, 0:40].reshape(2, -1).T.repeat(8, axis=0) * 80 + rng.integers(
        0, 5, (16000, 2)
    )
    boxes = rng.permutation(np.hstack([corners, corners + 40]).astype(float))
    assert assert_greedy(boxes, rng.uniform(0.6, 1, 16000)) == 2000


def test_the_most_faces_that_a_frame_may_hold():
    corners = np.mgrid[0:128, 0:128].reshape(2, -1).T.repeat(3, axis=0) * 30.0
    scores = np.random.default_rng(0).uniform(0.6, 1, len(corners))
    found = select(np.hstack([corners, corners + 20]), scores, Thresholds(0.5, 0.5)).records
    assert (
        sorted(found["order"])
        == (scores.astype("f4").reshape(-1, 3).argmax(1) + np.arange(0, len(scores), 3)).tolist()
    )


def test_weak_detections_are_kept_apart_and_thresholds_follow_size():
    boxes = np.array([[0, 0, 10, 10], [100, 0, 300, 200], [400, 0, 600, 200], [1, 1, 15, 15.0]])
    found = select(boxes, np.array([0.21, 0.4, 0.05, 0.205]), Thresholds(0.6, 0.2, weak=0.1))
    assert found.records["order"].tolist() == [0]
    assert found.with_weak()["order"].tolist() == [0, 1]


@pytest.mark.parametrize("score", [1.0, 0.2], ids=["strong", "weak"])
def test_too_many_candidates_is_an_error_not_a_loss(score, monkeypatch):
    monkeypatch.setattr("engine_nodes.detector.pipeline._CANDIDATES", 300)
    boxes = random_boxes(np.random.default_rng(0), 400, 3000)
    found = select(boxes, np.full(400, score), Thresholds(0.5, 0.5, weak=0.1))
    assert found.buffer.read(np.uint32, 1)[0] > 0  # or a mask would draw nothing
    with pytest.raises(EngineError, match="raise the threshold"):
        found.with_weak()


@pytest.mark.parametrize(("size", "side"), [((640, 360), 64), ((360, 720), 96), ((480, 480), 64)])
def test_boxes_land_exactly_in_every_aspect_and_corner(spotter, backend, size, side):
    corners = [(x, y) for y in (0, size[1] - side) for x in (0, size[0] - side)]
    with Tree(FaceDetectorNode(model=spotter, backend=backend)) as tree:
        faces = tree.process(with_red_squares(size, corners, side)).faces
        assert tree.process(with_red_squares(size, [], side)).faces == []
    step = side / 16  # the spotter's anchors are two such steps apart
    boxes = sorted((face.box for face in faces), key=lambda box: (round(box[1] / 100), box[0]))
    np.testing.assert_allclose(
        boxes, [(x, y, x + side, y + side) for x, y in corners], atol=step + 0.01
    )
    assert all(face.size == pytest.approx((side, side), abs=0.01) for face in faces)


def test_the_drawn_count_comes_from_the_append_buffer():
    given, overlay = Given(), SpriteOverlayNode()
    given.found = records([[10 + 30 * n, 10, 30 + 30 * n, 30] for n in range(3)])
    with Tree(nested(given, overlay)) as tree:
        for count in (3, 1, 0, 2):
            tree.process(np.zeros((40, 100, 3), np.uint8))
            given.detections.buffer.write(np.array([count], np.uint32))  # behind the host's back
            tree.picture.redact([])
            overlay.render()
            assert overlay._pass.arguments.read(np.uint32).tolist() == [6, count, 0, 0]
            assert tree.picture.canvas.read()[20, 20::30, 1].astype(bool).sum() == count


def test_a_sprite_keeps_its_aspect(tmp_path):
    cv2.imwrite(str(tmp_path / "wide.png"), np.full((10, 30, 3), 255, np.uint8))
    given = Given()
    given.found = records([[90, 40, 110, 60]])
    with Tree(nested(given, SpriteOverlayNode(texture=tmp_path / "wide.png"))) as tree:
        image = tree.process(np.zeros((100, 200, 3), np.uint8)).image
    assert cv2.boundingRect(image[..., 0].copy()) == (70, 40, 60, 20)


def test_a_frame_on_a_gpu_backend_reads_nothing_back(spotter, backend, monkeypatch):
    from engine.gpu.api import gl

    reads = []
    for name in ("glGetBufferSubData", "glMapBufferRange", "glGetTexImage", "glReadPixels"):
        real = getattr(gl, name)
        monkeypatch.setattr(
            gl, name, lambda *arguments, real=real: (reads.append(1), real(*arguments))[1]
        )
    frame = array_frame(with_red_squares((160, 120), [(20, 20)], 16))
    with Tree(load_scene("face", {"Detector.model": spotter, "Detector.backend": backend})) as tree:
        tree.step(frame=frame)
        reads.clear()
        before = context().readbacks
        tree.step(frame=frame)
        assert len(reads) == context().readbacks - before
        assert bool(reads) == (backend == "cpu")
        assert len(tree.root.get_node("Detector").faces) == 1
        assert reads


def plain_script(model, picture):
    """UltraFace with OpenCV and ONNX Runtime alone."""
    _, _, rows, columns = model.input_shape
    step = max(picture.shape[1] / columns, picture.shape[0] / rows)
    small = cv2.resize(
        picture.astype(np.float32), None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA
    )
    top, left = (
        int((whole - part / step + 1e-6) // 2)
        for whole, part in zip((rows, columns), picture.shape, strict=False)
    )
    padded = np.zeros((rows, columns, 3), np.float32)
    padded[top : top + small.shape[0], left : left + small.shape[1]] = small
    out = reference(
        model.with_input(model.input_shape), ((padded - 127) / 128).transpose(2, 0, 1)[None].copy()
    )
    boxes, scores = (
        (out["boxes"][0] * ((columns, rows) * 2) - (left, top) * 2) * step,
        out["scores"][0, :, 1],
    )
    return [(boxes[n], scores[n]) for n in greedy(boxes, scores, 0.7, 0.3)]


@pytest.mark.parametrize(
    ("name", "file", "every"),
    [("ultraface-320", "version-RFB-320.onnx", 1), ("ultraface-640", "version-RFB-640.onnx", 5)],
)
def test_the_pipeline_finds_what_a_plain_script_finds(models, data, name, file, every):
    model, compared = load_model(models / file), 0
    with Tree(FaceDetectorNode(model=name)) as tree:
        for path in sorted((data / "photos").iterdir())[::every]:
            ours = [(face.box, face.score) for face in tree.process(rgb(path)).faces]
            theirs = plain_script(model, rgb(path))
            for these, others in ((ours, theirs), (theirs, ours)):
                for box, score in these:
                    compared += 1
                    assert score < 0.72 or any(
                        iou(box, b) > 0.6 and abs(score - s) < 0.02 for b, s in others
                    ), path
    assert compared > 100


def test_yunet_agrees_with_opencv(models, data, backend):
    with Tree(FaceDetectorNode(model="yunet", backend=backend, threshold=0.6)) as tree:
        for name in ("0_Parade_Parade_0_102.jpg", "20_Family_Group_Family_Group_20_101.jpg"):
            picture = cv2.resize(
                rgb(data / "photos" / name), (384, 256), interpolation=cv2.INTER_AREA
            )
            theirs = cv2.FaceDetectorYN.create(
                str(models / "face_detection_yunet_2023mar.onnx"), "", (384, 256), 0.6, 0.3
            )
            expected = theirs.detect(picture[..., ::-1].copy())[1]
            faces = tree.process(picture).faces
            got = [
                [*face.box[:2], *face.size, *np.ravel(face.landmarks), face.score] for face in faces
            ]
            if expected is not None or got:
                np.testing.assert_allclose(got, expected, atol=0.01)
    assert got


def test_one_detector_finds_tiny_faces_and_one_that_fills_4k(models, data):
    photo = rgb(data / "photos" / "13_Interview_Interview_Sequences_13_33.jpg")
    head = photo[100:520, 290:650]  # its face is 219 by 292
    picture = np.full((2160, 3840, 3), 70, np.uint8)
    picture[:, :1800] = cv2.resize(head[55:375, 45:312], (1800, 2160))
    places = [(1924, 1100), (2500, 300), (3800, 2120)]  # the first lies where four tiles meet
    for x, y in places:
        picture[y : y + 23, x : x + 20] = cv2.resize(head, (20, 23), interpolation=cv2.INTER_AREA)
    with Tree(FaceDetectorNode(model="yunet", threshold=0.6, small_threshold=0.3)) as tree:
        faces = tree.process(picture).faces
    assert any(face.size[1] > 1500 and face.contains((900, 1100)) for face in faces)
    for x, y in places:
        assert sum(face.size[0] < 18 and face.contains((x + 10, y + 12)) for face in faces) == 1


@pytest.mark.parametrize("still", [None, False, True], ids=["plain", "video", "photo"])
@pytest.mark.parametrize("standard", [False, True])
def test_some_look_answers_for_every_face(standard, still):
    rng = np.random.default_rng(0)
    for size in rng.integers(20, 9000, (60, 2)).tolist():
        planner = Planner(tuple(size), 32, standard=standard)
        looks = planner.scales() if still is None else planner.thorough_for_any_angle(still)
        looks = [look for look in looks if not look.view.angle]
        for x, y, share in rng.random((50, 3)):
            side = 12 * (min(size) / 12) ** share
            x, y = side / 2 + x * (size[0] - side), side / 2 + y * (size[1] - side)

            def sees(look, x=x, y=y, side=side):
                low = np.array(look.view.origin)
                high = low + np.multiply(look.view.size, look.view.step)
                whole = (low <= np.subtract((x, y), side / 2) + 1e-6).all() and (
                    np.add((x, y), side / 2) <= high + 1e-6
                ).all()
                mine = look.region[0] <= x < look.region[2] and look.region[1] <= y < look.region[3]
                return (
                    whole
                    and mine
                    and look.sizes[0] <= side <= min(look.sizes[1], 300 * look.view.step[0])
                )

            assert any(map(sees, looks)), (size, x, y, side)


@pytest.mark.parametrize(
    "model", ["builtin", "builtin-large", "ultraface-320", "ultraface-640", "yunet"]
)
def test_the_sample_has_three_clear_faces(model, request):
    if not model.startswith("builtin"):
        request.getfixturevalue("models")
    _, faces = play("ultraface", {"Source.source": "sample", "Detector.model": model}, 5)
    assert len(faces) == 3
    assert min(face.score for face in faces) > 0.9


def test_the_built_in_model_on_each_backend_finds_what_numpy_decodes(backend):
    sample, _ = play("face", {"Source.source": "sample", "Overlay.enabled": False}, 1)
    picture = cv2.resize(sample, (256, 160), interpolation=cv2.INTER_AREA)
    tensor = picture.transpose(2, 0, 1)[None].astype(np.float32)
    outputs = reference(load_model(MODELS["builtin"]).with_input(tensor.shape), tensor.copy())
    rows = []
    for stride in (8, 16, 32):
        values = outputs[f"faces_{stride}"][0]
        cells = np.mgrid[: 160 // stride, : 256 // stride][::-1].reshape(2, -1).T + 0.5
        centres, reach = cells + values[:, 1:3], np.exp(values[:, 3:5]) / 2
        places = np.hstack([centres - reach, centres + reach, np.tile(cells, 5) + values[:, 5:15]])
        rows += np.column_stack([stride * places, 1 / (1 + np.exp(-values[:, 0]))]).tolist()
    rows = np.array(rows)
    with Tree(FaceDetectorNode(backend=backend)) as tree:
        faces = tree.process(picture).faces
    got = [[*face.box, *np.ravel(face.landmarks), face.score] for face in faces]
    assert len(got) == 3
    expected = rows[greedy(rows[:, :4], rows[:, -1], 0.7, 0.3)]
    np.testing.assert_allclose(sorted(got), sorted(expected.tolist()), atol=0.1)


@pytest.mark.parametrize(("still", "model"), [(True, "builtin-large"), (False, "builtin")])
def test_auto_chooses_the_model_by_the_kind_of_frame(still, model):
    sample, _ = play("face", {"Source.source": "sample", "Overlay.enabled": False}, 1)

    def found(model):
        with Tree(detector := FaceDetectorNode(model=model, max_size=320)) as tree:
            tree.step(frame=array_frame(sample, still=not still))
            tree.step(frame=array_frame(sample, still=still))
            return detector.faces

    assert found("auto") == found(model) != []
