"""Seconds from a model's file to its first result on `glsl`, with every cache empty."""

import os
import sys
import tempfile
import time

import zoo
from engine import Networks, context

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"ENGINE_CACHE_DIR": folder, "__GL_SHADER_DISK_CACHE": "0"}
        context()
        began = time.perf_counter()
        model, tensor = zoo.load(sys.argv[1])
        Networks(model, "glsl").at(tensor.shape).run()
        context().finish()
        print(f"| {sys.argv[1]} | {time.perf_counter() - began:.2f} |")
