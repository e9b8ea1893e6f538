"""Synthesises chime.wav: two notes that die away."""

import wave
from pathlib import Path

import numpy as np

RATE = 16000
time = np.arange(RATE // 4) / RATE
notes = sum(
    np.sin(2 * np.pi * pitch * (time - start)) * np.exp(-25 * (time - start)) * (time >= start)
    for pitch, start in ((988, 0), (1319, 0.06))
)
with wave.open(str(Path(__file__).with_name("chime.wav")), "wb") as file:
    file.setparams((1, 2, RATE, 0, "NONE", ""))
    file.writeframes((notes * 20000).astype("<i2").tobytes())
