"""The `glsl` backend: a compiler from ONNX to OpenGL 4.3 compute shaders. Start at compiler.py."""
