"""The sizes past which input is refused. Each is well above real use."""

TEXT_BYTES = 4 << 20
"""A scene or shader file."""
YAML_DEPTH = 200
"""Nested lists and mappings in a scene file. Each level of nodes takes two."""
YAML_VALUES = 500_000
"""Values in a scene file, with aliases expanded."""
SCENE_NODES = 50_000
"""Nodes in a scene, with instances expanded."""
SCENE_DEPTH = 100
"""Levels of nodes and instances."""
SHADER_FILES = 100
"""Files in one shader, with includes."""
SHADER_LINES = 100_000
PICTURE_PIXELS = 128_000_000
ANIMATION_PIXELS = 200_000_000
"""All frames of a GIF, WebP or other animation that is written."""
MODEL_BYTES = 1 << 30
"""A model's file, a download, a member of a zip, and a .tflite model's weights or one tensor."""
MODEL_OPERATORS = 20_000
"""In a .tflite model."""
MODEL_OPERANDS = 256
"""Inputs of one operator, and axes of one tensor, in a .tflite model."""
BATCH = 128
"""Items that a network is given at once."""
SOUND_SECONDS = 1200
"""A sound that a scene plays. Decoded, a minute takes 12 MB."""
VOICES = 16
"""Sounds that one node plays at once."""
DETECTIONS = 16_384
"""Detections in one frame."""
CORRECTION_BOXES = 50_000
"""Boxes in a corrections file."""
DETECTIONS_LINE_BYTES = 16 << 20
