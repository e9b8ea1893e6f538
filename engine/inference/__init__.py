"""Models, and the backends that run them from one GL buffer to another."""

import os

# Both libraries read these when imported, and both report home unless told not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
