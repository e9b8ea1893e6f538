"""The `cuda` backend: ONNX Runtime bound to the GL buffers, and replayed as a CUDA graph."""

import contextlib
import io
from functools import cache
from typing import Any

import numpy as np

from engine.gpu.context import context
from engine.inference.model import Model, ModelError, Shape
from engine.inference.network import BackendUnavailable, Network, Tensor

_PROVIDER = "CUDAExecutionProvider"
_INSTALL = 'from the project\'s folder, run: pip install ".[cuda]"'


@cache
def cuda_problem() -> str | None:
    """Why CUDA cannot be used with this GL context, if it cannot."""
    if "nvidia" not in (context().renderer + context().version).lower():
        return (
            f"OpenGL runs on {context().renderer}, and CUDA can share only an NVIDIA GPU's buffers"
        )
    try:
        from cuda.bindings import runtime
    except ImportError:
        return f"NVIDIA's libraries are missing; {_INSTALL}"
    from engine.inference.runtime import onnxruntime

    if _PROVIDER not in onnxruntime.get_available_providers():
        return "this ONNX Runtime has no CUDA; uninstall onnxruntime and install onnxruntime-gpu"
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints each library that it misses
            onnxruntime.preload_dlls()
        _check(runtime.cudaGLGetDevices(1, runtime.cudaGLDeviceList.cudaGLDeviceListAll))
    except BackendUnavailable as error:
        return f"{error}; CUDA cannot share GL buffers under WSL2, or with a driver older than 580"
    except RuntimeError:
        return f"NVIDIA's libraries cannot be loaded; {_INSTALL}"
    return None


def _check(result: tuple[Any, ...]) -> Any:
    status, *values = result
    if status:
        raise BackendUnavailable(f"CUDA answered {status.name}")
    return values[0] if values else None


class CudaNetwork(Network):
    backend = "cuda"

    def __init__(self, model: Model, shape: Shape) -> None:
        if problem := cuda_problem():
            raise BackendUnavailable(problem)
        from cuda.bindings import runtime

        super().__init__(model, shape)
        self._cuda, self._model = runtime, model
        self._shared: list[Any] = []
        self._addresses: list[int] = []
        self._graphs = 0
        _, _, devices = runtime.cudaGLGetDevices(1, runtime.cudaGLDeviceList.cudaGLDeviceListAll)
        self._device = int(devices[0])
        _check(runtime.cudaSetDevice(self._device))
        self._stream = _check(runtime.cudaStreamCreateWithFlags(runtime.cudaStreamNonBlocking))
        try:
            self._open(shape)
        except BaseException:
            self.close()
            raise

    def _open(self, shape: Shape) -> None:
        from engine.inference.runtime import open_session, session_options

        options = {"device_id": self._device, "user_compute_stream": str(int(self._stream))}
        options |= {"enable_cuda_graph": "1", "prefer_nhwc": "1", "use_tf32": "0"}
        data, provider = self._model.with_input(shape), (_PROVIDER, options)
        try:
            self._session = open_session(self._model.path, data, session_options(), provider)
        except ModelError as error:
            raise BackendUnavailable(str(error)) from None
        if _PROVIDER not in self._session.get_providers():
            raise BackendUnavailable(f"ONNX Runtime cannot load CUDA and cuDNN; {_INSTALL}")
        outputs = self._session.get_outputs()
        for output in outputs:
            if output.type != "tensor(float)" or not all(isinstance(n, int) for n in output.shape):
                raise BackendUnavailable(f"output '{output.name}' is not float32 of a fixed shape")
        results = self._allocate_outputs({output.name: tuple(output.shape) for output in outputs})
        for buffer in (self.input, results):
            self._shared.append(_check(self._cuda.cudaGraphicsGLRegisterBuffer(buffer.handle, 0)))
        # cuda-bindings takes a list of handles as a handle object that points at the first.
        self._handles = np.array([int(resource) for resource in self._shared], np.uintp)
        self._both = self._cuda.cudaGraphicsResource_t(_ptr=self._handles.ctypes.data)
        self.run()  # captures the graph, and shows now whether it can

    def run(self) -> dict[str, Tensor]:
        from engine.inference.runtime import brief

        cuda = self._cuda
        # Mapping waits for GL's earlier work, and unmapping makes GL's later work wait.
        _check(cuda.cudaGraphicsMapResources(2, self._both, self._stream))
        try:
            addresses = [
                int(_check(cuda.cudaGraphicsResourceGetMappedPointer(resource)))
                for resource in self._shared
            ]
            if addresses != self._addresses:
                self._bind(addresses)
            self._session.run_with_iobinding(self._binding, self._run_options)
        except Exception as error:
            raise BackendUnavailable(f"CUDA failed on {self._model.path}: {brief(error)}") from None
        finally:
            cuda.cudaGraphicsUnmapResources(2, self._both, self._stream)
        return self._outputs

    def _bind(self, addresses: list[int]) -> None:
        """A graph replays fixed addresses, so buffers that have moved need a new one."""
        from engine.inference.runtime import onnxruntime

        self._addresses = addresses
        self._graphs += 1
        self._run_options = onnxruntime.RunOptions()
        self._run_options.add_run_config_entry("gpu_graph_id", str(self._graphs))
        self._binding = self._session.io_binding()
        where = ("cuda", self._device, np.float32)
        for name, tensor in self.inputs.items():
            self._binding.bind_input(name, *where, tensor.shape, addresses[0] + tensor.offset)
        for name, tensor in self._outputs.items():
            self._binding.bind_output(name, *where, tensor.shape, addresses[1] + tensor.offset)

    def close(self) -> None:
        self._cuda.cudaStreamSynchronize(self._stream)
        vars(self).pop("_binding", None)
        vars(self).pop("_session", None)
        while self._shared:
            self._cuda.cudaGraphicsUnregisterResource(self._shared.pop())
        self._cuda.cudaStreamDestroy(self._stream)
