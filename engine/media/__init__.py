"""Frames in and out: cameras, files and streams. It knows nothing of the GPU or the tree."""
