"""Trains the built-in face detectors. The product never imports this."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
