"""The limit for `engine render`: PyAV decodes and encodes with its settings, and does no more."""

import os
import sys

import av

with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as target:
    video = source.streams.video[0]
    stream = target.add_stream("libx264", video.average_rate, {"crf": "18", "preset": "veryfast"})
    stream.width, stream.height = video.width, video.height
    video.thread_type = stream.thread_type = "AUTO"
    stream.thread_count = min(3 * len(os.sched_getaffinity(0)) // 2, 20)
    for frame in source.decode(video):
        frame.pict_type = 0
        target.mux(stream.encode(frame))
    target.mux(stream.encode(None))
