"""From a picture to a network's input tensor."""

from collections.abc import Callable

from engine.flow.host_tensor import HostPixels
from engine.flow.views import TensorFormat, View
from engine.gpu.buffers import Buffer
from engine.gpu.programs import ComputeProgram
from engine.gpu.textures import Texture

_AREA, _EXACT, _BILINEAR = range(3)  # as in shaders/picture/to_tensor.comp


class Preprocessor:
    def __init__(self, format: TensorFormat) -> None:
        self._format = format
        self._programs: dict[int, ComputeProgram] = {}

    def reading(self, picture: Texture) -> Callable[[View, Buffer, bool], None]:
        """As `run`, for views of a picture as it is now, and on the host if that is asked for."""
        host = HostPixels(picture)

        def fill(view: View, tensor: Buffer, on_host: bool) -> None:
            if not (on_host and host.fill(view, self._format, tensor)):
                self.run(picture, view, tensor)

        return fill

    def run(self, picture: Texture, view: View, tensor: Buffer) -> None:
        """Fill the tensor by the shader."""
        format, sampling = self._format, _AREA
        if (
            max(view.step) <= 1
            and not view.angle
            and view.size[0] % 4 == 0
            and not format.channels_last
        ):
            aligned = view.step == (1, 1) and all(float(side).is_integer() for side in view.origin)
            sampling = _EXACT if aligned else _BILINEAR
        if sampling not in self._programs:
            defines = {
                "SAMPLING": sampling,
                "CHANNELS": format.channels,
                "CHANNELS_LAST": format.channels_last,
            }
            self._programs[sampling] = ComputeProgram("engine/picture/to_tensor.comp", defines)
            self._programs[sampling].set(
                mean=format.mean, deviation=format.deviation, bgr=format.bgr
            )
        self._programs[sampling].run(
            view.size[0] // (1 if sampling == _AREA else 4),
            view.size[1],
            picture=picture,
            Tensor=tensor,
            size=view.size,
            to_picture=view.to_picture,
            footprint=view.step,
            backdrop=view.backdrop,
        )
