"""A model's output as a texture, so that a shader can sample it with filtering."""

from engine import DrawProgram, EngineError, Tensor, Texture


class TensorTexture:
    def __init__(self) -> None:
        self._program = DrawProgram("engine/draw/whole.vert", "engine/draw/tensor.frag")
        self._texture = Texture(1, 1, "rgba32f")

    def take(self, name: str, tensor: Tensor) -> Texture:
        *batch, first, second, third = (1, 1, *tensor.shape)
        if len(tensor.shape) < 2 or set(batch) != {1} or min(first, third) > 4:
            raise EngineError(
                f"{name} has shape {list(tensor.shape)}, which is not a picture of up to "
                "4 channels; read it as a buffer"
            )
        if first <= third:
            channels, height, width, strides = first, second, third, (1, third, second * third)
        else:
            height, width, channels, strides = first, second, third, (third, second * third, 1)
        self._texture.resize(width, height)
        inputs = {"Values": tensor.range, "strides": strides, "channels": channels}
        self._program.draw(self._texture, 1, "replace", **inputs)
        return self._texture
