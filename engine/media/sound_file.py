"""Reading a sound from a file."""

from itertools import chain
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from engine import limits
from engine.errors import EngineError
from engine.media.kinds import file_url
from engine.media.sounds import RATE, Sound

_loaded: WeakValueDictionary[tuple[Path, int], Sound] = WeakValueDictionary()


def load_sound(path: Path) -> Sound:
    """The sound of any file that FFmpeg reads. Those who play one file share it."""
    from engine.media.video import media_errors

    with media_errors(path):
        key = path, path.stat().st_mtime_ns
        if (sound := _loaded.get(key)) is None:
            sound = _loaded[key] = Sound(_decode(path))
    return sound


def _decode(path: Path) -> NDArray[np.int16]:
    import av

    too_long = EngineError(f"{path}: past the limit of {limits.SOUND_SECONDS} s for a sound")
    parts, count = [np.zeros((0, 2), np.int16)], 0
    try:
        with av.open(file_url(path), metadata_errors="ignore") as file:
            if not file.streams.audio or (track := file.streams.audio[0]).codec_context is None:
                raise EngineError(f"{path}: it has no sound that FFmpeg can read")
            if (file.duration or 0) / av.time_base > limits.SOUND_SECONDS:
                raise too_long
            # Mono goes to both sides as it is. FFmpeg would make it quieter.
            channels = min(track.codec_context.channels, 2)
            resampler = av.AudioResampler("s16", "mono" if channels == 1 else "stereo", RATE)
            for frame in chain(file.decode(track), [None]):
                for made in resampler.resample(frame):
                    samples = made.to_ndarray().reshape(-1, channels)
                    parts.append(np.broadcast_to(samples, (len(samples), 2)))
                    if (count := count + len(samples)) > limits.SOUND_SECONDS * RATE:
                        raise too_long
    except ValueError:
        raise EngineError(f"{path}: damaged, or not a sound of one format throughout") from None
    if not count:
        raise EngineError(f"{path}: its sound is empty")
    return np.concatenate(parts)
