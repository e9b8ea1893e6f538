"""Turning a TensorFlow Lite model into ONNX. Inputs and outputs keep their layout."""
