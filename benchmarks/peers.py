"""The peers, each set up as well as we know how."""

import copy

import cv2
import numpy as np
import onnxruntime

import common  # noqa: F401  (it turns telemetry off)

onnxruntime.set_default_logger_severity(4)
CUDA = "CUDAExecutionProvider"


def has_cuda():
    from engine.inference.cuda import cuda_problem

    return cuda_problem() is None


def on_cpu(proto, tensor):
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), None, ["CPUExecutionProvider"]
    )
    return session.run(None, {session.get_inputs()[0].name: tensor})


class OrtCuda:
    """ONNX Runtime with its input and outputs bound on the GPU, replayed as a CUDA graph."""

    def __init__(self, proto, tensor, nhwc, half):
        if half:
            from onnxruntime.transformers.float16 import convert_float_to_float16

            # Its input and outputs are halves too, so that it pays for no casts.
            proto, tensor = convert_float_to_float16(copy.deepcopy(proto)), tensor.astype("f2")
        options = {"enable_cuda_graph": "1", "prefer_nhwc": str(int(nhwc))}
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            proto.SerializeToString(), settings, [(CUDA, options)], enable_fallback=False
        )
        assert CUDA in self.session.get_providers()
        self.binding = self.session.io_binding()
        self.input = onnxruntime.OrtValue.ortvalue_from_numpy(tensor, "cuda", 0)
        self.binding.bind_ortvalue_input(self.session.get_inputs()[0].name, self.input)
        self.outputs = []
        for output in self.session.get_outputs():
            value = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
                output.shape, tensor.dtype.type, "cuda", 0
            )
            self.binding.bind_ortvalue_output(output.name, value)
            self.outputs.append(value)
        self.run()  # captures the graph

    def run(self):
        self.session.run_with_iobinding(self.binding)


class UsualScript:
    """OpenCV resize, ONNX Runtime, OpenCV's NMS, and a sprite blended onto each face."""

    def __init__(self, model, provider, sprite):
        self.model, self.sprite = model, cv2.imread(str(sprite), cv2.IMREAD_UNCHANGED)
        data = model.with_input(model.input_shape)
        self.session = onnxruntime.InferenceSession(data, providers=[provider])

    def run(self, bgr, canvas):
        """Draws on `canvas`, so that a frame can be used again without being copied."""
        height, width = bgr.shape[:2]
        blob = cv2.dnn.blobFromImage(cv2.resize(bgr, (320, 240)), 1 / 128, None, (127,) * 3, True)
        scores, boxes = self.session.run(None, {self.model.input_name: blob})
        chosen = scores[0, :, 1] > 0.7
        boxes = boxes[0, chosen] * (width, height, width, height)
        boxes[:, 2:] -= boxes[:, :2]
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores[0, chosen, 1].tolist(), 0.7, 0.3)
        for x, y, w, h in boxes[list(kept)].astype(int):
            patch = canvas[max(y, 0) : y + h, max(x, 0) : x + w]
            sprite = cv2.resize(self.sprite, patch.shape[1::-1])
            alpha = sprite[..., 3].astype(np.float32) / 255
            patch[:] = cv2.blendLinear(
                cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR), patch, alpha, 1 - alpha
            )
        return len(kept)
