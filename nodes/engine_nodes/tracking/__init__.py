"""Tracking on the CPU. The linker follows faces frame by frame; the timeline adds hindsight."""
